"""Where a partial photo goes in the generator's picture, and the poses that it leaves open."""

from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array

from .frame import MIRRORED_POINTS, POINTS, Placing, pair

_DETECTOR_PIXELS = 1.5  # a keypoint's error in the picture
_MOST_SURPRISE = 5.0  # root mean square deviations; beyond it, the person is not upright
_TORSO = pair("shoulder") + pair("hip")


@dataclass(frozen=True, eq=False)
class PoseGuess:
    """The poses that agree with the keypoints are `mean + axes @ z`, for a standard normal z."""

    placing: Placing
    mean: Array  # (21, 2) pixels of the picture
    axes: Array  # (21, 2, 42)
    from_behind: bool  # the generator draws fronts, so then its left is the person's right
    surprise: float


def guess_pose(pixels: Array, seen: Array, mean: Array, axes: Array) -> PoseGuess | None:
    """Guess a whole pose from (21, 2) pixels, which of them are seen, and the known poses.

    None unless they are those of an upright person, with two of the torso's four keypoints.
    """
    if seen[_TORSO].sum() < 2 or seen.sum() < 3:
        return None
    covariance = axes @ axes.T
    guesses = (
        _guess(pixels[order], seen[order], mean, covariance, from_behind)
        for from_behind, order in ((False, slice(None)), (True, MIRRORED_POINTS))
    )
    best = min(filter(None, guesses), key=lambda guess: guess.surprise, default=None)
    return best if best and best.surprise < _MOST_SURPRISE else None


def _guess(
    pixels: Array, seen: Array, mean: Array, covariance: Array, from_behind: bool
) -> PoseGuess | None:
    """Aligns to the mean keypoints (§3.2.1) by generalized least squares, then conditions on them.

    The generator's torsos hardly vary, so the torso decides where it shows. Where the hips or
    the shoulders are cut off, the other keypoints stand in as far as they are reliable.
    """
    rows = seen.repeat(2)
    noise = _DETECTOR_PIXELS**2 * np.eye(rows.sum())
    precision = np.linalg.inv(covariance[rows][:, rows] + noise)
    design = np.column_stack([mean[rows], np.tile(np.eye(2), (seen.sum(), 1))])
    weighted = design.T @ precision
    size, *corner = np.linalg.solve(weighted @ design, weighted @ pixels[seen].ravel())
    if size < 0.01:
        return None
    placing = Placing(1 / size, -np.array(corner) / size)
    misses = placing.to_picture(pixels[seen]).ravel() - mean[rows]
    gain = covariance[:, rows] @ precision
    variances, directions = np.linalg.eigh(covariance - gain @ covariance[rows])
    return PoseGuess(
        placing,
        (mean + gain @ misses).reshape(-1, 2),
        (directions * np.sqrt(variances.clip(0))).reshape(len(POINTS), 2, -1),
        from_behind,
        float(np.sqrt(misses @ precision @ misses / (len(misses) - 3))),
    )
