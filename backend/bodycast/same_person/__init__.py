"""Several photos of one person: one shape, a pose and a camera for each, and one atlas."""

from .combining import Combined, check_photos, combine, combine_with
from .views import View

__all__ = ["Combined", "View", "check_photos", "combine", "combine_with"]
