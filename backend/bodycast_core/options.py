"""The one table of what users may choose: each option's type, default, limits, label and help.

The command line, Python's keywords, the socket's request and the panel are made from it. To add
an option, give it a field and a keyword here, and read it where it is used. This module imports
nothing heavy, so that the command line starts at once.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar, get_args

from .errors import BodycastError
from .names import as_text

Kind = Literal["fit", "scan", "avatar"]
KINDS: tuple[Kind, ...] = get_args(Kind)
SPLITS = ("test", "validation", "train")  # of a dataset
MOST_PHOTOS = 8  # of one person

GAME_SUFFIXES = (".glb", ".fbx")  # these hold several clips, and LODs
RIGGED_SUFFIXES = (*GAME_SUFFIXES, ".vrm", ".usd", ".usda", ".usdc", ".usdz")
ENGINE_SUFFIXES = {
    **dict.fromkeys(("unity", "unreal"), (".fbx",)),
    **dict.fromkeys(("godot", "web"), (".glb",)),
    "crowd": GAME_SUFFIXES,
}
STILL_SUFFIXES = (".obj", ".ply", ".pkl")  # these hold one pose
PARAMETER_SUFFIXES = (".npz", ".pkl")
EXPORT_SUFFIXES = (*RIGGED_SUFFIXES, ".abc", ".bvh", *STILL_SUFFIXES, ".npz")
PARTS = ("avatar", "scan", "body")
WORN = ("legwear", "outerwear", "shoes", "hair", "hat", "glasses")  # these options choose a kind
FEWEST_TRIANGLES = 1000
DETAIL_MM = {"scan": 4.0, "avatar": 8.0}  # an avatar is made of the scan's maps, not of its mesh
FOLDER_FPS = 30.0  # of a folder of frames, unless the user says
_FPS_RANGE = (1, 240)

_Default = TypeVar("_Default")


@dataclass(frozen=True)
class Option:
    """A row of the table. A default of None means that the option may be left unset."""

    default: Any
    type: type  # bool, int, float, str or Path
    label: str
    help: str
    limits: tuple[float, float] | None = None
    unit: str = ""
    choices: Mapping[Any, str] = field(default_factory=dict)  # each with its own help
    kinds: tuple[Kind, ...] = KINDS  # the results that it bears on
    metavar: str | None = None  # the value's name on the command line; by default the unit

    def check(self, value: Any) -> None:
        """Refuse a value that is not among the choices, or beyond the limits."""
        noun = self.label.lower()
        if value is None and self.default is None:
            return
        if self.choices and value not in list(self.choices):
            allowed = f"{' or '.join(map(str, self.choices))} {self.unit}".strip()
            raise BodycastError(f"The {noun} must be {allowed}, not {value!r}.")
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            allowed = "from {} to {} {}".format(*self.limits, self.unit)
            raise BodycastError(f"The {noun} must be {allowed}, not {value:g}.")


def _option(default: _Default, *row: Any, **details: Any) -> _Default:
    return field(default=default, metadata={"option": Option(default, *row, **details)})


def _size(label: str, low: float, high: float, help: str) -> float | None:
    return _option(None, float, label, help, (low, high), "metres")


def _file(label: str, metavar: str, help: str) -> Path | None:
    return _option(None, Path, label, help, metavar=metavar)


def _worn(label: str, help: str, **choices: str) -> str | None:
    help += "; by default as the photo shows"
    return _option(None, str, label, help, choices=choices, kinds=("avatar",))


def table_of(record: type) -> dict[str, Option]:
    """The rows of a dataclass of options, by name."""
    return {each.name: each.metadata["option"] for each in fields(record) if each.metadata}


# fmt: off
@dataclass(frozen=True, kw_only=True)
class RequestOptions:
    """The options that the socket carries too."""

    body: Path | str | None = _file(
        "Body", "SMPLX_FILE_OR_FOLDER", "Your own licensed SMPL-X file; by default the open body")
    gender: str = _option(
        "neutral", str, "Gender", "Which body shapes the fit expects",
        choices={"neutral": "Any adult", "female": "Expect a woman's build",
                 "male": "Expect a man's build"})
    person: int | str = _option(
        1, int, "Person", "Whom to take: a number by prominence, from 1, or all", metavar="N|all")
    height: float | None = _size(
        "Height", 1.2, 2.3,
        "From the soles to the crown, without shoes or hair. Without it, the scale is a guess")
    chest: float | None = _size("Chest", 0.5, 2.0, "Round the bare chest, where it is fullest")
    waist: float | None = _size("Waist", 0.4, 2.0, "Round the bare waist, where it is narrowest")
    hips: float | None = _size("Hips", 0.55, 2.0, "Round the bare seat, where it is fullest")
    inseam: float | None = _size("Inseam", 0.45, 1.2, "From the soles to the crotch")
    focal_mm: float | None = _option(
        None, float, "Focal Length", "The lens, as its 35 mm equivalent; by default from EXIF",
        (5, 2000), "mm")
    auto_rotate: bool = _option(
        True, bool, "Auto Rotate", "Turn a photo upright that seems sideways or upside down")
    completion: bool = _option(
        False, bool, "Complete",
        "Where the photo cuts the person off, have a generator imagine the rest. Slower")
    detail_mm: float | None = _option(
        None, float, "Detail",
        "The distance between the scan's vertices; by default {scan:g} mm, or {avatar:g} beside "
        "an avatar. Larger gives a lighter mesh".format_map(DETAIL_MM),
        (1, 20), "mm", kinds=("scan", "avatar"))
    surface: str = _option(
        "closed", str, "Surface", "How the scan's front and back meet", kinds=("scan", "avatar"),
        choices={"closed": "Front and back joined into a watertight surface",
                 "sheets": "The raw front and back, with an open seam between them"})
    atlas: int | None = _option(
        None, int, "Atlas", "The size of the avatar's texture; by default it follows the photo",
        unit="pixels", kinds=("avatar",),
        choices={side: f"{side} × {side} pixels" for side in (1024, 2048, 4096)})
    hair_cards: bool = _option(
        True, bool, "Hair Cards",
        "Add see-through strands over the hair. Solid hair is lighter, for crowds",
        kinds=("avatar",))
    legwear: str | None = _worn(
        "Legwear", "What the avatar wears on its legs", trousers="Trousers, shorts or leggings",
        skirt="A skirt, with a top", dress="One piece from the shoulders down")
    outerwear: str | None = _worn(
        "Outerwear", "The avatar's jacket or coat", none="No outerwear", closed="Done up",
        open="Open down the front", cape="Without sleeves, over the arms")
    shoes: str | None = _worn(
        "Shoes", "The avatar's shoes", none="Bare feet", trainer="With a thick sole",
        flat="Low, with a thin sole", boot="Above the ankle", heel="High heels",
        sandal="A sole and straps")
    hair: str | None = _worn(
        "Hair", "The avatar's hairstyle", bald="No hair", buzzed="Clipped close",
        short="Cut above the neck", bob="Hanging, above the shoulders", long="Past the shoulders",
        curly="Hanging in ringlets", afro="A round mass of tight coils", bun="Tied in a coil",
        ponytail="Tied in a tail")
    hat: str | None = _worn(
        "Hat", "The avatar's hat", none="No hat", brimmed="With a brim all round",
        cap="With a peak", beanie="Close to the head", wrap="A headscarf or a turban")
    glasses: str | None = _worn(
        "Glasses", "The avatar's glasses", none="No glasses", clear="Frames alone",
        dark="Sunglasses")


@dataclass(frozen=True, kw_only=True)
class Options(RequestOptions):
    """All that a user chooses for a fit, a scan or an avatar. It is checked when it is made."""

    keypoints: Path | None = _file("Keypoints", "JSON_OR_FOLDER", "OpenPose's output to fit to")
    mask: Path | None = _file("Mask", "PNG_OR_FOLDER", "A picture that is white on the person")
    parsing: Path | None = _option(
        None, Path, "Parsing", "A corrected parsing.png: what each pixel of the person is",
        kinds=("scan", "avatar"), metavar="PNG_OR_FOLDER")
    completion_weights: Path | None = _file(
        "Completion Weights", "FILE_OR_RUN",
        "From `bodycast train-completion`; turns completion on")
    preset: str = _option(
        "default", str, "Preset", "The fit's settings",
        choices={"default": "The tuned solver", "kbody": "The paper's solver"})
    config: Path | None = _file("Config", "TOML", "Any weight or switch of the fit")
    device: str = _option(
        "auto", str, "Device", "Where the networks run; the fit runs on the CPU",
        choices={"auto": "The fastest", "cpu": "The processor", "cuda": "An NVIDIA GPU",
                 "mps": "An Apple GPU"})
    weights: Path | None = _file("Weights", "FILE_OR_RUN", "From `bodycast train`")
    # fmt: on

    @property
    def sizes(self) -> dict[str, float]:
        """The measurements that were given, in metres."""
        return {name: size for name in SIZE_METRES if (size := getattr(self, name)) is not None}

    @property
    def worn(self) -> dict[str, str]:
        """The kinds of the avatar's parts that were chosen."""
        return {name: kind for name in WORN if (kind := getattr(self, name)) is not None}

    def __post_init__(self) -> None:
        for name, option in OPTIONS.items():
            option.check(value := getattr(self, name))
            if option.type is Path and value is not None:
                object.__setattr__(self, name, Path(value))
        if self.person != "all" and not (type(self.person) is int and self.person >= 1):
            raise BodycastError(
                f"The person must be a number from 1, or all, not {self.person!r}."
            )
        if self.person == "all" and self.sizes:
            raise BodycastError("Measurements are one person's: choose them by their number.")
        if self.person == "all" and self.parsing:
            raise BodycastError("A parsing is one person's: choose them by their number.")


