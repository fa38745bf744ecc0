"""The options of a fit, a scan or an avatar."""

# ruff: noqa: RUF009  (the calls in the defaults make dataclass fields)

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TypedDict

from ..errors import BodycastError
from .table import KINDS, option_field, table_of

SPLITS = ("test", "validation", "train")  # of a dataset
MOST_PHOTOS = 8  # of one person
WORN = ("legwear", "outerwear", "collar", "shoes", "hair", "hat", "glasses")  # options of a kind
DETAIL_MM = {"scan": 4.0, "avatar": 8.0}  # an avatar is made of the scan's maps, not of its mesh


def _size(label: str, low: float, high: float, help: str) -> float | None:
    return option_field(None, float, label, help, (low, high), "metres")


def _file(label: str, metavar: str, help: str) -> Path | None:
    return option_field(None, Path, label, help, metavar=metavar)


def _worn(label: str, help: str, **choices: str) -> str | None:
    help += "; by default as the photo shows"
    return option_field(None, str, label, help, choices=choices, kinds=("avatar",))


# fmt: off
@dataclass(frozen=True, kw_only=True)
class RequestOptions:
    """The options that the socket carries too."""

    body: Path | str | None = _file(
        "Body", "SMPLX_FILE_OR_FOLDER", "Your own licensed SMPL-X file; by default the open body")
    gender: str = option_field(
        "neutral", str, "Gender", "Which body shapes the fit expects",
        choices={"neutral": "Any adult", "female": "Expect a woman's build",
                 "male": "Expect a man's build"})
    person: int | str = option_field(
        1, int, "Person", "Whom to take: a number by prominence, from 1, or all", metavar="N|all")
    height: float | None = _size(
        "Height", 1.2, 2.3,
        "From the soles to the crown, without shoes or hair. Without it, the scale is a guess")
    chest: float | None = _size("Chest", 0.5, 2.0, "Round the bare chest, where it is fullest")
    waist: float | None = _size("Waist", 0.4, 2.0, "Round the bare waist, where it is narrowest")
    hips: float | None = _size("Hips", 0.55, 2.0, "Round the bare seat, where it is fullest")
    inseam: float | None = _size("Inseam", 0.45, 1.2, "From the soles to the crotch")
    focal_mm: float | None = option_field(
        None, float, "Focal Length", "The lens, as its 35 mm equivalent; by default from EXIF",
        (5, 2000), "mm")
    auto_rotate: bool = option_field(
        True, bool, "Auto Rotate", "Turn a photo upright that seems sideways or upside down")
    completion: bool = option_field(
        False, bool, "Complete",
        "Where the photo cuts the person off, have a generator imagine the rest. Slower")
    detail_mm: float | None = option_field(
        None, float, "Detail",
        "The distance between the scan's vertices; by default {scan:g} mm, or {avatar:g} beside "
        "an avatar. Larger gives a lighter mesh".format_map(DETAIL_MM),
        (1, 20), "mm", kinds=("scan", "avatar"))
    surface: str = option_field(
        "closed", str, "Surface", "How the scan's front and back meet", kinds=("scan", "avatar"),
        choices={"closed": "Front and back joined into a watertight surface",
                 "sheets": "The raw front and back, with an open seam between them"})
    atlas: int | None = option_field(
        None, int, "Atlas", "The size of the avatar's texture; by default it follows the photo",
        unit="pixels", kinds=("avatar",),
        choices={side: f"{side} × {side} pixels" for side in (1024, 2048, 4096)})
    hair_cards: bool = option_field(
        True, bool, "Hair Cards",
        "Add see-through strands over the hair. Solid hair is lighter, for crowds",
        kinds=("avatar",))
    legwear: str | None = _worn(
        "Legwear", "What the avatar wears on its legs", trousers="Trousers, shorts or leggings",
        skirt="A skirt, with a top", dress="One piece from the shoulders down")
    outerwear: str | None = _worn(
        "Outerwear", "The avatar's jacket or coat", none="No outerwear", closed="Done up",
        open="Open down the front", cape="Without sleeves, over the arms")
    collar: str | None = _worn(
        "Collar", "What the avatar's clothes have at the neck", none="A plain neckline",
        shirt="A shirt's collar", hood="A hood, which is down")
    shoes: str | None = _worn(
        "Shoes", "The avatar's shoes", none="Bare feet", trainer="With a thick sole",
        flat="Low, with a thin sole", boot="Above the ankle", heel="High heels",
        sandal="A sole and straps")
    hair: str | None = _worn(
        "Hair", "The avatar's hairstyle", bald="No hair", buzzed="Clipped close",
        short="Cut above the neck", bob="Hanging, above the shoulders", long="Past the shoulders",
        curly="Hanging in ringlets", afro="A round mass of tight coils", bun="Tied in a coil",
        ponytail="Tied in a tail", locs="Hanging in locs or thin braids")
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
    parsing: Path | None = option_field(
        None, Path, "Parsing", "A corrected parsing.png: what each pixel of the person is",
        kinds=("scan", "avatar"), metavar="PNG_OR_FOLDER")
    completion_weights: Path | None = _file(
        "Completion Weights", "FILE_OR_RUN",
        "From `bodycast train-completion`; turns completion on")
    preset: str = option_field(
        "default", str, "Preset", "The fit's settings",
        choices={"default": "The tuned solver", "kbody": "The paper's solver"})
    config: Path | None = _file("Config", "TOML", "Any weight or switch of the fit")
    device: str = option_field(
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
    collar: str | None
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


class VideoKeywords(Keywords, total=False):
    """`Options` and `Footage` as keywords."""

    start: float
    end: float | None
    fps: float


OPTIONS = table_of(Options)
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


def check_gender(gender: str) -> None:
    if gender not in GENDERS:
        raise BodycastError(f"The gender must be one of {', '.join(GENDERS)}, not {gender!r}.")
