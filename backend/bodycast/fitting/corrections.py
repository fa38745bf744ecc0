"""The evidence as the user has corrected it. What contradicts a pin is left out."""

import io
from dataclasses import replace
from functools import lru_cache

import numpy as np
from PIL import Image

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import BODY_NAMES, JOINTS
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.errors import BodycastError
from bodycast_core.records.pins import PARTS, Correction, Edits, twin_in

from ..perception.dense import Cells, Dense
from ..perception.keypoints import (
    BODY,
    FACE,
    HAND,
    HANDS,
    KEYPOINT,
    MIRRORED,
    Keypoints3D,
    indices,
)
from .fitter import Evidence

_SAME_PLACE_METRES = 0.06
_LEAST_PINS = 3
_LEAST_CELLS = 8
_LEAST_MASK_PIXELS = 100
# The bones that end at each keypoint.
_BONES = {
    "shoulder": ("collar", "shoulder"),
    "elbow": ("shoulder", "elbow"),
    "wrist": ("elbow", "wrist"),
    "hip": ("hip",),
    "knee": ("hip", "knee"),
    "ankle": ("knee", "ankle", "foot"),
    "heel": ("ankle",),
    "big_toe": ("ankle", "foot"),
}


def corrected(
    evidence: Evidence, correction: Correction, mask_png: bytes, size: tuple[int, int]
) -> Evidence:
    """Apply the user's pins and mask to the evidence, whose picture has this size."""
    camera, edits = correction.camera, correction.edits
    shrink = np.append(np.divide(size, camera.image_size), 1)
    intrinsics = np.diag(shrink) @ camera.intrinsics
    near = _SAME_PLACE_METRES * intrinsics[0, 0] / np.linalg.norm(camera.camera_from_world[:3, 3])

    points = correction.found.copy()
    if "arms" in edits.swapped:
        points[HANDS] = points[MIRRORED][HANDS]
    points[BODY] = edits.applied_to(correction.found)
    points *= shrink
    _drop_contradicted(points, correction.found * shrink, edits, near)
    if np.count_nonzero(points[BODY, 2] > 0.3) < _LEAST_PINS:
        raise BodycastError(f"A fit needs {_LEAST_PINS} pins at least. Switch some on.")
    return replace(
        evidence,
        intrinsics=intrinsics,
        keypoints=replace(evidence.keypoints, pixels=points[:, :2], confidence=points[:, 2]),
        keypoints_3d=None if edits.swapped else _kept_keypoints_3d(evidence, points),
        dense=evidence.dense and _dense(evidence.dense, points[:, :2], edits, near),
        mask=decoded_mask(mask_png, size),
    )


def _is_contradicted(name: str, pixel: Array, pixels: Array, edits: Edits, near: float) -> bool:
    """Whether another finding of a pin lies where that was switched off, or was dragged from."""
    beside = bool(np.linalg.norm(pixel - pixels[KEYPOINT[name]]) < near)
    return beside if name in edits.off else name in edits.dragged and not beside


def _drop_contradicted(points: Array, found: Array, edits: Edits, near: float) -> None:
    """Zero the confidence of the keypoints that have no pins, and go with one that was wrong."""
    touched, pixels = {*edits.dragged, *edits.off}, points[:, :2]
    for side in SIDES:
        if _is_contradicted(f"{side}_wrist", pixels[HAND[side].start], pixels, edits, near):
            points[HAND[side], 2] = 0
        for pin, follower in (
            ("shoulder", "neck"),
            ("hip", "pelvis"),
            ("big_toe", f"{side}_small_toe"),
        ):
            if f"{side}_{pin}" in touched:
                points[KEYPOINT[follower], 2] = 0
    nose = found[KEYPOINT["nose"], :2]
    if "trunk" in edits.swapped or _is_contradicted("nose", nose, pixels, edits, near / 3):
        points[FACE, 2] = points[indices("left_eye", "right_eye"), 2] = 0


def _kept_keypoints_3d(evidence: Evidence, points: Array) -> Keypoints3D | None:
    keypoints_3d = evidence.keypoints_3d
    return keypoints_3d and replace(
        keypoints_3d, confidence=keypoints_3d.confidence * (points[:, 2] > 0)
    )


def _dense(dense: Dense, pixels: Array, edits: Edits, near: float) -> Dense | None:
    turned = "trunk" in edits.swapped
    if turned:
        dense = dense.flipped()
    crossed = frozenset(part for part in PARTS if (part in edits.swapped) != turned)
    wrong = {name for name in BODY_NAMES if twin_in(crossed, name) != name}
    for name in {*edits.dragged, *edits.off}:
        if name not in JOINTS or _is_contradicted(
            name, dense.joints[JOINTS.index(name)], pixels, edits, near
        ):
            wrong.add(name)
    bones = [bone for name in wrong for bone in _bones_at(name)]
    joints = wrong | {name.replace("ankle", "foot").replace("big_toe", "foot") for name in wrong}
    kept = ~np.isin(dense.cells.bones, bones)
    if kept.sum() < _LEAST_CELLS:
        return None
    return replace(
        dense,
        cells=Cells(**{name: rows[kept] for name, rows in vars(dense.cells).items()}),
        joint_confidence=dense.joint_confidence * [name not in joints for name in JOINTS],
        beyond_weights=dense.beyond_weights * [name not in joints for name in JOINTS],
    )


def _bones_at(keypoint: str) -> list[int]:
    side, _, name = keypoint.partition("_")
    if name in ("", "ear"):
        return [JOINT["head"]]
    return [JOINT[f"{side}_{bone}"] for bone in _BONES.get(name, ())]


@lru_cache(maxsize=2)  # a drag sends the same one many times
def decoded_mask(mask_png: bytes, size: tuple[int, int]) -> Array:
    """(H, W) uint8, of a PNG file that must have this width and height."""
    try:
        with Image.open(io.BytesIO(mask_png), formats=["PNG"]) as image:
            if image.size != size:
                raise BodycastError(f"The mask must keep its size, {size[0]}×{size[1]} pixels.")
            mask = np.asarray(image.convert("L"))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise BodycastError("The mask is damaged, or is not a PNG file.") from error
    if np.count_nonzero(mask > 127) < _LEAST_MASK_PIXELS:
        raise BodycastError("The mask is empty: paint the person white.")
    return mask
