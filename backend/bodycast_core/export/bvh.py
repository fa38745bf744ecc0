"""Writing a motion as BVH: Y-up, in centimetres, from the T-pose, with Mixamo's names."""

from pathlib import Path

import numpy as np

from ..arrays import Array
from ..body.skeleton import JOINT_NAMES, PARENTS
from ..geometry.rotations import rotvecs_to_matrices
from ..motion import Motion
from ..motion.bone_names import MIXAMO_NAMES
from ..motion.face import JAW_AND_EYES
from .skeleton import RestPose

_CENTIMETRES = 100
_TIPS = {"head": (0, 0.17, 0), "left_foot": (0, 0, 0.06), "right_foot": (0, 0, 0.06)}


def write_bvh(path: Path, rest: RestPose, motion: Motion) -> None:
    """Write the motion of a body with these joints, in metres."""
    lines, order = _hierarchy(rest, 0)
    with path.open("w", encoding="ascii", newline="\n") as file:
        timing = f"Frames: {len(motion)}", f"Frame Time: {1 / motion.fps:.8f}"
        file.write("\n".join(["HIERARCHY", *lines, "MOTION", *timing, ""]))
        angles = np.hstack([_euler_degrees(motion.pose_rotvecs[:, joint]) for joint in order])
        np.savetxt(file, np.hstack([_CENTIMETRES * motion.translation, angles]), "%.4f")


def _hierarchy(rest: RestPose, joint: int) -> tuple[list[str], list[int]]:
    """The lines of a joint and all below it, and those joints in the order of their channels."""
    name, parent = JOINT_NAMES[joint], PARENTS[joint]
    offset = (rest.joints[joint] - rest.joints[parent]) @ rest.rotations[parent] * bool(joint)
    channels = "3" if joint else "6 Xposition Yposition Zposition"
    inner, order = [_offset(offset), f"CHANNELS {channels} Zrotation Xrotation Yrotation"], [joint]
    children = [
        child for child, p in enumerate(PARENTS) if p == joint and child not in JAW_AND_EYES
    ]
    for child in children:
        lines, below = _hierarchy(rest, child)
        inner, order = inner + lines, order + below
    if not children:
        tip = rest.size * np.array(_TIPS[name]) if name in _TIPS else offset
        inner += _block("End Site", [_offset(tip)])
    return _block(f"{'JOINT' if joint else 'ROOT'} {MIXAMO_NAMES[name]}", inner), order


def _block(title: str, lines: list[str]) -> list[str]:
    return [title, "{", *(f"\t{line}" for line in lines), "}"]


def _offset(metres: Array) -> str:
    return "OFFSET {:.4f} {:.4f} {:.4f}".format(*(_CENTIMETRES * metres + 0.0))


def _euler_degrees(rotvecs: Array) -> Array:
    """(N, 3) angles of Rz · Rx · Ry, each frame's as near as can be to the one before."""
    m = rotvecs_to_matrices(rotvecs.astype(float))
    z = np.arctan2(-m[:, 0, 1], m[:, 1, 1])
    # Two sets of angles give each turn. Keeping z steady picks the one that passes gimbal lock.
    z = np.unwrap(z, period=np.pi)
    rest = rotvecs_to_matrices(np.outer(-z, (0, 0, 1))) @ m
    x, y = np.arctan2(rest[:, 2, 1], rest[:, 1, 1]), np.arctan2(rest[:, 0, 2], rest[:, 0, 0])
    return np.degrees(np.column_stack([z, np.unwrap(x), np.unwrap(y)]))
