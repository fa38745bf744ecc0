"""One view of one sample, as the networks and the losses take it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import cv2
import numpy as np
import torch
from torch import Tensor

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams
from bodycast_core.formats.truth import BAG, DEPTH_STEP_METRES, PERSON

from ..networks.backbone import Backbone
from ..networks.conditioning import body_maps
from ..networks.crops import STRIDE, Crop, mean_colours, place_of, resized
from .augmentation import (
    anonymized,
    as_video_frame,
    burnt_out,
    degrade,
    draw_recolouring,
    with_cast_shadow,
    with_other_contrast,
)
from .body_labels import Sample, body_labels
from .misfits import misfit
from .parsing_labels import parsing_labels

_BURNT_OUT, _ANONYMIZED, _SHADOWED = 0.2, 0.07, 0.2  # shares of views
_VIDEO_SHARE = 0.45  # of `Recipe.blur`
_SIDES = ("front", "back")
_ALBEDOS = [f"albedo_{side}" for side in _SIDES]

Fields = dict[str, Tensor]  # some of one example's, by name
FINDER_FIELDS = (
    *("rgb", "features", "place", "cells", "keypoints", "presence", "build", "male", "camera"),
    *("known", "turns", "parsing", "wear", "kinds", "lengths"),
)


@dataclass(frozen=True, eq=False)
class Truth:
    """(B, C, H, W) float maps."""

    mask: Tensor  # the person's share of each pixel
    in_photo: Tensor
    known: Tensor  # 1 where the surface is known: on the person, but not behind a bag
    normals: Tensor  # 6
    albedo: Tensor  # 6, in 0..1

    @staticmethod
    def unpack(packed: Tensor) -> "Truth":
        mask, in_photo, known, normals, albedo = (packed / 255).split((1, 1, 1, 6, 6), 1)
        return Truth(mask, in_photo, known, 2 * normals - 1, albedo)


@dataclass(frozen=True, eq=False)
class Example:
    """Shapes are of one example; a batch has one more axis. h × w is H × W over the stride."""

    rgb: Tensor  # (3, H, W) uint8
    truth: Tensor  # (15, H, W) uint8, for `Truth.unpack`
    coarse_truth: Tensor  # (15, h, w)
    depth: Tensor  # (2, h, w) metres
    intrinsics: Tensor  # (3, 3), of the h × w maps

    def map(self, change: Callable[[Tensor], Tensor]) -> Self:
        return replace(self, **{name: change(each) for name, each in vars(self).items()})


@dataclass(frozen=True, eq=False)
class DecoderExample(Example):
    """Only a batch's first views have surfaces. The others serve dense pose and parsing."""

    coarse_rgb: Tensor  # (3, h, w) uint8: the mean of the person's pixels
    bodies: Tensor  # (N, 11, h, w) float16, from `body_maps`,
    distances: Tensor  # (N,) with their distances

    # The dense-pose head's:
    features: Tensor  # the backbone's
    place: Tensor  # (4,)
    cells: Tensor  # float16, for `CellLabels.unpack`
    keypoints: Tensor  # (27, 3): x and y from -1 to 1 across the crop, then 1 if in view
    presence: Tensor  # ()
    build: Tensor  # (17,): the last is 1 if the others are known
    male: Tensor  # (1,)
    camera: Tensor  # (3,)
    known: Tensor  # (3,): 1 if it is a render; if it has a pose; if it has pitch and roll
    turns: Tensor  # () counter-clockwise quarter turns

    # The parser's:
    parsing: Tensor  # (1, H, W) uint8 labels
    wear: Tensor  # (3, h, w) int16: the back's labels, then cover and roughness, or -1
    kinds: Tensor  # (11,)
    lengths: Tensor  # (5,)


def stack(kind: type[Example], views: Sequence[Fields]) -> Example:
    """Stack a batch. The first view has every field, and the last may have only dense pose's."""
    return kind(
        **{name: torch.stack([each[name] for each in views if name in each]) for name in views[0]}
    )


def seen(
    photo: Array, sample: Sample, crop: Crop, rng: np.random.Generator | None, blur: float
) -> tuple[Array, Sample]:
    """The photo's crop, and the sample with its albedos to match. No `rng`, no augmentation."""
    if rng is None:
        return crop.take_photo(photo), sample
    colours, keys = draw_recolouring(rng), [key for key in _ALBEDOS if key in sample]
    photo, *albedos = (
        cv2.transform(each, colours) for each in (photo, *(sample[key] for key in keys))
    )
    if albedos:
        contrast = json.loads(str(sample["lights"]))["look"]["contrast"]
        photo, albedos = with_other_contrast(photo, albedos, contrast, rng)
        if rng.random() < _SHADOWED:  # the renderer's own shadows are soft
            photo = with_cast_shadow(photo, sample["instance"] > 0, rng)
    if "keypoints" in sample and rng.random() < _ANONYMIZED:
        photo = anonymized(photo, sample["keypoints"][:5], rng)
    if rng.random() < _BURNT_OUT:
        photo = burnt_out(photo, sample["mask"] == PERSON, rng)
    rgb = degrade(crop.take_photo(photo), rng, blur)
    if rng.random() < _VIDEO_SHARE * blur:
        rgb = as_video_frame(rgb, rng)
    return rgb, {**sample, **dict(zip(keys, albedos, strict=True))}