class Keywords(TypedDict, total=False):
    """`Options` as the keywords of the Python functions, for type checkers and editors."""

    body: str | PathLike[str] | None
    gender: str
    person: int | str
    height: float | None
    chest: float | None
    waist: float | None
    hips: float | None
    inseam: float | None
    focal_mm: float | None
    auto_rotate: bool
    completion: bool
    detail_mm: float | None
    surface: str
    atlas: int | None
    hair_cards: bool
    legwear: str | None
    outerwear: str | None
    shoes: str | None
    hair: str | None
    hat: str | None
    glasses: str | None
    keypoints: str | PathLike[str] | None
    mask: str | PathLike[str] | None
    parsing: str | PathLike[str] | None
    completion_weights: str | PathLike[str] | None
    preset: str
    config: str | PathLike[str] | None
    device: str
    weights: str | PathLike[str] | None


# fmt: off
@dataclass(frozen=True)
class ExportOptions:
    """What a user chooses for an exported file."""

    game: bool = _option(
        False, bool, "Game", "A T-pose at rest, a neutral face and four weights a vertex")
    mixamo_names: bool = _option(False, bool, "Mixamo Names", "Name the bones as Mixamo does")
    triangles: int | None = _option(
        None, int, "Triangles", "At most so many, with the rest baked to normals", metavar="N")
    amass: bool = _option(
        False, bool, "AMASS Layout", "An .npz in AMASS's layout, not the smplx package's")
    engine: str | None = _option(
        None, str, "Engine", "The bones, pose and textures that an engine expects",
        choices={"unity": "An FBX for Unity's Humanoid, with its textures beside it",
                 "unreal": "An FBX on the skeleton of Unreal's mannequin",
                 "godot": "A glTF on Godot's humanoid profile",
                 "web": "A glTF with ARKit's shapes and visemes, for three.js and TalkingHead",
                 "crowd": "One mesh of 3,000 triangles and one material, under 1 MB"})
    root_motion: bool = _option(
        False, bool, "Root Motion",
        "Add a root bone that carries a clip's travel. Unreal's and Godot's always do")
    lods: int = _option(
        1, int, "LOD Count", "Levels of detail, each with half the triangles of the last",
        (1, 6), "levels")
    morphs: bool = _option(True, bool, "Morphs", "Keep the expressions as morph targets")
    vrm_author: str = _option("", str, "Author", "Who a VRM says made it", metavar="NAME")
    vrm_performers: str = _option(
        "author", str, "Performers", "Who may act as a VRM's person",
        choices={"author": "Only its author", "licensed": "Those with a licence of their own",
                 "everyone": "Anyone"})
    vrm_commerce: str = _option(
        "none", str, "Commerce", "Who may earn money with a VRM",
        choices={"none": "Nobody", "personal": "Individuals", "company": "Companies too"})
    vrm_sharing: bool = _option(False, bool, "Allow Sharing", "Let others pass a VRM on")
    vrm_editing: bool = _option(False, bool, "Allow Editing", "Let others change a VRM")
    # fmt: on

    def check(self, path: Path, clip_count: int = 0) -> str:
        """Refuse a file that these options do not suit, and return its suffix in lower case."""
        suffix = path.suffix.lower()
        if suffix not in EXPORT_SUFFIXES:
            raise BodycastError(f"Cannot export {path.name}: use {', '.join(EXPORT_SUFFIXES)}.")
        for text in (path.name, str(self.vrm_author)):  # both are written into the file
            if as_text(text) != text:
                raise BodycastError(f"{as_text(text)} is not UTF-8 text. Type that name anew.")
        for name, option in EXPORT_OPTIONS.items():
            option.check(value := getattr(self, name))
            if name.startswith("vrm_") and value != option.default and suffix != ".vrm":
                raise BodycastError("An author and permissions are for .vrm files.")
        if self.engine and suffix not in (suffixes := ENGINE_SUFFIXES[self.engine]):
            raise BodycastError(f"The {self.engine} preset writes {' or '.join(suffixes)} files.")
        if self.mixamo_names and (self.engine or suffix == ".vrm"):
            raise BodycastError("A preset or a VRM names its own bones: leave Mixamo's names out.")
        if (self.game or self.mixamo_names) and suffix not in RIGGED_SUFFIXES:
            raise BodycastError("The game preset and Mixamo's names are for glTF, FBX and USD.")
        if (self.triangles is not None or not self.morphs) and suffix not in RIGGED_SUFFIXES:
            raise BodycastError("A triangle count and morphs are for glTF, VRM, FBX and USD.")
        if (self.lods > 1 or self.root_motion or clip_count > 1) and suffix not in GAME_SUFFIXES:
            raise BodycastError("LODs, root motion and several clips are for glTF and FBX.")
        if self.triangles is not None and self.triangles < FEWEST_TRIANGLES:
            raise BodycastError(f"A person needs at least {FEWEST_TRIANGLES:,} triangles.")
        if self.amass and suffix != ".npz":
            raise BodycastError("AMASS's layout is for .npz files.")
        if clip_count and suffix == ".vrm":
            raise BodycastError("A .vrm file holds no clip or pose: its player moves it.")
        return suffix


