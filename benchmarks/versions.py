"""Time this checkout's `bodycast` command beside another's, in turns, on the same photos.

    python benchmarks/versions.py OTHER_CHECKOUT PHOTO... [--avx2] [--first]

Both run in this environment, on Linux. With `--avx2` the libraries are held to what an ordinary
laptop has; the other checkout must then heed ONEDNN_MAX_CPU_ISA when it chooses bfloat16.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median

_AVX2 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}
# Prints the mean seconds of one photo at a time, with its files, once each kind of crop is known.
_ONE_BY_ONE = """
import sys, time, bodycast
kind, output, *photos = sys.argv[1:]
for number, photo in enumerate([photos[0], *photos]):
    start = time.perf_counter() if number <= 1 else start
    bodycast.save(getattr(bodycast, kind)(photo), f"{output}/{number}")
print((time.perf_counter() - start) / len(photos))
"""


def measure(checkout: Path, photos: Sequence[Path], given: argparse.Namespace) -> dict[str, float]:
    variables = os.environ | {"PYTHONPATH": f"{checkout / 'backend'}:{checkout}"}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    variables |= _AVX2 if given.avx2 else {}
    figures = {}
    with tempfile.TemporaryDirectory() as folder:

        def run(*arguments: object, cores: int = 2, **more: str) -> tuple[float, str]:
            allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
            command = ["taskset", "-c", allowed, sys.executable, "-P", *map(str, arguments)]
            start = time.perf_counter()
            said = subprocess.check_output(command, env=variables | more, text=True)
            return time.perf_counter() - start, said

        def command(kind: str, some: Sequence[Path], cores: int = 2, **more: str) -> float:
            output = tempfile.mkdtemp(dir=folder, prefix=kind)
            return run("-m", "bodycast", kind, *some, "-o", output, cores=cores, **more)[0]

        if given.first:
            figures["the very first avatar"] = command(
                "avatar", photos[:1], NUMBA_CACHE_DIR=folder
            )
        for kind in given.kinds:
            figures[f"{kind}, cold"] = command(kind, photos[:1])
            for cores in given.cores:
                cold = figures[f"{kind}, cold"] if cores == 2 else command(kind, photos[:1], cores)
                each = (command(kind, photos, cores) - cold) / (len(photos) - 1)
                figures[f"{kind}, each further photo, {cores} cores"] = each
            output = Path(folder, kind)
            figures[f"{kind}, Python"] = float(run("-c", _ONE_BY_ONE, kind, output, *photos)[1])
            sizes = [sum(f.stat().st_size for f in each.iterdir()) for each in output.iterdir()]
            figures[f"{kind}, MB"] = median(sizes) / 1e6
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout that has made an avatar before")
    parser.add_argument("photos", type=Path, nargs="+", help="at least two")
    parser.add_argument("--avx2", action="store_true")
    parser.add_argument("--first", action="store_true", help="also time compiling the kernels")
    parser.add_argument("--kinds", nargs="+", default=["fit", "avatar"])
    parser.add_argument("--cores", type=int, nargs="+", default=[2], help="for a batch")
    parser.add_argument("--rounds", type=int, default=1, help="for each figure's median")
    given = parser.parse_args()
    runs: dict[str, list[list[float]]] = defaultdict(lambda: [[], []])
    for _ in range(given.rounds):
        for side, checkout in enumerate((given.other.resolve(), Path(__file__).parents[1])):
            for name, figure in measure(checkout, given.photos, given).items():
                runs[name][side].append(figure)
    print("| | The other | This | Ratio |\n|---|---|---|---|")
    for name, sides in runs.items():
        other, own = map(median, sides)
        print(f"| {name} | {other:.2f} | {own:.2f} | {other / own:.2f} |")


if __name__ == "__main__":
    main()
