"""One result's figures against one photo's truth. Each is given if the truth allows it."""

from collections.abc import Mapping

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import COCO_LIMB_JOINTS
from bodycast_core.errors import BodycastError
from bodycast_core.formats.truth import BAG, DEPTH_STEP_METRES, PERSON
from bodycast_core.geometry.camera import transform
from bodycast_core.geometry.rotations import best_rotation, unit
from bodycast_core.records.result import Result
from bodycast_core.records.scan import SIDES, Scan

from ..geometry.raster import rasterize_mesh
from ..photo import decode
from .avatar_views import rendered_albedo

Truth = Mapping[str, Array]
Figures = dict[str, float]

IGNORED = BAG  # in the truth's mask
_LEAST_COVERED = 0.6  # a smaller patch of the surface would be too easy to align
_GAINS = np.geomspace(0.4, 2.5, 61)


def score(result: Result, truth: Truth) -> Figures:
    """Score a result. A cropped photo has the uncropped one's truth, with the `rows` it shows."""
    rows = slice(*truth["rows"]) if "rows" in truth else slice(0, None)
    labels = truth["mask"][rows]
    if labels.shape[::-1] != tuple(size := result.camera.image_size):
        raise BodycastError(
            f"The photo {result.name} is {size[0]}×{size[1]}, "
            f"but its truth is {labels.shape[1]}×{labels.shape[0]}."
        )
    intrinsics = result.camera.intrinsics + np.outer((0, rows.start, 0), (0, 0, 1))
    body = depth_range(result.vertices_camera, result.model.faces, intrinsics, truth["mask"].shape)
    figures = {
        "mask_iou": overlap(_resized(result.mask_png, labels)[..., 0] > 127, labels),
        "body_iou": overlap(body[0, rows] > 0, labels),
    }
    covered = body[0] > 0
    figures["body_inside"] = (covered[rows] & (labels > 0)).sum() / max(covered[rows].sum(), 1)
    if "rows" in truth:
        unseen = truth["mask"].copy()
        unseen[rows] = IGNORED
        figures["body_unseen_iou"] = overlap(covered, unseen)
    if "limb_joints" in truth:
        joints = result.joints_camera[COCO_LIMB_JOINTS]
        figures["joints_mm"] = 1000 * aligned_distance(joints, truth["limb_joints"])
    figures |= _surface_figures("body", body, intrinsics, truth)
    if result.scan is not None:
        figures |= _scan_figures(result.scan, intrinsics, truth, labels)
    if (avatar := result.avatar) is not None:
        vertices = transform(result.camera.camera_from_world, avatar.body.vertices)
        depths = depth_range(vertices, avatar.model.faces, intrinsics, truth["mask"].shape)
        figures["avatar_iou"] = overlap(depths[0, rows] > 0, labels)
        figures |= _surface_figures("avatar", depths, intrinsics, truth)
        if "albedo_front" in truth and "albedo_back" in truth:
            colours, drawn = rendered_albedo(avatar, vertices, intrinsics, labels.shape)
            if (inner := _inner(labels) & drawn).any():
                for side, found in zip(SIDES, colours, strict=True):
                    error = albedo_error(found[inner], truth[f"albedo_{side}"][inner])
                    figures[f"avatar_albedo_{side}_error"] = error
    return figures


def overlap(found: Array, labels: Array) -> float:
    """Intersection over union, leaving out the ignored pixels."""
    counted, true = labels != IGNORED, labels == PERSON
    return np.count_nonzero(found & true) / max(np.count_nonzero((found & counted) | true), 1)


def mean_angle(found: Array, true: Array) -> float:
    """The mean angle in degrees between (N, 3) uint8 normals."""
    cosines = np.einsum("ij,ij->i", unit(found - 127.5), unit(true - 127.5))
    return float(np.degrees(np.arccos(np.clip(cosines, -1, 1)).mean()))


def albedo_error(found: Array, true: Array) -> float:
    """The mean difference of uint8 colours at the best gain, which a photo cannot tell."""
    pairs = np.bincount(found.ravel().astype(int) * 256 + true.ravel(), minlength=256**2)
    found_levels, true_levels = np.divmod(occurring := np.flatnonzero(pairs), 256)
    errors = np.abs(np.minimum(np.outer(_GAINS, found_levels), 255) - true_levels)
    return float((errors @ pairs[occurring]).min() / found.size)


def aligned_distance(points: Array, targets: Array) -> float:
    """The mean distance of (N, 3) points from their targets, after the best similarity."""
    points, targets = points - points.mean(0), targets - targets.mean(0)
    turned = points @ best_rotation(points, targets).T
    scale = np.vdot(turned, targets) / np.vdot(turned, turned)
    return float(np.linalg.norm(scale * turned - targets, axis=1).mean())


def depth_range(
    vertices_camera: Array, faces: Array, intrinsics: Array, shape: tuple[int, ...]
) -> Array:
    """(2, H, W): a mesh's nearest and farthest depth on each pixel's ray, 0 off the mesh."""
    near, far = (
        rasterize_mesh(vertices_camera, faces, intrinsics, (shape[1], shape[0]), farthest)
        for farthest in (False, True)
    )
    return np.where(near.covered, [near.depth, far.depth], 0)


def unproject(rows: Array, columns: Array, depths: Array, intrinsics: Array) -> Array:
    """(N, 3) points at these depths under the pixels' centres."""
    rays = np.column_stack([columns + 0.5, rows + 0.5, np.ones(len(rows))])
    return rays @ np.linalg.inv(intrinsics).T * depths[:, None]


def _scan_figures(scan: Scan, intrinsics: Array, truth: Truth, labels: Array) -> Figures:
    figures: Figures = {}
    inner = _inner(labels)
    for kind, unit_name, error in (
        ("normal", "deg", mean_angle),
        ("albedo", "error", albedo_error),
    ):
        for name in (f"{kind}_{side}" for side in SIDES):
            if name in truth and inner.any():
                found = _resized(getattr(scan, f"{name}_png"), labels)
                figures[f"{name}_{unit_name}"] = error(found[inner], truth[name][inner])
    depths = [
        cv2.resize(each, labels.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        for each in (scan.depth_front, scan.depth_back)
    ]
    return figures | _surface_figures("scan", np.stack(depths), intrinsics, truth)


def _inner(labels: Array) -> Array:
    return cv2.erode((labels == PERSON).view(np.uint8), np.ones((5, 5), np.uint8)) > 0


def _surface_figures(name: str, depths: Array, intrinsics: Array, truth: Truth) -> Figures:
    """Score (2, H, W) front and back depths: how much they cover, and their error there."""
    if not truth.keys() >= {"depth_front", "depth_back", "intrinsics"}:
        return {}
    true = np.stack([truth[f"depth_{side}"] for side in SIDES]) * DEPTH_STEP_METRES
    _, rows, columns = shared = np.nonzero((depths > 0) & (true > 0))
    figures = {f"{name}_covered": len(rows) / max(np.count_nonzero(true), 1)}
    if figures[f"{name}_covered"] >= _LEAST_COVERED:
        figures[f"{name}_surface_mm"] = 1000 * aligned_distance(
            unproject(rows, columns, depths[shared], intrinsics),
            unproject(rows, columns, true[shared], truth["intrinsics"]),
        )
    return figures


def _resized(png: bytes, like: Array) -> Array:
    return cv2.resize(decode(png), like.shape[::-1])
