"""A clean plate: the photo with its people painted out, so that their avatars can move."""

import numpy as np

from bodycast_core.arrays import Array

# Shares of the root of the people's area.
_MARGIN = 0.04  # their fringe, which a mask leaves out
_REACH = 0.12  # how much of each side is mirrored: more would copy whole things


def clean_plate(photo: Array, mask: Array) -> Array:
    """Fill an (H, W) mask in (H, W, C) uint8 by mirroring each row from both sides.

    People stand upright, while horizons, floors and walls mostly run level behind them.
    """
    size = np.sqrt(mask.sum())
    hole, reach = _dilated(mask, 1 + round(_MARGIN * size)), 1 + _REACH * size
    width = hole.shape[1]
    lefts = np.maximum.accumulate(np.where(hole, -1, np.arange(width)), 1)
    rights = np.minimum.accumulate(np.where(hole, width, np.arange(width))[:, ::-1], 1)[:, ::-1]
    rows, columns = np.nonzero(hole)
    left, right = lefts[hole], rights[hole]
    share = np.select([left < 0, right == width], [1, 0], (columns - left) / (right - left))
    plate = photo.copy()
    plate[hole] = photo[~hole].mean(0) if not hole.all() else 128  # for rows that are all hole
    depths = np.rint(reach * np.tanh(np.array([columns - left, right - columns]) / reach))
    mirrored = left - depths[0].astype(int), right + depths[1].astype(int)
    # The edges' colours come first, since a mirror can reach into the hole beside this one.
    for sources in ((left, right), mirrored):
        from_left, from_right = (plate[rows, each.clip(0, width - 1)] for each in sources)
        plate[hole] = ((1 - share[:, None]) * from_left + share[:, None] * from_right).round()
    return plate


def _dilated(mask: Array, radius: int) -> Array:
    for _ in range(2):
        sums = np.pad(mask, ((radius + 1, radius), (0, 0))).cumsum(0, np.int32)
        mask = (sums[2 * radius + 1 :] > sums[: len(mask)]).T
    return mask