class ExportKeywords(TypedDict, total=False):
    """`ExportOptions` as the keywords of `save_as` and `animate`."""

    game: bool
    mixamo_names: bool
    triangles: int | None
    amass: bool
    engine: str | None
    root_motion: bool
    lods: int
    morphs: bool
    vrm_author: str
    vrm_performers: str
    vrm_commerce: str
    vrm_sharing: bool
    vrm_editing: bool


# fmt: off
@dataclass(frozen=True)
class Playback:
    """Which part of a clip is played, and how. It is checked when it is made."""

    start: float = _option(
        0.0, float, "Start", "Trim the clip before this time, in seconds", (0, 86400), "seconds")
    end: float | None = _option(
        None, float, "End", "Trim the clip after this time", (0, 86400), "seconds")
    loop: int = _option(
        0, int, "Loop", "Blend the clip's end into its start, and play it so many times",
        (0, 10000), "times")
    in_place: bool = _option(
        False, bool, "In Place", "Stay on the spot, as on a treadmill or in a game")
    adapt: bool = _option(
        True, bool, "Adapt to Body",
        "Bend the legs so that feet stay planted, and swing arms clear of wide hips")
    # fmt: on

    def __post_init__(self) -> None:
        for name, option in table_of(Playback).items():
            option.check(getattr(self, name))
        if self.end is not None and self.end < self.start:
            raise BodycastError("A clip's end must not come before its start.")


