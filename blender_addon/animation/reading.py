"""Reading a clip and fitting it to a body. It needs no bpy, so any Python can `run` it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.motion import Figure, Motion, place, read_motion, resample
from bodycast_core.process.child_job import save_motion

Body = tuple[Array, Array, Array]  # the arguments of `Figure.of`


def fitted(motion: Motion, body: Body, fps: float, adapt: bool) -> Motion:
    return place(resample(motion, fps), Figure.of(*body), adapt)


def write_order(folder: Path, clip: str, body: Body, fps: float, adapt: bool) -> None:
    np.savez(folder / "order.npz", *body, clip, fps, adapt)


def run(folder: Path, read: Callable[[str], Motion] = read_motion) -> None:
    with np.load(folder / "order.npz") as order:
        vertices, joints, rotations, *scalars = order.values()
    clip, fps, adapt = (each.item() for each in scalars)
    motion = fitted(read(clip), (vertices, joints, rotations), fps, adapt)
    save_motion(folder, motion)
