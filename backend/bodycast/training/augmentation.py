"""Other views of a sample: FACSIMILE's augmentations, white balance, JPEG and a mirror."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.rotations import mirror_rotvecs, rotvecs_to_matrices
from bodycast_core.skeleton import MIRRORED

_LUMA = np.array([0.299, 0.587, 0.114])


def mirrored(photo: Array, sample: Mapping[str, Array]) -> tuple[Array, dict[str, Array]]:
    """A photo and its truth in a mirror: the person's left hand becomes a right hand."""
    height, width = photo.shape[:2]
    flip, others = np.array([-1, 1, 1]), list(MIRRORED)
    turned = {
        key: _flipped(each) if each.shape[:2] == (height, width) else each
        for key, each in sample.items()
    }
    for key in turned.keys() & {"normal_front", "normal_back"}:
        x, y, z = np.moveaxis(turned[key], 2, 0)
        x[...] = (255 - x) * (x | y | z > 0)
    turned["body_coordinates"][..., 0] *= -1
    turned["body_part"] = np.array([0, *np.add(others, 1)], np.uint8).take(turned["body_part"])
    pixels = np.array([[-1, 0, width], [0, 1, 0], [0, 0, 1]])
    coco = [0, *(index + (1 if index % 2 else -1) for index in range(1, 17))]
    return _flipped(photo), turned | {
        "intrinsics": pixels @ sample["intrinsics"] * flip,
        "camera_from_world": sample["camera_from_world"] * np.outer([*flip, 1], [*flip, 1]),
        "roll": -sample["roll"],
        "pose_rotvecs": mirror_rotvecs(sample["pose_rotvecs"][others]),
        "translation": sample["translation"] * flip,
        "joints": sample["joints"][others] * flip,
        "joints_pixels": sample["joints_pixels"][others] * flip + (width, 0, 0),
        "keypoints": sample["keypoints"][coco] * flip + (width, 0, 0),
    }


def _flipped(image: Array) -> Array:
    """NumPy is slow with a short last axis, and OpenCV lacks the depth maps' uint32."""
    return cv2.flip(image, 1) if image.ndim == 3 else image[:, ::-1].copy()


def draw_recolouring(rng: np.random.Generator) -> Array:
    """(3, 3): a change of hue and saturation. It changes the albedo as it does the photo."""
    hue = rotvecs_to_matrices(np.ones(3) / math.sqrt(3) * rng.normal(0, 0.07))
    saturation = 0.0 if rng.random() < 0.02 else math.exp(rng.normal(0, 0.17))
    return (saturation * np.eye(3) + (1 - saturation) * _LUMA) @ hue


def with_other_contrast(
    photo: Array, albedos: list[Array], camera_contrast: float, rng: np.random.Generator
) -> tuple[Array, list[Array]]:
    """The same person in lighter and darker colours, and through another tone curve.

    No photo tells a camera's contrast from the clothes', so the albedos take it on. A network that
    had to undo it would wash out every photo.
    """
    front, *_ = lumas = [cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in albedos]
    usual = front.sum() / max(np.count_nonzero(front), 1)
    gains = ((np.arange(256) + 10) / (usual + 10)) ** rng.normal(0.1, 0.14)
    gains = np.minimum(gains, 255 / np.maximum(np.arange(256), 1)).astype(np.float32)
    gains[0] = 1  # off the person
    levels = np.linspace(0, 1, 256) ** math.exp(rng.normal(0, 0.08))
    levels += rng.normal(0.05, 0.2) * levels * (1 - levels) * (2 * levels - 1)

    def toned(image: Array, luma: Array, power: float) -> Array:
        curve = np.interp(np.linspace(0, 1, 256) ** power, np.linspace(0, 1, 256), levels)
        scaled = cv2.multiply(image, cv2.merge(3 * [cv2.LUT(luma, gains)]), dtype=cv2.CV_8U)
        return cv2.LUT(scaled, np.rint(255 * curve.clip(0, 1)).astype(np.uint8))

    pairs = zip(albedos, lumas, strict=True)
    return toned(photo, front, 1), [toned(*pair, camera_contrast) for pair in pairs]


def burnt_out(photo: Array, person: Array, rng: np.random.Generator) -> Array:
    """Exposed so that the brightest parts under a boolean mask clip, as a face in the sun does."""
    levels = photo[::4, ::4][person[::4, ::4]].max(1, initial=0)
    brightest = np.percentile(levels, 97) if len(levels) else 255
    gain = np.clip(rng.uniform(1, 1.3) * 255 / (brightest + 1), 1, 1.9)
    return cv2.convertScaleAbs(photo, alpha=float(gain))


def degrade(rgb: Array, rng: np.random.Generator, blur: float) -> Array:
    """An (H, W, 3) uint8 photo with other white balance, haze, sharpness, noise and JPEG loss."""
    cast = rng.normal(0, 0.015, 3) + rng.normal(0, 0.03) * np.array([1, 0, -1])
    levels = (np.linspace(0, 1, 256)[:, None] * np.exp(cast + rng.normal(0, 0.08))).clip(0, 1)
    levels += max(rng.normal(0, 0.025), 0) * (1 - levels)  # haze
    rgb = cv2.LUT(rgb, np.rint(255 * levels).astype(np.uint8)[:, None])
    chance, radius, amount = rng.random(), rng.uniform(0.4, 1.4), rng.uniform(0, 1.3)
    soft = cv2.GaussianBlur(rgb, (0, 0), radius)
    if chance < blur:
        rgb = soft
    elif chance > 0.55:
        rgb = cv2.addWeighted(rgb, 1 + amount, soft, -amount, 0)
    if rng.random() < 0.6:
        grain = rng.standard_normal((*rgb.shape[:2], rng.choice((1, 3))), np.float32)
        rgb = (rgb + grain * rng.uniform(0.5, 5) + 0.5).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.5:
        quality = (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 96)))
        jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), quality)[1]
        rgb = cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)
    return rgb