# fmt: off
@dataclass(frozen=True)
class Footage:
    """Which part of a video is read. It is checked when it is made."""

    start: float = _option(
        0.0, float, "Start", "Begin at this time of a video", (0, 86400), "seconds")
    end: float | None = _option(
        None, float, "End", "Stop at this time of a video", (0, 86400), "seconds")
    fps: float = _option(
        FOLDER_FPS, float, "Frame Rate", "The rate of a folder of frames; a video has its own",
        _FPS_RANGE, "fps")
    # fmt: on

    def __post_init__(self) -> None:
        for name, option in table_of(Footage).items():
            option.check(getattr(self, name))
        if self.end is not None and self.end <= self.start:
            raise BodycastError("A video's end must come after its start.")


class VideoKeywords(Keywords, total=False):
    """`Options` and `Footage` as keywords."""

    start: float
    end: float | None
    fps: float


PLAYBACK_OPTIONS, FOOTAGE_OPTIONS = table_of(Playback), table_of(Footage)
OPTIONS, EXPORT_OPTIONS = table_of(Options), table_of(ExportOptions)
LIMITS = {name: option.limits for name, option in OPTIONS.items() if option.limits}
GENDERS: tuple[str, ...] = tuple(OPTIONS["gender"].choices)
DEVICES: tuple[str, ...] = tuple(OPTIONS["device"].choices)
ATLAS_SIZES: tuple[int, ...] = tuple(OPTIONS["atlas"].choices)
FOCAL_MM = LIMITS["focal_mm"]
# The measurements that can be typed. Whether they go together is for `reshaping` to say.
SIZE_METRES = {name: each for name, each in LIMITS.items() if OPTIONS[name].unit == "metres"}


def check_kind(kind: str) -> None:
    if kind not in KINDS:
        raise BodycastError(f"The result must be {' or '.join(KINDS)}, not {kind!r}.")


def check_fps(fps: float) -> None:
    if not _FPS_RANGE[0] <= fps <= _FPS_RANGE[1]:
        raise BodycastError("The frame rate must be between {} and {}.".format(*_FPS_RANGE))
