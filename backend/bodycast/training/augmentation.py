"""Other views of a sample: FACSIMILE's augmentations, and what cameras and editors do."""

import math

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.rotations import rotvecs_to_matrices

_LUMA = np.array([0.299, 0.587, 0.114])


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
    """Overexpose a photo until the brightest parts under a boolean mask clip, as in the sun."""
    levels = photo[::4, ::4][person[::4, ::4]].max(1, initial=0)
    brightest = np.percentile(levels, 97) if len(levels) else 255
    gain = np.clip(rng.uniform(1, 1.3) * 255 / (brightest + 1), 1, 1.9)
    return cv2.convertScaleAbs(photo, alpha=float(gain))


def with_cast_shadow(photo: Array, things: Array, rng: np.random.Generator) -> Array:
    """Add the hard shadow that a flash or the sun casts on a wall, of a boolean mask's things."""
    reach = rng.uniform(0.01, 0.07) * np.sqrt(things.sum()) * 2
    angle = rng.choice((0, np.pi)) + rng.normal(0, 0.5)
    shift = np.array([[1, 0, reach * np.cos(angle)], [0, 1, reach * np.sin(angle)]])
    shadow = cv2.warpAffine(things.astype(np.float32), shift, things.shape[::-1])
    shadow = cv2.GaussianBlur(shadow, (0, 0), rng.uniform(0.4, 2)) * ~things
    darkness = rng.uniform(0.35, 0.95) * rng.uniform(0.93, 1, 3).astype(np.float32)
    return (photo * (1 - shadow[..., None] * darkness) + 0.5).astype(np.uint8)


def anonymized(photo: Array, head: Array, rng: np.random.Generator) -> Array:
    """The photo with the face blurred, pixelated or covered, from (5, 3) keypoints of the head."""
    radius = rng.uniform(0.6, 1.1) * np.linalg.norm(np.ptp(head[:, :2], axis=0)) + 2
    centre, how = head[:3, :2].mean(0), rng.choice(3)
    low = centre - radius * np.array([1, -0.1 if how == 2 else 1])  # a mask leaves the eyes free
    (left, top), (right, bottom) = np.clip([low, centre + radius], 0, photo.shape[1::-1]).astype(
        int
    )
    if left == right or top == bottom:
        return photo
    photo, size = photo.copy(), (int(right - left), int(bottom - top))
    blocks = cv2.resize(
        photo[top:bottom, left:right], 2 * [int(rng.integers(2, 8))], interpolation=cv2.INTER_AREA
    )
    hidden = cv2.resize(blocks, size, interpolation=cv2.INTER_NEAREST if how else cv2.INTER_CUBIC)
    photo[top:bottom, left:right] = (
        rng.integers(0, 256) * rng.uniform(0.8, 1, 3) if how == 2 else hidden
    )
    return photo


def as_video_frame(rgb: Array, rng: np.random.Generator) -> Array:
    """Add the motion blur, low resolution and heavy compression of a frame of footage."""
    if rng.random() < 0.5:
        x, y = np.rint(rng.normal(0, (2, 1))).clip(-5, 5).astype(int).tolist()
        streak = cv2.line(np.zeros((11, 11), np.float32), (5 - x, 5 - y), (5 + x, 5 + y), (1,))
        rgb = cv2.filter2D(rgb, -1, streak / streak.sum())
    scale = rng.uniform(0.4, 1)
    small = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    small = _compressed(small, int(rng.integers(20, 70)))
    return cv2.resize(small, rgb.shape[1::-1], interpolation=cv2.INTER_CUBIC)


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
    return _compressed(rgb, int(rng.integers(45, 96))) if rng.random() < 0.5 else rgb


def _compressed(rgb: Array, quality: int) -> Array:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, quality))[1]
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)
