"""Finding stances: the spans of time in which a heel or a ball stays in one place."""

import numpy as np
from scipy.ndimage import find_objects, label

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import unit

from .motion_priors import LONGEST_STEP_SECONDS
from .weights import durations

_STILL_METRES = 0.04  # how far a planted foot seems to stray
_DEPTH_SHARE = 0.2  # of a move along the line of sight, which is less sure
_MOST_FRAMES = 300  # of a stance that is tried. Longer ones are joined from those
_STANCE_COST = 2.5  # in thirtieths of a second of perfect stillness
_LEAST_SWING_SECONDS = 0.12
_LEAST_STEP = 2.5  # times `_STILL_METRES`
_STUMBLE_SECONDS = 0.35  # the longest gap in a stance that may be a detector's mistake
_FALLING, _NOT_FALLING = 7.0, 4.0  # m/s² downward
_ROLLING_SPEED, _ROLLING_SECONDS = 0.3, 0.07


def find_stances(points: Array, low: Array, falls: Array, times: Array) -> Array:
    """Flag the (T - 1, 4) steps in which the left and right heel, then ball, are planted.

    `points` are (T, 4, 3) in the camera's frame, and `low` (T, 4) how near each is to the lowest,
    from 0 to 1. `falls` is the body's (T,) acceleration down: feet are still atop a jump too.
    """
    rays, moves = unit(points[1:]), np.diff(points, axis=0)
    moves -= (1 - _DEPTH_SHARE) * (moves * rays).sum(2, keepdims=True) * rays
    paths = np.pad(moves, ((1, 0), (0, 0), (0, 0))).cumsum(0)
    gains = low * smoothstep(_FALLING, _NOT_FALLING, falls)[:, None]
    still = np.column_stack(
        [
            _without_rolling(_stances(path, own, times), path, times)
            for path, own in zip(paths.swapaxes(0, 1), gains.T, strict=True)
        ]
    )
    for (gap,) in find_objects(label(~still.any(1))[0]):
        is_short = times[gap.stop] - times[gap.start] <= _STUMBLE_SECONDS
        is_inside = gap.start > 0 and gap.stop < len(still)
        if is_short and is_inside and falls[gap.start : gap.stop + 1].max() < _NOT_FALLING:
            _bridge(still, gap, points[gap.start : gap.stop + 1])
    return still


def _bridge(still: Array, gap: slice, paths: Array) -> None:
    """Share a gap between the stances on either side. Who does not fall stands on something."""
    last, coming = np.flatnonzero(still[gap.start - 1])[-1], np.flatnonzero(still[gap.stop])[0]
    if last % 2 != coming % 2:  # one foot's gap is a shuffle, or it would have been joined
        leaving = np.linalg.norm(paths[1:, last] - paths[0, last], axis=1)
        arriving = np.linalg.norm(paths[:-1, coming] - paths[-1, coming], axis=1)
        still[gap, last], still[gap, coming] = leaving <= arriving, leaving > arriving


def _stances(path: Array, gains: Array, times: Array) -> Array:
    """Flag the (T - 1,) steps within which a (T, 3) path stays in one place.

    This is optimal partitioning: each frame of a stance earns its gain, less its squared distance
    from the stance's mean. Speeds would be too noisy, and would miss a slow creep.
    """
    shares, path = durations(times, 0.2), path / _STILL_METRES
    counts, sums, costs = (
        np.insert(each.cumsum(0), 0, 0, 0)
        for each in (shares, shares[:, None] * path, shares * ((path**2).sum(1) - gains))
    )
    # A new stance starts a while after the last one ends, for the foot to get there.
    before = np.searchsorted(times, times - _LEAST_SWING_SECONDS, "right")
    earliest = np.maximum.accumulate(
        np.arange(len(times)) * (np.diff(times, prepend=times[0]) > LONGEST_STEP_SECONDS)
    )
    best, starts = np.zeros(len(times) + 1), np.full(len(times) + 1, -1)
    for end in range(1, len(times) + 1):
        own = slice(max(earliest[end - 1], end - _MOST_FRAMES), end)
        spread = ((sums[end] - sums[own]) ** 2).sum(1) / (counts[end] - counts[own])
        totals = best[before[own]] + costs[end] - costs[own] - spread + _STANCE_COST
        totals[0] -= _STANCE_COST / 2  # one that the video cuts may be short
        totals -= _STANCE_COST / 2 * (end == len(times))
        best[end] = min(totals.min(), best[end - 1])
        starts[end] = own.start + totals.argmin() if totals.min() < best[end - 1] else -1
    stances, end = [], len(times)
    while end > 0:
        if (start := starts[end]) >= 0:
            stances.append((start, end))
        end = before[start] if start >= 0 else end - 1
    return _joined(stances[::-1], path, times)


def _joined(stances: list[tuple[int, int]], path: Array, times: Array) -> Array:
    """Flag the stances' steps, and those between two that are too near for a step to part them."""
    still, first, last = np.zeros(len(times) - 1, bool), 0, 0
    for start, end in stances:
        is_soon = last and times[start] - times[last - 1] < _STUMBLE_SECONDS
        if (
            not is_soon
            or np.linalg.norm(path[start:end].mean(0) - path[first:last].mean(0)) > _LEAST_STEP
        ):
            first = start
        still[first : end - 1], last = True, end
    return still


def _without_rolling(still: Array, path: Array, times: Array) -> Array:
    """Free the ends of stances, in which the foot has not yet landed or has begun to leave."""
    steps = np.diff(times)
    is_fast = np.linalg.norm(np.diff(path, axis=0), axis=1) > _ROLLING_SPEED * steps
    for _ in range(round(_ROLLING_SECONDS / np.median(steps))):
        beside = np.pad(still, 1, "edge")
        still = still & ~(is_fast & ~(beside[2:] & beside[:-2]))
    return still
