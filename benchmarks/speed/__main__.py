"""Time every feature through each interface that has it, and print Markdown tables.

    python -m benchmarks.speed
    python -m benchmarks.speed --rows "avatar, .* MP" export --doors cli python

It runs on Linux, from the checkout, with the `test` extra.
"""

import argparse
import importlib
import os
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path
from statistics import median

from bodycast_core.errors import BodycastError
from bodycast_core.options import KINDS, Kind

from .cases import Case, Door, Export, Help, Make, Press, Refit, Render, Timing, Track, Train
from .inputs import ROOT, Inputs
from .report import Timings, report

# Each one's module. Python is last, so that Blender does not share its process with torch.
DOORS = {"cli": "command_line", "socket": "serving", "blender": "blender", "python": "python"}
_MEGAPIXELS = (0.3, 1, 12, 48)
_SUFFIXES = (".glb", ".fbx", ".usdz", ".abc", ".obj", ".ply", ".vrm")
_ENGINES = {"unity": ".fbx", "unreal": ".fbx", "godot": ".glb", "web": ".glb", "crowd": ".glb"}
_VIDEOS = ((360, 30), (1080, 150))  # heights and frames
_STEPS = 4


@dataclass(frozen=True)
class Row:
    name: str
    case: Callable[[], Case]  # makes its inputs
    doors: tuple[str, ...] = tuple(DOORS)


