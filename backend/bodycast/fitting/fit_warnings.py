"""Saying when a fit does not match its evidence, and the likely cause."""

from itertools import product

import numpy as np
from scipy.ndimage import binary_dilation

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.camera import project

from ..geometry.raster import rasterize_mesh
from ..perception.keypoints import BODY
from .fitter import Evidence, Fit
from .silhouette import Silhouette

_RESOLUTION = 160
_MISSED_METRES, _MOST_MISSED = 0.1, 2
_LEAST_INSIDE, _LEAST_FILLED = 0.82, 0.55
_LOWER_LIMBS = {"arm": ("elbow", "wrist"), "leg": ("knee", "ankle", "foot")}
_LIMB_SLACK = 3  # pixels at `_RESOLUTION`
_SURE_CELL, _LEAST_CELLS = 0.5, 8
_MOST_SHAPE = 2.2  # root mean square of the leading coefficients, which are standard normal


def fit_warnings(fit: Fit, vertices_camera: Array, evidence: Evidence) -> tuple[str, ...]:
    found = []
    keypoints, points = evidence.keypoints, fit.keypoints_camera[BODY]
    pixels = project(points, evidence.intrinsics) - keypoints.pixels[BODY]
    metres = np.linalg.norm(pixels, axis=1) * points[:, 2] / evidence.intrinsics[0, 0]
    if (
        missed := ((metres > _MISSED_METRES) & (keypoints.confidence[BODY] > 0.5)).sum()
    ) > _MOST_MISSED:
        found.append(
            f"The body misses {missed} of its keypoints. The pose may be unusual, or some "
            "keypoints may be of someone else."
        )
    if evidence.mask is not None:
        window = Silhouette.of(evidence.mask, evidence.intrinsics, _RESOLUTION)
        person = window.field[..., 0] < 0
        size = person.shape[1], person.shape[0]
        body = rasterize_mesh(vertices_camera, fit.model.faces, window.intrinsics, size).covered
        shared = (body & person).sum()
        if (inside := shared / max(body.sum(), 1)) < _LEAST_INSIDE:
            found.append(
                f"{1 - inside:.0%} of the body lies outside the person's outline. Something may "
                "hide them, or the outline may lack a part."
            )
        if (filled := shared / max(person.sum(), 1)) < _LEAST_FILLED:
            found.append(
                f"The body fills only {filled:.0%} of the outline. Wide clothes may hide the "
                "build, or the outline may hold something else."
            )
        for limb in _missed_limbs(evidence, body, window.intrinsics):
            found.append(f"The body misses the {limb} that the photo shows. Correct it with pins.")
    if np.sqrt(np.mean(fit.params.shape[:10] ** 2)) > _MOST_SHAPE:
        found.append(
            "The build is far from any adult's. This may be a child, a stretched photo or a "
            "wrong focal length."
        )
    return tuple(found)


def _missed_limbs(evidence: Evidence, body: Array, intrinsics: Array) -> list[str]:
    """Name the limbs whose dense cells mostly lie off the body's (h, w) silhouette."""
    if evidence.dense is None:
        return []
    cells, to_window = evidence.dense.cells, intrinsics @ np.linalg.inv(evidence.intrinsics)
    places = (cells.pixels @ to_window[:2, :2].T + to_window[:2, 2]).astype(int)
    columns, rows = places.clip(0, np.subtract(body.shape[::-1], 1)).T
    is_off = binary_dilation(body, iterations=_LIMB_SLACK)[rows, columns] == 0
    missed = []
    for side, (limb, bones) in product(SIDES, _LOWER_LIMBS.items()):
        own = np.isin(cells.bones, [JOINT[f"{side}_{bone}"] for bone in bones])
        own &= cells.certainty > _SURE_CELL
        if own.sum() >= _LEAST_CELLS and is_off[own].mean() > 0.5:
            missed.append(f"{side} {limb}")
    return missed
