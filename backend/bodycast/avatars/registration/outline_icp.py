"""Articulated ICP in the image: turning the limbs until the dressed outline meets the mask's."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, pose_body, skin
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, JOINT, SIDES
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.parsing import Label

from ...geometry.distance_transforms import metres_from, nearest_inside
from ...geometry.raster import rasterize_mesh
from ..template.part_mesh import PartMesh
from .icp import model_rows, turned
from .stance import Stance

_STEPS = 3
_PIXEL_METRES = 0.004
_OUTLIER_METRES = 0.02
_NOISE_METRES, _ALIKE_METRES = (
    0.01,
    0.06,
)  # an outline errs about so much, alike over such a length
_RADIANS = {"hip": 0.05, "knee": 0.08, "ankle": 0.2, "shoulder": 0.05, "elbow": 0.08}
_FOOT_METRES = 0.005  # by which a foot may leave its level
_NO_OUTLINE = (Label.HAIR, Label.HAT, Label.BAG)


def turn_limbs(model: BodyModel, parts: Sequence[PartMesh], stance: Stance) -> Stance:
    """Refine the pose of a body that wears these parts. The trunk and the head stay."""
    if stance.is_close_up:
        return stance
    scan, params, body = stance.scan, stance.params, stance.body
    step = max(round(_PIXEL_METRES / scan.pixel_metres), 1)
    mask, classes = (
        each[step // 2 :: step, step // 2 :: step] for each in (scan.mask, scan.classes)
    )
    intrinsics, metres = (
        np.diag([1 / step, 1 / step, 1]) @ scan.intrinsics,
        step * scan.pixel_metres,
    )
    outside, outward = _signed_distances(mask, metres)
    counts = ~np.isin(classes.ravel()[nearest_inside(mask)[1]], _NO_OUTLINE)
    counts[[0, -1]] = counts[:, [0, -1]] = False

    bind = np.vstack([body.bind_vertices, *(part.vertices for part in parts)])
    dressed = replace(model, weights=np.vstack([model.weights, *(part.weights for part in parts)]))
    starts = np.cumsum([len(model.template), *(len(part.vertices) for part in parts)])
    faces = np.vstack([model.faces, *(p.faces + s for p, s in zip(parts, starts, strict=False))])
    soles = _soles(body.bind_vertices)
    prior = np.full((BODY_JOINT_COUNT, 3), 1e12)
    for name, radians in _RADIANS.items():
        prior[[JOINT[f"{side}_{name}"] for side in SIDES]] = radians**-2
    total, levels = np.zeros(prior.size), body.vertices[soles, 1]
    for _ in range(_STEPS):
        posed = skin(bind, dressed.weights, body.bone_rotations, body.bone_offsets)
        raster = rasterize_mesh(
            scan.to_camera(posed),
            faces.astype(np.int32),
            intrinsics,
            (mask.shape[1], mask.shape[0]),
        )
        own, own_outward = _signed_distances(raster.covered, metres)
        edge = raster.covered & (own > -metres) & counts
        edge[edge] = (own_outward[edge] * outward[edge]).sum(1) > 0.5
        gaps = own[edge] - outside[edge]
        weights = metres / _ALIKE_METRES / _NOISE_METRES**2 / (1 + (gaps / _OUTLIER_METRES) ** 2)
        vertices = np.append(faces[raster.face[edge], 0], soles)
        directions = np.vstack([own_outward[edge] @ scan.rotation[:2], [(0, 1, 0)] * len(soles)])
        rows = model_rows(dressed, replace(body, bind_vertices=bind), vertices, directions)
        weighted = rows.T * np.append(weights, [_FOOT_METRES**-2] * len(soles))
        pulls = weighted @ np.append(gaps, levels - posed[soles, 1]) - prior.ravel() * total
        turns = np.linalg.solve(weighted @ rows + np.diag(prior.ravel()), pulls)
        params, total = turned(model, params, body, turns), total + turns
        body = pose_body(model, params)
    return replace(stance, params=params, body=body)


def _soles(vertices: Array) -> Array:
    """The vertices at the heel and at the toes of each foot, in the bind pose."""
    x, y, z = vertices.T
    return np.array(
        [
            (y + ahead * z + 9 * (side * x < 0)).argmin()
            for side in (1, -1)
            for ahead in (0.7, -0.7)
        ]
    )


def _signed_distances(region: Array, pixel_metres: float) -> tuple[Array, Array]:
    """(H, W) metres outside a region's outline, and the (H, W, 2) directions out of it."""
    distances = metres_from(region, pixel_metres) - metres_from(~region, pixel_metres)
    distances -= np.sign(distances) * pixel_metres / 2
    slopes = [cv2.Sobel(distances, cv2.CV_32F, *orders, ksize=5) for orders in ((1, 0), (0, 1))]
    return distances, unit(np.dstack(slopes))
