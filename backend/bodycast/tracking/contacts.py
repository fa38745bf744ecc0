"""Foot contacts: when a heel or a ball is planted, and the terms that keep it so.

A picture shows well that a foot is still, and hardly how high it is. So stillness finds the
contacts, and the floor draws only those that are near it: a step, or a jump, stays off the floor.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import unit

from ..fitting.unknowns import TURN_AXES, turns
from .kinematics import Points, Setting, Skeletons
from .motion_priors import LONGEST_STEP_SECONDS, differences
from .normal_equations import HEIGHT, SHAPE, TILT, Residuals
from .weights import TrackWeights, durations, robust

PLANTS = slice(0, 4)  # of `Rig.soles`
_STILL_METRES = 0.04  # how far a planted foot seems to stray
_DEPTH_SHARE = 0.2  # of a move along the line of sight, which is less sure
_STANCE_COST, _LEAST_SWING_SECONDS = 2.5, 0.12
_STUMBLE_SECONDS, _LEAST_STEP = 0.35, 2.5
_FALLING = 7.0, 4.0  # m/s² downward: surely, and not
_ROLLING_SPEED, _ROLLING_SECONDS = 0.3, 0.07
_RAISED_METRES = 0.12  # above the lowest foot: such a foot is not on the floor
_FLOOR_METRES = 0.05
_OTHER_LEVEL_METRES = 0.4  # below the floor
_QUIET_SECONDS = 0.5
# Shares of the body's mass, and between which joints each lies (de Leva's, with hands and feet).
_MASSES = {
    ("pelvis", "spine2"): 0.27,
    ("spine3", "neck"): 0.16,
    ("head", "head"): 0.07,
    **{
        (f"{side}_{start}", f"{side}_{end}"): share
        for side in SIDES
        for start, end, share in (
            *(("shoulder", "elbow", 0.028), ("elbow", "wrist", 0.022)),
            *(("hip", "knee", 0.142), ("knee", "ankle", 0.058)),
        )
    },
}


@dataclass(frozen=True, eq=False)
class Contacts:
    """Of the left and right heel, then ball, in T frames."""

    still: Array  # (T - 1, 4) bool: from each frame to the next
    bearing: Array  # (T, 4) from 0 to 1: still, and as low as any

    @staticmethod
    def none(count: int) -> "Contacts":
        return Contacts(np.zeros((count - 1, 4), bool), np.zeros((count, 4)))


def find_contacts(body: Skeletons, setting: Setting, times: Array) -> Contacts:
    """Find the contacts of a sequence that was solved without them, or with loose ones."""
    if len(times) < 2:
        return Contacts.none(len(times))
    points = body.locate(body.rig.pivots)
    rays, moves = unit(points[1:]), np.diff(points, axis=0)
    moves -= (1 - _DEPTH_SHARE) * (moves * rays).sum(2, keepdims=True) * rays
    paths = np.pad(moves, ((1, 0), (0, 0), (0, 0))).cumsum(0)
    above = points @ setting.up
    low = smoothstep(3 * _RAISED_METRES, _RAISED_METRES, above - above.min(1, keepdims=True))
    # A foot is still for a moment at the top of a jump too, but then the body is falling.
    frames, factors, _ = differences(times, 2)
    falls = np.zeros(len(times))
    falls[1:-1] = -(factors * (body.poses.pelvis @ setting.up)[frames]).sum(1)
    gains = low * smoothstep(*_FALLING, uniform_filter1d(falls, 3))[:, None]
    still = np.column_stack(
        [
            _without_rolling(_stances(path, own, times), path, times)
            for path, own in zip(paths.swapaxes(0, 1), gains.T, strict=True)
        ]
    )
    planted = np.pad(still, ((1, 0), (0, 0))) | np.pad(still, ((0, 1), (0, 0)))
    return Contacts(still, planted * low)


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
        own = slice(earliest[end - 1], end)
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


def floor_height(body: Skeletons, setting: Setting, contacts: Contacts) -> float:
    """Estimate the camera's height, over the level that bears the person for longest."""
    levels = (body.locate(body.rig.soles[PLANTS]) @ setting.up).min(1)
    bears = contacts.bearing.any(1)
    if not bears.any():
        return -float(np.quantile(levels, 0.2))
    near = np.abs(levels[bears] - levels[bears, None]) < 3 * _FLOOR_METRES
    return -float(np.median(levels[bears][near[near.sum(1).argmax()]]))