def rows_of(inputs: Inputs, given: argparse.Namespace) -> list[Row]:
    def make(kind: Kind, megapixels: float, count: int = 1) -> Make:
        return Make(kind, inputs.photo(megapixels), count=count)

    def export(suffix: str, frames: int = 0, **options: object) -> Export:
        return Export(inputs.result(), suffix, inputs.clip(frames) if frames else None, options)

    def restyled(**options: object) -> Make:
        return Make("avatar", inputs.photo(1), options=options)

    def retarget(suffix: str) -> Export:
        return Export(inputs.result(), ".glb", inputs.rigged_clip(100, suffix))

    def track(height: int, frames: int) -> Track:
        return Track(inputs.video(height, frames), frames, inputs.result())

    queue, people, (width, height) = max(given.photos // 10, 2), given.people, given.size
    return [
        Row("help", Help),
        *(Row(f"{k}, {mp:g} MP", partial(make, k, mp)) for k in KINDS for mp in _MEGAPIXELS),
        Row("fit with completion", lambda: Make("fit", inputs.partial(), completion=True)),
        Row("avatar, 3 photos", lambda: Make("avatar", inputs.photo(1), inputs.more_photos())),
        Row(
            f"avatar, {people} people", lambda: Make("avatar", inputs.group(people), people=people)
        ),
        Row(f"fit, each of {given.photos}", partial(make, "fit", 0.3, given.photos), ("cli",)),
        Row(f"fit, each of {queue} queued", partial(make, "fit", 0.3, queue), ("blender",)),
        Row(
            "avatar, painted parts",
            lambda: restyled(parsing=inputs.result().with_name("parsing.png")),
            ("cli", "python"),
        ),
        Row("avatar, solid hair", partial(restyled, hair_cards=False), ("python", "socket")),
        Row(
            "avatar, coat, dress and curls",
            partial(restyled, outerwear="open", legwear="dress", hair="curly"),
            ("cli", "python", "socket"),
        ),
        Row("refit", lambda: Refit(inputs.photo(1))),
        *(Row(f"animate, {n:,} frames", partial(export, ".glb", n)) for n in (100, given.frames)),
        *(Row(f"animate, from {each}", partial(retarget, each)) for each in (".fbx", ".glb")),
        *(Row(f"track, a frame of {n} at {p}p", partial(track, p, n)) for p, n in _VIDEOS),
        *(Row(f"export, {suffix}", partial(export, suffix)) for suffix in _SUFFIXES),
        Row("export, .fbx for games, 5k", partial(export, ".fbx", game=True, triangles=5000)),
        *(Row(f"export for {k}", partial(export, end, engine=k)) for k, end in _ENGINES.items()),
        *_buttons(inputs),
        Row(f"render, {width}×{height}", lambda: Render(given.samples, given.size, given.assets)),
        Row("training step", lambda: Train(inputs.dataset(16 * _STEPS), _STEPS)),
    ]


def _buttons(inputs: Inputs) -> list[Row]:
    """The features that only Blender has."""

    def press(operator: str, *before: Press, frames: int = 0, **properties: object) -> Press:
        return Press(inputs.result(), operator, properties, before, frames)

    def cloth(frames: int = 0) -> Press:
        skirt = press("change_kind", part="LEGWEAR", kind="SKIRT")
        return press(
            "make_cloth", skirt, press("play_clip", clip="WALK"), frames=frames, part="skirt"
        )

    def clip() -> Press:
        return press("load_motion", filepath=str(inputs.clip(100)))

    cases: dict[str, Callable[[], Case]] = {
        "hide a part": lambda: press("hide_part", part="top"),
        "remove a part": lambda: press("remove_part", part="top"),
        "recolour a part": lambda: press("recolour_part", part="top", colour=(0.8, 0.1, 0.1)),
        "change the hair": lambda: press("change_kind", part="HAIR", kind="LONG"),
        "make a cloth": cloth,
        "a frame of cloth": partial(cloth, 10),
        "a pose": lambda: press("pose", pose="T"),
        "an emotion": lambda: press("show_emotion", emotion="HAPPY"),
        "a minute of speech": lambda: press("load_face", filepath=str(inputs.speech(60))),
        "match the light": lambda: press("match_photo"),
        "add a control rig": lambda: press("add_controls"),
        "bake 100 frames to it": lambda: press("use_controls", press("add_controls"), clip()),
        "switch it on": lambda: press(
            "use_controls", press("add_controls"), press("use_controls", enable=False)
        ),
        "a pose on it": lambda: press("pose", press("add_controls"), pose="T"),
        "refit it": lambda: press("reshape", press("add_controls")),
        "remove it": lambda: press("remove_controls", press("add_controls")),
    }
    return [Row(f"panel, {name}", case, ("blender",)) for name, case in cases.items()]


def measure(inputs: Inputs, given: argparse.Namespace) -> tuple[Timings, list[str]]:
    rows = [r for r in rows_of(inputs, given) if any(re.search(p, r.name) for p in given.rows)]
    inputs.result()  # which also downloads, compiles and fills the system's cache of files
    cases = {row.name: row.case() for row in rows}
    timings: dict[str, dict[str, Timing]] = {name: {} for name in cases}
    failures = []
    for name in filter(given.doors.__contains__, DOORS):
        mine = {row.name: cases[row.name] for row in rows if name in row.doors}
        with importlib.import_module(f".{DOORS[name]}", __package__).opened() as door:
            if name != "cli":
                _warm_up(door, inputs, list(mine.values()))
            for row, case in mine.items():
                print(f"{name}: {row}", file=sys.stderr)
                try:
                    if timing := _median_of(door, case, given.rounds):
                        timings[row][name] = timing
                except (RuntimeError, BodycastError) as error:  # the other rows are still of use
                    failures.append(f"**Failed:** {row}, {name}: {error}")
    return timings, failures


def _median_of(door: Door, case: Case, rounds: int) -> Timing | None:
    runs = list(filter(None, (_once(door, case) for _ in range(rounds))))
    fields = zip(*map(astuple, runs), strict=True)
    return Timing(*(each[0] and median(each) for each in fields)) if runs else None


def _warm_up(door: Door, inputs: Inputs, cases: list[Case]) -> None:
    if any(isinstance(case, Make | Refit | Press) for case in cases):
        completes = any(isinstance(case, Make) and case.completion for case in cases)
        _once(door, Make("avatar", inputs.partial(), completion=completes))
    if any(isinstance(case, Track) for case in cases):
        _once(door, Track(inputs.video(360, 10), 10, inputs.result()))
    if any(isinstance(case, Export) for case in cases):
        _once(door, Export(inputs.result(), ".obj"))


def _once(door: Door, case: Case) -> Timing | None:
    with tempfile.TemporaryDirectory() as folder:
        return door(case, Path(folder))


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.speed",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--rows", nargs="+", default=[""], metavar="PATTERN", help="only those whose names match")
    add("--doors", nargs="+", default=list(DOORS), choices=DOORS, help="only these interfaces")
    add("--rounds", type=int, default=1, help="of each timing, for their median")
    add("--photo", type=Path, default=ROOT / "examples" / "person.jpg", help="of a whole person")
    add("--photos", type=int, default=200, help="in the batch; a tenth in Blender's queue")
    add("--people", type=int, default=8, help="in the group")
    add("--frames", type=int, default=10_000, help="in the long clip")
    add("--samples", type=int, default=8, help="to render, at least 2")
    add("--size", type=int, nargs=2, default=(384, 512), help="of those")
    add("--assets", type=Path, help="for those; by default they are procedural")
    add("--keep", type=Path, metavar="FOLDER", help="for the inputs, which a later run reuses")
    add("-o", "--output", type=Path, metavar="FILE", help="also write the tables there")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = (given.keep or Path(temporary)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        timings, failures = measure(Inputs(given.photo, folder), given)
    tables = "\n\n".join([report(timings), *failures])
    print(f"\n{tables}", flush=True)
    if given.output:
        given.output.write_text(f"{tables}\n")
    return 1 if failures else 0


if __name__ == "__main__":
    os._exit(main())  # the bpy module can hang in an ordinary exit
