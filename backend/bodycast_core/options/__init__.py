"""The one table of what users may choose: each option's type, default, limits, label and help.

The command line, Python's keywords, the socket's request and the panel are made from it. To add
an option, give it a field and a keyword in `people`, `exports` or `timing`, and read it where it
is used. These modules import nothing heavy, so that the command line starts at once.
"""

from .exports import (
    ENGINE_SUFFIXES,
    EXPORT_OPTIONS,
    EXPORT_SUFFIXES,
    FEWEST_TRIANGLES,
    GAME_SUFFIXES,
    PARAMETER_SUFFIXES,
    PARTS,
    RIGGED_SUFFIXES,
    STILL_SUFFIXES,
    ExportKeywords,
    ExportOptions,
)
from .people import (
    ATLAS_SIZES,
    DETAIL_MM,
    DEVICES,
    FOCAL_MM,
    GENDERS,
    LIMITS,
    MOST_PHOTOS,
    OPTIONS,
    SIZE_METRES,
    SPLITS,
    WORN,
    Keywords,
    Options,
    RequestOptions,
    VideoKeywords,
    check_gender,
    check_kind,
)
from .table import KINDS, Kind, Option, table_of
from .timing import FOLDER_FPS, FOOTAGE_OPTIONS, PLAYBACK_OPTIONS, Footage, Playback, check_fps

__all__ = [
    "ATLAS_SIZES",
    "DETAIL_MM",
    "DEVICES",
    "ENGINE_SUFFIXES",
    "EXPORT_OPTIONS",
    "EXPORT_SUFFIXES",
    "FEWEST_TRIANGLES",
    "FOCAL_MM",
    "FOLDER_FPS",
    "FOOTAGE_OPTIONS",
    "GAME_SUFFIXES",
    "GENDERS",
    "KINDS",
    "LIMITS",
    "MOST_PHOTOS",
    "OPTIONS",
    "PARAMETER_SUFFIXES",
    "PARTS",
    "PLAYBACK_OPTIONS",
    "RIGGED_SUFFIXES",
    "SIZE_METRES",
    "SPLITS",
    "STILL_SUFFIXES",
    "WORN",
    "ExportKeywords",
    "ExportOptions",
    "Footage",
    "Keywords",
    "Kind",
    "Option",
    "Options",
    "Playback",
    "RequestOptions",
    "VideoKeywords",
    "check_fps",
    "check_gender",
    "check_kind",
    "table_of",
]
