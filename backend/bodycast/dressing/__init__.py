"""The avatar: the fit's rigged mesh deformed onto the scan, with one atlas. See docs/avatar.md."""

from .avatars import make_avatar

__all__ = ["make_avatar"]
