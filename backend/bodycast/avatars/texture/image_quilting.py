"""Image quilting, after Efros and Freeman: continuing cloth with patches of what was seen of it.

Patches are laid outward from the seen region, upright and at their own size, each chosen to match
what it overlaps. A patch prefers its own level on the garment, which keeps stripes in line, and
must be as busy as the cloth usually is, which leaves out prints, buttons and pockets.
Costs are in squared 8-bit levels, summed over the channels.
"""

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from .pictures import weighted

SAMPLES = 8  # of a patch, each way, staggered so that every row and column is compared
_CANDIDATES = 48
_LEAST_SOUNDNESS = 0.75
_DOUBT_COST = 2.0  # of a source without any confidence, beside the cloth's variance
_LEVEL_COST = 0.3  # of one from a patch's height above or below, likewise
_MOST_REPEAT_COST = 800.0  # of one that already lies nearby; else that variance
_FAR_COST, _FAR_SIDES = 3.0, 18  # of one so many heights away: a sleeve's, on the trunk
_EXPECTED_WEIGHT = 0.5
_NEARBY = 4  # cells of the grid


@dataclass(frozen=True, eq=False)
class Quilt:
    """N square patches, by the rows and columns of their top left corners."""

    places: Array  # (N, 2)
    sources: Array  # (N, 2)
    side: int

    def apply(self, picture: Array, sharpness: float) -> Array:
        """Copy and blend the patches of an (H, W, C) float32 picture; 0 where none lies.

        Soft joins, at a sharpness of 0, suit folds, but would wash a pattern out.
        """
        window = _window(self.side, sharpness).astype(np.float32) + np.float32(1e-9)

        def laid(values: Array) -> Array:
            steps, rows = (1, values.shape[2]), values.reshape(len(values), -1)
            weights = np.outer(window, window.repeat(values.shape[2]))
            sums = _add_patches(rows, self.places * steps, self.sources * steps, weights)
            return sums.reshape(values.shape)

        totals = laid(np.ones((*picture.shape[:2], 1), np.float32))[..., 0]
        return weighted(laid(picture), 1 / (totals + np.float32(1e-30)))


def patch_means(picture: Array, side: int) -> Array:
    """The mean of the patch with each top left corner."""
    return cv2.blur(picture, (side, side), anchor=(0, 0), borderType=cv2.BORDER_CONSTANT)


