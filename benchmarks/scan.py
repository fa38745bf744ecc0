"""Time the scan of photos, step by step.

    python benchmarks/scan.py PHOTO_OR_FOLDER... [--weights FILE] [--cpu-time]

Each photo is first put into a 720×960 frame. Times are warm: the medians over photos and rounds.
"""

import argparse
import io
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from bodycast import pipeline
from bodycast.export import write_folder
from bodycast.options import DEVICES, Options
from bodycast.photo import encode_jpeg, find_photos, read_photo

SIZE = (720, 960)
OF_THE_FIT = ("Fitting",)  # finding the person counts, since it gives the mask
WRITING = "Writing the files"


def timed(jpeg: bytes, options: Options, clock: Callable[[], float]) -> dict[str, float]:
    """Seconds in each step of the pipeline."""
    starts: dict[str, float] = {}

    def note(share: float, step: str) -> None:
        starts.setdefault(step, clock())

    result = pipeline.run(io.BytesIO(jpeg), "scan", options, progress=note)
    with tempfile.TemporaryDirectory() as folder:
        note(1, WRITING)
        write_folder(result, Path(folder, "result"))
        return dict(zip(starts, np.diff([*starts.values(), clock()]), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--device", choices=DEVICES, default="cpu")
    parser.add_argument("--cpu-time", action="store_true", help="of all threads, not wall-clock")
    arguments = parser.parse_args()
    options = Options(weights=arguments.weights, device=arguments.device)
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    jpegs = [
        encode_jpeg(np.asarray(ImageOps.pad(Image.fromarray(read_photo(path).rgb), SIZE)))
        for path, _ in find_photos(arguments.photos)
    ]
    timed(jpegs[0], options, clock)
    runs = [timed(jpeg, options, clock) for _ in range(arguments.rounds) for jpeg in jpegs]
    for step in runs[0]:
        print(f"{step:24} {np.median([run[step] for run in runs]):.3f} s")
    aside = (*OF_THE_FIT, WRITING)
    totals = [sum(seconds for step, seconds in run.items() if step not in aside) for run in runs]
    print(f"photo to textured mesh, the fit aside: {np.median(totals):.2f} s")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    main()
