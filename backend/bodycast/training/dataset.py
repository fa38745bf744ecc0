"""Datasets as a stream of batches."""

import hashlib
import json
import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.body.open_body import open_body
from bodycast_core.errors import BodycastError
from bodycast_core.formats.truth import PERSON
from bodycast_core.smplx_file import load_smplx

from ..networks.backbone import load_backbone
from ..networks.close_ups import CLOSE_UPS, SIZE, CloseUp
from ..networks.crops import Crop, Size, best_size, box_of, box_within, crop_around
from ..runtime.threads import prefetched
from .body_labels import Sample, is_anyone
from .cache import ExampleCache
from .crowding import crowded
from .examples import (
    FINDER_FIELDS,
    DecoderExample,
    Example,
    Fields,
    dense_pose_fields,
    scan_fields,
    seen,
    stack,
    surface_fields,
)
from .recipe import Recipe
from .redressing import in_another_colour, in_hosiery
from .reflection import mirrored, turned
from .sources import Sources

_CACHE_VERSION = 7  # raised whenever the same sample would give another example
_WHOLE_PHOTO, _NOBODY = 0.13, 0.02  # the shares of samples whose box is not the person's
_MOST_SHRINKING = 2.5  # of a whole photo, so that the people in it may be small
_BOX_ERRORS = (0.02, 0.02, 0.03, 0.06)  # of its longer side: each is as likely
_CROWDED, _CROWDED_WHOLE = 0.35, 0.75  # the shares of views that get more bystanders
_TURNED, _TURNED_WHOLE = 0.02, 0.33  # and that lie on their side or upside down
_HOSIERY = 0.2  # of views, in which bare legs get tights or socks
_DYED = 0.5  # of real photos' views, in which a garment gets another colour
_FEET_SHARE = 0.35  # of close-ups
_CLOSE_UP_ERRORS = (0.12, 0.04)  # of their side's logarithm, and of their place as a share of it
# What a view reads of a truth file. The front's albedo steers the photo's change of contrast.
_FINDER_KEYS = (
    *("mask", "instance", "albedo_front", "body_part", "body_coordinates", "body_depth", "lights"),
    *("intrinsics", "camera_from_world", "pitch", "roll", "joints", "joints_pixels", "keypoints"),
    *("pose_rotvecs", "translation", "shape", "male", "body_kind", "body_gender"),
)
_SURFACE_KEYS = (
    *("mask_unoccluded", "depth_front", "depth_back", "normal_front", "normal_back"),
    *("albedo_back", "expression"),
)


class _Framing(NamedTuple):
    box: Array  # that the network is given, in the sample as it is stored
    size: Size  # of the crop
    turns: int  # counter-clockwise quarter turns
    close_up: CloseUp | None = None  # the part that the box is round, if it is not a person's


