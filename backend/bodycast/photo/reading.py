"""Decoding a photo or a mask, no larger than the pipeline needs."""

import math
import os
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import pillow_heif
from PIL import Image, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError

from . import colour, colour_spaces, exif, other_files

MAX_SIDE = 2048
MAX_PIXELS = 120_000_000

_LEAST_SIDE = 16
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF")
_LEAST_CUT_AWAY = 0.01  # of a mask file, for its alpha to be the mask
_MOST_LABELS = 32  # a mask with more levels than this is a soft matte
_BACKDROP = (150, 150, 150)  # behind a cut-out: both black and white clothes stand out from it
_DRAFT_SHARE = 0.97  # 12 and 48 megapixels decode fastest at 2016 and 2000 px, just under MAX_SIDE
_KEEPS_AXES = (
    Image.Transpose.FLIP_LEFT_RIGHT,
    Image.Transpose.FLIP_TOP_BOTTOM,
    Image.Transpose.ROTATE_180,
)

pillow_heif.register_heif_opener()


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright photo."""

    rgb: Array  # (H, W, 3) uint8 sRGB, MAX_SIDE at most on the long side
    size: tuple[int, int]  # width and height at the photo's own size
    alpha: Array | None  # (H, W) uint8; None if the photo is opaque
    focal_mm: float | None  # the 35 mm equivalent, if EXIF gives it for this picture


def read_photo(source: Path | BinaryIO) -> Photo:
    """Read a JPEG, PNG, WebP, HEIC, AVIF or TIFF file, whatever its name says."""
    with _opened(source, "The photo") as image:
        space = colour_spaces.declared_in_header(image) or image.info.get("icc_profile")
        upright, size, tags = _decode(image)
        rgb = colour.to_srgb(upright, space or colour_spaces.declared_in_exif(tags))
        focal_mm = exif.focal_mm(tags, size, image.info.get("xmp"))
    if min(upright.size) < _LEAST_SIDE:
        raise BodycastError(
            f"The photo is {size[0]}×{size[1]} pixels, too small or narrow to show a person."
        )
    alpha = _alpha(upright)
    if alpha is not None:
        if not alpha.any():
            raise BodycastError("The photo is wholly transparent.")
        rgb = Image.composite(rgb, Image.new("RGB", rgb.size, _BACKDROP), Image.fromarray(alpha))
    return Photo(np.array(rgb), size, alpha, focal_mm)


def read_mask(path: Path, photo: Photo) -> Array:
    """(H, W) uint8 at the size of `photo.rgb`, 255 on the person.

    The file is a cut-out with alpha, or black with the person in one other colour or in labels.
    """
    subject = f"The mask {path.name}"
    with _opened(path, subject) as image:
        if image.mode.startswith("I"):  # a label of 1 would not survive the scaling to 8 bits
            labels = np.asarray(image, np.float32)
            image.paste(Image.fromarray(labels * (65535 / max(labels.max(), 1))).convert("I"))
        upright, (width, height), _ = _decode(image)
    if not math.isclose(width / height, photo.size[0] / photo.size[1], rel_tol=0.02):
        raise BodycastError(
            f"{subject} is {width}×{height} pixels, which is not the shape of the photo "
            f"({photo.size[0]}×{photo.size[1]})."
        )
    mask = _alpha(upright)
    if mask is None or (mask < 128).mean() < _LEAST_CUT_AWAY:
        mask = np.maximum.reduce([np.asarray(band) for band in upright.convert("RGB").split()])
        if np.count_nonzero(np.bincount(mask.ravel())) <= _MOST_LABELS:
            mask = (mask > 0).view(np.uint8)
    size = photo.rgb.shape[1], photo.rgb.shape[0]
    mask = cv2.convertScaleAbs(mask, alpha=255 / max(mask.max(), 1))
    mask = np.array(Image.fromarray(mask).resize(size, Image.Resampling.BILINEAR))
    if mask.max() <= 127:
        raise BodycastError(f"{subject} is empty: the person should be white, on black.")
    return mask


@contextmanager
def _opened(source: Path | BinaryIO, subject: str) -> Iterator[ImageFile]:
    """The picture with only its header read. Failures, in the block too, become plain words."""
    too_large = f"{subject} is over the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down."
    try:
        if isinstance(source, Path) and source.is_dir():
            os.listdir(source)  # noqa: PTH208 (raises if the folder may not be read)
            raise BodycastError("There is no photo in this folder.")
        # Pillow warns of sizes under our own limit, and of flaws in metadata that it skips.
        with warnings.catch_warnings(action="ignore"), Image.open(source, "r", _FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise BodycastError(too_large)
            if other_files.is_raw_preview(image):
                raise BodycastError(f"{subject} {other_files.RAW}")
            yield image
    except Image.DecompressionBombError as error:
        raise BodycastError(too_large) from error
    except UnidentifiedImageError as error:
        raise BodycastError(f"{subject} {other_files.why_unreadable(source)}") from error
    except (
        OSError,
        ValueError,
        TypeError,
        SyntaxError,
        EOFError,
        RuntimeError,
        OverflowError,
        struct.error,
    ) as error:
        if cause := getattr(error, "strerror", None):
            raise BodycastError(f"{subject} cannot be read: {cause}.") from error
        raise BodycastError(f"{subject} is damaged or incomplete ({error}).") from error


def _decode(image: Image.Image) -> tuple[Image.Image, tuple[int, int], exif.Tags]:
    """The upright 8-bit picture at MAX_SIDE at most, its own upright size, and its tags."""
    size = image.size
    scale = min(MAX_SIDE / max(size), 1.0)
    box = None
    if scale < 1 and (draft := image.draft(None, _scaled(size, _DRAFT_SHARE * scale))):
        box = draft[1]
    # TIFF turns itself upright while it loads, and closes the file that holds its tags.
    is_tiff = image.format == "TIFF"
    tags = exif.read_tags(image) if is_tiff else {}
    image.load()
    tags = tags or exif.read_tags(image)
    picture = colour.to_eight_bits(image).resize(
        _scaled(size, scale), Image.Resampling.BICUBIC, box, reducing_gap=1.0
    )
    turn = None if is_tiff else exif.uprighting(tags)
    if turn is None:
        return picture, size, tags
    return picture.transpose(turn), size if turn in _KEEPS_AXES else (size[1], size[0]), tags


def _scaled(size: tuple[int, int], scale: float) -> tuple[int, int]:
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def _alpha(image: Image.Image) -> Array | None:
    if not image.mode.endswith("A"):
        return None
    alpha = np.array(image.getchannel("A"))
    return alpha if alpha.min() < 255 else None
