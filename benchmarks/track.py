"""The tracker's speed and memory, and how far its planted feet slide.

A foot is planted where the truth's toe joint moves by less than 5 cm/s.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np

import bodycast
from bodycast_core.arrays import Array
from bodycast_core.motion.proportions import TOES

PLANTED_CM_A_SECOND = 5


def toe_speeds(joints_camera: Array, fps: float) -> Array:
    """(N - 1, 2) centimetres a second."""
    return 100 * fps * np.linalg.norm(np.diff(joints_camera[:, TOES], axis=0), axis=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+", help="a rendered one's truth is read too")
    videos = parser.parse_args().videos
    bodycast.track(videos[0], end=0.2)  # loads and compiles
    for video in videos:
        start, cpu = time.perf_counter(), time.process_time()
        track = bodycast.track(video)
        rate = len(track) / (time.perf_counter() - start)
        cost = 1000 * (time.process_time() - cpu) / len(track)
        line = f"{video.stem}: {rate:.1f} frames a second, {cost:.0f} ms of CPU a frame"
        truth = video.parent.parent / "truth" / f"{video.stem}.npz"
        if truth.exists() and "joints_camera" in (known := np.load(truth)):
            planted = toe_speeds(known["joints_camera"], known["fps"]) < PLANTED_CM_A_SECOND
            slide = toe_speeds(track.joints_camera, known["fps"])[planted].mean()
            line += f", planted feet slide {slide:.1f} cm/s"
        print(line)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")


if __name__ == "__main__":
    main()
