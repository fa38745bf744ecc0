"""Telling that a photo is plainly of someone else, or of other clothes, by its colours."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.body.skeleton import JOINT, JOINT_COUNT, SIDES
from bodycast_core.geometry.camera import project

from ..fitting.fitter import Evidence
from ..geometry.raster import rasterize_mesh
from ..perception.keypoints import FACE

_PARTS = (
    ("spine1", "spine2", "spine3"),
    *([f"{side}_{name}" for side in SIDES] for name in ("shoulder", "elbow", "hip", "knee")),
)
_PART_OF_BONE = np.full(JOINT_COUNT, -1)
for _part, _names in enumerate(_PARTS):
    _PART_OF_BONE[[JOINT[name] for name in _names]] = _part
_CHEEKS = np.array([[2, 31], [14, 35], [3, 48], [13, 54], [28, 29], [40, 31], [47, 35]])
_PIXELS, _LEAST_PIXELS = 256, 12
_BLACK = 12  # levels: darker colours are all alike
_MOST_EXPOSURE, _MOST_CAST = 0.35, 0.08  # between two photos, in the logarithm of sRGB levels
_HUE_WEIGHT = 2.0  # shadows change brightness far more than hue
DOUBTFUL, PLAINLY_UNLIKE = 0.35, 0.6


def colours_of(rgb: Array, evidence: Evidence, model: BodyModel, vertices_camera: Array) -> Array:
    """(6, 3) mean colours of the trunk, the limbs and the face. NaN if hidden or cut off."""
    step = max(1, max(rgb.shape[:2]) // _PIXELS)
    small = rgb[::step, ::step]
    intrinsics = np.diag([1 / step, 1 / step, 1]) @ evidence.intrinsics
    raster = rasterize_mesh(vertices_camera, model.faces, intrinsics, (len(small[0]), len(small)))
    shown = raster.covered
    if evidence.mask is not None:
        shown = shown & (evidence.mask[::step, ::step] > 127)
    of_vertex, pixels = (
        _PART_OF_BONE[model.weights.argmax(1)],
        project(vertices_camera, intrinsics),
    )
    in_frame = ((pixels > 0) & (pixels < small.shape[1::-1])).all(1)
    parts = of_vertex[model.faces[raster.face[shown], 0]]
    colours = np.full((len(_PARTS) + 1, 3), np.nan)
    for part in range(len(_PARTS)):
        if (parts == part).sum() >= _LEAST_PIXELS and in_frame[of_vertex == part].mean() > 0.8:
            colours[part] = small[shown][parts == part].mean(0)
    face = evidence.keypoints
    if face.confidence[FACE][_CHEEKS].all():
        places = face.pixels[FACE][_CHEEKS].mean(1).astype(int)
        columns, rows = places.clip(0, np.subtract(rgb.shape[1::-1], 1)).T
        colours[-1] = np.median(rgb[rows, columns], 0)
    return colours


def unlikeness(colours: Array, others: Array) -> float:
    """How far most parts differ once exposure and white balance are allowed for; 0 if unknown.

    A part or two may differ in one person: a jacket is open in front, and a bag hangs behind.
    """
    ratios = np.log((colours + _BLACK) / (others + _BLACK))
    ratios = ratios[np.isfinite(ratios).all(1)]
    if not len(ratios):
        return 0.0
    brightness = ratios.mean(1)
    hues = ratios - brightness[:, None]
    brightness -= np.median(brightness).clip(-_MOST_EXPOSURE, _MOST_EXPOSURE)
    hues -= np.median(hues, 0).clip(-_MOST_CAST, _MOST_CAST)
    return float(np.median(np.hypot(brightness, _HUE_WEIGHT * np.linalg.norm(hues, axis=1))))
