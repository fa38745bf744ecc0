"""Trimming a clip, looping it and keeping it in place."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..errors import BodycastError
from ..geometry.easing import smoothstep
from ..geometry.rotations import matrices_to_rotvecs, rotvecs_to_matrices
from ..options import Playback
from .clip import Motion, check_timing, resample
from .foot_contact import place
from .proportions import BodyProportions

_UP = np.array([0.0, 1.0, 0.0])
_BLEND_SECONDS = 0.5  # over which a loop's end is led to its start
_MOST_DRIFT_RADIANS = np.radians(45)  # a loop that turns by more than this is meant to turn
_STRIDE_SECONDS = 1.0  # what the path does faster than this is sway, not travel
_MOST_SWAY_METRES = 0.05


def play(motion: Motion, proportions: BodyProportions, fps: float, playback: Playback) -> Motion:
    """Trim a file's motion, resample it, put it on a body, loop it and keep it in place."""
    motion = resample(trim(motion, playback.start, playback.end), fps)
    # Closed before the feet are planted, so that the blend does not make them slide.
    motion = close_loop(motion) if playback.loop else motion
    motion = replace(place(motion, proportions, playback.adapt), face=motion.face)
    if playback.loop:
        motion = close_loop(motion)
    if playback.in_place:  # last, as it is the path that shows which foot is planted
        motion = in_place(motion, proportions.scale)
    return repeat(motion, int(playback.loop)) if playback.loop else motion


def trim(motion: Motion, start: float, end: float | None) -> Motion:
    """Keep the frames from `start` to `end` seconds, or to the clip's own end."""
    seconds = (len(motion) - 1) / motion.fps
    if start > seconds + 0.5 / motion.fps:
        raise BodycastError(
            f"The clip is {seconds:.2f} s long, so it cannot start at {start:g} s."
        )
    first, last = (
        round(min(time, seconds) * motion.fps) for time in (start, seconds if end is None else end)
    )
    return motion.at(np.arange(first, last + 1))


def close_loop(motion: Motion) -> Motion:
    """Lead the last frames into the first pose and height, and straighten a slight turn."""
    if len(motion) < 2:
        return motion
    poses, path = motion.pose_rotvecs.copy(), motion.translation
    turn = _net_turn(motion)
    if abs(turn) < _MOST_DRIFT_RADIANS:
        back = rotvecs_to_matrices(np.outer(np.linspace(0, -turn, len(motion)), _UP))
        poses[:, 0] = matrices_to_rotvecs(back @ rotvecs_to_matrices(poses[:, 0]))
        steps = np.einsum("nij,nj->ni", back, np.diff(path, axis=0, prepend=path[:1]))
        path, turn = path[0] + steps.cumsum(0), 0.0
    count = int(np.clip(_BLEND_SECONDS * motion.fps, 1, len(motion) // 2)) + 1
    shares = smoothstep(0, count - 1, np.arange(count))
    goal, ending = rotvecs_to_matrices(poses[0]), rotvecs_to_matrices(poses[-count:])
    goal[0] = rotvecs_to_matrices(turn * _UP) @ goal[0]
    gap = matrices_to_rotvecs(ending[-1].swapaxes(1, 2) @ goal)
    poses[-count:] = matrices_to_rotvecs(ending @ rotvecs_to_matrices(shares[:, None, None] * gap))
    path = path.copy()
    path[-count:, 1] += shares * (path[0, 1] - path[-1, 1])
    shares = np.pad(shares, (len(motion) - count, 0))
    face = {name: curve + shares * (curve[0] - curve) for name, curve in motion.face.items()}
    return Motion(poses, path, motion.fps, face)


def repeat(cycle: Motion, times: int) -> Motion:
    """Play a closed loop so many times, each from where the last one ended."""
    length = len(cycle) - 1
    if not length:
        return cycle
    check_timing(f"Looped {times:,} times, the motion", length * times + 1, cycle.fps)
    headings = rotvecs_to_matrices(np.outer(np.arange(times) * _net_turn(cycle), _UP))[:, None]
    poses = np.tile(cycle.pose_rotvecs[1:], (times, 1, 1))
    roots = headings @ rotvecs_to_matrices(cycle.pose_rotvecs[1:, 0])
    poses[:, 0] = matrices_to_rotvecs(roots).reshape(-1, 3)
    steps = (headings @ np.diff(cycle.translation, axis=0)[..., None]).reshape(-1, 3)
    path = np.vstack([cycle.translation[:1], steps]).cumsum(0)
    face = {name: np.append(v[0], np.tile(v[1:], times)) for name, v in cycle.face.items()}
    return Motion(np.concatenate([cycle.pose_rotvecs[:1], poses]), path, cycle.fps, face)


def in_place(motion: Motion, scale: float = 1.0) -> Motion:
    """Remove the travel along the floor, and keep height and sway. `scale` is the body's size."""
    travel = stride_average(motion.translation, motion.fps)
    limit = _MOST_SWAY_METRES * scale
    path: Array = limit * np.tanh((motion.translation - travel) / limit)
    path[:, 1] = motion.translation[:, 1]
    return replace(motion, translation=path)


def stride_average(values: Array, fps: float) -> Array:
    """Average (N, K) values over the stride round each frame, which takes out the sway."""
    half = min(round(_STRIDE_SECONDS * fps / 2), len(values) - 1)
    # Reflected through its ends, a path equals its moving average there: a loop stays closed.
    padded = np.pad(values, ((half, half), (0, 0)), "reflect", reflect_type="odd")
    sums = np.pad(padded.cumsum(0, dtype=float), ((1, 0), (0, 0)))
    return (sums[2 * half + 1 :] - sums[: len(values)]) / (2 * half + 1)


def _net_turn(motion: Motion) -> float:
    """Find the angle about the vertical that best takes the first frame's pelvis to the last's."""
    first, last = rotvecs_to_matrices(motion.pose_rotvecs[[0, -1], 0])
    change = last @ first.T
    return float(np.arctan2(change[0, 2] - change[2, 0], change[0, 0] + change[2, 2]))
