"""The panel's small picture of a photo, with the people in it numbered."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont, ImageOps

from bodycast_core.arrays import Array
from bodycast_core.formats.wire import THUMBNAIL_PIXELS

_COLOURS = ("#ffa030", "#40c8ff", "#a0f050", "#ff80c8", "#fff060", "#c0a0ff")
_TAG_PIXELS = 24


def thumbnail(rgb: Array, boxes: Array | Sequence[Array] = ()) -> bytes:
    """A square of RGBA pixels, top row first. (N, 4) boxes are drawn if there is a choice."""
    side = THUMBNAIL_PIXELS
    picture = Image.fromarray(rgb)
    picture.thumbnail((side, side))
    picture = ImageOps.contain(picture.convert("RGBA"), (side, side))
    if len(boxes) > 1:
        _number(picture, [box * picture.width / rgb.shape[1] for box in boxes])
    return ImageOps.pad(picture, (side, side)).tobytes()


def _number(picture: Image.Image, boxes: list[Array]) -> None:
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(_TAG_PIXELS - 4)
    colours = [_COLOURS[index % len(_COLOURS)] for index in range(len(boxes))]
    for box, colour in zip(boxes, colours, strict=True):
        pen.rectangle(box.tolist(), outline=colour, width=2)
    for index in reversed(range(len(boxes))):  # the most prominent's number lies on top
        left, top, _, _ = boxes[index]
        x = min(max(left, 0), picture.width - _TAG_PIXELS)
        y = max(top - _TAG_PIXELS, 0)  # above the box, where it hides no face
        pen.rectangle((x, y, x + _TAG_PIXELS, y + _TAG_PIXELS), colours[index])
        centre = x + _TAG_PIXELS / 2, y + _TAG_PIXELS / 2
        pen.text(centre, str(index + 1), "black", font, "mm")
