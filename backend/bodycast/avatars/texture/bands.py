"""The colours that go all the way round a garment: a belt, a stripe, a bodice, its sleeves."""

import numpy as np
from scipy.ndimage import binary_opening, find_objects, label

from bodycast_core.arrays import Array

from ...geometry.colours import colour_distance

STEP_METRES = 0.004
_BLOCK_STEPS = 25
_FEWER = 5  # samples are enough for blocks
_LIKE_LEVELS = 40.0  # between two colours of one band
_OWN_SHARE, _USUAL_SHARE = 0.55, 0.2  # of a band: the least in its colour, the most in the usual
_THIN_STEPS, _THIN_SHARE = 10, 0.8  # a thinner band may be a fold or a rip, and needs more
_THINNEST_STEPS = 2
_THIN_SEEN_METRES = 0.09  # of its length round the garment
_LONE_BANDS = 3  # more are stripes
_BESIDE_STEPS, _PRINT_SHARE = (4, 12), 0.25  # from a band, where so much of its colour is no sag


def band_colours(
    steps: Array, colours: Array, areas: Array, main: Array, count: int, least: float
) -> Array:
    """(count, 3) the colour at each step along a garment; `main` unless another is well seen.

    The N samples have their steps, colours and square metres. Where less than the `least`
    metres of a step's length are seen, the nearest broad block of colour goes on.
    """
    blocks, few = count // _BLOCK_STEPS + 1, np.s_[::_FEWER]
    broad, is_seen = _bands(
        steps[few] // _BLOCK_STEPS,
        colours[few],
        areas[few] * _FEWER / _BLOCK_STEPS,
        main,
        blocks,
        least,
    )
    if is_seen.any():
        seen = np.flatnonzero(is_seen)
        broad = broad[seen[np.abs(np.arange(blocks)[:, None] - seen).argmin(1)]]
    usual = broad.repeat(_BLOCK_STEPS, 0)[:count]
    table = _bands(steps, colours, areas, usual, count, least)[0]
    runs = [run for (run,) in find_objects(label((table != usual).any(1))[0])]
    for run in runs if len(runs) <= _LONE_BANDS else []:
        if _is_of_a_print(run, table[run].mean(0), steps, colours, areas):
            table[run] = usual[run]
    return table


def _is_of_a_print(run: slice, colour: Array, steps: Array, colours: Array, areas: Array) -> bool:
    """Whether a narrow band's colour goes on above or below it, as in a print's widest part."""
    near, far = _BESIDE_STEPS
    sides = [(each >= near) & (each < far) for each in (run.start - steps, steps - run.stop)]
    return run.stop - run.start < _BLOCK_STEPS and any(
        areas[side] @ (_like(colours[side], colour, 1) - _PRINT_SHARE) > 0 for side in sides
    )


def _bands(
    steps: Array, colours: Array, areas: Array, usual: Array, count: int, least: float
) -> tuple[Array, Array]:
    """Each step's colour, by mean shift, and whether enough of the step is seen."""
    totals, weights = np.bincount(steps, areas, count) + 1e-20, areas
    for reach in (2, 1.4, 1, 1):
        sums = [np.bincount(steps, weights * channel, count) for channel in colours.T]
        modes = np.column_stack(sums) / (np.bincount(steps, weights, count) + 1e-20)[:, None]
        weights = areas * _like(colours, modes.astype(np.float32).take(steps, 0), reach)
    usual = np.broadcast_to(usual, modes.shape)
    own, others = (
        np.bincount(steps, each, count) / totals
        for each in (weights, areas * _like(colours, usual.take(steps, 0), 1))
    )
    # A print leaves the usual colour at its sides, and a pattern has no one colour.
    is_seen = totals / STEP_METRES > least
    is_band = is_seen & (own > _OWN_SHARE) & (others < _USUAL_SHARE)
    is_clear = (own > _THIN_SHARE) & (colour_distance(modes - usual) > 2 * _LIKE_LEVELS)
    is_clear &= totals / STEP_METRES > _THIN_SEEN_METRES
    is_thin = binary_opening(is_band & is_clear, np.ones(_THINNEST_STEPS))
    is_band = is_thin | binary_opening(is_band, np.ones(_THIN_STEPS))
    return np.where(is_band[:, None], modes, usual), is_seen


def _like(colours: Array, references: Array, reach: float) -> Array:
    squares = np.square(colours - references.astype(np.float32)) @ np.ones(3, np.float32)
    squares /= (reach * _LIKE_LEVELS) ** 2
    return 1 / (1 + squares * squares * squares)
