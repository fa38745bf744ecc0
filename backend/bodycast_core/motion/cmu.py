"""Undoing the marker biases of the CMU captures.

Their skeleton was fitted to markers without a reference pose, so a person standing upright comes
out stooped, with bent knees and elbows, a bowed head and cocked wrists. The figures here are
medians over the walking and standing frames of twelve subjects. What differs from one capture to
the next (head, wrists, feet) is estimated from the clip itself.
"""

import numpy as np

from ..arrays import Array
from ..body.skeleton import JOINT, MOVES, PARENTS, SIDES
from ..geometry.rotations import matrices_to_rotvecs, rotation_between, rotvecs_to_matrices, unit
from .anatomy import clear_hips
from .clip import joint_paths

_X, _Y = np.eye(3)[:2]
_STOOP_DEGREES = {"pelvis": 4, "spine1": 7, "spine2": 6, "spine3": 3, "neck": -1, "head": 14}
# A joint's captured bend, and how much of it is too much.
_KNEE_DEGREES, _KNEE_EXCESS = (-10, 10, 22, 45, 100), (-6, 10, 14, 11, 0)
_ELBOW_DEGREES, _ELBOW_EXCESS = (0, 20, 35, 100), (0, 11, 12, 0)
_UPPER_BONE_SHARE = 0.3
# How much of a clip's median turn is taken for a bias, and not for the person's own posture.
_HEAD_SHARE, _WRIST_SHARE = 0.65, 0.85
_PLANTED_METRES_PER_SECOND, _PLANTED_COSINE = 0.2, 0.9
_ARM_CLEARANCE_RADIANS = 0.08  # the hips of the bodies are wider than the skeleton allows for
# Turns that are still possible, and turns that are surely a tracking failure, in radians.
_HEAD_LIMITS, _WRIST_LIMITS, _ANKLE_LIMITS = (1.1, 1.4), (1.7, 2.4), (1.3, 1.8)
_ALONG_FOOT = unit(np.array([0, -0.25, 1]))


def remove_marker_biases(turns: Array, pelvis: Array, fps: float) -> None:
    """Change (≥ 22, N, 3, 3) whole turns from the T-pose in place."""
    paths = joint_paths(pelvis, turns)
    speeds = np.linalg.norm(np.diff(paths, axis=1, append=paths[:, -1:]), axis=2) * fps
    for name, degrees in _STOOP_DEGREES.items():
        turns[JOINT[name]] = turns[JOINT[name]] @ rotvecs_to_matrices(-np.radians(degrees) * _X)
    for name in ("neck", "head"):
        _recentre(turns, JOINT[name], JOINT["spine3"], np.full(3, _HEAD_SHARE))
    _drop_failures(turns, JOINT["head"], *_HEAD_LIMITS)
    for side, sign in zip(SIDES, (1, -1), strict=True):
        hip, knee, ankle, toes, shoulder, elbow, wrist = (
            JOINT[f"{side}_{name}"]
            for name in ("hip", "knee", "ankle", "foot", "shoulder", "elbow", "wrist")
        )
        _straighten(turns, hip, knee, _X, _KNEE_DEGREES, _KNEE_EXCESS)
        _straighten(turns, shoulder, elbow, -sign * _Y, _ELBOW_DEGREES, _ELBOW_EXCESS)
        _recentre(turns, wrist, elbow, _WRIST_SHARE * (1 - _X))
        _drop_failures(turns, wrist, *_WRIST_LIMITS)
        clear_hips(turns, [shoulder, elbow, wrist], sign, _ARM_CLEARANCE_RADIANS)
        _unflip_foot(turns, ankle, toes)
        _drop_failures(turns, ankle, *_ANKLE_LIMITS)
        level = turns[ankle, :, 1, 1] > _PLANTED_COSINE
        planted = level & (speeds[ankle] < _PLANTED_METRES_PER_SECOND)
        planted[-1] = False  # its speed is unknown
        for joint in (ankle, toes):
            _level(turns, joint, planted, fps)


def _straighten(
    turns: Array,
    upper: int,
    lower: int,
    hinge: Array,
    bends: tuple[int, ...],
    excesses: tuple[int, ...],
) -> None:
    bend = matrices_to_rotvecs(turns[upper].swapaxes(1, 2) @ turns[lower]) @ hinge
    excess = np.radians(np.interp(np.degrees(bend), bends, excesses))[:, None] * hinge
    turns[upper] = turns[upper] @ rotvecs_to_matrices(_UPPER_BONE_SHARE * excess)
    turns[lower] = turns[lower] @ rotvecs_to_matrices((_UPPER_BONE_SHARE - 1) * excess)


def _recentre(turns: Array, joint: int, base: int, shares: Array) -> None:
    """Take a share, by axis, of the joint's median turn against a bone above it out of it."""
    usual = np.median(matrices_to_rotvecs(turns[joint].swapaxes(1, 2) @ turns[base]), axis=0)
    turns[joint] = turns[joint] @ rotvecs_to_matrices(shares * usual)


def _drop_failures(turns: Array, joint: int, possible: float, failed: float) -> None:
    """Fade a joint to its rest as its turn becomes impossible."""
    local = turns[PARENTS[joint]].swapaxes(1, 2) @ turns[joint]
    beyond = np.trace(local, axis1=1, axis2=2) < 1 + 2 * np.cos(possible)
    if beyond.any():
        rotvecs = matrices_to_rotvecs(local[beyond])
        dropped = np.interp(np.linalg.norm(rotvecs, axis=1), (possible, failed), (0, 1))
        back = turns[joint, beyond] @ rotvecs_to_matrices(-dropped[:, None] * rotvecs)
        moved = MOVES[joint, : len(turns)].nonzero()[0][:, None], beyond.nonzero()[0]
        turns[moved] = back @ turns[joint, beyond].swapaxes(1, 2) @ turns[moved]


def _unflip_foot(turns: Array, ankle: int, toes: int) -> None:
    """Only the foot's direction was solved for, and at times its sole came out on top."""
    flipped = (turns[PARENTS[ankle], :, :, 0] * turns[ankle, :, :, 0]).sum(1) < -0.2
    righted = turns[ankle, flipped] @ rotvecs_to_matrices(np.pi * _ALONG_FOOT)
    turns[ankle, flipped] = turns[toes, flipped] = righted


def _level(turns: Array, joint: int, planted: Array, fps: float) -> None:
    """Make the sole flat where it is planted; a tenth of a second of that is half believed."""
    if planted.any():
        belief = planted.sum() / (planted.sum() + 0.1 * fps)
        up = belief * np.median(turns[joint, planted, 1], axis=0) + (1 - belief) * _Y
        turns[joint] = turns[joint] @ rotation_between(_Y, up)