def quilt(
    colours: Array,
    confidence: Array,
    is_wanted: Array,
    expected: Array,
    levels: Array,
    costs: Array,
    side: int,
    contrast: float,
) -> Quilt | None:
    """Choose patches for the (H, W) wanted texels; None if no whole patch was seen.

    `colours` (H, W, 3) have no holes, and `expected` are those of the garment's bands. `levels`
    (H, W) are in texels along the garment. `costs` (H, W) are of the patch with each corner,
    and `contrast` is how many levels the cloth's pattern stands out.
    """
    (height, width), half = confidence.shape, side // 2
    soundness, variance = patch_means(confidence, side), np.float32(contrast**2 + 25)
    is_usable = soundness > _LEAST_SOUNDNESS
    is_usable[1 - side :] = is_usable[:, 1 - side :] = False
    if not is_usable.any():
        return None
    costs = np.where(is_usable, costs + _DOUBT_COST * variance * (1 - soundness), np.inf)
    rows, columns = (np.r_[0 : each - side : half, each - side] for each in (height, width))
    places = np.stack(np.meshgrid(rows, columns), -1).reshape(-1, 2)
    places = places[patch_means(is_wanted.astype(np.float32), side)[*places.T] > 1e-4]
    remoteness = cv2.distanceTransform((confidence < 0.5).view(np.uint8), cv2.DIST_L2, 3)
    remoteness = patch_means(remoteness, side)[*places.T] / side
    places, remoteness = (each[np.argsort(remoteness)] for each in (places, remoteness))
    levels = np.roll(levels, (-half, -half), (0, 1))  # of the middles
    # Busy cloth may stray farther from its expected colour.
    pulls = _EXPECTED_WEIGHT * (0.1 + smoothstep(0.3, 2, remoteness)) / (1 + (contrast / 12) ** 2)
    sources = _match(
        (colours, expected.astype(np.float32)),
        confidence,
        costs.astype(np.float32),
        (levels * (_LEVEL_COST * variance / side)).astype(np.float32),
        float(variance),
        places,
        _candidates(is_usable, levels, places, side),
        pulls.astype(float),
        _window(side, 1),
        (np.zeros_like(colours), np.zeros_like(confidence)),
        np.zeros((height // half + 3, width // half + 3, 2), int),
    )
    return Quilt(places, sources, side)


def _window(side: int, sharpness: float) -> Array:
    """(side,) a patch's weight across it."""
    return np.sin((np.arange(side) + 0.5) * (np.pi / side)) ** (2 + 6 * sharpness)


def _candidates(is_usable: Array, levels: Array, places: Array, side: int) -> Array:
    """(N, K, 2) usable corners, most of them near each place's level and a third from anywhere."""
    rng, shape = np.random.default_rng(0), (len(places), _CANDIDATES)
    corners = np.argwhere(is_usable[:, ::2]) * (1, 2)
    keys = levels[*corners.T] + rng.uniform(-0.5, 0.5, len(corners))
    order = np.argsort(keys)
    wanted = levels[*places.T][:, None] + side * rng.standard_normal(shape) ** 3 / 2
    drawn = np.searchsorted(keys[order], wanted)
    is_free = (np.arange(_CANDIDATES) % 3 == 0) | (drawn == 0) | (drawn == len(order))
    return corners[order[np.where(is_free, rng.integers(len(order), size=shape), drawn)]]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _match(
    pictures: tuple[Array, Array],
    confidence: Array,
    costs: Array,
    levels: Array,
    variance: float,
    places: Array,
    candidates: Array,
    pulls: Array,
    window: Array,
    laid_and_weight: tuple[Array, Array],
    shifts: Array,  # by cell of the grid
) -> Array:
    colours, expected = pictures
    (height, width), side = confidence.shape, len(window)
    step, half = side // SAMPLES, side // 2
    laid, laid_weight = laid_and_weight
    target = np.empty((SAMPLES, SAMPLES, 4), np.float32)
    sources, nearby = np.empty_like(places), np.empty((4 * (_NEARBY + 1) ** 2, 2), np.int64)
    for place in range(len(places)):
        top, left = places[place, 0], places[place, 1]
        cell_row, cell_column, total = top // half + 1, left // half + 1, 1e-3
        for i in range(SAMPLES):
            for j in range(SAMPLES):
                y, x = top + i * step + j % step, left + j * step + i % step
                seen = confidence[y, x]
                guessed = (1 - seen) * min(20 * laid_weight[y, x], 0.7)
                plain = (1 - seen) * pulls[place]
                target[i, j, 3] = seen + guessed + plain
                total += target[i, j, 3]
                for k in range(3):
                    mixed = seen * colours[y, x, k] + plain * expected[y, x, k]
                    target[i, j, k] = (mixed + guessed * laid[y, x, k]) / target[i, j, 3]
        count = 0
        for i in range(max(cell_row - _NEARBY, 0), min(cell_row + _NEARBY + 1, len(shifts))):
            for j in range(max(cell_column - _NEARBY, 0), cell_column + _NEARBY + 1):
                if j < shifts.shape[1] and (shifts[i, j, 0] or shifts[i, j, 1]):
                    nearby[count, 0] = (i - 1) * half + shifts[i, j, 0]
                    nearby[count, 1] = (j - 1) * half + shifts[i, j, 1]
                    count += 1
        best, best_row, best_column = np.inf, 0, 0
        for trial in range(-9, candidates.shape[1] + 27):
            if trial < 0:  # carry on with a neighbour's patch
                shift = shifts[cell_row + (trial + 9) // 3 - 1, cell_column + (trial + 9) % 3 - 1]
                row, column = top + shift[0], left + shift[1]
            elif trial < candidates.shape[1]:
                row, column = candidates[place, trial, 0], candidates[place, trial, 1]
            else:  # slide the best into step with the pattern
                number = trial - candidates.shape[1]
                reach = max(step >> (number // 9), 1)
                row = best_row + reach * (number % 3 - 1)
                column = best_column + reach * (number // 3 % 3 - 1)
            if not (0 <= row < height and 0 <= column < width):
                continue
            cost = costs[row, column]
            apart = abs(levels[row, column] - levels[top, left])
            cost += min(apart, _LEVEL_COST * variance)
            cost += _FAR_COST * variance * (apart > _FAR_SIDES * _LEVEL_COST * variance)
            for i in range(count if cost < best else 0):
                if abs(nearby[i, 0] - row) + abs(nearby[i, 1] - column) < half:
                    cost += min(variance, _MOST_REPEAT_COST)
                    break
            for i in range(SAMPLES):
                if cost >= best:
                    break
                for j in range(SAMPLES):
                    y, x = row + i * step + j % step, column + j * step + i % step
                    for k in range(3):
                        cost += target[i, j, 3] * (colours[y, x, k] - target[i, j, k]) ** 2 / total
            if cost < best:
                best, best_row, best_column = cost, row, column
        sources[place, 0], sources[place, 1] = best_row, best_column
        shifts[cell_row, cell_column, 0] = best_row - top
        shifts[cell_row, cell_column, 1] = best_column - left
        for i in range(side):
            for j in range(side):
                weight = window[i] * window[j]
                if weight > laid_weight[top + i, left + j]:
                    laid_weight[top + i, left + j] = weight
                    for k in range(3):
                        laid[top + i, left + j, k] = colours[best_row + i, best_column + j, k]
    return sources


@numba.njit(cache=True, nogil=True)
def _add_patches(picture: Array, places: Array, sources: Array, weights: Array) -> Array:
    sums, (height, width) = np.zeros_like(picture), weights.shape
    for place in range(len(places)):
        for i in range(height):
            to = sums[places[place, 0] + i, places[place, 1] :]
            source = picture[sources[place, 0] + i, sources[place, 1] :]
            for j in range(width):
                to[j] += weights[i, j] * source[j]
    return sums
