"""A fit as a photo's truth, where the fit matches its evidence well."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.open_body import open_body
from bodycast_core.formats.truth import BODY_PARTS, DEPTH_STEP_METRES
from bodycast_core.geometry.camera import project
from bodycast_core.records.result import Result

from ..geometry.raster import rasterize_mesh
from ..perception.keypoints import COCO_ORDER

_LEAST_CONFIDENCE, _LEAST_KEYPOINTS = 0.6, 11
_WORST_MISS = 0.04  # of the keypoints' extent


def matches_well(result: Result) -> bool:
    """Whether a fit has no warning, and meets every sure keypoint of a person who mostly shows."""
    found = result.found_keypoints[COCO_ORDER]
    sure = found[:, 2] > _LEAST_CONFIDENCE
    if result.warnings or sure.sum() < _LEAST_KEYPOINTS:
        return False
    misses = np.linalg.norm(result.keypoints - found[:, :2], axis=1)[sure]
    return bool(misses.max() < _WORST_MISS * np.linalg.norm(np.ptp(found[sure, :2], axis=0)))


def pose_labels(result: Result, size: tuple[int, int]) -> dict[str, Array]:
    """The keys of a render's truth that a fit of the open body gives, for a photo of this size."""
    model, scale = result.model, np.divide(size, result.camera.image_size)
    intrinsics = np.diag([*scale, 1]) @ result.camera.intrinsics
    raster = rasterize_mesh(result.vertices_camera, model.faces, intrinsics, size)
    parts = 1 + BODY_PARTS[model.weights.argmax(1)][model.faces[raster.face, 0]]

    def with_visibility(pixels: Array) -> Array:
        return np.column_stack([pixels, 2 * ((pixels >= 0) & (pixels < size)).all(1)])

    coordinates = raster.interpolate(open_body().template, model.faces)
    depth = np.where(raster.covered, raster.depth, 0)
    return {
        "body_part": (parts * raster.covered).astype(np.uint8),
        "body_coordinates": np.rint(1000 * coordinates).astype(np.int16),
        "body_depth": np.rint(depth / DEPTH_STEP_METRES).astype(np.uint32),
        "intrinsics": intrinsics,
        "camera_from_world": result.camera.camera_from_world,
        "pose_rotvecs": result.params.pose_rotvecs,
        "joints": result.joints_camera,
        "joints_pixels": with_visibility(project(result.joints_camera, intrinsics)),
        "keypoints": with_visibility(result.keypoints * scale),
    }
