"""Photos and masks as people save them, read into upright sRGB arrays."""

from .encoding import decode, encode_jpeg, encode_png
from .finding import find_photos, output_name
from .reading import MAX_PIXELS, MAX_SIDE, Photo, read_mask, read_photo

__all__ = [
    "MAX_PIXELS",
    "MAX_SIDE",
    "Photo",
    "decode",
    "encode_jpeg",
    "encode_png",
    "find_photos",
    "output_name",
    "read_mask",
    "read_photo",
]
