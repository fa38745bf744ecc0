"""What a user is told of a track: where its motion is not to be trusted."""

from collections.abc import Sequence

import numpy as np

from bodycast_core.arrays import Array

_TOLD_SECONDS, _TOLD_SHARE = 1.0, 0.25  # an absence is told if it is longer than either
_MOST_LISTED = 5


def track_warnings(
    times: Array, seen: Array, camera_moves: bool, cut_times: Sequence[float]
) -> tuple[str, ...]:
    warnings = []
    if camera_moves:
        warnings.append(
            "The camera moves, so the clip is given in place. A fixed one gives the path too."
        )
    if cuts := [f"{time:.1f} s" for time in cut_times]:
        warnings.append(
            f"The video seems to cut at {_listed(cuts)}, so the motion may jump or stop there. "
            "Track each shot alone, by its start and end."
        )
    if len(absences := _absences(times, seen)):
        spans = _listed([f"{start:.1f} to {end:.1f} s" for start, end in absences])
        returns = ((absences > times[0]) & (absences < times[-1])).all(1).any()
        warnings.append(
            f"The person is out of sight, and only held or blended: {spans}."
            + " Check that it is they who return, and nobody dressed alike." * bool(returns)
        )
    return tuple(warnings)


def _absences(times: Array, seen: Array) -> Array:
    """Give the (N, 2) starts and ends of those that are worth telling."""
    edges = np.flatnonzero(np.diff(seen, prepend=True, append=True)).reshape(-1, 2)
    spans = times[edges.clip(max=len(times) - 1)]
    return spans[spans[:, 1] - spans[:, 0] > min(_TOLD_SECONDS, _TOLD_SHARE * np.ptp(times))]


def _listed(items: list[str]) -> str:
    return ", ".join(items[:_MOST_LISTED]) + " and later" * (len(items) > _MOST_LISTED)
