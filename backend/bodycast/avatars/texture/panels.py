"""Repeating a skirt's large print on its other panel. Quilting would make scraps of it."""

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ...geometry.colours import colour_distance, composite, typical_colour
from .canvas import Window

_INK_LEVELS = 70.0  # from the usual colour of the cloth that was made up
_LEAST_SHARE = 0.1  # of each half of the panel that is seen: a bag or a shadow is on one only
_FADE_METRES = 0.04
_FEW = np.s_[::4, ::4]


def repeat_print(
    colours: Array, confidence: Array, drops: Array, is_cloth: Array, panels: list[Window]
) -> None:
    """Mirror the better seen of two panels onto the other, in place, if that lacks its print.

    `drops` are (H, W) metres below the level where the skirt starts. Nothing changes above it.
    """
    is_skirt = is_cloth & (drops > 0)
    seen = confidence * is_skirt
    target, source = sorted(panels, key=lambda each: seen[each].sum())
    sure, unseen = seen[source][_FEW], is_skirt[target][_FEW]
    if (ground := typical_colour(colours[target][_FEW], unseen)) is None:
        return
    is_ink, is_made_ink = (
        colour_distance(colours[each][_FEW] - ground) > _INK_LEVELS for each in (source, target)
    )
    halves = zip(*(np.array_split(each, 2, 1) for each in (is_ink, sure)), strict=True)
    shares = [(ink * weights).sum() / (weights.sum() + 1) for ink, weights in halves]
    if min(shares) < _LEAST_SHARE or is_made_ink[unseen].mean() > np.mean(shares) * 2 / 3:
        return
    own, other = drops[target], drops[source]
    # Above a neckline, the gap may be padded from another island's hem.
    levels = (np.where(is_cloth[each], drops[each], -1) for each in (target, source))
    here, there = (np.maximum.accumulate(each[:, each.shape[1] // 2]) for each in levels)
    rows = np.interp(here, there, np.arange(len(there)))
    x, y = np.array(np.meshgrid(np.linspace(other.shape[1] - 1, 0, own.shape[1]), rows), "f4")
    copy = cv2.remap(colours[source], x, y, cv2.INTER_LINEAR)
    opacity = smoothstep(0, _FADE_METRES, own) * (1 - confidence[target])
    opacity *= cv2.remap(is_cloth[source].astype(np.float32), x, y, cv2.INTER_LINEAR)
    colours[target] = composite(colours[target].copy(), copy, opacity)
