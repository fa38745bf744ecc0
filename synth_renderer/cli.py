"""The command line of `bodycast render`, `python -m synth_renderer` and render.py."""

import argparse
import re
import sys
from collections.abc import Callable
from pathlib import Path

from bodycast_core.errors import BodycastError
from bodycast_core.options import GENDERS
from bodycast_core.process.parent_watch import exit_when_stdin_closes

from .plan import ClipPlan, Plan
from .runs.clips import render_clips
from .runs.dataset import Dataset
from .runs.run import MOST_WORKERS, RunConfig, fill
from .settings import PRESETS, load_settings

MOST_SAMPLES = 1_000_000  # of each split: names have six digits


def main(argv: list[str]) -> int:
    """0 when all is done, 1 when something failed, 2 for wrong usage."""
    parser = _parser()
    arguments = parser.parse_args(argv)
    if arguments.exit_with_stdin:
        exit_when_stdin_closes()
    counts = {"train": arguments.count, "validation": arguments.validation, "test": arguments.test}
    if not any(counts.values()):
        parser.error("there is nothing to render: give a --count above 0")
    # Inside a Blender executable, the workers are more of the same.
    own = sys.modules["bpy"].app.binary_path if "bpy" in sys.modules else None
    hosts = RunConfig(
        arguments.blender or own or None,
        *(arguments.device, arguments.workers, arguments.scheduler, arguments.shard),
    )
    if arguments.motion:
        if arguments.validation or arguments.test or arguments.shard != RunConfig.shard:
            parser.error("--validation, --test and --shard do not go with --motion")
        return _render_clips(arguments, hosts)
    if (arguments.start, arguments.end, arguments.fps) != (ClipPlan.start, None, ClipPlan.fps):
        parser.error("--start, --end and --fps go with --motion")
    try:
        plan = plan_of(arguments)
        dataset = Dataset(arguments.output, plan, counts)
    except (BodycastError, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2
    try:
        failed = fill(dataset, plan, hosts)
    except (BodycastError, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nStopped. The same command carries on from here.", file=sys.stderr)
        return 130
    if failed:
        print(f"{len(failed)} samples failed. The same command tries them again.", file=sys.stderr)
    return 1 if failed else 0


def _render_clips(arguments: argparse.Namespace, hosts: RunConfig) -> int:
    motion = arguments.motion
    motion = str(Path(motion).absolute()) if Path(motion).suffix else motion
    try:
        clip = ClipPlan(motion, arguments.start, arguments.end, arguments.fps)
        render_clips(arguments.output, plan_of(arguments), clip, arguments.count, hosts)
    except (BodycastError, OSError) as error:
        print(f"bodycast render: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def parse_plan(argv: list[str]) -> Plan:
    """The plan that a command line would render."""
    return plan_of(_parser().parse_args(argv))


def plan_of(arguments: argparse.Namespace) -> Plan:
    return Plan(
        seed=arguments.seed,
        size=arguments.size,
        settings=load_settings(arguments.preset, arguments.config),
        assets=tuple(arguments.assets),
        backgrounds=arguments.backgrounds,
        textures=arguments.textures,
        displacements=arguments.displacements,
        body=arguments.body,
        gender=arguments.gender,
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bodycast render",
        description="Render a labelled dataset of synthetic people. "
        "The same command resumes a run, and larger counts extend it.",
    )
    count = _whole(0, MOST_SAMPLES)
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="DATASET", help="its folder")
    add("--count", type=count, required=True, metavar="N", help="training samples")
    add("--validation", type=count, default=0, metavar="N", help="samples from held-out assets")
    add("--test", type=count, default=0, metavar="N", help="samples from other held-out assets")
    add = parser.add_argument_group("what the samples show").add_argument
    add("--seed", type=_whole(0, 2**63), default=Plan.seed, metavar="S")
    add("--size", type=_size, default=Plan.size, metavar="WxH", help="default: 720x960")
    add("--preset", choices=PRESETS, default=PRESETS[0], help="default: wild")
    add("--config", type=Path, metavar="TOML", help="overrides any of the preset's ranges")
    add(
        "--assets",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="MakeHuman's assets, HDRIs, textures and motion; may be repeated",
    )
    add("--backgrounds", type=Path, metavar="DIR", help="photos without people")
    add("--textures", type=Path, metavar="DIR", help="dressed bodies, in the body's UV layout")
    add("--displacements", type=Path, metavar="DIR", help="grey maps in the same layout")
    add("--body", type=Path, metavar="SMPLX_FILE_OR_FOLDER", help="default: the open body")
    add("--gender", choices=GENDERS, default=Plan.gender, help="of the SMPL-X file")
    add = parser.add_argument_group(
        "clips instead of photos, one for each of --count"
    ).add_argument
    add("--motion", metavar="MOTION", help="a motion file; or idle, walk or turn, built in")
    add("--start", type=float, default=ClipPlan.start, metavar="SECONDS", help="of the motion")
    add("--end", type=float, metavar="SECONDS", help="default: the motion's own")
    add("--fps", type=float, default=ClipPlan.fps, help="default: %(default)g")
    add = parser.add_argument_group("where they are rendered").add_argument
    add("--blender", metavar="EXE", help="a Blender executable; default: the bpy module")
    add("--device", choices=("auto", "cpu"), default=RunConfig.device, help="auto prefers a GPU")
    add(
        "--workers",
        type=_whole(1, 1024),
        metavar="N",
        help=f"processes of one core each; default: all cores, in up to {MOST_WORKERS} processes",
    )
    add(
        "--shard",
        type=_shard,
        default=RunConfig.shard,
        metavar="I/N",
        help="only part I, from 1, of N",
    )
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, whose workers do the rendering")
    add("--exit-with-stdin", action="store_true", help="end when standard input closes")
    return parser


def _whole(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"give a whole number from {least} to {most:,}")
        return int(text)

    return parse


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)[xX×](\d+)", text)):
        raise argparse.ArgumentTypeError("give a width and a height, such as 720x960")
    return int(match[1]), int(match[2])


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError("give a part and their number, from 1/N to N/N")
    return int(match[1]), int(match[2])
