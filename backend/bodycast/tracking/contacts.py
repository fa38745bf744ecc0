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
from .motion_priors import differences
from .normal_equations import HEIGHT, SHAPE, TILT, Residuals
from .viterbi import cheapest_flags
from .weights import STEP_SECONDS, TrackWeights, durations, robust

PLANTS = slice(0, 4)  # of `Rig.soles`
_STILL_SPEED, _STILL_SHARE_OF_PACE = 0.2, 0.25
_DEPTH_SHARE = 0.3  # of a speed along the line of sight, which is less sure
_CHANGE_COST = 0.6
_MOST_CREEP_METRES, _CREEP_SECONDS = 0.07, 0.15
_RAISED_METRES = 0.1  # above the lowest foot: such a foot is not on the floor
_FLOOR_METRES = 0.05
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
    points, steps = body.locate(body.rig.soles[PLANTS]), np.diff(times)[:, None]
    rays, moves = unit(points[1:]), np.diff(points, axis=0)
    moves -= (1 - _DEPTH_SHARE) * (moves * rays).sum(2, keepdims=True) * rays
    pace = np.linalg.norm(np.diff(body.poses.pelvis, axis=0), axis=1, keepdims=True) / steps
    speeds = np.linalg.norm(moves, axis=2) / steps / (_STILL_SPEED + _STILL_SHARE_OF_PACE * pace)
    above = points @ setting.up
    above -= above.min(1, keepdims=True)
    costs = (speeds - 1).clip(max=2) + smoothstep(_RAISED_METRES, 3 * _RAISED_METRES, above[1:])
    costs *= (steps / STEP_SECONDS).clip(max=6)
    changes = np.full(len(costs) - 1, _CHANGE_COST)
    still = np.column_stack([cheapest_flags(each, changes) for each in costs.T])
    for flags, own in zip(still.T, moves.swapaxes(0, 1), strict=True):
        _free_creep(flags, own, times[1:])
    planted = np.pad(still, ((1, 0), (0, 0))) | np.pad(still, ((0, 1), (0, 0)))
    return Contacts(still, planted * smoothstep(2 * _RAISED_METRES, _RAISED_METRES / 2, above))


def _free_creep(still: Array, moves: Array, times: Array) -> None:
    """Let a foot go for a moment, each time that it has crept too far to be held in one place."""
    crept = np.zeros(3)
    for step, move in enumerate(moves):
        crept = (crept + move) * still[step]
        if np.linalg.norm(crept) > _MOST_CREEP_METRES:
            still[np.abs(times - times[step] + _CREEP_SECONDS) <= _CREEP_SECONDS] = False
            crept[:] = 0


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
    lower = levels[contacts.bearing.any(1) & (levels < -6 * _FLOOR_METRES)]
    if len(lower) * np.median(np.diff(times, prepend=times[0] - 1)) >= _QUIET_SECONDS / 2:
        return setting.height - float(np.median(lower))
    return setting.height


def contact_terms(
    body: Skeletons, setting: Setting, times: Array, contacts: Contacts, weights: TrackWeights
) -> Iterator[Residuals]:
    soles, shares = body.rig.soles, np.sqrt(durations(times, 0.2))[:, None]
    points, each = body.locate(soles), np.arange(len(times))[:, None, None]
    frames, factors, spans = differences(times, 1)
    pairs = points[frames, PLANTS].swapaxes(1, 2)
    yield Residuals(
        np.einsum("nk,nbki->nbi", factors, pairs),
        (weights.slide * spans[:, None] * contacts.still)[..., None],
        *(frames[:, None], soles.bones[PLANTS, None], pairs[:, :, None]),
        np.eye(3)[:, None] * factors[:, None, None, :, None],
    )
    heights = setting.heights(points)
    strengths = robust(weights.penetration * (heights < 0), heights, "geman-mcclure", 0.1)
    drawn = robust(
        weights.floor * contacts.bearing, heights[:, PLANTS], "geman-mcclure", 2 * _FLOOR_METRES
    )
    strengths[:, PLANTS] = np.maximum(strengths[:, PLANTS], drawn)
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
