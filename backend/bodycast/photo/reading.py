"""Decoding a photo or a mask, no larger than the pipeline needs."""

import io
import math
import os
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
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
_TURNS = {  # whether each exchanges the axes, and whether it reverses the file's x and y
    Image.Transpose.FLIP_LEFT_RIGHT: (False, True, False),
    Image.Transpose.FLIP_TOP_BOTTOM: (False, False, True),
    Image.Transpose.ROTATE_180: (False, True, True),
    Image.Transpose.TRANSPOSE: (True, False, False),
    Image.Transpose.ROTATE_90: (True, True, False),
    Image.Transpose.ROTATE_270: (True, False, True),
    Image.Transpose.TRANSVERSE: (True, True, True),
}

pillow_heif.register_heif_opener()


@dataclass(frozen=True, eq=False)
class Original:
    """The file of a photo that was scaled down, for a second look at a part of it."""

    content: bytes
    space: colour_spaces.ColourSpace | bytes | None  # its colour space, or an ICC profile
    turns: tuple[Image.Transpose, ...]  # that set it upright

    def turned(self, quarter_turns: int) -> "Original":
        """The photo after some more counter-clockwise turns."""
        return replace(self, turns=self.turns + (Image.Transpose.ROTATE_90,) * quarter_turns)

    def read(self, box: Array, scale: float) -> Array:
        """Decode an (H, W, 3) uint8 sRGB part of the upright photo, at a scale of 1 at most.

        The (2, 2) box is its top left and bottom right, as shares of the width and the height.
        """
        for turn in reversed(self.turns):
            is_swapped, *flips = _TURNS[turn]
            box = box[:, ::-1] if is_swapped else box
            box = np.sort(np.where(flips, 1 - box, box), 0)
        with opened_picture(io.BytesIO(self.content), "The photo") as image:
            whole = image.size
            draft = image.draft(None, _scaled(whole, scale))
            image.load()
            box = box * (draft[1][2:] if draft else image.size)
            scale *= whole[0] / draft[1][2] if draft else 1
            corners = np.concatenate([np.floor(box[0]), np.ceil(box[1])]).astype(int)
            part = colour.to_eight_bits(image.crop(tuple(corners.tolist())))
            size, inside = _scaled(box[1] - box[0], scale), (box - corners[:2]).ravel()
            part = part.resize(size, Image.Resampling.BICUBIC, tuple(inside.tolist()))
        for turn in self.turns:
            part = part.transpose(turn)
        return np.array(_over_backdrop(colour.to_srgb(part, self.space), _alpha(part)))


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright photo."""

    rgb: Array  # (H, W, 3) uint8 sRGB, MAX_SIDE at most on the long side
    size: tuple[int, int]  # width and height at the photo's own size
    alpha: Array | None  # (H, W) uint8; None if the photo is opaque
    focal_mm: float | None  # the 35 mm equivalent, if EXIF gives it for this picture
    original: Original | None = None  # if it has more pixels than `rgb`


def read_photo(source: Path | BinaryIO) -> Photo:
    """Read a JPEG, PNG, WebP, HEIC, AVIF or TIFF file, whatever its name says."""
    with opened_picture(source, "The photo") as image:
        space = colour_spaces.declared_in_header(image) or image.info.get("icc_profile")
        upright, size, tags = _decode(image)
        space = space or colour_spaces.declared_in_exif(tags)
        rgb = colour.to_srgb(upright, space)
        focal_mm = exif.focal_mm(tags, size, image.info.get("xmp"))
        original = None
        if size != upright.size:
            original = Original(_content(source), space, _uprighting(image, tags))
    if min(upright.size) < _LEAST_SIDE:
        raise BodycastError(
            f"The photo is {size[0]}×{size[1]} pixels, too small or narrow to show a person."
        )
    alpha = _alpha(upright)
    if alpha is not None and not alpha.any():
        raise BodycastError("The photo is wholly transparent.")
    return Photo(np.array(_over_backdrop(rgb, alpha)), size, alpha, focal_mm, original)


def read_mask(path: Path, photo: Photo) -> Array:
    """(H, W) uint8 at the size of `photo.rgb`, 255 on the person.

    The file is a cut-out with alpha, or black with the person in one other colour or in labels.
    """
    subject = f"The mask {path.name}"
    with opened_picture(path, subject) as image:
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
def opened_picture(source: Path | BinaryIO, subject: str) -> Iterator[ImageFile]:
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
    tags = exif.read_tags(image) if image.format == "TIFF" else {}
    image.load()
    tags = tags or exif.read_tags(image)
    picture = colour.to_eight_bits(image).resize(
        _scaled(size, scale), Image.Resampling.BICUBIC, box, reducing_gap=1.0
    )
    for turn in _uprighting(image, tags):
        picture, size = picture.transpose(turn), (size[1], size[0]) if _TURNS[turn][0] else size
    return picture, size, tags


def _uprighting(image: Image.Image, tags: exif.Tags) -> tuple[Image.Transpose, ...]:
    turn = None if image.format == "TIFF" else exif.uprighting(tags)
    return () if turn is None else (turn,)


def _content(source: Path | BinaryIO) -> bytes:
    if isinstance(source, Path):
        return source.read_bytes()
    source.seek(0)
    return source.read()


def _over_backdrop(rgb: Image.Image, alpha: Array | None) -> Image.Image:
    if alpha is None:
        return rgb
    return Image.composite(rgb, Image.new("RGB", rgb.size, _BACKDROP), Image.fromarray(alpha))


def _scaled(size: tuple[int, int], scale: float) -> tuple[int, int]:
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def _alpha(image: Image.Image) -> Array | None:
    if not image.mode.endswith("A"):
        return None
    alpha = np.array(image.getchannel("A"))
    return alpha if alpha.min() < 255 else None
