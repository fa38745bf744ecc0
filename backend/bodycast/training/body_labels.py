"""The truth for the dense-pose head, as `DensePoseOutput` defines it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import BUILD_COMPONENTS, JOINTS
from bodycast_core.body.model import global_rotations
from bodycast_core.body.skeleton import BODY_JOINT_COUNT
from bodycast_core.formats.truth import DEPTH_STEP_METRES, FIRST_BYSTANDER, PERSON
from bodycast_core.geometry.camera import cell_frames
from bodycast_core.geometry.rotations import rotvecs_to_matrices

from ..networks.crops import Crop, box_of
from ..networks.dense_pose import STRIDE
from ..perception.dense import BONE_AXES

Sample = Mapping[str, Array]  # a truth file; docs/research/rendering.md lists the keys
_CHANNELS = (1, 1, 4, 1, 3, 6, 1)  # of `CellLabels`
_FARTHEST = 5  # of a joint beyond the crop, in halves of its side


@dataclass(frozen=True, eq=False)
class CellLabels:
    """(B, C, h, w), at each cell's centre: a mean across an arm's edge would be in the air."""

    in_photo: Tensor
    people: Tensor
    reaches: Tensor
    part: Tensor  # 0 off the bare body, else its bone plus 1
    coordinates: Tensor
    axes: Tensor
    relief: Tensor

    @staticmethod
    def unpack(packed: Tensor) -> "CellLabels":
        return CellLabels(*packed.float().split(_CHANNELS, 1))


def is_anyone(instance: Array) -> Array:
    return (instance == PERSON) | (instance >= FIRST_BYSTANDER)


def body_labels(sample: Sample, crop: Crop, turns: int) -> dict[str, Tensor]:
    """The fields of a `DecoderExample` that the dense-pose head learns from.

    A real photo has a pose at most. `turns` are the quarter turns that the sample was given.
    """
    present = bool((sample["mask"][crop.in_photo] == PERSON).mean() > 0.002)
    is_render, is_posed = "lights" in sample, "body_part" in sample
    build = np.zeros(BUILD_COMPONENTS + 1)
    if present and (sample.get("body_kind"), sample.get("body_gender")) == ("open", "neutral"):
        build[:] = *sample["shape"][:BUILD_COMPONENTS], 1
    labels = {
        "known": np.array([is_render, is_posed, is_render and not turns]),
        "keypoints": _keypoints(sample, crop) if is_posed else np.zeros((len(JOINTS), 3)),
        "presence": np.array(present),
        "build": build,
        "male": np.array([sample.get("male", False)]),
        "camera": _camera(sample, crop) if is_render else np.zeros(3),
    }
    size = crop.size[1] // STRIDE, crop.size[0] // STRIDE
    cells = _cells(sample, crop) if is_posed else np.zeros((*size, sum(_CHANNELS)))
    return {name: torch.tensor(each).float() for name, each in labels.items()} | {
        "cells": torch.from_numpy(cells).permute(2, 0, 1).contiguous().half(),
        "turns": torch.tensor(turns),
    }


def _cells(sample: Sample, crop: Crop) -> Array:
    pixels = crop.cell_centres(STRIDE)
    in_photo = crop.shows(pixels)
    x, y = np.moveaxis(pixels.astype(int).clip(0, np.subtract(crop.photo_size, 1)), 2, 0)
    instance, part = (sample[key][y, x] * in_photo for key in ("instance", "body_part"))

    reaches = np.zeros((*part.shape, 4))
    corners = np.array([crop.left, crop.top, crop.left + crop.width, crop.top + crop.height])
    for number in np.unique(instance[is_anyone(instance)]):
        box = box_of(sample["instance"] == number).clip(
            np.tile(corners[:2], 2), np.tile(corners[2:], 2)
        )
        apart = np.abs(box - np.tile(pixels[instance == number], 2))
        reaches[instance == number] = np.log1p(apart * crop.from_photo[0, 0] / STRIDE)

    frames = cell_frames(pixels, sample["intrinsics"])
    bones = global_rotations(rotvecs_to_matrices(sample["pose_rotvecs"]))[:BODY_JOINT_COUNT]
    axes_camera = BONE_AXES @ (sample["camera_from_world"][:3, :3] @ bones).swapaxes(1, 2)
    axes = axes_camera[np.maximum(part, 1) - 1] @ frames
    distance = sample["body_depth"][y, x] * DEPTH_STEP_METRES / frames[..., 2, 2]
    relief = (distance - frames[..., 2] @ sample["joints"][0]) * (part > 0)
    coordinates = sample["body_coordinates"][y, x] / 1000
    return np.dstack(
        [
            in_photo,
            is_anyone(instance),
            reaches,
            part,
            coordinates,
            axes.reshape(*x.shape, 6),
            relief,
        ]
    )


def _keypoints(sample: Sample, crop: Crop) -> Array:
    points = np.concatenate([sample["keypoints"][:5], sample["joints_pixels"][:BODY_JOINT_COUNT]])
    across = 2 * (points[:, :2] - (crop.left, crop.top)) / (crop.width, crop.height) - 1
    in_view = (points[:, 2] > 0) & (np.abs(across) < 1).all(1)
    return np.column_stack([across.clip(-_FARTHEST, _FARTHEST), in_view])


def _camera(sample: Sample, crop: Crop) -> Array:
    (focal, _, _), (_, _, centre) = sample["intrinsics"][:2]
    pitch = sample["pitch"] + math.atan((crop.top + crop.height / 2 - centre) / focal)
    return np.array([math.log(focal / math.hypot(crop.width, crop.height)), pitch, sample["roll"]])
