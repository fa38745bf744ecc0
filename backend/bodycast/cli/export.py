"""`bodycast export`: a saved result as one file."""

import argparse
from pathlib import Path
from typing import Any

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
    "a BVH, FBX, glTF, AMASS or SMPL-X clip; a video or its frames; "
    "idle or walk, which are built in; or a pose: a photo, another result or a pose file"
)
_FACE_HELP = (
    "a Live Link Face CSV or Rhubarb Lip Sync's cues, played beside the motion; "
    "give both for speech over a performance"
)


def main(argv: list[str], command: str = "export") -> int:
    parser = _parser(command)
    arguments = parser.parse_intermixed_args(argv)
    if command == "animate" and not (arguments.motion or arguments.face):
        parser.error("give a MOTION, or --face")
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
    add(
        "result",
        type=Path,
        metavar="RESULT",
        help="a result.npz, or its folder" + "; for BVH, also a motion.npz" * (not animates),
    )
    motion: dict[str, Any] = {
        "type": Path,
        "metavar": "MOTION",
        "help": f"{_MOTION_HELP}. Each is a clip",
    }
    if animates:
        add("motion", nargs="*", **motion)
    else:
        add("--motion", action="append", **motion)
    add("--face", type=Path, action="append", metavar="FILE", help=_FACE_HELP)
    formats = f"its extension chooses the format: {', '.join(EXPORT_SUFFIXES)}"
    add("-o", "--output", dest="file", type=Path, required=True, metavar="FILE", help=formats)
    add("--part", choices=PARTS, help="default: the avatar, if there is one")
    add("--fps", type=float, default=30, help="default: %(default)s")
    add_flags(parser, PLAYBACK_OPTIONS)
    add("--person", type=int, default=1, metavar="N", help="whom to follow in a video; default: 1")
    mapped = "which of the clip's bones plays which joint; default: they are found"
    add("--mapping", type=Path, metavar="JSON", help=mapped)
    add("--save-mapping", type=Path, metavar="JSON", help="write the mapping that was used")
    engine = EXPORT_OPTIONS["engine"]
    add("--for", dest="engine", choices=list(engine.choices), help=engine.help)
    add_flags(parser, {name: each for name, each in EXPORT_OPTIONS.items() if each is not engine})
    add("--blender", metavar="EXE", help="default: the bpy module, else `blender` on the PATH")
    return parser
