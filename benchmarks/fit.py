"""Time both presets on the same photos, in turns, in one run.

    python benchmarks/fit.py PHOTO_FOLDER OUT

OUT/default and OUT/kbody get the results, for scoring. Times are wall-clock and warm.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np

from bodycast import pipeline
from bodycast.export import write_folder
from bodycast.options import PRESETS, Options
from bodycast.photo import find_photos

DETECTION, SOLVER = "Finding the person", "Fitting"


def timed(photo: Path, preset: str, folder: Path) -> dict[str, float]:
    """Seconds in each step of the pipeline. The baseline makes only the fit."""
    starts: dict[str, float] = {}

    def note(share: float, step: str) -> None:
        starts.setdefault(step, time.perf_counter())

    kind: pipeline.Kind = "avatar" if preset == "default" else "fit"
    result = pipeline.run(photo, kind, Options(preset=preset), progress=note)
    note(1, "Writing")
    write_folder(result, folder)
    return dict(zip(starts, np.diff([*starts.values(), time.perf_counter()]), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    photos = find_photos([arguments.photos])
    timed(photos[0][0], "default", arguments.output / "default" / photos[0][1])
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    timed(photos[0][0], "kbody", arguments.output / "kbody" / photos[0][1])

    times: dict[str, list[dict[str, float]]] = {preset: [] for preset in PRESETS}
    for photo, name in photos:
        for preset in PRESETS:
            times[preset].append(timed(photo, preset, arguments.output / preset / name))
    means = {p: {s: np.mean([t[s] for t in each]) for s in each[0]} for p, each in times.items()}
    for preset, steps in means.items():
        print(f"{preset}: " + ", ".join(f"{step} {mean:.3f} s" for step, mean in steps.items()))
    both = [each[DETECTION] + each[SOLVER] for each in times["default"]]
    print(f"detection and fit: mean {np.mean(both):.2f} s, slowest {max(both):.2f} s")
    print(f"solver: {means['kbody'][SOLVER] / means['default'][SOLVER]:.0f} times faster")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"peak memory: {memory:.2f} GB, and {peak:.2f} GB with the baseline's torch")


if __name__ == "__main__":
    main()
