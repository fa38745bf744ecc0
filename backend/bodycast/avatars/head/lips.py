"""The open body's lips, sealed where they should be shut, so that no teeth glint between them."""

from functools import cache

import numpy as np

from bodycast_core.arrays import Array

from .face_space import mirrored

# The left half of two loops round the mouth, from the upper lip's middle to the lower's: where
# the lips touch, and the next in front.
# fmt: off
_LOOPS = (
    (520, 7267, 7268, 7261, 7262, 11962, 7263, 7181, 7180, 7196, 10399,
     7194, 7195, 10376, 7205, 7206, 7266, 7265, 7264, 523),
    (474, 7229, 7228, 7227, 7226, 11964, 7225, 7179, 7178, 7193, 10400,
     7191, 7192, 10375, 7204, 7197, 7230, 7236, 7242, 493),
)
# fmt: on
_CORNER = 12  # the place of the mouth's corner in each
_SHARES = np.array([1, 0.5])
_OVERLAP_METRES = 0.0006


@cache
def lip_loops() -> Array:
    """(2, 2, 20) the vertices of each side's loops."""
    return np.stack([_LOOPS, mirrored(np.array(_LOOPS))])


def sealing(loops: Array) -> Array:
    """(2, 2, 20) rises that shut the lips, given the (2, 2, 20, 3) places of `lip_loops`."""
    rises = np.zeros(loops.shape[:-1])
    for side, (x, y, _) in enumerate(loops[:, 0].swapaxes(1, 2)):
        outward, upper, lower = np.abs(x - x[0]), np.s_[:_CORNER], np.s_[:_CORNER:-1]
        for own, other, sign in ((upper, lower, -1), (lower, upper, 1)):
            facing = np.interp(outward[own], np.maximum.accumulate(outward[other]), y[other])
            gaps = (sign * (facing - y[own]) + _OVERLAP_METRES).clip(0)
            rises[side, :, own] = _SHARES[:, None] * sign * gaps / 2
    return rises
