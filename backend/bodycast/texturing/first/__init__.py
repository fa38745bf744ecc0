"""The avatar's texture: the photo where it shows the body, and a plausible guess elsewhere."""

from .texture import make_texture

__all__ = ["make_texture"]
