"""An SMPL-X body's parameters, in the layouts that other tools read."""

import math
import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import BodycastError
from ..geometry.rotations import matrices_to_rotvecs, rotvecs_to_matrices
from .amass import SMPLX_PACKAGE_JOINTS, Y_UP_FROM_Z_UP
from .clip import Motion, resample

_ADD_ON_FPS = 30  # the SMPL-X add-on's default target rate


@dataclass(frozen=True, eq=False)
class SmplxPerson:
    """All of the parameters that a motion does not hold."""

    gender: str
    shape: Array  # (S,)
    expression: Array  # (E,)
    rest_pelvis: Array  # (3,): the pelvis joint at this shape and expression, before translation
    relaxed_hands: Array  # (30, 3): the model's mean


def require_smplx(kind: str) -> None:
    if kind != "smplx":
        raise BodycastError(
            "Only a body fitted with your own SMPL-X file has SMPL-X parameters. "
            "This is the open body."
        )


def add_on_rate(fps: float) -> float:
    """Round a frame rate up to one that the SMPL-X add-on plays at the right speed by default.

    It refuses a clip under its target rate, and keeps every int(rate / target)-th frame.
    """
    return float(_ADD_ON_FPS * math.ceil(fps / _ADD_ON_FPS))


def write_parameters(path: Path, person: SmplxPerson, motion: Motion, amass: bool) -> None:
    """Write a .pkl pose for the SMPL-X add-on, or an .npz in AMASS's or the package's layout."""
    with path.open("wb") as file:
        if path.suffix.lower() == ".pkl":
            pickle.dump(_add_on_pose(person, motion), file, protocol=2)
        else:
            np.savez(file, **(_amass_clip if amass else _package_arguments)(person, motion))


def _package_arguments(person: SmplxPerson, motion: Motion) -> dict:
    """Lay a clip out for `smplx.SMPLX(use_pca=False, flat_hand_mean=True)`, a frame to a row."""
    arrays = {key: motion.pose_rotvecs[:, joints] for key, joints in SMPLX_PACKAGE_JOINTS.items()}
    arrays["transl"] = motion.translation - person.rest_pelvis
    arrays["betas"] = np.tile(person.shape, (len(motion), 1))
    arrays["expression"] = np.tile(person.expression, (len(motion), 1))
    rows = {key: each.reshape(len(motion), -1).astype(np.float32) for key, each in arrays.items()}
    return rows | {"gender": person.gender, "fps": motion.fps}


def _add_on_pose(person: SmplxPerson, motion: Motion) -> dict:
    """Lay a pose out in lists, which any NumPy reads, with hands relative to the relaxed mean."""
    first = Motion.still(motion.pose_rotvecs[0].copy(), motion.translation[0])
    first.pose_rotvecs[0, -len(person.relaxed_hands) :] -= person.relaxed_hands
    arguments = _package_arguments(person, first)
    del arguments["fps"]
    return {key: np.asarray(value).tolist() for key, value in arguments.items()}


def _amass_clip(person: SmplxPerson, motion: Motion) -> dict:
    """Lay a clip out in AMASS's Z-up world, at a rate that the SMPL-X add-on takes."""
    if motion.fps < _ADD_ON_FPS:
        motion = resample(motion, add_on_rate(motion.fps))
    poses = motion.pose_rotvecs.copy()
    poses[:, 0] = matrices_to_rotvecs(Y_UP_FROM_Z_UP.T @ rotvecs_to_matrices(poses[:, 0]))
    return {
        "poses": poses.reshape(len(motion), -1),
        "trans": motion.translation @ Y_UP_FROM_Z_UP - person.rest_pelvis,
        "betas": person.shape,
        "expressions": np.tile(person.expression, (len(motion), 1)),
        "gender": person.gender,
        "mocap_frame_rate": motion.fps,
        "surface_model_type": "smplx",
    }
