"""Saying when a fit does not match its evidence, and the likely cause."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import project

from ..geometry.raster import rasterize_mesh
from ..perception.keypoints import BODY
from .fitter import Evidence, Fit
from .silhouette import Silhouette

_RESOLUTION = 160
_MISSED_METRES, _MOST_MISSED = 0.1, 2
_LEAST_INSIDE, _LEAST_FILLED = 0.82, 0.55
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
    if np.sqrt(np.mean(fit.params.shape[:10] ** 2)) > _MOST_SHAPE:
        found.append(
            "The build is far from any adult's. This may be a child, a stretched photo or a "
            "wrong focal length."
        )
    return tuple(found)
