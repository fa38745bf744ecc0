"""The BVH format: a tree of offsets, then a row of channel values for each frame."""

import io
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import BodycastError
from ..formats.numeric_file import is_moderate
from ..formats.textfile import read_text
from .clip import MAX_FILE_BYTES, check_timing
from .skeleton_clip import MAX_BONES, SkeletonClip, unique_names

_TIMING = re.compile(r"^\s*MOTION\s+Frames\s*:\s*(\d+)\s+Frame\s+Time\s*:\s*(\S+)", re.I | re.M)
_STATEMENT = re.compile(r"[{}]|[^\s{}][^\r\n{}]*")
_CHANNELS = [axis + kind for kind in ("position", "rotation") for axis in "xyz"]


@dataclass(frozen=True)
class _Joint:
    name: str
    parent: int
    offset: list[float] = field(default_factory=list)
    channels: list[int] = field(default_factory=list)  # indices into _CHANNELS


def read_bvh(path: Path) -> SkeletonClip:
    text = read_text(path, MAX_FILE_BYTES, "replace")
    if not re.match(r"\s*HIERARCHY", text, re.I):
        raise BodycastError(f"{path.name} is not a BVH file: it does not start with HIERARCHY.")
    try:
        joints, values, fps = _parse(text, path.name)
    except ValueError as error:
        raise BodycastError(f"{path.name} is a damaged BVH file: {error}.") from error
    rotations, heads = _apply_channels(joints, values)
    rest_heads = np.array([joint.offset for joint in joints])
    for index, joint in enumerate(joints):  # forward kinematics, in place
        if (parent := joint.parent) >= 0:
            rest_heads[index] += rest_heads[parent]
            heads[index] = heads[parent] + np.einsum("nij,nj->ni", rotations[parent], heads[index])
            rotations[index] = rotations[parent] @ rotations[index]
    bones = unique_names(joint.name for joint in joints)
    parents = tuple(joint.parent for joint in joints)
    return SkeletonClip(path.name, bones, parents, rest_heads, heads, rotations, fps)


def _parse(text: str, name: str) -> tuple[list[_Joint], Array, float]:
    timing = _TIMING.search(text)
    if not timing:
        raise ValueError("it has no MOTION section with Frames and Frame Time")
    frame_count, seconds = int(timing[1]), float(timing[2])
    fps = 1 / seconds if seconds else 0.0
    check_timing(name, frame_count, fps)
    if abs(fps - round(fps)) < 1e-4 * fps:  # 0.0083333 means 120
        fps = float(round(fps))
    joints = _parse_hierarchy(text[: timing.start()])
    rows = text[timing.end() :]
    if not rows.strip():
        raise ValueError("its frames are missing")
    try:
        values = np.loadtxt(io.StringIO(rows), np.float32, ndmin=2)
    except ValueError as error:
        raise ValueError("a frame is cut short or holds something other than numbers") from error
    channel_count = sum(len(joint.channels) for joint in joints)
    if values.shape[1] != channel_count:
        raise ValueError(f"it has {channel_count} channels but {values.shape[1]} values a frame")
    if len(values) < frame_count - 1:  # exporters often count one too many
        raise ValueError(f"it ends after {len(values)} of its {frame_count} frames")
    if not is_moderate(values):
        raise ValueError("some of its values are not finite")
    check_timing(name, len(values), fps)  # the rows count, where the header has fewer
    return joints, values, fps


def _parse_hierarchy(text: str) -> list[_Joint]:
    joints: list[_Joint] = []
    open_joints: list[int] = []
    for statement in _STATEMENT.finditer(text):
        keyword, *words = statement[0].split()
        keyword = keyword.upper()
        if keyword in ("ROOT", "JOINT", "END"):
            parent = open_joints[-1] if open_joints else -1
            is_end = keyword == "END" and parent >= 0
            name = f"{joints[parent].name}_end" if is_end else " ".join(words) or "Bone"
            joints.append(_Joint(name, parent))
            open_joints.append(len(joints) - 1)
            if len(joints) > MAX_BONES:
                raise ValueError(f"it has more than {MAX_BONES} joints")
        elif keyword in ("HIERARCHY", "{"):
            continue
        elif open_joints and keyword == "}":
            open_joints.pop()
        elif open_joints and keyword == "OFFSET":
            joints[open_joints[-1]].offset.extend(map(float, words))
        elif open_joints and keyword == "CHANNELS":
            channels = [word.lower() for word in words[1:]]
            if not set(channels) <= set(_CHANNELS):
                raise ValueError("it has channels other than position and rotation")
            joints[open_joints[-1]].channels.extend(map(_CHANNELS.index, channels))
        else:
            raise ValueError(f"its hierarchy has a stray {keyword[:20]!r}")
    if open_joints or not joints:
        raise ValueError("its hierarchy is incomplete")
    offsets = [joint.offset for joint in joints]
    if any(len(offset) != 3 for offset in offsets) or not is_moderate(np.array(offsets)):
        raise ValueError("a joint lacks an OFFSET of three numbers")
    return joints


def _apply_channels(joints: list[_Joint], values: Array) -> tuple[Array, Array]:
    """Compute the joints' local (B, N, 3, 3) rotations and (B, N, 3) offsets."""
    offsets = np.array([joint.offset for joint in joints], np.float32)[:, None]
    offsets = offsets.repeat(len(values), 1)
    rotations = np.tile(np.eye(3, dtype=np.float32), (len(joints), len(values), 1, 1))
    columns = iter(values.T)
    for index, joint in enumerate(joints):
        for channel, column in zip(joint.channels, columns, strict=False):
            if channel < 3:  # a position replaces the offset, as in Blender
                offsets[index, :, channel] = column
            elif column.any():
                angles = np.radians(column)[:, None]
                cosine, sine = np.cos(angles), np.sin(angles)
                a, b = (rotations[index, :, :, (channel + step) % 3] for step in (1, 2))
                a[:], b[:] = cosine * a + sine * b, cosine * b - sine * a
        # Some exporters write how far a joint has moved from its offset, which is hardly at all.
        if moved := [channel for channel in joint.channels if channel < 3 and joint.parent >= 0]:
            rest = np.array(joint.offset)[moved]
            if np.linalg.norm(offsets[index][:, moved], axis=1).max() < np.linalg.norm(rest) / 2:
                offsets[index][:, moved] += rest
    return rotations, offsets
