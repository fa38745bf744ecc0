"""The hair's colour, where it lies, and strands painted where no photo shows it.

Places are (..., 3) offsets from the head's centre, in the T-pose.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ...geometry.colours import colour_distance, likeness, mix, push_pull_fill, typical_colour
from ..template.hairline import ears, scalp
from .projections import Pictures
from .sampling import Seen

_DEFAULT_COLOUR = np.array([58.0, 46.0, 40.0])
_LONGEST_METRES = 0.38  # below the eyes
_TOLERANCE = 1.5  # hair has deep shadows and highlights


@dataclass(frozen=True, eq=False)
class Hair:
    colour: Array  # (3,) on top of the head in the photo, be it hair, a cap or skin
    guessed: Array  # (3,) there in the back albedo
    cover: Array  # (H, W) from 0 to 1, on the head's chart
    streaks: float  # from 0, a bald head, to 1
    is_long: bool  # whether it covers the nape
    headpiece: Array  # (3,) a hat's colour; without one, a bun's


def find_hair(pictures: Pictures) -> Hair:
    chart, skin = pictures.layout.charts["head"], pictures.skin
    places = chart.points - pictures.layout.head_centre
    seen, guessed, grows = pictures.seen("head"), pictures.guessed("head"), scalp(places)
    bare_ears, crown = (
        pictures.on_chart("head", each)
        for each in (pictures.outfit.bare_ears, pictures.outfit.crown)
    )
    beside = smoothstep(0.04, 0.015, places[..., 2] + 0.3 * places[..., 1])
    hat = typical_colour(seen.colours, seen.confidence * crown / 50)

    def hairiness(colours: Array) -> Array:
        if hat is None:  # a bald head has skin there
            return grows * (1 - 0.85 * likeness(colours, skin))
        under_brim = (1 - crown) * beside * (places[..., 1] > -0.08)
        others = np.maximum(
            likeness(colours, skin, 2), smoothstep(60, 30, colour_distance(colours - hat))
        )
        return under_brim * (1 - others)

    colour, behind = (
        typical_colour(colours, confidence * hairiness(colours) / 50)
        for colours, confidence in (seen, guessed)
    )
    colour = next(each for each in (colour, behind, _DEFAULT_COLOUR) if each is not None)
    behind = colour if behind is None else behind
    # Beside the face and behind it, each pixel votes for the nearer of hair and skin.
    votes, weights = np.zeros((2, *grows.shape), np.float32)
    for (colours, confidence), hair in ((seen, colour), (guessed, behind)):
        to_hair, to_skin = (colour_distance(colours - c) for c in (hair, 0.9 * skin))
        votes += confidence * smoothstep(0.4, 0.6, to_skin / (to_hair + to_skin + 1))
        weights += confidence
    beside *= not pictures.outfit.has_bare_neck
    beside *= 1 - bare_ears * smoothstep(-0.04, -0.015, places[..., 2])
    hanging = push_pull_fill(_grey(votes / (weights + 1e-6)), (weights * beside).clip(0, 1))
    strands = _strands(*grows.shape)
    hanging = beside * smoothstep(0.4, 0.6, hanging[..., 0] + strands)
    nape = (places[..., 1] < -0.07) & (places[..., 2] < -0.03)
    cover = np.maximum(scalp(places + np.multiply.outer(strands, (0, -0.035, 0))), hanging)
    is_long = bool(hanging[nape].sum() > 0.6 * nape.sum())
    cover *= 1 - ears(places) * (bare_ears if is_long else 1)
    streaks = 1 if is_long else 1 - 0.8 * float(likeness(colour, skin))
    return Hair(colour, behind, cover, streaks, is_long, colour if hat is None else hat)


def over_trunk(hair: Hair, places: Array, guessed: Seen, seen: Seen) -> tuple[Array, Array]:
    """Two (H, W) regions of the trunk's chart: long hair as it is painted, and as it is seen.

    Hair that hangs over the chest is as long behind.
    """
    x, y, z = np.moveaxis(places, -1, 0)
    if not hair.is_long:
        return np.zeros_like(y), np.zeros_like(y)
    reach = smoothstep(0.17, 0.11, np.abs(x)) * smoothstep(
        _LONGEST_METRES, _LONGEST_METRES - 0.1, -y
    )
    behind, before = (
        reach * push_pull_fill(_grey(_like_hair(each.colours, colour)), each.confidence)[..., 0]
        for each, colour in ((guessed, hair.guessed), (seen, hair.colour))
    )
    middle = np.abs(x) < 0.08  # a streak that is much narrower is a pattern or a shadow
    behind *= smoothstep(0.25, 0.5, (behind * middle).sum(1) / middle.sum(1).clip(1))[:, None]
    behind, before = (
        np.minimum.accumulate(np.maximum(cv2.blur(each, (9, 9)), smoothstep(-0.14, -0.11, y)))
        for each in (behind, before)
    )
    locks = (before > 0.5) & (seen.confidence > 0.5)
    if locks.any():
        end = np.quantile(y[locks], 0.15)
        fall = smoothstep(end - 0.03, end + 0.02, y - 3 * x**2) * smoothstep(0.0, -0.04, z)
        behind = np.maximum(behind, reach * fall)
    painted = smoothstep(0.4, 0.6, behind + 1.5 * _strands(*y.shape)) * smoothstep(0, 0.2, behind)
    return painted, cv2.dilate(smoothstep(0.15, 0.5, before), np.ones((7, 7))) * smoothstep(
        0.12, 0.15, -y
    )


def _like_hair(colours: Array, colour: Array) -> Array:
    near = smoothstep(30, 15, colour_distance(colours - colour))
    return np.maximum(likeness(colours, colour, _TOLERANCE), near)


def paint_hair(hair: Hair, painting: Array, cover: Array) -> Array:
    """The painting of the head or the trunk, with hair over it."""
    colour = (2 * hair.colour + hair.guessed) / 3
    return mix(
        painting, colour + hair.streaks * (colour + 15) * _strands(*cover.shape)[..., None], cover
    )


def _grey(values: Array) -> Array:
    return np.dstack([values] * 3).astype(np.float32)


def _strands(height: int, width: int) -> Array:
    """(H, W) changes of brightness, in streaks that run down a chart."""
    rng = np.random.default_rng(0)
    broad, fine = (
        cv2.resize(rng.standard_normal(shape, np.float32), (width, height))
        for shape in ((7, 48), (12, 220))
    )
    return (0.07 * broad + 0.1 * fine) * smoothstep(-0.1, 0.15, np.linspace(0, 1, height))[:, None]
