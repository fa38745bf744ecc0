"""The completed picture as a PNG file that knows where it lies on the photo."""

import io
import json

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.formats.numeric_file import is_moderate

_BOX = "photo_box"  # the text chunk
_LONGEST_SIDE = 4096
_DAMAGE = (
    *(OSError, SyntaxError, Image.DecompressionBombError),  # Pillow's
    *(KeyError, ValueError, TypeError, OverflowError, RecursionError),
)


def write_completed(rgba: Array, box: Array) -> bytes:
    stream, notes = io.BytesIO(), PngInfo()
    notes.add_text(_BOX, json.dumps(box.round(3).tolist()))
    Image.fromarray(rgba).save(stream, "PNG", pnginfo=notes, compress_level=1)
    return stream.getvalue()


def read_completed(png: bytes) -> tuple[Array, Array]:
    """The (H, W, 4) uint8 picture, and its left, top, right and bottom in the photo's pixels."""
    try:
        picture = Image.open(io.BytesIO(png), formats=["PNG"])
        box = np.array(json.loads(picture.info[_BOX]), float).reshape(4)
        if max(picture.size) > _LONGEST_SIDE or not (is_moderate(box) and all(box[:2] < box[2:])):
            raise ValueError("not one of `write_completed`")
        return np.array(picture.convert("RGBA")), box
    except _DAMAGE as error:
        raise BodycastError("The result's completed picture is damaged.") from error
