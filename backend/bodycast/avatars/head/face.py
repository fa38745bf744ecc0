"""The face's 68 keypoints as rays, to which the registration turns the head."""

import numpy as np

from bodycast_core.body.keypoints import SEEN_CONFIDENCE
from bodycast_core.geometry.rotations import unit

from ...perception.keypoints import FACE, FACE_NAMES, JAW_LINE
from ...scanning.scanner import ScannedView
from ..registration.icp import Landmarks
from ..template.regions import BodyRegions

_JAW_WEIGHT = 0.15  # a detector's jaw line slides with the view
_ASTRAY_METRES = 0.08  # landmarks that are so far off the fit are not of this face


def face_landmarks(view: ScannedView, regions: BodyRegions) -> Landmarks:
    """Turn the detected face landmarks into rays; none if the face is turned away or cut off."""
    vertices = np.array([regions.landmarks[name] for name in FACE_NAMES])
    found = view.found_keypoints[FACE] if len(view.found_keypoints) else np.zeros((68, 3))
    pixels = np.column_stack([found[:, :2], np.ones(len(found))])
    rays = unit(pixels @ np.linalg.inv(view.camera.intrinsics).T)
    weights = (found[:, 2] > SEEN_CONFIDENCE).astype(float)
    weights[: JAW_LINE.stop - JAW_LINE.start] *= _JAW_WEIGHT
    points = view.vertices_camera[vertices]
    weights *= np.linalg.norm(np.cross(points, rays), axis=1) < _ASTRAY_METRES
    is_used = (weights > 0) & (np.mean(weights > 0) > 0.5)
    rays = rays @ view.camera.camera_from_world[:3, :3]
    return Landmarks(vertices[is_used], rays[is_used], weights[is_used])
