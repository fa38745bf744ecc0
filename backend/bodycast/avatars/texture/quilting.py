"""Image quilting: continuing a garment round a chart, with patches of what was seen of it.

After Efros and Freeman's image quilting: patches are laid outward from the seen region, each
chosen to match what it overlaps. A patch prefers to stay in its own ring, which keeps hems and
stripes level. The farther it is from anything seen, the more it must have the colour expected
there: between that ring's main colour and the scan's guess.

Before that, the front is printed through onto the back wherever it has that colour, since no
patches would carry a large pattern or a long fold.
"""

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ...geometry.colours import colour_distance, mix, push_pull_fill
from .patches import PATCH_SAMPLES, lay_patches
from .rings import nearest_rows, ring_quantiles
from .sampling import Seen

_RANDOM_CANDIDATES = 40
_MIN_SOURCE_CONFIDENCE = 0.6
# Costs are in squared 8-bit levels, summed over the channels.
_DOUBT_COST = 900.0  # of a source without any confidence
_MIRROR_COST = 60.0
_UNTYPICAL_COST = 250.0
_MAIN_COLOUR_WEIGHT = 1.0
_BUSYNESS_WEIGHT = 3.0  # beside a colour channel; without it, plain patches would match best
_LEAST_CONTRAST, _PATTERN_CONTRAST = 8.0, 1.3
_GUESS_SHARE = 0.6
_LEVELLING = 0.5  # of the broad shadows that are printed through
_LIKE_LEVELS = 45.0  # between the mean colours of two patches of one cloth


