"""Human parsing: the classes of what a person shows, and the attributes of their outfit."""

from enum import IntEnum

Outfit = dict[str, str | float]
"""Attributes by the names of `KINDS` and `LENGTHS`."""


class Label(IntEnum):
    """A pixel's or a face's class. The numbers are those of `parsing.png` and of datasets."""

    BACKGROUND = 0
    SKIN = 1  # eyes, teeth and beards too
    HAIR = 2
    TOP = 3  # sweaters and ties too
    OUTERWEAR = 4  # jackets, cardigans, waistcoats and capes
    TROUSERS = 5  # shorts and leggings too
    SKIRT = 6
    DRESS = 7
    SHOES = 8
    HAT = 9
    BAG = 10
    GLASSES = 11
    SCARF = 12
    SOCKS = 13
    GLOVES = 14


UNLABELLED = 255
GARMENTS = (Label.TOP, Label.OUTERWEAR, Label.TROUSERS, Label.SKIRT, Label.DRESS, Label.SHOES)
"""The classes whose extent over the body is known where they are hidden too."""

PALETTE = (
    *((0, 0, 0), (240, 190, 150), (120, 70, 30), (230, 60, 60), (250, 160, 30)),
    *((50, 100, 220), (60, 190, 190), (200, 80, 200), (70, 180, 70), (250, 230, 60)),
    *((130, 130, 130), (255, 255, 255), (150, 110, 240), (170, 220, 130), (110, 30, 70)),
)
"""The sRGB colour of each class in `parsing.png`."""

_PATTERNS = ("plain", "print", "all-over")
KINDS = {
    "legwear": ("trousers", "skirt", "dress"),
    "outerwear": ("none", "closed", "open", "cape"),
    "shoes": ("none", "trainer", "flat", "boot", "heel", "sandal"),
    "hat": ("none", "brimmed", "cap", "beanie", "wrap"),
    "glasses": ("none", "clear", "dark"),
    "hair": ("bald", "buzzed", "short", "bob", "long", "curly", "afro", "bun", "ponytail", "locs"),
    "beard": ("none", "stubble", "moustache", "beard"),
    "top_pattern": _PATTERNS,
    "outerwear_pattern": _PATTERNS,
    "legwear_pattern": _PATTERNS,
    "collar": ("none", "shirt", "hood"),
}
"""The attributes that are one of a few kinds. A dress counts as the top and as the legwear."""

LENGTHS = ("top_sleeve", "outerwear_sleeve", "top_hem", "outerwear_hem", "legwear_hem")
"""A sleeve is 0 at the shoulder and 1 at the wrist; a hem 0 at the hip and 1 at the ankle."""
