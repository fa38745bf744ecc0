"""The pinhole camera: OpenCV's frame, with the first pixel's centre at (0.5, 0.5)."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from .rotations import rotation_between

FULL_FRAME_DIAGONAL_MM = 43.27


def intrinsics_from_focal_mm(focal_mm: float, width: int, height: int) -> Array:
    """The (3, 3) matrix of a centred lens, from its 35 mm equivalent focal length."""
    focal = focal_mm * math.hypot(width, height) / FULL_FRAME_DIAGONAL_MM
    return np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])


def project(points_camera: Array, intrinsics: Array) -> Array:
    """(..., 3) points to (..., 2) pixels. Works on tensors too."""
    return points_camera @ intrinsics[:2].T / points_camera[..., 2:]


def cell_frames(pixels: Array, intrinsics: Array) -> Array:
    """(..., 3, 3) turns to the camera's frame, from cameras aimed through (..., 2) pixels."""
    rays = np.insert((pixels - intrinsics[:2, 2]) / np.diag(intrinsics)[:2], 2, 1, -1)
    return rotation_between(np.array([0.0, 0, 1]), rays)


def transform(matrix: Array, points: Array) -> Array:
    """(..., 3) points moved by a (4, 4) matrix."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


@dataclass(frozen=True, eq=False)
class Camera:
    """A photo's camera. The world is Y-up, with the ground at y = 0."""

    intrinsics: Array  # (3, 3), in the pixels of the upright photo at its own size
    image_size: tuple[int, int]  # width, height
    camera_from_world: Array  # (4, 4)

    @property
    def focal_mm(self) -> float:
        """The 35 mm equivalent focal length."""
        return float(self.intrinsics[0, 0] / intrinsics_from_focal_mm(1, *self.image_size)[0, 0])
