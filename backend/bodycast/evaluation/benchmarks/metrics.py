"""The benchmarks' metrics. Vertices are (V, 3) and correspond; distances are in their unit."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, pose_body
from bodycast_core.records.result import Result

from ...geometry.raster import rasterize_mesh
from ..figures import overlap


def t_pose_vertices(model: BodyModel, shape: Array) -> Array:
    """SMPL's "v_shaped": the body with no pose and no expression."""
    return pose_body(model, BodyParams.t_pose(shape)).vertices.astype(float)


def pve_t_sc(vertices: Array, true: Array) -> float:
    """SSP-3D's error between two T-poses, once their centres and their RMS radii agree."""
    scale = np.linalg.norm(true - true.mean(0)) / np.linalg.norm(vertices - vertices.mean(0))
    return centred_distance(scale * vertices, true)


def centred_distance(points: Array, true: Array) -> float:
    """The mean distance once the centres agree. On SHAPY's 20,000 points it is P2P20k."""
    errors = points - true
    return float(np.linalg.norm(errors - errors.mean(0), axis=1).mean())


def body_iou(result: Result, silhouette: Array) -> float:
    """The fitted body's overlap with an (H, W) bool silhouette of the photo, at any size."""
    size = silhouette.shape[1], silhouette.shape[0]
    intrinsics = (
        np.diag([*np.divide(size, result.camera.image_size), 1]) @ result.camera.intrinsics
    )
    body = rasterize_mesh(result.vertices_camera, result.model.faces, intrinsics, size)
    return overlap(body.covered, silhouette)
