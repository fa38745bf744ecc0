"""The `bodycast` command. Exit status: 0 all done, 1 some input failed, 2 wrong usage."""

import argparse
import io
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from bodycast_core import __version__
from bodycast_core.errors import BodycastError
from bodycast_core.formats.video_files import MAX_SECONDS, is_video
from bodycast_core.options import FOOTAGE_OPTIONS, KINDS, OPTIONS, SPLITS, Footage, Options
from bodycast_core.process.system_libraries import naming_missing_packages

from ..runtime.memory import frozen_gc, keep_freed_memory
from ..runtime.start_up import BROKEN_PIPE, exit_quickly, skip_unused_imports
from .arguments import add_flags, fields_of, person
from .preloading import preloading

_INTERRUPTED = 130
_OF_ONE_PHOTO = ("person", "auto_rotate")  # `calibrate` and `evaluate` have no such flags
_OF_TRACKING = ("height", "focal_mm", "gender", "body", "device", "weights")
_COMMANDS = {  # those that read their own options: the module with their `main`, and a summary
    "animate": (
        ".cli.animate",
        "give a result a motion or a pose, as glTF, FBX, USD or Alembic",
    ),
    "export": (
        ".cli.export",
        "write a result as glTF, FBX, USD, OBJ, PLY or SMPL-X parameters",
    ),
    "train": (".training.command", "train the networks on a rendered dataset"),
    "label": (".labelling.command", "label real photos with the networks, to train on"),
    "train-completion": (".training.completion.command", "train the generator for partial photos"),
    "serve": (".server.listener", "run the backend for the Blender add-on"),
    "doctor": (".cli.doctor", "test the installation, and say how to mend it"),
}


def run() -> int:
    """Run the command in a process that does nothing else."""
    skip_unused_imports()
    return exit_quickly(main)


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name may not fit its encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with naming_missing_packages():
            return _dispatch(argv)
    except BodycastError as error:
        print(f"bodycast: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # the output's reader has gone, as `head` does
        return BROKEN_PIPE


def _dispatch(argv: list[str]) -> int:
    keep_freed_memory()
    if argv and argv[0] in _COMMANDS:
        with frozen_gc():
            command = import_module(_COMMANDS[argv[0]][0], "bodycast")
        status: int = command.main(argv[1:])
        return status
    if argv[:1] == ["render"]:
        # -P keeps the current folder off the import path.
        return subprocess.call([sys.executable, "-P", "-m", "synth_renderer", *argv[1:]])

    parser = _parser()
    arguments = parser.parse_args(argv)
    try:
        options = Options(**fields_of(Options, arguments))
        footage = Footage(**fields_of(Footage, arguments))
    except BodycastError as error:
        parser.error(str(error))
    if arguments.command in KINDS:
        if arguments.same_person and options.person == "all":
            parser.error("--person all does not go with --same-person.")
        if footage != Footage() and not any(map(is_video, arguments.photos)):
            parser.error("--start and --end are for a video.")
        with frozen_gc(), preloading():
            from .batch import process_one_person, process_photos
        kind, output = arguments.command, arguments.output
        if arguments.same_person:
            return process_one_person(arguments.photos, kind, options, output)
        return process_photos(arguments.photos, kind, options, output, footage)
    if arguments.command == "track":
        if options.person == "all":
            parser.error("A video is tracked for one person: give their number.")
        with frozen_gc():
            from .batch import track_videos
        return track_videos(arguments.videos, footage, options, arguments.output)
    if arguments.command == "evaluate":
        if arguments.count is not None and arguments.count < 1:
            parser.error("The count must be at least 1.")
        if arguments.benchmark and (arguments.split or arguments.results):
            parser.error("--split and --results do not go with --dataset.")
        if arguments.files and not arguments.benchmark:
            parser.error("--files goes with --dataset.")
        from ..evaluation.command import EvaluationSettings, evaluate

        return evaluate(EvaluationSettings(**fields_of(EvaluationSettings, arguments)), options)
    from .batch import calibrate_on_photos

    return calibrate_on_photos(arguments.photos, options, arguments.output)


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
        ("avatar", "make a rigged, clothed and textured mesh of the scan", each_photo),
        ("calibrate", "find a detector's virtual joints", "the TOML file to write, for --config"),
    ):
        command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        turning = "or a video of someone who turns round" if name in KINDS else None
        command.add_argument(
            "photos", type=Path, nargs="+", metavar="PHOTO_OR_FOLDER", help=turning
        )
        command.add_argument(
            "-o", "--output", type=Path, required=True, metavar="OUT", help=output
        )
        if name in KINDS:
            _add_options(command, name)
            joined = "one result from all the photos, in the first one's folder"
            command.add_argument("--same-person", action="store_true", help=joined)
            add_flags(command, {name: FOOTAGE_OPTIONS[name] for name in ("start", "end")})
        else:
            _add_options(command, "fit", _OF_ONE_PHOTO)
    summary = "capture a person's motion from a video"
    _add_tracking(commands.add_parser("track", help=summary, description=summary))
    summary = "score results against the truth of a rendered dataset or a scored set"
    _add_evaluation(commands.add_parser("evaluate", help=summary, description=summary))
    commands.add_parser("render", help="render a synthetic dataset with Blender")
    for name, (_, summary) in _COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def _add_options(command: argparse.ArgumentParser, kind: str, but: tuple[str, ...] = ()) -> None:
    rows = OPTIONS.items()
    add_flags(command, {name: row for name, row in rows if kind in row.kinds and name not in but})


def _add_tracking(command: argparse.ArgumentParser) -> None:
    inputs = f"MP4, MOV, WebM or MKV, or a folder of frames; {MAX_SECONDS // 60} minutes each"
    command.add_argument("videos", type=Path, nargs="+", metavar="VIDEO_OR_FRAMES", help=inputs)
    output = "the folder that gets NAME/motion.npz for each video"
    command.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help=output)
    whom = "Whom to follow: a number by prominence, in the first frame that shows so many people"
    command.add_argument("--person", type=person, default=1, metavar="N", help=whom)
    add_flags(command, FOOTAGE_OPTIONS | {name: OPTIONS[name] for name in _OF_TRACKING})


def _add_evaluation(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("dataset", type=Path, metavar="DATASET", help="a folder with photos/ and truth/")
    add(
        "--split",
        choices=SPLITS,
        help="default: the first of these that the dataset has",
    )
    own_copy = "DATASET is your copy of one of KBody's benchmarks; needs --body"
    add("--dataset", dest="benchmark", choices=("ehf", "ssp3d", "hbw"), help=own_copy)
    licensed = "a folder with the other licensed files that --dataset needs; may be repeated"
    add("--files", type=Path, action="append", default=[], metavar="DIR", help=licensed)
    add("--count", type=int, metavar="N", help="only the first N photos")
    add("--kind", choices=KINDS, default="scan", help="the result to make; default: scan")
    add("--results", type=Path, metavar="OUT", help="score these results instead of making any")
    slow = "leave out FACSIMILE's mesh distance, which takes the most time"
    add("--no-mesh-distance", dest="mesh_distance", action="store_false", help=slow)
    add("-o", "--output", type=Path, metavar="JSON", help="also write each photo's figures")
    _add_options(command, "scan", _OF_ONE_PHOTO)
