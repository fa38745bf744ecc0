"""Reading a clip and fitting it to a body. It needs no bpy, so any Python can `run` it."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.motion import Figure, Motion, place, read_motion, resample

Body = tuple[Array, Array, Array]  # the arguments of `Figure.of`


def fitted(motion: Motion, body: Body, fps: float, adapt: bool) -> Motion:
    return place(resample(motion, fps), Figure.of(*body), adapt)


def write_order(folder: Path, clip: Path, body: Body, fps: float, adapt: bool) -> None:
    np.savez(folder / "order.npz", *body, str(clip), fps, adapt)


def run(folder: Path) -> None:
    with np.load(folder / "order.npz") as order:
        vertices, joints, rotations, *scalars = order.values()
    clip, fps, adapt = (each.item() for each in scalars)
    motion = fitted(read_motion(clip), (vertices, joints, rotations), fps, adapt)
    np.savez(folder / "motion.npz", **asdict(motion))


def load_motion(folder: Path) -> Motion:
    with np.load(folder / "motion.npz") as stored:
        return Motion(stored["pose_rotvecs"], stored["translation"], float(stored["fps"]))
