"""Foot contacts: when a heel or a ball is planted, and the terms that keep it so.

A picture shows well that a foot is still, and hardly how high it is. So stillness finds the
contacts, and the floor draws only those that are near it: a step, or a jump, stays off the floor.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import project
from bodycast_core.geometry.easing import smoothstep

from ..fitting.unknowns import TURN_AXES, turns
from .kinematics import Poses, Setting, Skeletons
from .motion_priors import differences
from .normal_equations import HEIGHT, SHAPE, TILT, Residuals
from .stances import find_stances
from .weights import TrackWeights, durations, robust

PLANTS = slice(0, 4)  # of `Rig.soles`
_RAISED_METRES = 0.12  # above the lowest foot: such a foot is not on the floor
_FLOOR_METRES = 0.05
_OTHER_LEVEL_METRES = 0.4  # below the floor
_LEAST_STAY_SECONDS = 0.25  # on another level
_WELL_OUTSIDE = 0.03  # of the picture's longer side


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
    above = points @ setting.up
    low = smoothstep(3 * _RAISED_METRES, _RAISED_METRES, above - above.min(1, keepdims=True))
    frames, factors, _ = differences(times, 2)
    falls = np.zeros(len(times))
    falls[1:-1] = -(factors * (body.poses.pelvis @ setting.up)[frames]).sum(1)
    still = find_stances(points, low, uniform_filter1d(falls, 3), times)
    planted = np.pad(still, ((1, 0), (0, 0))) | np.pad(still, ((0, 1), (0, 0)))
    return Contacts(still, planted * low)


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
    if len(lower) * np.median(np.diff(times, prepend=times[0] - 1)) >= _LEAST_STAY_SECONDS:
        return setting.height - float(np.median(lower))
    return setting.height


def raised_to_floor(body: Skeletons, setting: Setting, size: tuple[int, int]) -> Poses:
    """Lift whoever is sunk in the floor with their feet out of the picture, as when they enter."""
    soles = body.locate(body.rig.soles)
    sunk = (-setting.heights(soles).min(1) - _FLOOR_METRES).clip(0)
    pixels = project(soles, setting.intrinsics)
    outside = np.maximum(-pixels, pixels - size).max(2).min(1) / max(size)
    rise = sunk * smoothstep(0, _WELL_OUTSIDE, outside)
    return replace(body.poses, pelvis=body.poses.pelvis + np.outer(rise, setting.up))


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
        points @ _tilt_rates(setting).T,
        1,
    )
    yield Residuals(
        *(heights[..., None], (shares * strengths)[..., None], each, soles.bones[:, None]),
        *(points[:, :, None, None], setting.up, by_camera),
    )


def _tilt_rates(setting: Setting) -> Array:
    """Give (2, 3): how the vertical moves in the camera's frame, by its roll and its pitch."""
    roll = turns(np.append(setting.tilt, 0))[0]
    return np.cross([TURN_AXES[0], roll @ TURN_AXES[1]], setting.up)
