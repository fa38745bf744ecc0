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
from .skeleton_clip import SkeletonClip

FOOT_SPLAY_RADIANS = np.radians(20)  # the rest pose's feet are rolled outward with its legs
# The "hand" bone only twists the forearm.
CMU_WRISTS = {"left_wrist": "LeftFingerBase", "right_wrist": "RightFingerBase"}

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
# Angles that are still possible, and angles that are surely a tracking failure, in radians.
_HEAD_LIMITS, _WRIST_LIMITS, _ANKLE_LIMITS = (1.1, 1.4), (1.7, 2.4), (1.3, 1.8)
_ALONG_FOOT = unit(np.array([0, -0.25, 1]))


def is_cmu(clip: SkeletonClip) -> bool:
    """Recognise cgspeed's conversion of the CMU captures by bone names that no other rig has."""
    names = ("LowerBack", *CMU_WRISTS.values())
    return all(any(bone.endswith(name) for bone in clip.bones) for name in names)


def without_added_t_pose(clip: SkeletonClip) -> SkeletonClip:
    """Drop the first frame if it is the one that cgspeed adds, which rotates only a few bones."""
    if len(clip) < 2:
        return clip
    first = clip.rotations[:, :2]
    rotated = np.abs(first[1:] - first[list(clip.parents[1:])]).max((2, 3)) > 1e-5
    return clip.frames(slice(1, None)) if rotated[:, 0].sum() < 10 <= rotated[:, 1].sum() else clip


def remove_marker_biases(rotations: Array, pelvis: Array, fps: float) -> None:
    """Correct (≥ 22, N, 3, 3) global rotations from the T-pose in place."""
    paths = joint_paths(pelvis, rotations)
    speeds = np.linalg.norm(np.diff(paths, axis=1, append=paths[:, -1:]), axis=2) * fps
    for name, degrees in _STOOP_DEGREES.items():
        rotations[JOINT[name]] = rotations[JOINT[name]] @ rotvecs_to_matrices(
            -np.radians(degrees) * _X
        )
    for name in ("neck", "head"):
        _recentre(rotations, JOINT[name], JOINT["spine3"], np.full(3, _HEAD_SHARE))
    _drop_failures(rotations, JOINT["head"], *_HEAD_LIMITS)
    for side, sign in zip(SIDES, (1, -1), strict=True):
        hip, knee, ankle, toes, shoulder, elbow, wrist = (
            JOINT[f"{side}_{name}"]
            for name in ("hip", "knee", "ankle", "foot", "shoulder", "elbow", "wrist")
        )
        _straighten(rotations, hip, knee, _X, _KNEE_DEGREES, _KNEE_EXCESS)
        _straighten(rotations, shoulder, elbow, -sign * _Y, _ELBOW_DEGREES, _ELBOW_EXCESS)
        _recentre(rotations, wrist, elbow, _WRIST_SHARE * (1 - _X))
        _drop_failures(rotations, wrist, *_WRIST_LIMITS)
        clear_hips(rotations, [shoulder, elbow, wrist], sign, _ARM_CLEARANCE_RADIANS)
        _unflip_foot(rotations, ankle, toes)
        _drop_failures(rotations, ankle, *_ANKLE_LIMITS)
        level = rotations[ankle, :, 1, 1] > _PLANTED_COSINE
        planted = level & (speeds[ankle] < _PLANTED_METRES_PER_SECOND)
        planted[-1] = False  # its speed is unknown
        for joint in (ankle, toes):
            _level(rotations, joint, planted, fps)


def _straighten(
    rotations: Array,
    upper: int,
    lower: int,
    hinge: Array,
    bends: tuple[int, ...],
    excesses: tuple[int, ...],
) -> None:
    bend = matrices_to_rotvecs(rotations[upper].swapaxes(1, 2) @ rotations[lower]) @ hinge
    excess = np.radians(np.interp(np.degrees(bend), bends, excesses))[:, None] * hinge
    rotations[upper] = rotations[upper] @ rotvecs_to_matrices(_UPPER_BONE_SHARE * excess)
    rotations[lower] = rotations[lower] @ rotvecs_to_matrices((_UPPER_BONE_SHARE - 1) * excess)


def _recentre(rotations: Array, joint: int, base: int, shares: Array) -> None:
    """Take a share, by axis, of the joint's median turn against a bone above it out of it."""
    usual = np.median(
        matrices_to_rotvecs(rotations[joint].swapaxes(1, 2) @ rotations[base]), axis=0
    )
    rotations[joint] = rotations[joint] @ rotvecs_to_matrices(shares * usual)


def _drop_failures(rotations: Array, joint: int, possible: float, failed: float) -> None:
    """Fade a joint to its rest as its turn becomes impossible."""
    local = rotations[PARENTS[joint]].swapaxes(1, 2) @ rotations[joint]
    beyond = np.trace(local, axis1=1, axis2=2) < 1 + 2 * np.cos(possible)
    if beyond.any():
        rotvecs = matrices_to_rotvecs(local[beyond])
        dropped = np.interp(np.linalg.norm(rotvecs, axis=1), (possible, failed), (0, 1))
        back = rotations[joint, beyond] @ rotvecs_to_matrices(-dropped[:, None] * rotvecs)
        moved = MOVES[joint, : len(rotations)].nonzero()[0][:, None], beyond.nonzero()[0]
        rotations[moved] = back @ rotations[joint, beyond].swapaxes(1, 2) @ rotations[moved]


def _unflip_foot(rotations: Array, ankle: int, toes: int) -> None:
    """Right an upside-down foot: only its direction was solved for."""
    flipped = (rotations[PARENTS[ankle], :, :, 0] * rotations[ankle, :, :, 0]).sum(1) < -0.2
    righted = rotations[ankle, flipped] @ rotvecs_to_matrices(np.pi * _ALONG_FOOT)
    rotations[ankle, flipped] = rotations[toes, flipped] = righted


def _level(rotations: Array, joint: int, planted: Array, fps: float) -> None:
    """Make the sole flat where it is planted; a tenth of a second of that is half believed."""
    if planted.any():
        belief = planted.sum() / (planted.sum() + 0.1 * fps)
        up = belief * np.median(rotations[joint, planted, 1], axis=0) + (1 - belief) * _Y
        rotations[joint] = rotations[joint] @ rotation_between(_Y, up)
