"""Motion files, read as poses of the 55-joint skeleton and put on a person."""

from .clip import Motion, mirror, resample
from .editing import play
from .files import MOTION_SUFFIXES, read_motion
from .foot_contact import place
from .proportions import BodyProportions

__all__ = [
    "MOTION_SUFFIXES",
    "BodyProportions",
    "Motion",
    "mirror",
    "place",
    "play",
    "read_motion",
    "resample",
]
