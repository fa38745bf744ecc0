"""An avatar's atlases: what the scans show, and what they do not, painted to match."""

from .first import make_texture

__all__ = ["make_texture"]
