"""Naming the files that people give in a photo's place."""

import re
from pathlib import Path
from typing import BinaryIO

from PIL import Image
from PIL.ExifTags import Base

RAW = "is a camera's RAW file. Export a JPEG from it, and use that."

_VIDEO = "is a video. Give it by itself, as an .mp4, .mov, .webm or .mkv file."
_SIGNATURES = {
    rb"....ftypcrx |FUJIFILM|IIR[OS]|IIU\0": RAW,
    rb"....ftyp(iso|mp4|qt  |M4V|3g|avc1|XAVC|MSNV|dash)|....(moov|mdat|wide)": _VIDEO,
    rb"\x1aE\xdf\xa3|RIFF....AVI |\0\0\x01\xba|0&\xb2u|FLV\x01": _VIDEO,
    rb"G(.{187}G){3}|....G(.{191}G){3}": _VIDEO,  # MPEG transport streams
    rb"GIF8|BM....\0{4}|8BPS|%PDF|v/1\x01|\xff\x0a|\0\0\0\x0cJXL ": (
        "is not a JPEG, PNG, WebP, HEIC, AVIF or TIFF file. Save it as one of those."
    ),
}


def why_unreadable(source: Path | BinaryIO) -> str:
    """What to say of a file that no decoder took, after its subject."""
    if isinstance(source, Path):
        with source.open("rb") as file:
            return why_unreadable(file)
    source.seek(0)
    start = source.read(1024)
    return next(
        (cause for signature, cause in _SIGNATURES.items() if re.match(signature, start, re.S)),
        "is damaged, or is not a JPEG, PNG, WebP, HEIC, AVIF or TIFF file.",
    )


def is_raw_preview(image: Image.Image) -> bool:
    """Whether this is the preview in a RAW file such as DNG or NEF, which opens as a TIFF."""
    tags = getattr(image, "tag_v2", {})
    return Base.DNGVersion in tags or (tags.get(Base.NewSubfileType) == 1 and Base.SubIFDs in tags)