def quilt(
    layers: Seen, typical: Array, guessed: Seen, patch_pixels: float, prints: Array | float = 1.0
) -> Array | None:
    """Fill a chart's (H, W, 3) colours by image quilting; None if too little of it was seen.

    The two layers, (2, H, W, 3) and (2, H, W), are the chart's and its mirror image's.
    `typical` (2, H, W) says, from 0 to 1, how well each pixel stands for the unseen ones.
    `prints` (H, W) is 0 on what must not be printed through.
    """
    colours, confidence = layers
    step = round(patch_pixels / PATCH_SAMPLES)
    side = PATCH_SAMPLES * step
    height, width = confidence.shape[1:]
    if min(height, width) <= side:
        return None
    sources = np.stack([push_pull_fill(*layer) for layer in zip(colours, confidence, strict=True)])
    means, soundness, typicality = (
        np.stack([cv2.blur(layer, (side, side), anchor=(0, 0)) for layer in each])
        for each in (sources, confidence, typical)
    )
    costs = _costs(soundness, typicality, side)
    if not (usable := np.isfinite(costs)).any():
        return None
    rings = ring_quantiles(sources, confidence * typical, 0.5, 3)[:, None]
    # By ring, as the guess has blotches where a print or a bag shows through from the front.
    guesses = ring_quantiles(guessed.colours[None], guessed.confidence[None] + 1e-6, 0.5, 3)
    expected = mix(rings, guesses[:, None], _GUESS_SHARE * guessed.confidence)
    wrapped = np.hstack([expected, expected[:, :side]])
    main_colours = cv2.blur(wrapped, (side, side), anchor=(0, 0))[:, :width]
    # A pattern is all over a garment, unlike a strap or a print.
    busyness = np.stack([_busyness(source, side) for source in sources])
    votes = usable * typicality * (0.02 + (colour_distance(means - main_colours) < _LIKE_LEVELS))
    along, overall = np.split(ring_quantiles(busyness, votes, 0.3, 4 * side + 1), 2, 1)

    unseen = np.tile(confidence[0] < 0.5, 3).view(np.uint8)
    remoteness = cv2.distanceTransform(unseen, cv2.DIST_L2, 3)[:, width : 2 * width] / side
    prints = prints * np.maximum(smoothstep(0, 0.3, typical[0]), smoothstep(30, 50, overall))
    front = Seen(sources[0], (confidence[0] * prints).astype(np.float32))
    through, shares = _printed_through(front, expected, overall, side)
    shares *= smoothstep(0.1, 0.6, remoteness)
    sources[0] = mix(sources[0], through, shares)

    places = _places(remoteness, side)
    centres = np.minimum(places[:, 0] + side // 2, height - 1), (places[:, 1] + side // 2) % width
    quilted = lay_patches(
        sources,
        np.maximum(confidence[0], shares),
        np.concatenate([means, busyness[..., :1]], 3),
        costs,
        places,
        _candidates(usable, places, side),
        np.dstack([main_colours, along.repeat(width, 1)]),
        expected,
        _MAIN_COLOUR_WEIGHT * (0.1 + smoothstep(0.3, 2.5, remoteness[centres])),
        step,
    )
    # Far from the seen, nothing stands out from its ring much more than the garment's pattern.
    level = ring_quantiles(quilted[None], (remoteness[None] > 0) + 1e-6, 0.5, 3)[:, None]
    excess = np.square(colour_distance(quilted - level) / _contrast(along, side))
    calming = (1 - 1 / np.sqrt(np.sqrt(1 + excess * excess))) * smoothstep(0.3, 1.5, remoteness)
    return mix(mix(mix(quilted, level, calming), through, shares), colours[0], confidence[0])


def _costs(soundness: Array, typicality: Array, side: int) -> Array:
    """(2, H, W) float32 of taking the patch with each top left corner; infinite if none may be."""
    usable = soundness > _MIN_SOURCE_CONFIDENCE
    usable[:, 1 - side :] = usable[:, :, 1 - side :] = False
    # A ring that shows nothing typical borrows from the nearest that does.
    ring_typicality = (usable * typicality).max((0, 2))
    usable[:, ring_typicality < 0.25 * ring_typicality.max()] = False
    costs = _DOUBT_COST * (1 - soundness) + _UNTYPICAL_COST * (1 - typicality)
    costs[1] += _MIRROR_COST
    return np.where(usable, costs, np.inf).astype(np.float32)


def _contrast(busyness: Array, side: int) -> Array:
    """(H, 1) levels by which a pattern of this busyness stands out in each ring."""
    return _LEAST_CONTRAST + _PATTERN_CONTRAST * np.roll(busyness, side // 2, 0)


def _busyness(colours: Array, side: int) -> Array:
    """(H, W, 2) by top left corner: how much a patch varies along its rings, and in all."""
    grey = cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)
    squares = np.dstack([(grey - cv2.blur(grey, (side, rows))) ** 2 for rows in (1, side)])
    return _BUSYNESS_WEIGHT * np.sqrt(cv2.blur(squares, (side, side), anchor=(0, 0)).clip(0))


def _printed_through(front: Seen, expected: Array, busyness: Array, side: int) -> Seen:
    """The opposite side's (H, W, 3) colours, and how far each suits this one.

    On plain cloth, whose (H, 1) busyness is low, a button or a pocket is left out.
    """
    colours, confidence = (np.roll(each[:, ::-1], each.shape[1] // 2, 1) for each in front)
    limits = _contrast(busyness, side)
    means = cv2.blur(colours - expected, (side, side))
    suits = smoothstep(_LIKE_LEVELS, 0.6 * _LIKE_LEVELS, colour_distance(means) - 0.2 * limits)
    excess = colour_distance(colours - expected - means) / limits
    odd = cv2.dilate(smoothstep(1.2, 2, excess), np.ones((side // 3, side // 3), np.uint8))
    shares = cv2.blur(confidence * suits * (1 - odd), (side // 3, side // 3))
    return Seen(colours - _LEVELLING * means, smoothstep(0.45, 0.95, shares))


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
    by_row, counts = usable.swapaxes(0, 1), usable.sum((0, 2))
    nearest = nearest_rows(counts > 0)
    normal = rng.standard_normal(shape)
    moves = np.rint(side * normal * normal**2 / 2).astype(int)
    rows = nearest[np.clip(nearest[places[:, :1]] + moves, 0, len(counts) - 1)]
    drawn = np.flatnonzero(by_row)[(counts.cumsum() - counts)[rows] + rng.integers(counts[rows])]
    _, layers, columns = np.unravel_index(drawn, by_row.shape)
    return np.stack([layers, rows, columns], -1)
