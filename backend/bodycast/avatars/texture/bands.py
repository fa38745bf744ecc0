"""The colours that go all the way round a garment: a belt, a stripe, a bodice, its sleeves."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ...geometry.colours import colour_distance, mix

STEP_METRES = 0.004
_BLOCK_STEPS = 25
_LIKE_LEVELS = 35.0  # between two colours of one band
_AGREEMENT = (0.65, 0.85)  # the share of a band that must have its colour: a print has less
_SEEN_METRES = (0.04, 0.08)  # of its length round the garment


def band_colours(steps: Array, colours: Array, areas: Array, main: Array, count: int) -> Array:
    """(count, 3) the colour at each step along a garment; `main` unless another is well seen.

    The N samples have their steps, colours and square metres. Where too little is seen, the
    nearest broad block of colour goes on.
    """
    blocks = count // _BLOCK_STEPS + 1
    broad, is_seen = _bands(steps // _BLOCK_STEPS, colours, areas / _BLOCK_STEPS, main, blocks)
    if is_seen.any():
        seen = np.flatnonzero(is_seen)
        broad = broad[seen[np.abs(np.arange(blocks)[:, None] - seen).argmin(1)]]
    return _bands(steps, colours, areas, broad.repeat(_BLOCK_STEPS, 0)[:count], count)[0]


def _bands(
    steps: Array, colours: Array, areas: Array, usual: Array, count: int
) -> tuple[Array, Array]:
    """Each step's colour, by mean shift, and whether enough of the step is seen."""
    totals, weights = np.bincount(steps, areas, count), areas
    for reach in (2, 1, 1):
        sums = [np.bincount(steps, weights * channel, count) for channel in colours.T]
        modes = np.column_stack(sums) / (np.bincount(steps, weights, count) + 1e-20)[:, None]
        distances = colour_distance(colours - modes[steps]) / (reach * _LIKE_LEVELS)
        weights = areas / (1 + distances**6)
    is_seen = smoothstep(*_SEEN_METRES, totals / STEP_METRES)
    belief = is_seen * smoothstep(
        *_AGREEMENT, np.bincount(steps, weights, count) / (totals + 1e-20)
    )
    belief *= smoothstep(0.7 * _LIKE_LEVELS, 1.3 * _LIKE_LEVELS, colour_distance(modes - usual))
    return mix(usual, modes, belief), is_seen > 0.5
