"""What cameras and editors do to a photo: FACSIMILE's augmentations, white balance and JPEG."""

import math

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.rotations import rotvecs_to_matrices

_LUMA = np.array([0.299, 0.587, 0.114])


def draw_recolouring(rng: np.random.Generator) -> Array:
    """(3, 3): a change of hue and saturation. It changes the albedo as it does the photo."""
    hue = rotvecs_to_matrices(np.ones(3) / math.sqrt(3) * rng.normal(0, 0.07))
    saturation = 0.0 if rng.random() < 0.02 else math.exp(rng.normal(0, 0.17))
    return (saturation * np.eye(3) + (1 - saturation) * _LUMA) @ hue


def degrade(rgb: Array, rng: np.random.Generator, blur: float) -> Array:
    """An (H, W, 3) uint8 photo with other white balance, tone, sharpness, noise and JPEG loss."""
    levels = np.linspace(0, 1, 256)[:, None] * np.exp(rng.normal(0, 0.02, 3) + rng.normal(0, 0.08))
    levels = levels.clip(0, 1) ** math.exp(rng.normal(0, 0.08))
    levels += rng.normal(0.1, 0.2) * levels * (1 - levels) * (2 * levels - 1)  # contrast
    levels += max(rng.normal(0, 0.025), 0) * (1 - levels)  # haze
    rgb = cv2.LUT(rgb, np.rint(255 * levels.clip(0, 1)).astype(np.uint8)[:, None])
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
