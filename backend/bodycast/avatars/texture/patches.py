"""The compiled loop of `quilting`. Costs are in squared 8-bit levels, summed over the channels."""

import numba
import numpy as np

from bodycast_core.arrays import Array

PATCH_SAMPLES = 6  # each way, staggered so that every ring is compared
_RING_COST = 260.0  # of moving by one patch's height
_PLAINNESS = 0.4  # draws every pixel to its expected colour, so that a fold is not repeated


@numba.njit(cache=True, nogil=True, error_model="numpy")
def lay_patches(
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
    side, half = PATCH_SAMPLES * step, PATCH_SAMPLES * step // 2
    window = np.sin((np.arange(side) + 0.5) * (np.pi / side)) ** 4
    laid = np.zeros((height, width, 3), np.float32)
    laid_weight = np.zeros((height, width), np.float32)
    # For each cell of the grid of places: the layer and the shift that its patch was taken with.
    shifts = np.zeros((height // half + 3, width // half + 3, 3), np.int64)
    target = np.empty((PATCH_SAMPLES, PATCH_SAMPLES, 4), np.float32)
    for place in range(len(places)):
        top, left = places[place, 0], places[place, 1]
        cell_row, cell_column = top // half + 1, left // half + 1
        plainness = _PLAINNESS * main_weights[place] / (1 + (main_colours[top, left, 3] / 30) ** 2)
        total = 1.0
        for i in range(PATCH_SAMPLES):
            for j in range(PATCH_SAMPLES):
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
            for i in range(PATCH_SAMPLES):
                if cost >= best:
                    break
                mismatch = 0.0
                for j in range(PATCH_SAMPLES):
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
