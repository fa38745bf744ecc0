"""Time and score the bodies:  python benchmarks/bodies.py MOTION_FOLDER  (CPU time)."""

import importlib
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from bodycast_core.body.open_body import open_body, population
from bodycast_core.measurements import dummy_of, measure
from bodycast_core.motion import read_motion
from bodycast_core.registration import landmark_vertices_of, on_open_body
from bodycast_core.reshaping import alter
from bodycast_core.smplx_file import load_smplx


@contextmanager
def timed(label: str, repeats: int = 1) -> Iterator[None]:
    start = time.process_time()
    yield
    print(f"{label}: {1000 * (time.process_time() - start) / repeats:.0f} ms")


def main(motion_folder: Path) -> None:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    stand_in = importlib.import_module("smplx_stand_in")
    body, shapes = open_body(), population().shapes[:200]
    with timed("measuring a body", len(shapes)):
        for shape in shapes:
            measure(body, shape)

    wishes = [vars(measure(body, shape)) for shape in shapes[::-1]]
    with timed("giving a person another's five sizes", len(shapes)):
        pairs = zip(shapes, wishes, strict=True)
        made = [alter(dummy_of(body), shape, 1.0, sizes, True) for shape, sizes in pairs]
    misses = [
        max(abs(vars(each.measurements)[name] - sizes[name]) for name in sizes)
        for each, sizes in zip(made, wishes, strict=True)
    ]
    met = [miss for miss in misses if miss <= 0.005]
    print(f"met: {len(met)} of {len(misses)}, within {1000 * max(met):.1f} mm")

    clips = sorted(motion_folder.rglob("*.bvh"))
    with timed(f"reading {len(clips)} clips"):
        frames = sum(len(read_motion(clip).translation) for clip in clips)
    print(f"frames: {frames}")

    with tempfile.TemporaryDirectory() as folder:
        file = stand_in.write_stand_in(Path(folder, "SMPLX_NEUTRAL.npz"), columns=400)
        with timed("loading a 400-column file"):
            model = load_smplx(file)
    with timed("registration"):
        landmark_vertices_of(model)
    origins = stand_in.stand_in_mesh().from_open @ body.template
    errors = 1000 * np.linalg.norm(
        on_open_body(model).interpolate(body.template) - origins, axis=1
    )
    print(
        "its error: median {:.1f} mm, 99% under {:.1f} mm".format(*np.percentile(errors, [50, 99]))
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main(Path(sys.argv[1]))