class Split:
    """Views of some sources' samples. More may arrive while it is in use."""

    def __init__(
        self,
        sources: Sources,
        recipe: Recipe,
        examples: ExampleCache,
        device: torch.device,
        body: Path | None,
        augmented: bool,
    ) -> None:
        self.sources, self._recipe, self._examples = sources, recipe, examples
        self._device, self._body, self._augmented = device, body, augmented
        self._boxes, self._close_ups = cache(self._find_boxes), cache(self._find_close_ups)
        self._donors = cache(lambda: [name for name in self.names() if not sources.is_real(name)])
        self._model = cache(self._load_model)

    def names(self) -> list[str]:
        return self.sources.names()

    def plan(self, names: list[str], epoch: int) -> list[list[str]]:
        """An epoch's batches, each of one crop size. They depend on the arguments and the seed."""
        rng = np.random.default_rng([self._recipe.seed, epoch])
        by_size = defaultdict(list)
        for name in rng.permutation(names).tolist():
            by_size[self._framing(name, self._view(name, epoch)).size].append(name)
        count = self._recipe.batch
        batches = [
            sorted(group[start : start + count], key=self.sources.is_real)
            for group in by_size.values()
            for start in range(0, len(group), count)
        ]
        # A batch's first views need surfaces, which only renders have.
        batches = [each for each in batches if not self.sources.is_real(each[0])]
        return [batches[index] for index in rng.permutation(len(batches))]

    def stream(self, batches: Iterable[list[str]], epoch: int, workers: int) -> Iterator[Example]:
        recipe = self._recipe
        kind = DecoderExample if recipe.network == "decoders" else Example
        surfaces = recipe.surface_samples if self._augmented else recipe.batch

        def load(names: list[str]) -> Example:
            views = [self.example(name, epoch, at < surfaces) for at, name in enumerate(names)]
            return stack(kind, views).map(lambda each: each.to(self._device))

        return prefetched(load, batches, workers)

    def example(self, name: str, epoch: int, surfaces: bool = True) -> Fields:
        """Make an example; without `surfaces`, for dense pose alone. The cache changes nothing."""
        recipe, view = self._recipe, self._view(name, epoch)
        surfaces = surfaces and not self.sources.is_real(name)
        rng = np.random.default_rng([recipe.seed, _number(name), view])
        if recipe.network == "generators":
            rgb, sample, crop, _ = self._seen(name, view, True, rng)
            return surface_fields(rgb, sample, crop, stride=1)
        is_reused = not self._augmented or recipe.reuse > 1
        key = _digest([str(self.sources.truth_path(name).resolve()), name])
        changed, drawn = self.sources.changed(name), (recipe.seed, recipe.blur, recipe.close_ups)
        state = _digest([_CACHE_VERSION, changed, drawn, self._augmented, is_reused, view])
        kept = self._examples.read(key, state)
        if ("truth" if surfaces else "features") in kept:
            return kept if surfaces else {each: kept[each] for each in FINDER_FIELDS}
        rgb, sample, crop, box = self._seen(name, view, surfaces, rng)
        made: Fields = {}
        if surfaces:
            model = self._model(str(sample["body_kind"]), str(sample["body_gender"]))
            made = scan_fields(rgb, sample, crop, model, 1 + is_reused, rng)
        # Once the dataset has grown, other people are pasted into the same view.
        if kept and torch.equal(kept["rgb"], made["rgb"]):
            made |= kept
        else:
            turns = self._framing(name, view).turns
            made |= dense_pose_fields(rgb, sample, crop, box, turns, load_backbone(self._device))
        if self._view(name, epoch + 1) == view:
            self._examples.write(key, state, made)
        return made

    def _view(self, name: str, epoch: int) -> int:
        """Choose a sample's view. They change in different epochs, to spread the work."""
        reuse = self._recipe.reuse
        return (epoch + _number(name) % (2 * reuse)) // reuse if self._augmented else 0

    def _seen(
        self, name: str, view: int, surfaces: bool, rng: np.random.Generator
    ) -> tuple[Array, Sample, Crop, Array]:
        """The view's pixels, its truth, its crop, and the box that the network is given."""
        photo, sample = self.sources.read(name, _FINDER_KEYS + surfaces * _SURFACE_KEYS)
        (box, size, turns, close_up), photo_size = self._framing(name, view), _size(photo)
        is_whole = not close_up and (box[2:] - box[:2] == photo_size).all()
        is_varied = self._augmented and self._recipe.network == "decoders"
        chance = _CROWDED_WHOLE if is_whole else _CROWDED * (box == self._boxes(name)[1]).all()
        if is_varied and rng.random() < _HOSIERY:
            photo, sample = in_hosiery(photo, sample, rng)
        if is_varied and self.sources.is_real(name) and rng.random() < _DYED:
            photo, sample = in_another_colour(photo, sample, rng)
        if is_varied and rng.random() < chance:
            photo, sample = crowded(photo, sample, lambda: self._other(rng), rng)
        if view % 2:
            photo, sample = mirrored(photo, sample)
            box = box[[2, 1, 0, 3]] * (-1, 1, -1, 1) + (photo_size[0], 0) * 2
        for _ in range(turns):
            box, photo_size = _turned_box(box, photo_size)
            photo, sample = turned(photo, sample)
        if close_up:
            return self._seen_close(photo, sample, close_up, box, rng)
        if is_varied and not is_whole:
            extent = box[2:] - box[:2]
            spread = rng.choice(_BOX_ERRORS) * np.minimum(extent.max(), 3 * np.tile(extent, 2))
            box = box + spread * rng.normal((-0.2, -0.2, 0.2, 0.2)).clip(-2.5, 2.5)
            box = box.clip(0, photo_size * 2)
        crop = crop_around(box, photo_size, size)
        if is_varied and is_whole:
            crop = crop.grown(max(rng.uniform(0, _MOST_SHRINKING), 1), rng.random(2))
        augmenting = rng if self._augmented else None
        return *seen(photo, sample, crop, augmenting, self._recipe.blur), crop, box

    def _seen_close(
        self, photo: Array, sample: Sample, part: CloseUp, box: Array, rng: np.random.Generator
    ) -> tuple[Array, Sample, Crop, Array]:
        """As `_seen`, round a part's square. Only that part's attributes are known."""
        side = round((box[2] - box[0]) * np.exp(rng.normal(0, _CLOSE_UP_ERRORS[0])))
        corner = (box[:2] + box[2:] - side) / 2 + side * rng.normal(0, _CLOSE_UP_ERRORS[1], 2)
        left, top = corner.astype(int).tolist()
        crop, outfit = Crop(left, top, side, side, SIZE, _size(photo)), str(sample["outfit"])
        known = {name: kind for name, kind in json.loads(outfit).items() if name in part.kinds}
        sample = {**sample, "outfit": np.array(json.dumps(known))}
        box = box_within(sample["mask"] == PERSON, crop)
        return *seen(photo, sample, crop, rng, self._recipe.blur), crop, box

    def _other(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Some sample's photo and `instance`."""
        photo, sample = self.sources.read(str(rng.choice(self._donors())), ("instance",))
        return photo, sample["instance"]

    def _framing(self, name: str, view: int) -> _Framing:
        photo_size, box, anyone = self._boxes(name)
        whole = np.array([0.0, 0.0, *photo_size])
        if self._recipe.network == "generators":
            return _Framing(whole, self._recipe.architecture.frame, 0)
        rng = np.random.default_rng([_number(name), view])
        chance, turning = rng.random(2) if self._augmented else (1, 1)
        is_close = self._augmented and rng.random() < self._recipe.close_ups
        if is_close and self._recipe.parsing_weight and (parts := self._close_ups(name)):
            return parts[int(rng.random() < _FEET_SHARE) % len(parts)]
        if chance < _WHOLE_PHOTO or (box[2:] - box[:2]).min() < 4:
            box = whole
        elif chance < _WHOLE_PHOTO + _NOBODY and not self.sources.is_real(name):
            box = _beside(anyone, photo_size, box)
        is_turned = turning < (_TURNED_WHOLE if box is whole else _TURNED)
        turns = int(rng.integers(1, 4)) * bool(is_turned)
        seen_as = _turned_box(box, photo_size) if turns % 2 else (box, photo_size)
        return _Framing(box, best_size(*seen_as), turns)

    def _find_boxes(self, name: str) -> tuple[Size, Array, Array]:
        """The photo's size, the person's box, and the box around everyone."""
        instance = self.sources.truth(name, ["instance"])["instance"]
        return _size(instance), box_of(instance == PERSON), box_of(is_anyone(instance))

    def _find_close_ups(self, name: str) -> list[_Framing]:
        """Those that show, if the sample has a body and an outfit."""
        sample, found = self.sources.truth(name, ["mask", "body_part"]), []
        is_labelled = "body_part" in sample and str(sample.get("outfit", "{}")) != "{}"
        for part in CLOSE_UPS if is_labelled else ():
            is_own = np.isin(sample["body_part"], np.add(part.bones, 1)) & (
                sample["mask"] == PERSON
            )
            if crop := part.crop(np.argwhere(is_own)[:, ::-1], is_own.sum(), _size(is_own)):
                box = np.add((0, 0, crop.width, crop.height), (crop.left, crop.top) * 2)
                found.append(_Framing(box, SIZE, 0, part))
        return found

    def _load_model(self, kind: str, gender: str) -> BodyModel:
        if kind == "open":
            return open_body(gender)
        if self._body is None:
            raise BodycastError("The renders show SMPL-X bodies: give their file with --body.")
        return load_smplx(self._body, gender)


def _turned_box(box: Array, photo_size: Size) -> tuple[Array, Size]:
    """A box and its photo's size after a counter-clockwise quarter turn."""
    (left, top, right, bottom), (width, height) = box, photo_size
    return np.array([top, width - right, bottom, width - left]), (height, width)


def _beside(taken: Array, photo_size: Size, otherwise: Array) -> Array:
    """A box in the wider free strip of the photo, if that is wide enough to show something."""
    width, height = photo_size
    left, right = max((0, taken[0]), (taken[2], width), key=lambda ends: ends[1] - ends[0])
    if right - left < 0.2 * width:
        return otherwise
    inset, half = 0.22 * (right - left), min(0.8 * (right - left), height / 2)
    return np.array([left + inset, height / 2 - half, right - inset, height / 2 + half])


def _size(image: Array) -> Size:
    return image.shape[1], image.shape[0]


def _number(name: str) -> int:
    return zlib.crc32(os.fsencode(name))


def _digest(values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:24]
