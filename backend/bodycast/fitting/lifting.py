"""Lifting keypoints to 3D with a small network that learned from motion capture.

It gives the fit its start, and the depth of each bone, which a photo does not show. It sees the
keypoints as a camera aimed at the person would. `scripts/learn_lifter.py` trains it.
"""

from functools import cache

import numpy as np
from safetensors.numpy import load_file

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import SIDES
from bodycast_core.geometry.rotations import rotation_between, unit

from ..perception.keypoints import BODY, NAMES, Keypoints, Keypoints3D, indices
from .config import DATA

LIFTER_FILE = DATA / "lifter.safetensors"
_PAIRED = ("ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle", "heel", "big_toe")
LIFTED = indices("nose", *(f"{side}_{name}" for side in SIDES for name in _PAIRED))
LEAST_CONFIDENCE = 0.25
_GUESS_SHARE = 0.25  # the detector errs more, but it has seen the picture


def aimed(rays: Array, seen: Array) -> Array:
    """(..., 3, 3) turns from the camera to one aimed at the seen ones of (..., 19, 3) rays."""
    return rotation_between((unit(rays) * seen[..., None]).sum(-2), np.array([0.0, 0, 1]))


def features(rays: Array, seen: Array) -> Array:
    """The network's (..., 58) input, from rays in the aimed camera."""
    shares = seen / seen.sum(-1, keepdims=True).clip(1)
    flat = rays[..., :2] / rays[..., 2:].clip(0.05)
    flat = (flat - (flat * shares[..., None]).sum(-2, keepdims=True)) * seen[..., None]
    size = np.sqrt(((flat**2).sum(-1) * shares).sum(-1, keepdims=True)) + 1e-6
    parts = [flat[..., 0] / size, flat[..., 1] / size, 1 - seen, 5 * size]
    return np.concatenate(parts, -1).astype(np.float32)


def forward(weights: dict[str, Array], inputs: Array) -> Array:
    """(..., 19, 3) metres from the points' mean, by a residual perceptron. Takes tensors too."""

    def layer(name: str, values: Array) -> Array:
        return values @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    hidden = layer("in", inputs)
    for block in range(len(weights) // 4 - 1):
        hidden = hidden + layer(f"{block}.b", layer(f"{block}.a", hidden).clip(min=0))
    return layer("out", hidden).reshape(*inputs.shape[:-1], len(LIFTED), 3)


@cache
def _weights() -> dict[str, Array]:
    return {name: each.astype(np.float32) for name, each in load_file(LIFTER_FILE).items()}


def lift(keypoints: Keypoints, guess: Keypoints3D | None, intrinsics: Array) -> Keypoints3D:
    """Lift 2D keypoints to 3D, blended with the detector's guess, which keeps hands and face."""
    seen = (keypoints.confidence[LIFTED] > LEAST_CONFIDENCE).astype(float)
    rays = np.column_stack([keypoints.pixels[LIFTED], np.ones(len(LIFTED))])
    rays = rays @ np.linalg.inv(intrinsics).T
    turn = aimed(rays, seen)
    body = forward(_weights(), features(rays @ turn.T, seen)) @ turn
    points, confidence = np.zeros((len(NAMES), 3)), np.zeros(len(NAMES))
    if guess is not None:
        points[:], confidence[:] = guess.points_camera, guess.confidence
        body = body + _GUESS_SHARE * (points[LIFTED] - body)
    points[LIFTED] = body
    confidence[BODY] = 0
    confidence[LIFTED] = 0.5 + 0.5 * seen
    return Keypoints3D(points, confidence)
