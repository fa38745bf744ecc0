"""Continuing a garment round a chart, with patches of what was seen of it.

After Efros and Freeman's image quilting: patches are laid outward from the seen region, each
chosen to match what it overlaps. A patch prefers to stay in its own ring, which keeps hems and
stripes level. The farther it is from anything seen, the more it must have the colour expected
there: between that ring's main colour and the scan's guess.
"""

import cv2
import numba
import numpy as np

from bodycast_core.arrays import Array

from .colours import mix, ramp, spread
from .rings import nearest_rows, ring_quantiles
from .sampling import Seen

_PATCH_SAMPLES = 6  # each way, staggered so that every ring is compared
_RANDOM_CANDIDATES = 40
_MIN_SOURCE_CONFIDENCE = 0.6
# Costs are in squared 8-bit levels, summed over the channels.
_RING_COST = 260.0  # of moving by one patch's height
_DOUBT_COST = 900.0  # of a source without any confidence
_MIRROR_COST = 60.0
_UNTYPICAL_COST = 250.0
_MAIN_COLOUR_WEIGHT = 1.0
_BUSYNESS_WEIGHT = 3.0  # beside a colour channel; without it, plain patches would match best
_LEAST_CONTRAST, _PATTERN_CONTRAST = 8.0, 1.3
_GUESS_SHARE = 0.6
_PLAINNESS = 0.4  # draws every pixel to its expected colour, so that a fold is not repeated