def surface_fields(rgb: Array, sample: Sample, crop: Crop, stride: int) -> Fields:
    """Make the fields of an `Example`."""
    person = (sample["mask"] == PERSON).astype(np.float32)
    # A bag's strap does not cut the person in two.
    outline = np.where(sample["mask"] == BAG, sample["mask_unoccluded"], person)
    depths = np.dstack([sample[f"depth_{side}"] for side in _SIDES]).astype(np.float32)
    # Surfaces are 0 off the person, so their means over `person` are not darkened at its edge.
    layers = [
        crop.take(each.astype(np.float32, copy=False))
        for each in (
            np.dstack([outline, np.ones_like(person), person]),
            *(sample[f"normal_{side}"] for side in _SIDES),
            *(sample[key] for key in _ALBEDOS),
            depths * np.float32(DEPTH_STEP_METRES),
        )
    ]
    # No photo tells its exposure, so the albedo is to be as bright as the person in the photo.
    gain = ((rgb * layers[0][..., 2:]).sum() + 1) / (layers[3].sum() + 1)
    # But it must not clip with the photo, or skin would lose its colour.
    brightest = layers[3][::4, ::4][layers[0][::4, ::4, 2] > 0.9].max(1)
    gain = min(gain, 250 / (np.percentile(brightest, 97) + 1)) if len(brightest) else gain
    layers[3:5] = [gain * each for each in layers[3:5]]
    size = crop.size[0] // stride, crop.size[1] // stride
    coarse_truth, depth = _packed([resized(each, size) for each in layers])
    intrinsics = np.diag([1 / stride, 1 / stride, 1]) @ crop.from_photo @ sample["intrinsics"]
    return {
        "rgb": _planes(rgb),
        "truth": _packed(layers)[0],
        "coarse_truth": coarse_truth,
        "depth": depth,
        "intrinsics": _floats(intrinsics),
    }


def dense_pose_fields(
    rgb: Array, sample: Sample, crop: Crop, box: Array, turns: int, backbone: Backbone
) -> Fields:
    """Make the fields of a `DecoderExample` that every view has."""
    return {
        **body_labels(sample, crop, turns),
        **parsing_labels(sample, crop),
        "rgb": _planes(rgb),
        "features": backbone.features(rgb).cpu(),
        "place": _floats(place_of(box, crop)),
    }


def scan_fields(
    rgb: Array,
    sample: Sample,
    crop: Crop,
    model: BodyModel,
    misfits: int,
    rng: np.random.Generator,
) -> Fields:
    """Make the fields of a `DecoderExample` that the scan's decoder learns from."""
    surfaces = surface_fields(rgb, sample, crop, STRIDE)
    size = crop.size[0] // STRIDE, crop.size[1] // STRIDE
    params = BodyParams(*(sample[field.name] for field in fields(BodyParams)))
    bodies, distances = zip(
        *(
            body_maps(
                misfit(model, params, sample["joints"], sample["camera_from_world"], rng),
                model.faces,
                surfaces["intrinsics"].numpy(),
                size,
            )
            for _ in range(misfits)
        ),
        strict=True,
    )
    return surfaces | {
        "coarse_rgb": _planes(mean_colours(rgb, surfaces["truth"][0].numpy())),
        "bodies": torch.from_numpy(np.stack(bodies)).half(),
        "distances": _floats(distances),
    }


def _packed(layers: list[Array]) -> tuple[Tensor, Tensor]:
    shares, *surfaces = (_planes(each) for each in layers)
    outline, in_photo, person = shares
    means = torch.cat(surfaces).div_(person.clamp(min=1e-3))
    flags = 255 * torch.stack([outline / in_photo.clamp(min=1e-3), in_photo, person > 0.3])
    packed = torch.cat([flags, means[:-2]]).clamp_(0, 255).round_().to(torch.uint8)
    return packed, means[-2:].clone()


def _planes(image: Array) -> Tensor:
    return torch.from_numpy(image).permute(2, 0, 1).contiguous()


def _floats(values: object) -> Tensor:
    return torch.from_numpy(np.array(values, np.float32))
