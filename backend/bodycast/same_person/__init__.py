"""Several photos of one person: one shape, a pose and a camera for each, and one atlas."""

from .combining import Combined, check_photos, combine

__all__ = ["Combined", "check_photos", "combine"]
