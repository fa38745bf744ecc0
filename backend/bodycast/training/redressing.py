"""Changing what a sample's person wears, in the picture: tights, socks and other colours."""

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.rotations import rotvecs_to_matrices
from bodycast_core.records.parsing import GARMENTS, Label

from ..geometry.distance_transforms import nearest_inside
from .body_labels import Sample

_LEG_PARTS = [
    1 + JOINT[f"{side}_{name}"] for side in SIDES for name in ("hip", "knee", "ankle", "foot")
]
_BLACK_SHARE, _SOCKS_SHARE = 0.5, 0.3
_SOCK_TOPS = (0.15, 0.7)  # shares of the leg's length, from the sole
_LEAST_PIXELS = 50


def in_hosiery(photo: Array, sample: Sample, rng: np.random.Generator) -> tuple[Array, Sample]:
    """Dye the bare legs of someone in shoes, with their light kept, and label them as socks."""
    if "body_part" not in sample or "parsing_front" not in sample:
        return photo, sample
    parts, front = sample["body_part"], sample["parsing_front"]
    if not parts.any() or not (front == Label.SHOES).any():
        return photo, sample
    nearest = nearest_inside(parts > 0)[1]  # a photo's fit does not cover all of its skin
    heights = sample["body_coordinates"][..., 1].ravel()[nearest]
    is_leg = np.isin(parts.ravel()[nearest], _LEG_PARTS)
    if is_leg.any() and rng.random() < _SOCKS_SHARE:
        is_leg &= heights < np.quantile(heights[is_leg], rng.uniform(*_SOCK_TOPS))
    if (is_leg & (front == Label.SKIN)).sum() < _LEAST_PIXELS:
        return photo, sample
    is_black = rng.random() < _BLACK_SHARE
    dye = rng.uniform(0.1, 0.35) * np.ones(3) if is_black else rng.uniform(0.1, 1.1, 3)
    sheerness = rng.uniform(0, 0.8) * is_black
    matrix = dye[:, None] * (sheerness * np.eye(3) + (1 - sheerness) / 3)
    return _redressed(photo, sample, is_leg, (Label.SKIN, Label.SOCKS), matrix)


def in_another_colour(
    photo: Array, sample: Sample, rng: np.random.Generator
) -> tuple[Array, Sample]:
    """Dye one garment. A few hundred photos would else be known by their colours."""
    counts = np.bincount(sample["parsing_front"].ravel(), minlength=len(Label))
    if not (worn := [each for each in GARMENTS if counts[each] >= _LEAST_PIXELS]):
        return photo, sample
    label, hue = rng.choice(worn), np.ones(3) / np.sqrt(3) * rng.uniform(-np.pi, np.pi)
    saturation, dye = rng.uniform(0, 1.1), rng.uniform(0.15, 1.2) * rng.uniform(0.6, 1, 3)
    matrix = dye[:, None] * (saturation * rotvecs_to_matrices(hue) + (1 - saturation) / 3)
    return _redressed(photo, sample, np.ones(photo.shape[:2], bool), (label, label), matrix)


def _redressed(
    photo: Array, sample: Sample, where: Array, labels: tuple[int, int], matrix: Array
) -> tuple[Array, Sample]:
    """Within a region, give one class's pixels another label, and (3, 3) other colours."""
    changed = {}
    for side in ("front", "back"):
        if (classes := sample.get(f"parsing_{side}")) is not None:
            region = where & (classes == labels[0])
            changed[f"parsing_{side}"] = np.where(region, np.uint8(labels[1]), classes)
            if (albedo := sample.get(f"albedo_{side}")) is not None:
                changed[f"albedo_{side}"] = _dyed(albedo, region, matrix)
            if side == "front":
                photo = _dyed(photo, region, matrix)
    return photo, {**sample, **changed}


def _dyed(picture: Array, region: Array, matrix: Array) -> Array:
    # The outermost pixels are partly of the region, and would draw a line round it.
    shares = np.minimum(1.5 * cv2.GaussianBlur(region.astype(np.float32), (0, 0), 0.7), 1)
    return cv2.blendLinear(picture, cv2.transform(picture, matrix), 1 - shares, shares)
