"""The keypoints, the mask and the parsing that a user gives with a photo."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.formats.photo_files import SUFFIXES
from bodycast_core.options import Options

from ..networks.crops import box_of
from ..photo import Photo, read_mask
from ..photo.parsing_file import read_parsing_of
from . import checks
from .keypoints import Keypoints
from .openpose import read_openpose

_BEYOND_KEYPOINTS = 0.08  # of their extent: about how far a person reaches past them


@dataclass(frozen=True, eq=False)
class Given:
    """The user's own keypoints, mask and parsing, in the pixels of `Photo.rgb`."""

    keypoints: Keypoints | None = None
    mask: Array | None = None
    is_saved: bool = False  # they are an earlier result's, and so are never refused
    parsing: Array | None = None

    @staticmethod
    def read(photo: Photo, source: Path, options: Options) -> "Given":
        keypoints = mask = parsing = None
        if options.parsing:
            path = _companion(options.parsing, source, "_parsing", {".png"})
            parsing = read_parsing_of(path, (photo.rgb.shape[1], photo.rgb.shape[0]))
        if options.mask:
            mask = read_mask(_companion(options.mask, source, "_mask", SUFFIXES), photo)
            checks.outlines_someone(mask)
        if options.keypoints:
            path = _companion(options.keypoints, source, "_keypoints", {".json"})
            keypoints, shrink = read_openpose(path, photo.size), shrink_of(photo)
            keypoints = replace(keypoints, pixels=keypoints.pixels * shrink)
            checks.usable(keypoints, shrink[0])
        return Given(keypoints, mask, parsing=parsing)

    @property
    def box(self) -> Array | None:
        if self.keypoints and not self.is_saved:  # saved ones may be of parts beyond the photo
            return box_around(self.keypoints)
        return None if self.mask is None else box_of(self.mask > 127)


def shrink_of(photo: Photo) -> Array:
    """(2,) the size of `photo.rgb` over the photo's own."""
    return np.array(photo.rgb.shape[1::-1]) / photo.size


def shrunk_intrinsics(photo: Photo, intrinsics: Array) -> Array:
    """Convert the intrinsics of a photo at its own size to those of `photo.rgb`."""
    return np.diag([*shrink_of(photo), 1]) @ intrinsics


def box_around(keypoints: Keypoints) -> Array:
    seen, margin = keypoints.pixels[keypoints.confidence > 0], _BEYOND_KEYPOINTS * keypoints.extent
    return np.concatenate([seen.min(0) - margin, seen.max(0) + margin])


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
