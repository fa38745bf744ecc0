"""The camera, from the network's guesses at it (CamCalib's role in KBody)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array

_DEFAULT_LOG_SPREAD = 0.5  # of lenses around the default one


@dataclass(frozen=True, eq=False)
class CameraGuess:
    values: Array  # (3,) log of the focal length in pixels; the pitch at `row`; the roll
    spreads: Array  # (3,) their expected errors
    row: float  # of the photo


@dataclass(frozen=True, eq=False)
class Tilt:
    radians: Array  # (2,) roll and pitch
    spreads: Array


def estimate_focal(guesses: Sequence[CameraGuess], default_pixels: float) -> float:
    """In pixels. Where the photo shows little perspective, it stays near the default."""
    logs = [np.log(default_pixels), *(each.values[0] for each in guesses)]
    spreads = np.array([_DEFAULT_LOG_SPREAD, *(each.spreads[0] for each in guesses)])
    return float(np.exp(np.average(logs, weights=spreads**-2)))


def estimate_tilt(guesses: Sequence[CameraGuess], intrinsics: Array) -> Tilt:
    _, focal, centre = intrinsics[1]
    values = np.array(
        [(g.values[2], g.values[1] - np.arctan((g.row - centre) / focal)) for g in guesses]
    )
    spreads = np.array([each.spreads[[2, 1]] for each in guesses])
    return Tilt(np.average(values, 0, spreads**-2), spreads.min(0))  # their errors are alike
