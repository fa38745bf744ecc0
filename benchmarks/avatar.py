"""Time the avatar of photos: its alignment and atlas, and the whole way from the photo.

    python benchmarks/avatar.py PHOTO_OR_FOLDER... [--atlas 2048] [--cpu-time]

Times are warm: the medians over photos and rounds.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np

from bodycast import pipeline
from bodycast.dressing import make_avatar
from bodycast.options import Options
from bodycast.photo import find_photos
from bodycast_core.choices import ATLAS_SIZES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--atlas", type=int, choices=ATLAS_SIZES)
    parser.add_argument("--cpu-time", action="store_true", help="of all threads, not wall-clock")
    arguments = parser.parse_args()
    options = Options(atlas=arguments.atlas, device="cpu")
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    seconds = []
    for path, _ in find_photos(arguments.photos):
        pipeline.run(path, "avatar", options)
        for _ in range(arguments.rounds):
            start = clock()
            result = pipeline.run(path, "avatar", options)
            middle = clock()
            make_avatar([result], atlas_size=options.atlas)
            seconds.append((clock() - middle, middle - start))
    for label, median in zip(
        ("alignment and atlas", "photo to avatar"), np.median(seconds, 0), strict=True
    ):
        print(f"{label}: {median:.2f} s")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    main()
