"""The camera, from the network's guesses at it (CamCalib's role in KBody)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import intrinsics_from_focal_mm
from bodycast_core.options import Options

from ..photo import Photo

_DEFAULT_LOG_SPREAD = 0.5  # of lenses around the default one


@dataclass(frozen=True)
class CameraConfig:
    default_focal_mm: float
    estimate: bool
    intrinsics: list[float]


@dataclass(frozen=True, eq=False)
class CameraGuess:
    values: Array  # (3,) log of the focal length in pixels; the pitch at `row`; the roll
    spreads: Array  # (3,) their expected errors
    row: float  # of the photo


@dataclass(frozen=True, eq=False)
class Tilt:
    radians: Array  # (2,) roll and pitch
    spreads: Array


@dataclass(frozen=True, eq=False)
class CameraEstimate:
    """A photo's camera, before a fit has placed it."""

    intrinsics: Array  # of the photo at its own size
    focal_source: str
    tilt: Tilt
    guesses: tuple[CameraGuess, ...]  # that the tilt, and an estimated lens, come from


def estimate_focal(guesses: Sequence[CameraGuess], default_pixels: float) -> float:
    """Estimate the focal length in pixels. With little perspective it stays near the default."""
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


def choose_intrinsics(
    photo: Photo, options: Options, config: CameraConfig, guesses: tuple[CameraGuess, ...]
) -> tuple[Array, str]:
    """Choose the intrinsics of the photo at its own size, and say where they came from."""
    if config.intrinsics:
        focal_x, focal_y, centre_x, centre_y = config.intrinsics
        return np.array([[focal_x, 0, centre_x], [0, focal_y, centre_y], [0, 0, 1]]), "given"
    if focal_mm := options.focal_mm or photo.focal_mm:
        source = "given" if options.focal_mm else "exif"
        return intrinsics_from_focal_mm(focal_mm, *photo.size), source
    focal_mm, source = config.default_focal_mm, "default"
    if config.estimate:
        default = intrinsics_from_focal_mm(focal_mm, *photo.rgb.shape[1::-1])[0, 0]
        focal_mm, source = focal_mm * estimate_focal(guesses, default) / default, "estimated"
    return intrinsics_from_focal_mm(focal_mm, *photo.size), source
