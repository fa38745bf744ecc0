"""The generator's training set: the whole, upright people of rendered datasets, aligned."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT
from bodycast_core.errors import BodycastError
from bodycast_core.formats.truth import PERSON

from ...completion.frame import (
    END_JOINTS,
    HEIGHT,
    MIRRORED_POINTS,
    SIZE,
    WIDTH,
    Placing,
    pair,
    torso_placing,
)
from ...photo.truth_files import read_rendered_photo, read_truth, truth_paths
from ..augmentation import draw_recolouring

_MOST_TURN_DEGREES, _MOST_LEAN_DEGREES = 70, 20
_LEAST_VISIBLE = 0.95
_SKIN_LEVELS = 22  # between an albedo and the head's, below which it counts as skin


@dataclass(frozen=True, eq=False)
class Figures:
    pictures: Array  # (N, H, W, 5) uint8: RGB, the person's share, and the clothes' share
    poses: Array  # (N, 21, 2) float32 pixels


def gather_figures(datasets: Sequence[Path]) -> Figures:
    paths = [path for dataset in datasets for path in truth_paths(dataset)]
    found = list(filter(None, map(_figure, tqdm(paths, "Aligning", disable=None, leave=False))))
    if not found:
        raise BodycastError(
            f"None of the {len(paths)} samples shows a whole, upright person from the front. "
            "Make some with `bodycast render`."
        )
    pictures, poses = zip(*found, strict=True)
    return Figures(np.stack(pictures), np.array(poses, np.float32))


def _figure(path: Path) -> tuple[Array, Array] | None:
    keypoints, joints, limbs = _read(path, "keypoints", "joints_pixels", "limb_joints")
    points = np.concatenate([keypoints, joints[[JOINT[name] for name in END_JOINTS]]])
    if not points[:, 2].all():
        return None
    placing = torso_placing(points[:, :2])
    pose = placing.to_picture(points[:, :2])
    if not _stands_facing(pose, limbs):
        return None
    mask, whole, albedo, parts = _read(
        path, "mask", "mask_unoccluded", "albedo_front", "body_part"
    )
    head = (parts == JOINT["head"] + 1) & (mask == PERSON)
    visible = np.count_nonzero(mask == PERSON) / max(np.count_nonzero(whole), 1)
    if visible < _LEAST_VISIBLE or whole[[0, -1]].any() or not head.any():
        return None
    rgb = read_rendered_photo(path, mask)
    rows = np.indices(mask.shape, sparse=True)[0]
    face = head & (rows >= np.median(np.nonzero(head)[0]))
    unlike_skin = np.abs(placing.warp(albedo) - np.median(albedo[face], 0)).max(2) / _SKIN_LEVELS
    clothes = (unlike_skin - 1).clip(0, 1) * (np.arange(HEIGHT)[:, None] > pose[0, 1] + 8)
    rgba = placing.warp(np.dstack([rgb, (whole > 0) * np.uint8(255)]))
    return np.dstack([rgba, (255 * clothes).astype(np.uint8)]), pose


def _stands_facing(pose: Array, limbs_camera: Array) -> bool:
    x, _, z = (limbs_camera[[0, 6]] - limbs_camera[[1, 7]]).sum(0)  # from right to left
    across, down = pose[pair("hip")].mean(0) - pose[pair("shoulder")].mean(0)
    return bool(
        abs(np.arctan2(z, x)) < np.radians(_MOST_TURN_DEGREES)
        and abs(np.arctan2(across, down)) < np.radians(_MOST_LEAN_DEGREES)
        and 0.7 * HEIGHT < pose[pair("foot"), 1].max() < 1.02 * HEIGHT
    )


def _read(path: Path, *keys: str) -> list[Array]:
    return list(read_truth(path, keys).values())


def mirrored_poses(poses: Array) -> Array:
    return poses[..., MIRRORED_POINTS, :] * (-1, 1) + (WIDTH, 0)


def draw_view(figures: Figures, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """A figure moved, mirrored and recoloured: (4, H, W) RGBA, (1, H, W) shown, (21, 2) pose."""
    index, scale = rng.integers(len(figures.poses)), np.exp(rng.normal(0, 0.04))
    picture, pose = figures.pictures[index], figures.poses[index]
    if rng.random() < 0.5:
        picture, pose = cv2.flip(picture, 1), mirrored_poses(pose)
    moved = Placing(scale, (1 - scale) * np.divide(SIZE, 2) + rng.normal(0, 2, 2))
    rgba = moved.warp(picture[..., :4].copy()) / np.float32(255)
    clothes = moved.warp(picture[..., 4].copy())[..., None] / np.float32(255)
    rgb = rgba[..., :3].copy()
    dyed = cv2.transform(rgb, np.eye(3)[rng.permutation(3)] * np.exp(rng.normal(-0.05, 0.25)))
    lit = draw_recolouring(rng) * np.exp(rng.normal(0, 0.12))
    rgba[..., :3] = cv2.transform(rgb + (rng.random() < 0.6) * clothes * (dyed - rgb), lit)
    return rgba.clip(0, 1).transpose(2, 0, 1), _draw_cut(rng), moved.to_picture(pose)


def _draw_cut(rng: np.random.Generator) -> Array:
    """(1, H, W): 1 within a photo that may lack the head, the legs or a side."""
    shown = np.ones((1, HEIGHT, WIDTH), np.float32)
    top = rng.integers(15, 60) if rng.random() < 0.4 else 0
    bottom = rng.integers(max(top + 35, 55), 170) if rng.random() < 0.55 else HEIGHT
    left, right = (rng.integers(5, 40) if rng.random() < 0.15 else 0 for _ in range(2))
    shown[:, :top] = shown[:, bottom:] = shown[..., :left] = shown[..., WIDTH - right :] = 0
    return shown
