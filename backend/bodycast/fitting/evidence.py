"""Gathering what one person is fitted to: the network's findings, MediaPipe's and the user's."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.formats.photo_files import SUFFIXES
from bodycast_core.options import Options

from ..networks.crops import box_of
from ..perception import checks
from ..perception.inference import Perception
from ..perception.keypoint_detection import detect, search
from ..perception.keypoints import Keypoints
from ..perception.lens import Tilt
from ..perception.openpose import read_openpose
from ..photo import Photo, read_mask
from .config import Config
from .fitter import Evidence
from .sides import settled_sides

_BEYOND_KEYPOINTS = 0.08  # of their extent: about how far a person reaches past them
_SAME_DETECTOR = 0.01  # of their extent: how far they move when a photo is saved again


@dataclass(frozen=True, eq=False)
class Given:
    """The user's own keypoints and mask, in the pixels of `Photo.rgb`."""

    keypoints: Keypoints | None = None
    mask: Array | None = None
    is_saved: bool = False  # they are an earlier result's, and so are never refused

    @staticmethod
    def read(photo: Photo, source: Path, options: Options) -> "Given":
        keypoints = mask = None
        if options.mask:
            mask = read_mask(_companion(options.mask, source, "_mask", SUFFIXES), photo)
            checks.outlines_someone(mask)
        if options.keypoints:
            path = _companion(options.keypoints, source, "_keypoints", {".json"})
            keypoints, shrink = read_openpose(path, photo.size), shrink_of(photo)
            keypoints = replace(keypoints, pixels=keypoints.pixels * shrink)
            checks.usable(keypoints, shrink[0])
        return Given(keypoints, mask)

    @property
    def box(self) -> Array | None:
        if self.keypoints and not self.is_saved:  # saved ones may be of parts beyond the photo
            return box_around(self.keypoints)
        return None if self.mask is None else box_of(self.mask > 127)


def shrink_of(photo: Photo) -> Array:
    """(2,) the size of `photo.rgb` over the photo's own."""
    return np.array(photo.rgb.shape[1::-1]) / photo.size


def box_around(keypoints: Keypoints) -> Array:
    seen, margin = keypoints.pixels[keypoints.confidence > 0], _BEYOND_KEYPOINTS * keypoints.extent
    return np.concatenate([seen.min(0) - margin, seen.max(0) + margin])


def gather_evidence(
    photo: Photo,
    perception: Perception,
    given: Given,
    intrinsics: Array,
    tilt: Tilt,
    config: Config,
) -> Evidence:
    """The intrinsics are those of `photo.rgb`."""
    keypoints, mask = given.keypoints, given.mask
    if mask is None:
        mask = cut_out(photo.alpha, pieces_on(perception.mask, perception.dense.cells.pixels))
    has_outline = (mask > 127).any()
    around = box_of(mask > 127) if (box := given.box) is None else box
    detection = None
    if perception.dense.shows_head:  # without one, MediaPipe makes one up
        detection = detect(photo.rgb, intrinsics, around.reshape(2, 2))
    witness = keypoints or (detection.keypoints if detection else None)
    own = Evidence(intrinsics, perception.dense.keypoints, dense=perception.dense, tilt=tilt)
    settled = settled_sides(own, witness, config)
    dense = settled if not keypoints or checks.same_person(keypoints, settled.keypoints) else None
    if (
        keypoints
        and not (dense or given.is_saved)
        and (elsewhere := search(photo.rgb, intrinsics))
    ):
        checks.not_of_a_copy(keypoints, elsewhere.keypoints)
    trusted = keypoints or settled.keypoints
    if detection and not checks.same_person(trusted, detection.keypoints):
        detection = None
    keypoints = keypoints or (detection.keypoints if detection else trusted)
    if given.is_saved:
        again = [*([detection.keypoints] if detection else []), settled.keypoints]
        keypoints = replace(keypoints, detector=_detector_of(keypoints, again))
    else:
        checks.large_enough(keypoints, shrink_of(photo)[0])
        if given.mask is not None:
            checks.covers(mask, keypoints)
    sketch = detection.sketch if detection else None
    return Evidence(intrinsics, keypoints, sketch, mask if has_outline else None, {}, dense, tilt)


def _detector_of(saved: Keypoints, found_again: list[Keypoints]) -> str:
    """The detector that finds the saved keypoints again. If none does, the user gave them."""
    nearest = min(found_again, key=lambda each: checks.disagreement(saved, each))
    is_same = checks.disagreement(saved, nearest) < _SAME_DETECTOR * saved.extent
    return nearest.detector if is_same else "openpose"


def pieces_on(mask: Array, pixels: Array) -> Array:
    """An (H, W) uint8 mask without the pieces that none of the body's (N, 2) pixels lie on."""
    _, pieces = cv2.connectedComponents((mask > 127).view(np.uint8))
    columns, rows = pixels.astype(int).T
    is_off = np.bincount(pieces[rows, columns], minlength=pieces.max() + 1) == 0
    is_off[0] = False
    return np.where(is_off[pieces], np.uint8(0), mask) if is_off.any() else mask


def _companion(path: Path, photo: Path, ending: str, suffixes: set[str] | frozenset[str]) -> Path:
    """The file itself, or the one in a folder that is named after the photo."""
    if not path.is_dir():
        return path
    stem, itself = photo.stem, photo.resolve()
    files = [each for each in path.iterdir() if each.suffix.lower() in suffixes]
    for name in (stem + ending, stem):
        matches = sorted(each for each in files if each.stem == name and each.resolve() != itself)
        if len(matches) > 1:
            raise BodycastError(f"{path} has both {matches[0].name} and {matches[1].name}.")
        if matches:
            return matches[0]
    example = ".png" if ".png" in suffixes else ".json"
    raise BodycastError(f"{path} has no {stem}{ending}{example} or {stem}{example}.")


def cut_out(alpha: Array | None, detected: Array) -> Array:
    """The photo's alpha if it outlines the person, not, say, a frame; else the network's."""
    if alpha is None:
        return detected
    opaque, person = alpha > 127, detected > 127
    return alpha if (opaque & person).sum() > 0.75 * opaque.sum() else np.minimum(alpha, detected)
