"""The chosen photo's thumbnail, held as an icon so that it adds nothing to the .blend."""

import bpy.utils.previews
import numpy as np

from bodycast_core.formats.wire import THUMBNAIL_PIXELS

_KEY = "photo"
_previews: bpy.utils.previews.ImagePreviewCollection


def show(rgba: bytes) -> None:
    """Show a square of 8-bit RGBA pixels, given top row first."""
    clear()
    rows = np.frombuffer(rgba, np.int32).reshape(THUMBNAIL_PIXELS, THUMBNAIL_PIXELS)
    preview = _previews.new(_KEY)
    preview.image_size = rows.shape
    preview.image_pixels.foreach_set(rows[::-1].ravel())


def clear() -> None:
    _previews.clear()


def icon() -> int | None:
    return _previews[_KEY].icon_id if _KEY in _previews else None


def register() -> None:
    global _previews
    _previews = bpy.utils.previews.new()


def unregister() -> None:
    bpy.utils.previews.remove(_previews)
