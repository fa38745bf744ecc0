"""Whether a skirt, a dress or a long coat hangs round both legs, and where it ends."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d, uniform_filter1d

from bodycast_core.arrays import Array
from bodycast_core.body.model import PosedBody
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import unit

from ..registration.depth_maps import DepthMaps

_STEP_METRES = 0.01
_CROTCH_METRES = 0.11  # below the hip joints
_LEAST_METRES = 0.035  # of sure evidence
_LEAST_CUT_METRES = 0.12  # if no hem shows, since trousers too are one form by the crotch
_STEP_WORTH = 0.1  # metres of it, for a step in the outline
_LEAST_SINE = 0.6  # between the legs and a ray
_KNEE_METRES = 0.4  # where a skirt ends that the frame cuts higher up
_ACROSS = np.linspace(-0.4, 0.4, 81)  # metres from between the legs
_SEARCH_METRES = 0.14  # round the level that the outline suggests
_REGION_WEIGHT = 0.12  # of each step that looks like the skirt, beside a clear edge
_CLEAR_CONTRAST = 60.0  # levels, summed over the channels


@dataclass(frozen=True, eq=False)
class _Levels:
    """What a scan shows across both legs, at K levels from the crotch to the ankles."""

    drops: Array  # metres down the legs from the hip joints
    is_shown: Array  # in the frame, and not pointing along the camera's ray
    is_open: Array  # the mask has a gap between the legs
    apart: Array  # metres between the legs' middles, as the camera sees them
    spare: Array  # metres by which the mask is wider than trousers, on both sides
    crease: Array  # from 0, for one round form, to 2 for two


def skirt_drop(body: PosedBody, scan: DepthMaps) -> float | None:
    """Find a skirt's hem, in metres down the legs from the hip joints; None without a skirt.

    Two trouser legs leave a gap in the mask or a crease in the normals; a skirt leaves neither.
    An open coat shows the crease of the legs within, but is too wide and ends in a step.
    """
    levels = _look_across(body, scan)
    below_hands = smoothstep(0.16, 0.22, levels.drops)
    is_round = smoothstep(0.95, 0.3, levels.crease) * smoothstep(0.05, 0.13, levels.apart)
    is_wide = smoothstep(0, 0.08, levels.spare) * below_hands
    padded = np.pad(levels.spare, 3, "edge")
    steps = (
        smoothstep(0.04, 0.1, padded[:-6] - padded[6:])
        * below_hands
        * np.roll(levels.is_shown, -3)
    )
    stepped = np.maximum.accumulate((steps > 0.9) & (np.roll(steps, 2) > 0.9) & ~levels.is_open)
    is_below = np.maximum.accumulate(stepped & (is_round < 0.6))  # a skirt can outlast a coat
    evidence = np.where(levels.is_open | is_below, -1.5, 2 * np.maximum(is_wide, is_round) - 1)
    totals = np.cumsum(evidence * levels.is_shown) * _STEP_METRES
    totals += (
        _STEP_WORTH * steps * (levels.is_open.cumsum() == 0) * smoothstep(1.6, 1.3, levels.crease)
    )
    last = totals.argmax()
    if totals[last] < _LEAST_METRES:
        return None
    drop, onward = float(levels.drops[last]), slice(last, last + 10)
    if not levels.is_shown[onward].all():
        is_sure = totals[last] > _LEAST_CUT_METRES
        return max(drop + 0.03, _KNEE_METRES) if is_sure else None
    has_end = steps[onward].max() > 0.3 or levels.crease[onward].max() > 0.8
    return drop if has_end or last + 10 > len(totals) else None  # else one leg hides the other


def _look_across(body: PosedBody, scan: DepthMaps) -> _Levels:
    drops, left, right = _leg_lines(body)
    middles = (left + right) / 2
    across = np.cross(scan.rays_to(middles), unit(middles[0] - middles[-1]))
    sideways, is_side_on = unit(across), np.linalg.norm(across, axis=1) > _LEAST_SINE
    apart = np.abs(np.einsum("ij,ij->i", left - right, sideways))
    rows, columns, in_frame = scan.under(middles[:, None] + _ACROSS[:, None] * sideways[:, None])
    on_person, between = (
        scan.mask[rows, columns] & in_frame,
        np.abs(_ACROSS) < apart[:, None] / 2 + 0.02,
    )
    creases = []
    for side in (0, 1):
        slopes = np.einsum("kij,kj->ki", scan.normals_at(side, rows, columns), sideways)
        slopes = gaussian_filter(slopes, (2.5, 1))
        # Across one round form the slope only rises.
        highest = np.maximum.accumulate(np.where(between, slopes, -1), 1)
        creases.append(np.where(between, highest - slopes, 0).max(1))
    halves = [on_person[:, sign * _ACROSS > 0].sum(1) * np.diff(_ACROSS)[0] for sign in (1, -1)]
    return _Levels(
        drops=drops,
        is_shown=in_frame[:, len(_ACROSS) // 2] & is_side_on,
        is_open=(between & ~on_person).any(1),
        apart=apart,
        spare=2 * np.minimum(*halves) - apart - (0.22 - 0.12 * drops),
        crease=np.mean(creases, 0),
    )


def find_hem(tube: Array, expected: float, scan: DepthMaps) -> Array:
    """(C,) the ring, as a fraction, at which each column of an (R, C, 3) tube ends.

    It is the gentle curve near the expected ring along which the colour or the mask changes most,
    with the skirt's colours above it and others below.
    """
    middles = tube.mean(1)
    ring_metres = np.linalg.norm(np.diff(middles, axis=0), axis=1).mean()
    rings = np.arange(0, len(tube) - 1, _STEP_METRES / ring_metres)
    points = between_rings(tube, np.tile(rings[:, None], tube.shape[1]))
    rows, columns, in_frame = scan.under(points)
    on_person = scan.mask[rows, columns][..., None]
    features = np.dstack([scan.albedo[0][rows, columns] * on_person, 100.0 * on_person])
    means = uniform_filter1d(features, 3, 0, mode="nearest")
    padded = np.pad(means, ((2, 1), (0, 0), (0, 0)), "edge")
    contrast = np.abs(padded[3:] - padded[:-3]).sum(2)
    contrast = np.tanh(contrast / _CLEAR_CONTRAST) * in_frame * np.roll(on_person[..., 0], 2, 0)

    ring = min(round(expected), len(tube) - 1)
    outward, ray = unit(tube[ring] - middles[ring]), scan.rays_to(middles[ring])
    across = outward @ unit(np.cross(ray, middles[0] - middles[-1]))
    facing = (-outward @ ray).clip(0) ** 0.5
    reach = round(_SEARCH_METRES / _STEP_METRES)
    level, tilt, bow = (
        each.reshape(-1, 1)
        for each in np.meshgrid(np.arange(-reach, reach + 1), *[np.arange(-6, 7, 1.5)] * 2)
    )
    curves = expected / rings[1] + level + tilt * across + bow * (across**2 - 0.5)
    steps = np.rint(curves).astype(int).clip(0, len(rings) - 1)
    merits = contrast + _REGION_WEIGHT * _like_skirt(
        features, in_frame, expected / rings[1]
    ).cumsum(0)
    scores = merits[steps, np.arange(len(across))] @ facing / facing.sum()
    scores -= (0.3 * (level / reach) ** 2 + 0.002 * (tilt**2 + bow**2))[:, 0]
    hem = (curves[scores.argmax()] - 0.5) * rings[1]
    return gaussian_filter1d(hem, 1, mode="wrap").clip(0.5 * expected, len(tube) - 1)


def _like_skirt(features: Array, in_frame: Array, hem: float) -> Array:
    """(K, C) from -1 to 1: whether each colour is commoner well above a step than well below."""
    bins = (np.sqrt(features[..., :3]) // 2.3 @ (1, 7, 49)).astype(int)
    steps, on_person = np.arange(len(bins))[:, None] - hem, features[..., 3] > 0
    above, below = (
        (np.bincount(bins[on_person & where], minlength=7**3) + 0.5)
        / (where.sum() * len(bins.T) + 20)
        for where in ((steps < -3) & (steps > -25), steps > 6)
    )
    return np.where(on_person, np.tanh(np.log(above / below))[bins], -1) * in_frame


def between_rings(grid: Array, rings: Array) -> Array:
    """(K, C, N) values of an (R, C, N) grid at (K, C) fractional rings."""
    upper = np.minimum(rings.astype(int), len(grid) - 2)
    share, columns = (rings - upper)[..., None].astype(grid.dtype), np.arange(grid.shape[1])
    return (1 - share) * grid[upper, columns] + share * grid[upper + 1, columns]


def _leg_lines(body: PosedBody) -> tuple[Array, Array, Array]:
    """(K,) drops from the crotch to the ankles, and each leg's (K, 3) points there."""
    legs = [body.joints[[JOINT[f"{s}_{j}"] for j in ("hip", "knee", "ankle")]] for s in SIDES]
    lengths = np.append(0, np.linalg.norm(np.diff(legs[0], axis=0), axis=1).cumsum())
    drops = np.arange(_CROTCH_METRES, lengths[-1], _STEP_METRES)
    left, right = (
        np.column_stack([np.interp(drops, lengths, axis) for axis in leg.T]) for leg in legs
    )
    return drops, left, right
