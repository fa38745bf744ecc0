"""Results that no photo was fitted for."""

import json
from dataclasses import replace

import numpy as np

from bodycast.photo import encode_jpeg, encode_png
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import open_body
from bodycast_core.geometry.camera import Camera, intrinsics_from_focal_mm
from bodycast_core.measurements import Measurements
from bodycast_core.records.avatar import Avatar
from bodycast_core.records.result import Result

SIZE = (300, 400)


def with_correctives(model):
    """The model with what only SMPL-X has: correctives, dense expressions, over four weights."""
    rng = np.random.default_rng(1)
    count = len(model.template)
    weights = model.weights + 0.05 * np.roll(model.weights, 1, 1)
    model = model.with_components(10, 4)
    return replace(
        model,
        corrective_basis=4e-4 * rng.standard_normal((486, count, 3), np.float32),
        expression_basis=1e-3 * rng.standard_normal((4, count, 3), np.float32),
        weights=weights / weights.sum(1, keepdims=True),
    )


def write_keypoints(path, coco_pixels):
    """An OpenPose file of (17, 2) pixels in COCO's order."""
    order = [0, 0, 6, 8, 10, 5, 7, 9, 12, 14, 16, 11, 13, 15, 2, 1, 4, 3]
    points = np.column_stack([coco_pixels, np.ones(17)])[order]
    points[1] = 0
    path.write_text(json.dumps({"people": [{"pose_keypoints_2d": points.ravel().tolist()}]}))
    return path


def made_result(seed=0, model=None, avatar=False):
    """A random body in a random pose, three metres before the camera, on a photo of noise."""
    rng = np.random.default_rng(seed)
    model = model or open_body()
    params = BodyParams(
        rng.normal(0, 0.15, (55, 3)),
        rng.normal(0, 1, len(model.shape_basis)),
        rng.uniform(0, 0.3, len(model.expression_basis)),
        np.zeros(3),
    )
    lowest = pose_body(model, params).vertices[:, 1].min()
    params = replace(params, translation=np.array([0, -lowest, 0]))
    red = encode_png(np.full((64, 64, 3), (200, 30, 30), np.uint8))
    camera_from_world = np.array([[1, 0, 0, 0], [0, -1, 0, 1], [0, 0, -1, 3], [0, 0, 0, 1.0]])
    return Result(
        name="Zoë 写真",
        model=model,
        params=params,
        camera=Camera(intrinsics_from_focal_mm(40, *SIZE), SIZE, camera_from_world),
        focal_source="exif",
        scale_is_guess=True,
        measurements=Measurements(1.7, 0.95, 0.8, 1.0, 0.78),
        keypoints=rng.uniform(0, 300, (17, 2)),
        photo_jpeg=encode_jpeg(rng.integers(0, 60, (*SIZE[::-1], 3), np.uint8)),
        mask_png=encode_png(np.full(SIZE[::-1], 255, np.uint8)),
        avatar=Avatar(model, params, red) if avatar else None,
    )
