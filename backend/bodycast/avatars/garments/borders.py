"""Moving a garment's borders in the parsing to where its colours end.

The parser often lets a jacket run on over the skirt below it, or a top over a lock of hair or
a narrow neckline. The garment would be cut too long, and have the other's colours painted on it.
"""

from dataclasses import replace

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import Label

from ...geometry.colours import colour_bins, colour_chances
from ...geometry.windows import window_around
from ..registration.stance import Stance
from .islands import without_islands

_CLOTH = (Label.TOP, Label.OUTERWEAR, Label.TROUSERS, Label.SKIRT, Label.DRESS)
# What has no garment to take a blot, and the class that it then gets.
_OTHERS = {Label.HAIR: Label.BAG, Label.BAG: Label.BAG, Label.SKIN: Label.SKIN}
_PIXEL_METRES = 0.004
_SPREAD = 0.8  # bins: what lies on a garment is tinged by it
_ODDS = (1.5, 4.0)  # for the neighbour's colours: of each pixel, and of a whole blot
_LEAST_SQUARE_METRES = 0.004  # of a class, to know its colours
_MOST_SQUARE_METRES = 0.015  # of what lies on a garment; more may be a print
_ARM_METRES = 0.1  # the width of one that lies over a border
_STRIP = 3.0  # times as wide as it is high
_BIB_METRES = 0.15  # legwear that goes higher up a top has no mesh there, and is painted on
_CONTACT = 0.3  # the least length of a blot's border with the neighbour, beside its own side


def with_true_borders(stance: Stance) -> Stance:
    """Mend a stance's parsing by its photo's colours, unless the user has painted it."""
    scan, parsing = stance.scan, stance.view.parsing
    if parsing is None or parsing.is_painted:
        return stance
    box, classes = window_around(scan.mask), scan.classes.copy()
    height, width = classes[box].shape
    scale = min(scan.pixel_metres / _PIXEL_METRES, 1)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    before, photo = (
        cv2.resize(each[box], size, interpolation=cv2.INTER_NEAREST_EXACT)
        for each in (classes, scan.photo)
    )
    metres = scan.pixel_metres / scale
    after = moved_borders(without_islands(before, photo, metres), photo, metres)
    changes = cv2.resize(
        after * (after != before), (width, height), interpolation=cv2.INTER_NEAREST_EXACT
    )
    np.copyto(classes[box], changes, where=(changes > 0) & (classes[box] > 0))
    return replace(stance, scan=replace(scan, classes=classes))


def moved_borders(classes: Array, photo: Array, pixel_metres: float) -> Array:
    """(H, W) classes, in which a garment gives up each blot that carries on a neighbour's colours.

    A blot goes whole or stays whole. What goes on from hair becomes `BAG`: it hides the
    garment, and has no say in any part. A top gives outerwear nothing, as a tie may match it.
    """
    bins, moved = colour_bins(photo), classes.copy()
    regions = {label: classes == label for label in (*_CLOTH, *_OTHERS)}
    chances = {
        label: colour_chances(bins[region], spread=_SPREAD)
        for label, region in regions.items()
        if np.count_nonzero(region) * pixel_metres**2 > _LEAST_SQUARE_METRES
    }
    reach = round(_ARM_METRES / pixel_metres)
    for giver in (each for each in _CLOTH if each in chances):
        box = window_around(regions[giver], reach)[0], window_around(regions[giver], 4)[1]
        for taker in chances:
            is_tie = (giver, taker) == (Label.TOP, Label.OUTERWEAR)
            is_neckless = taker == Label.SKIN and giver not in (Label.TOP, Label.DRESS)
            if taker == giver or is_tie or is_neckless or not regions[taker][box].any():
                continue
            both = regions[giver][box], regions[taker][box], regions[Label.SKIN][box]
            blots, is_taken, sizes = _carried_on(
                bins[box], *both, chances[giver], chances[taker], reach
            )
            widths, heights = sizes[:, :2].T * pixel_metres
            if taker in _OTHERS:  # a level strip is a belt
                is_taken &= sizes[:, 2] * pixel_metres**2 < _MOST_SQUARE_METRES
                is_taken &= widths < _STRIP * heights
            elif giver == Label.TOP:
                is_taken &= heights < _BIB_METRES
            moved[box][is_taken[blots]] = _OTHERS.get(taker, taker)
    return moved


def _carried_on(
    bins: Array,
    own: Array,
    other: Array,
    is_skin: Array,
    own_chances: Array,
    other_chances: Array,
    reach: int,
) -> tuple[Array, Array, Array]:
    """Number the blots of one (H, W) region that have another's colours.

    Also gives whether each continues that other, and its width, height and area in pixels.
    """
    is_like = (other_chances > _ODDS[0] * own_chances)[bins]
    is_like = cv2.medianBlur(is_like.view(np.uint8), 3).view(bool)
    is_blot = is_like & own
    count, blots, stats, _ = cv2.connectedComponentsWithStats(is_blot.view(np.uint8))
    source = (is_like & other).view(np.uint8)
    source |= cv2.dilate(source, np.ones((2 * reach + 1, 1), np.uint8)) & is_skin
    beside = cv2.dilate(source, np.ones((3, 3), np.uint8)).view(bool)
    areas, contacts, ours, theirs = (
        np.bincount(blots[is_blot], each, count)
        for each in (
            None,
            beside[is_blot],
            *(c[bins[is_blot]] for c in (own_chances, other_chances)),
        )
    )
    is_taken = (theirs > _ODDS[1] * ours) & (contacts > _CONTACT * np.sqrt(areas))
    return blots, is_taken, stats[:, cv2.CC_STAT_WIDTH :]
