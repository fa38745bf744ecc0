"""A head as a camera aimed at it would show it: upright, in the middle, and at full resolution."""

from dataclasses import dataclass

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import Camera
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.parsing import UNLABELLED

from ...scanning.scanner import ScannedView
from .depth_maps import DepthMaps

SIDE, PIXEL_METRES = 360, 0.001  # of a portrait's pictures, but for the sharp one
_MOST_PIXELS_A_METRE = 4000  # more than an atlas gives a face
_NEAREST_METRES = 0.15


@dataclass(frozen=True, eq=False)
class Portrait:
    """Pixels are those of the square pictures of `SIDE`."""

    camera: Camera
    rgb: Array  # (SIDE, SIDE, 3) uint8
    sharp: Array  # (N, N, 3) uint8: the same, with all the pixels that the photo has
    albedo: Array  # (SIDE, SIDE, 3) uint8: the scan's
    classes: Array  # (SIDE, SIDE) `Label`s, and `UNLABELLED` out of the frame
    sharpness: float  # the photo's pixels a metre
    landmarks: Array | None = None  # (478, 3) MediaPipe's face mesh, if the face shows
    # (H, 3) the face space's head in the camera's frame, with its features on the photo's
    points: Array | None = None
    smile: float = 0.0  # from 0 to 1


def portrait_of(view: ScannedView, scan: DepthMaps, centre: Array, up: Array) -> Portrait | None:
    """Resample a view round a (3,) point of its world. None if little of that is in the frame."""
    aim, up = scan.to_camera(centre), scan.rotation @ up
    if aim[2] < _NEAREST_METRES:
        return None
    forward, distance = unit(aim), float(np.linalg.norm(aim))
    right = unit(np.cross(forward, up) + np.array([1e-6, 0, 0]))
    turn = np.eye(4)
    turn[:3, :3] = right, np.cross(forward, right), forward
    focal = distance / PIXEL_METRES
    intrinsics = np.array([[focal, 0, SIDE / 2], [0, focal, SIDE / 2], [0, 0, 1]])
    to_rays = turn[:3, :3].T @ np.linalg.inv(intrinsics)
    to_scan, nearest = scan.intrinsics @ to_rays, cv2.INTER_NEAREST
    classes = _warped(scan.classes, to_scan, SIDE, nearest, UNLABELLED)
    if (classes[SIDE // 4 : -SIDE // 4, SIDE // 4 : -SIDE // 4] == UNLABELLED).mean() > 0.7:
        return None
    photo, to_photo, sharpness = _sharpest(view, to_rays, aim[2])
    side = max(round(SIDE * PIXEL_METRES * sharpness), SIDE)
    sharp = _warped(photo, to_photo, side, cv2.INTER_CUBIC)
    return Portrait(
        camera=Camera(intrinsics, (SIDE, SIDE), turn @ scan.camera_from_world),
        rgb=cv2.resize(sharp, (SIDE, SIDE), interpolation=cv2.INTER_AREA),
        sharp=sharp,
        albedo=_warped(scan.albedo[0], to_scan, SIDE, cv2.INTER_LINEAR),
        classes=classes,
        sharpness=sharpness,
    )


def _sharpest(view: ScannedView, to_rays: Array, depth: float) -> tuple[Array, Array, float]:
    """The best picture of the head, the homography from the portrait to it, and its sharpness."""
    held, whole = view.intrinsics[0, 0] / depth, view.camera.intrinsics[0, 0] / depth
    if view.original is None or held >= _MOST_PIXELS_A_METRE:
        scale = min(_MOST_PIXELS_A_METRE / held, 1)
        photo = cv2.resize(view.photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return photo, np.diag([scale, scale, 1]) @ view.intrinsics @ to_rays, held * scale
    to_shares = np.diag([*np.divide(1, view.camera.image_size), 1]) @ view.camera.intrinsics
    corners = np.array([(x, y, 1) for x in (0, SIDE) for y in (0, SIDE)]) @ (to_shares @ to_rays).T
    corners = corners[:, :2] / corners[:, 2:].clip(1e-3)
    box = np.clip([corners.min(0), corners.max(0)], 0, 1)
    scale = min(_MOST_PIXELS_A_METRE / whole, 1)
    photo = view.original.read(box, scale)
    to_part = np.diag([*(photo.shape[1::-1] / (box[1] - box[0])), 1])
    to_part[:2, 2] = -box[0] * to_part.diagonal()[:2]
    return photo, to_part @ to_shares @ to_rays, whole * scale


def _warped(
    picture: Array, to_picture: Array, side: int, filtering: int, outside: int | None = None
) -> Array:
    """Resample by a homography from the portrait's pixels. The edge goes on, without `outside`."""
    half = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])  # OpenCV's centres are whole numbers
    matrix = np.linalg.inv(half) @ to_picture @ np.diag([SIDE / side, SIDE / side, 1]) @ half
    border = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
    flags = filtering | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(picture, matrix, (side, side), None, flags, border, (outside or 0,))
