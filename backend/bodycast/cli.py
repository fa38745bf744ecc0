"""The `bodycast` command. Exit status: 0 all done, 1 some input failed, 2 wrong usage."""

import argparse
import subprocess
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

from bodycast_core import __version__
from bodycast_core.errors import BodycastError
from bodycast_core.system_libraries import naming_missing_packages

from .options import DEVICES, GENDERS, KINDS, PRESETS, SPLITS, SURFACES, Options

_INTERRUPTED = 130


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    try:
        with naming_missing_packages():
            return _dispatch(argv)
    except BodycastError as error:
        print(f"bodycast: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED


def _dispatch(argv: list[str]) -> int:
    if argv[:1] == ["serve"]:
        from . import server

        return server.main(argv[1:])
    if argv[:1] == ["train"]:
        from .training import command

        return command.main(argv[1:])
    if argv[:1] == ["render"]:
        # -P keeps the current folder off the import path.
        return subprocess.call([sys.executable, "-P", "-m", "synth_renderer", *argv[1:]])

    parser = _parser()
    arguments = parser.parse_args(argv)
    try:
        options = Options(**_fields_of(Options, arguments))
    except BodycastError as error:
        parser.error(str(error))
    if arguments.command in KINDS:
        from .batch import process_photos

        return process_photos(arguments.photos, arguments.command, options, arguments.output)
    if arguments.command == "evaluate":
        if arguments.count is not None and arguments.count < 1:
            parser.error("The count must be at least 1.")
        from .evaluation.command import Evaluation, evaluate

        return evaluate(Evaluation(**_fields_of(Evaluation, arguments)), options)
    from .batch import calibrate_on_photos

    return calibrate_on_photos(arguments.photos, options, arguments.output)


def _fields_of(record: type, arguments: argparse.Namespace) -> dict[str, Any]:
    names = {field.name for field in fields(record)}
    return {name: value for name, value in vars(arguments).items() if name in names}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bodycast", description="From one photo to a rigged, textured 3D person."
    )
    parser.add_argument("--version", action="version", version=f"bodycast {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    each_photo = "the folder that gets a subfolder for each photo"
    for name, summary, output in (
        ("fit", "fit a rigged body, with its camera and measurements", each_photo),
        ("scan", "fit a body and scan the clothed surface, front and back", each_photo),
        ("avatar", "fit a body and give it the photo as its texture", each_photo),
        ("calibrate", "find a detector's virtual joints", "the TOML file to write, for --config"),
    ):
        command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        command.add_argument("photos", type=Path, nargs="+", metavar="PHOTO_OR_FOLDER")
        command.add_argument(
            "-o", "--output", type=Path, required=True, metavar="OUT", help=output
        )
        _add_options(command)
        if name == "scan":
            _add_scan_options(command)
    summary = "score results against the truth of a rendered dataset or a scored set"
    _add_evaluation(commands.add_parser("evaluate", help=summary, description=summary))
    commands.add_parser("render", help="render a synthetic dataset with Blender")
    commands.add_parser("train", help="train the scan's networks on a rendered dataset")
    commands.add_parser("serve", help="run the backend for the Blender add-on")
    return parser


def _add_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--body", type=Path, metavar="SMPLX_FILE_OR_FOLDER", help="default: the open body")
    add("--gender", choices=GENDERS, default=Options.gender)
    add("--height", type=float, metavar="METRES", help="without it, the scale is a guess")
    for name in ("chest", "waist", "hips", "inseam"):
        add(f"--{name}", type=float, metavar="METRES", help="of the bare body, if you know it")
    add("--focal-mm", type=float, metavar="MM", help="35 mm equivalent; default: from EXIF")
    add("--keypoints", type=Path, metavar="JSON_OR_FOLDER", help="OpenPose's output to fit to")
    add("--mask", type=Path, metavar="PNG_OR_FOLDER", help="white on the person")
    add("--preset", choices=PRESETS, default=Options.preset, help="kbody: the paper's solver")
    add("--config", type=Path, metavar="TOML", help="any weight or switch of the fit")
    add("--device", choices=DEVICES, default=Options.device, help="for the scan's networks")


def _add_scan_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--weights", type=Path, metavar="FILE_OR_RUN", help="from `bodycast train`")
    spacing = "between the mesh's vertices; default: %(default)g"
    add("--detail-mm", type=float, default=Options.detail_mm, metavar="MM", help=spacing)
    add("--surface", choices=SURFACES, default=Options.surface, help="sheets: the raw scan")


def _add_evaluation(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("dataset", type=Path, metavar="DATASET", help="a folder with photos/ and truth/")
    add("--split", choices=SPLITS, help="default: the first of these that the dataset has")
    add("--count", type=int, metavar="N", help="only the first N photos")
    add("--kind", choices=KINDS, default="scan", help="the result to make; default: scan")
    add("--results", type=Path, metavar="OUT", help="score these results instead of making any")
    slow = "leave out FACSIMILE's mesh distance, which takes the most time"
    add("--no-mesh-distance", dest="mesh_distance", action="store_false", help=slow)
    add("-o", "--output", type=Path, metavar="JSON", help="also write each photo's figures")
    _add_options(command)
    _add_scan_options(command)
