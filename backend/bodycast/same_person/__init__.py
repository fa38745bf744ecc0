"""Several photos of one person: one shape, a pose and a camera for each, and one atlas."""

from .combining import Combined, check_photos, combine, combine_with
from .views import FittedView

__all__ = ["Combined", "FittedView", "check_photos", "combine", "combine_with"]
