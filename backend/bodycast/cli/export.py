"""`bodycast export`: a saved result as one file."""

import argparse
from pathlib import Path

from bodycast_core.errors import BodycastError
from bodycast_core.options import (
    EXPORT_OPTIONS,
    EXPORT_SUFFIXES,
    PARTS,
    PLAYBACK_OPTIONS,
    ExportOptions,
    Playback,
    check_fps,
)

from ..exporting import save_as
from .arguments import add_flags, fields_of

_MOTION_HELP = (
    "a BVH, FBX, glTF, AMASS or SMPL-X clip; idle or walk, which are built in; "
    "or a pose: a photo, another result or a pose file"
)


def main(argv: list[str], command: str = "export") -> int:
    parser = _parser(command)
    arguments = parser.parse_args(argv)
    try:
        ExportOptions(**fields_of(ExportOptions, arguments)).check(arguments.file)
        Playback(**fields_of(Playback, arguments))
        check_fps(arguments.fps)
    except BodycastError as error:
        parser.error(str(error))
    print(save_as(**vars(arguments)))
    return 0


def _parser(command: str) -> argparse.ArgumentParser:
    animates = command == "animate"
    parser = argparse.ArgumentParser(
        prog=f"bodycast {command}",
        description="Give a result a motion or a pose." if animates else "Convert a result.",
    )
    add = parser.add_argument
    add("result", type=Path, metavar="RESULT", help="a result.npz, or its folder")
    add("motion" if animates else "--motion", type=Path, metavar="MOTION", help=_MOTION_HELP)
    formats = f"its extension chooses the format: {', '.join(EXPORT_SUFFIXES)}"
    add("-o", "--output", dest="file", type=Path, required=True, metavar="FILE", help=formats)
    add("--part", choices=PARTS, help="default: the avatar, if there is one")
    add("--fps", type=float, default=30, help="default: %(default)s")
    add_flags(parser, PLAYBACK_OPTIONS)
    mapped = "which of the clip's bones plays which joint; default: they are found"
    add("--mapping", type=Path, metavar="JSON", help=mapped)
    add("--save-mapping", type=Path, metavar="JSON", help="write the mapping that was used")
    add_flags(parser, EXPORT_OPTIONS)
    add("--blender", metavar="EXE", help="default: the bpy module, else `blender` on the PATH")
    return parser
