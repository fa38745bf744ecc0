"""A scan's front and back depth maps, with ray marching to their surface and their outline."""

from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import project, transform
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.scan import PICTURES

from ...geometry.colours import typical_colour
from ...geometry.windows import window_around
from ...scanning.scanner import ScannedView

_ROOM_METRES = 0.2  # that is kept round the person
_STEP_METRES = 0.004
_OUTWARD_METRES, _INWARD_METRES = 0.3, 0.05  # how far a ray looks
_JUMP_METRES = 0.015  # a ray that leaves so far from either map has met the wall of an occluder


@dataclass(frozen=True, eq=False)
class DepthMaps:
    """The maps round the person, the front's before the back's. Points are in the world."""

    depths: Array  # (2, H, W) float32, 0 off the person
    normals: Array  # (2, H, W, 3) uint8, as in `ScanMaps`
    albedo: Array  # (2, H, W, 3) uint8
    photo: Array  # (H, W, 3) uint8
    intrinsics: Array  # (3, 3) of these maps
    camera_from_world: Array  # (4, 4)
    classes: Array  # (H, W) uint8 `Label`s

    @staticmethod
    def of(view: ScannedView) -> "DepthMaps":
        """Crop a view's maps to the person, with some room."""
        scan, camera, intrinsics = view.maps, view.camera, view.intrinsics
        person = scan.depth_front > 0
        room = int(_ROOM_METRES * intrinsics[0, 0] / np.median(scan.depth_front[person]))
        rows, columns = window_around(person, room)
        intrinsics[:2, 2] -= columns.start, rows.start
        pictures = [getattr(scan, name)[rows, columns] for name in PICTURES]
        photo = view.photo[rows, columns]
        normals, albedo = np.stack(pictures[:2]), np.stack(pictures[2:])
        depths = np.stack([scan.depth_front[rows, columns], scan.depth_back[rows, columns]])
        classes = view.parsing.classes[rows, columns] if view.parsing else 0 * photo[..., 0]
        return DepthMaps(
            depths, normals, albedo, photo, intrinsics, camera.camera_from_world, classes
        )

    @cached_property
    def mask(self) -> Array:
        return self.depths[0] > 0

    @cached_property
    def pixel_metres(self) -> float:
        """A pixel's side at the person's distance."""
        return float(np.median(self.depths[0][self.mask]) / self.intrinsics[0, 0])

    @property
    def rotation(self) -> Array:
        """(3, 3) whose rows are the camera's right, down and forward in the world."""
        return self.camera_from_world[:3, :3]

    def colour_of(self, label: int) -> Array | None:
        """(3,) the commonest colour of a class in the photo, if it shows."""
        is_own = self.classes == label
        return typical_colour(self.photo[is_own], np.ones(is_own.sum()))

    def to_camera(self, points: Array) -> Array:
        return transform(self.camera_from_world, points)

    def rays_to(self, points: Array) -> Array:
        """(..., 3) unit directions from the camera."""
        return unit(self.to_camera(points)) @ self.rotation

    def under(self, points: Array) -> tuple[Array, Array, Array]:
        """The row and column nearest each of (..., 3) points, and whether it is in the frame."""
        pixels = np.floor(project(self.to_camera(points), self.intrinsics)).astype(int)
        inside = pixels.clip(0, np.subtract(self.mask.shape[::-1], 1))
        return inside[..., 1], inside[..., 0], (inside == pixels).all(-1)

    def normals_at(self, sides: Array | int, rows: Array, columns: Array) -> Array:
        """(..., 3) in the world."""
        return unit((self.normals[sides, rows, columns] - 127.5) * (1, -1, -1)) @ self.rotation

    def points_at(self, sides: Array | int, rows: Array, columns: Array) -> Array:
        """(N, 3) in the world."""
        pixels = np.column_stack([columns + 0.5, rows + 0.5, np.ones(len(rows))])
        points = (
            pixels @ np.linalg.inv(self.intrinsics).T * self.depths[sides, rows, columns, None]
        )
        return (points - self.camera_from_world[:3, 3]) @ self.rotation

    def to_surface(self, points: Array, directions: Array) -> tuple[Array, Array]:
        """(N,) how many of its directions each point is from a depth map, or NaN; and which map.

        A point that is outside the person looks backward, so its distance is negative.
        """
        return self._march(points, directions, self.depths)

    def to_outline(self, points: Array, directions: Array) -> Array:
        """Ray-march to the edge of the mask, at any depth. The frame's edge is no outline."""
        return self._march(points, directions, self.depths[:1])[0]

    def _march(self, points: Array, directions: Array, depths: Array) -> tuple[Array, Array]:
        return _march(
            self.to_camera(points) @ self.intrinsics.T,
            directions @ (self.intrinsics @ self.rotation).T,
            depths,
        )


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _march(starts: Array, directions: Array, depths: Array) -> tuple[Array, Array]:
    """Ray-march in homogeneous pixels. With the front's depths alone, only the mask is a bound."""
    distances, sides = np.full(len(starts), np.nan), np.zeros(len(starts), np.int64)
    for ray in range(len(starts)):
        start, direction = starts[ray], directions[ray]
        first = _excess(start, direction, 0.0, depths)[0]
        step = _STEP_METRES if first <= 0 else -_STEP_METRES
        last, now, at = first, first, 0.0
        while (now <= 0) == (first <= 0) and -_INWARD_METRES < at < _OUTWARD_METRES:
            last, at = now, at + step
            now, sides[ray] = _excess(start, direction, at, depths)
            if np.isnan(now):
                break
        if np.isnan(now + last) or (now <= 0) == (first <= 0):
            continue
        if len(depths) == 1:
            distances[ray] = at - step / 2
        elif abs(now - last) < _JUMP_METRES:
            distances[ray] = at - step * now / (now - last)
    return distances, sides


@numba.njit(cache=True, nogil=True, inline="always", error_model="numpy")
def _excess(start: Array, direction: Array, at: float, depths: Array) -> tuple[float, int]:
    """How far a point is outside the nearer map, and which that is. NaN out of the frame."""
    z = start[2] + at * direction[2]
    x, y = (start[0] + at * direction[0]) / z, (start[1] + at * direction[1]) / z
    if not (z > 0 and 0 <= x < depths.shape[2] and 0 <= y < depths.shape[1]):
        return np.nan, 0
    front = depths[0, int(y), int(x)]
    if front == 0:
        return 1.0, 0
    if len(depths) == 1:
        return -1.0, 0
    before, behind = front - z, z - depths[1, int(y), int(x)]
    return max(before, behind), int(behind > before)