def lowest_floor(body: Skeletons, setting: Setting, times: Array) -> float:
    """Give the camera's height over the floor, or over a lower level that was stood on too."""
    contacts = find_contacts(body, setting, times)
    levels = setting.heights(body.locate(body.rig.soles[PLANTS])).min(1)
    lower = levels[contacts.bearing.any(1) & (levels < -_OTHER_LEVEL_METRES)]
    if len(lower) * np.median(np.diff(times, prepend=times[0] - 1)) >= _QUIET_SECONDS / 2:
        return setting.height - float(np.median(lower))
    return setting.height


def contact_terms(
    body: Skeletons, setting: Setting, times: Array, contacts: Contacts, weights: TrackWeights
) -> Iterator[Residuals]:
    soles, shares = body.rig.soles, np.sqrt(durations(times, 0.2))[:, None]
    points, each = body.locate(soles), np.arange(len(times))[:, None, None]
    frames, factors, spans = differences(times, 1)
    pairs = body.locate(body.rig.pivots)[frames].swapaxes(1, 2)
    yield Residuals(
        np.einsum("nk,nbki->nbi", factors, pairs),
        (weights.slide * spans[:, None] * contacts.still)[..., None],
        *(frames[:, None], soles.bones[PLANTS, None], pairs[:, :, None]),
        np.eye(3)[:, None] * factors[:, None, None, :, None],
    )
    heights = setting.heights(points)
    strengths = weights.floor * (heights < 0).astype(float)
    strengths[:, PLANTS] = np.maximum(strengths[:, PLANTS], weights.floor * contacts.bearing)
    nearest = np.abs(heights).min(1, keepdims=True)
    strengths *= smoothstep(_OTHER_LEVEL_METRES, _OTHER_LEVEL_METRES / 2, nearest)
    strengths = robust(strengths, heights, "l1", weights.floor_reach)
    by_camera = np.zeros((*heights.shape, 1, SHAPE.start))
    by_camera[..., 0, TILT], by_camera[..., HEIGHT] = (
        points @ _tilt_rates(setting, setting.up).T,
        1,
    )
    yield Residuals(
        *(heights[..., None], (shares * strengths)[..., None], each, soles.bones[:, None]),
        *(points[:, :, None, None], setting.up, by_camera),
    )
    if weights.balance:
        yield _balance(body, setting, times, contacts, weights.balance * shares)


def _balance(
    body: Skeletons, setting: Setting, times: Array, contacts: Contacts, weights: Array
) -> Residuals:
    """Keep the centre of mass over the feet of someone who stays on them. That sets their lean."""
    rig, soles = body.rig, body.rig.soles[PLANTS]
    starts, ends = np.array([[JOINT[name] for name in pair] for pair in _MASSES]).T
    masses = Points(starts, (rig.joints[ends] - rig.joints[starts]) / 2)
    points = np.hstack([body.locate(masses), body.locate(soles)])
    feet = np.tile(np.maximum(contacts.bearing[:, :2], contacts.bearing[:, 2:]), 2)
    support = feet / feet.sum(1, keepdims=True).clip(1e-6)
    factors = np.hstack([np.tile([*_MASSES.values()], (len(times), 1)), -support])
    offset = np.einsum("na,nai->ni", factors, points)

    count = max(round(_QUIET_SECONDS / np.median(np.diff(times, prepend=times[0] - 1))), 1)
    stays = smoothstep(0.7, 1, uniform_filter1d(feet, 2 * count + 1, 0, mode="nearest").max(1))
    leg = np.linalg.norm(rig.joints[JOINT["left_ankle"]] - rig.joints[JOINT["left_hip"]])
    rise = (body.poses.pelvis - np.einsum("na,nai->ni", support, points[:, -4:])) @ setting.up
    stands = smoothstep(0.85, 1, rise / leg)  # and does not sit
    axes = setting.camera_from_world.T[::2]
    values = offset @ axes.T
    strengths = robust(weights * (stays * stands)[:, None], values, "cauchy", 0.08)
    by_camera = np.zeros((*values.shape, SHAPE.start))
    by_camera[..., TILT] = np.stack([offset @ _tilt_rates(setting, axis).T for axis in axes], 1)
    return Residuals(
        *(values, strengths, np.arange(len(times))[:, None], np.append(starts, soles.bones)),
        *(points[:, None], factors[:, None, :, None] * axes[:, None], by_camera),
    )


def _tilt_rates(setting: Setting, direction: Array) -> Array:
    """Give (2, 3): how a direction of the world moves in the camera, by its roll and its pitch."""
    roll = turns(np.append(setting.tilt, 0))[0]
    return np.cross([TURN_AXES[0], roll @ TURN_AXES[1]], direction)