def quilt(
    colours: Array, confidence: Array, typical: Array, guessed: Seen, patch_pixels: float
) -> Array | None:
    """The (H, W, 3) painting of a chart, or None if too little of it was seen.

    `colours` (2, H, W, 3) and `confidence` (2, H, W) are the chart's and its mirror image's.
    `typical` (2, H, W) says, from 0 to 1, how well each pixel stands for the unseen ones.
    """
    step = round(patch_pixels / _PATCH_SAMPLES)
    side = _PATCH_SAMPLES * step
    height, width = confidence.shape[1:]
    if min(height, width) <= side:
        return None
    sources = np.stack([spread(*layer) for layer in zip(colours, confidence, strict=True)])
    means, soundness, typicality = (
        np.stack([cv2.blur(layer, (side, side), anchor=(0, 0)) for layer in layers])
        for layers in (sources, confidence, typical)
    )
    busyness = np.stack([_busyness(source, side) for source in sources])[..., None]
    usable = soundness > _MIN_SOURCE_CONFIDENCE
    usable[:, height - side + 1 :] = usable[:, :, width - side + 1 :] = False
    if not usable.any():
        return None
    # A ring that shows nothing typical borrows from the nearest that does.
    ring_typicality = (usable * typicality).max((0, 2))
    usable[:, ring_typicality < 0.25 * ring_typicality.max()] = False
    costs = _DOUBT_COST * (1 - soundness) + _UNTYPICAL_COST * (1 - typicality)
    costs[1] += _MIRROR_COST
    costs[~usable] = np.inf
    unseen = np.tile(confidence[0] < 0.5, 3).view(np.uint8)
    remoteness = cv2.distanceTransform(unseen, cv2.DIST_L2, 3)[:, width : 2 * width] / side
    places = _places(remoteness, side)
    centres = np.minimum(places[:, 0] + side // 2, height - 1), (places[:, 1] + side // 2) % width
    weights = _MAIN_COLOUR_WEIGHT * (0.1 + ramp(remoteness[centres], 0.3, 2.5))
    rings = ring_quantiles(sources, confidence * typical, 0.5, 3)[:, None]
    # By ring, as the guess has blotches where a print or a bag shows through from the front.
    guesses = ring_quantiles(guessed.colours[None], guessed.confidence[None] + 1e-6, 0.5, 3)
    expected = mix(rings, guesses[:, None], _GUESS_SHARE * guessed.confidence)
    wrapped = np.hstack([expected, expected[:, :side]])
    main_colours = [
        cv2.blur(wrapped, (side, side), anchor=(0, 0))[:, :width],
        # A pattern is all over a garment, unlike a strap or a print.
        ring_quantiles(busyness, usable, 0.3, 4 * side + 1).repeat(width, 1),
    ]
    quilted = _lay(
        sources,
        confidence[0],
        np.concatenate([means, busyness], 3),
        costs.astype(np.float32),
        places,
        _candidates(usable, places, side),
        np.dstack(main_colours),
        expected,
        weights,
        step,
    )
    # Far from the seen, nothing stands out from its ring much more than the garment's pattern.
    level = ring_quantiles(quilted[None], (remoteness[None] > 0) + 1e-6, 0.5, 3)[:, None]
    limits = _LEAST_CONTRAST + _PATTERN_CONTRAST * main_colours[1][:, :1]
    excess = np.linalg.norm(quilted - level, axis=2) / np.roll(limits, side // 2, 0)
    calming = (1 - (1 + excess**4) ** -0.25) * ramp(remoteness, 0.3, 1.5)
    return mix(mix(quilted, level, calming), colours[0], confidence[0])


def _busyness(colours: Array, side: int) -> Array:
    """(H, W) by top left corner: how much a patch varies along its rings, as a pattern does."""
    grey = cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)
    variance = cv2.blur((grey - cv2.blur(grey, (side, 1))) ** 2, (side, side), anchor=(0, 0))
    return _BUSYNESS_WEIGHT * np.sqrt(np.maximum(variance, 0))


def _places(remoteness: Array, side: int) -> Array:
    """(N, 2) the top left corners of half-overlapping patches, those nearest the seen first."""
    height, width = remoteness.shape
    rows = np.unique(np.append(np.arange(0, height - side, side // 2), height - side))
    places = np.stack(np.meshgrid(rows, np.arange(0, width, side // 2)), -1).reshape(-1, 2)
    distances = cv2.blur(remoteness, (side, side), anchor=(0, 0))[places[:, 0], places[:, 1]]
    return places[np.argsort(distances, kind="stable")]


def _candidates(usable: Array, places: Array, side: int) -> Array:
    """(N, K, 3) layer, row and column of usable patches, drawn from near each place's ring."""
    rng = np.random.default_rng(0)
    shape = (len(places), _RANDOM_CANDIDATES)
    by_row = np.argwhere(usable.swapaxes(0, 1))[:, [1, 0, 2]]
    counts = np.bincount(by_row[:, 1], minlength=usable.shape[1])
    nearest = nearest_rows(counts > 0)
    moves = np.rint(side * rng.standard_normal(shape) ** 3 / 2).astype(int)
    rows = nearest[np.clip(nearest[places[:, :1]] + moves, 0, len(counts) - 1)]
    return by_row[(counts.cumsum() - counts)[rows] + rng.integers(counts[rows])]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _lay(
    sources: Array,
    confidence: Array,
    means: Array,
    costs: Array,
    places: Array,
    candidates: Array,
    main_colours: Array,
    thin_colours: Array,
    main_weights: Array,
    step: int,
) -> Array:
    """Choose and blend the patches.

    `main_colours` (H, W, 4) are expected of whole patches, by their corner, and `thin_colours` of
    single pixels, which keep a belt. `main_weights` (N,) is how much both count at each place.
    """
    height, width = confidence.shape
    side, half = _PATCH_SAMPLES * step, _PATCH_SAMPLES * step // 2
    window = np.sin((np.arange(side) + 0.5) * (np.pi / side)) ** 4
    laid = np.zeros((height, width, 3), np.float32)
    laid_weight = np.zeros((height, width), np.float32)
    # For each cell of the grid of places: the layer and the shift that its patch was taken with.
    shifts = np.zeros((height // half + 3, width // half + 3, 3), np.int64)
    target = np.empty((_PATCH_SAMPLES, _PATCH_SAMPLES, 4), np.float32)
    for place in range(len(places)):
        top, left = places[place, 0], places[place, 1]
        cell_row, cell_column = top // half + 1, left // half + 1
        plainness = _PLAINNESS * main_weights[place] / (1 + (main_colours[top, left, 3] / 30) ** 2)
        total = 1.0
        for i in range(_PATCH_SAMPLES):
            for j in range(_PATCH_SAMPLES):
                y, x = top + i * step + j % step, (left + j * step) % width
                seen = confidence[y, x]
                guessed = (1 - seen) * min(4 * laid_weight[y, x], 0.6)
                plain = (1 - seen) * plainness
                target[i, j, 3] = seen + guessed + plain
                total += target[i, j, 3]
                for k in range(3):
                    target[i, j, k] = (
                        seen * sources[0, y, x, k]
                        + guessed * laid[y, x, k] / (laid_weight[y, x] + 1e-20)
                        + plain * thin_colours[y, x, k]
                    ) / target[i, j, 3]
        best, best_layer, best_row, best_column = np.inf, 0, 0, 0
        for trial in range(-10, candidates.shape[1]):
            if trial >= 0:
                layer, row = candidates[place, trial, 0], candidates[place, trial, 1]
                column = candidates[place, trial, 2]
            elif trial == -10:  # the same place on the other side of the body
                layer, row, column = 1, top, left
            else:  # carry on with a neighbour's patch
                shift = shifts[cell_row + (trial + 9) // 3 - 1, cell_column + (trial + 9) % 3 - 1]
                layer, row, column = shift[0], top + shift[1], (left + shift[2]) % width
            if not 0 <= row < height:
                continue
            cost = costs[layer, row, column] + _RING_COST * abs(row - top) / side
            for k in range(4):
                cost += (
                    main_weights[place]
                    * (means[layer, row, column, k] - main_colours[top, left, k]) ** 2
                )
            for i in range(_PATCH_SAMPLES):
                if cost >= best:
                    break
                mismatch = 0.0
                for j in range(_PATCH_SAMPLES):
                    for k in range(3):
                        source = sources[layer, row + i * step + j % step, column + j * step, k]
                        mismatch += target[i, j, 3] * (source - target[i, j, k]) ** 2
                cost += mismatch / total
            if cost < best:
                best, best_layer, best_row, best_column = cost, layer, row, column
        shifts[cell_row, cell_column, 0] = best_layer
        shifts[cell_row, cell_column, 1] = best_row - top
        shifts[cell_row, cell_column, 2] = best_column - left
        for j in range(side):
            x = (left + j) % width
            for i in range(side):
                weight = window[i] * window[j]
                laid_weight[top + i, x] += weight
                for k in range(3):
                    laid[top + i, x, k] += (
                        weight * sources[best_layer, best_row + i, best_column + j, k]
                    )
    for y in range(height):
        for x in range(width):
            for k in range(3):
                laid[y, x, k] /= laid_weight[y, x]
    return laid
