"""What a user chooses for a job. It imports nothing heavy, so that the CLI starts at once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from bodycast_core.choices import ATLAS_SIZES, FOCAL_MM, GENDERS, SIZE_METRES
from bodycast_core.errors import BodycastError

Kind = Literal["fit", "scan", "avatar"]
KINDS = get_args(Kind)
PRESETS = ("default", "kbody")
DEVICES = ("auto", "cpu", "cuda", "mps")
SURFACES = ("closed", "sheets")
SPLITS = ("test", "validation", "train")
BENCHMARKS = ("ehf", "ssp3d", "hbw")
DETAIL_MM = (1, 20)


@dataclass(frozen=True)
class Options:
    body: Path | None = None  # an SMPL-X file or folder; the open body by default
    gender: str = "neutral"
    height: float | None = None  # metres, as are the next four
    chest: float | None = None
    waist: float | None = None
    hips: float | None = None
    inseam: float | None = None
    focal_mm: float | None = None  # 35 mm equivalent
    auto_rotate: bool = True  # turn a sideways or upside-down photo upright
    keypoints: Path | None = None  # OpenPose JSON, or a folder of them
    mask: Path | None = None  # a picture, or a folder of them
    person: int | str = 1  # by prominence, from 1; or "all"
    completion: bool = False  # draw what a partial photo lacks, and fit to that too
    completion_weights: Path | None = None  # from `bodycast train-completion`; turns that on
    preset: str = "default"
    config: Path | None = None  # TOML
    device: str = "auto"  # of the networks; the fit runs on the CPU
    weights: Path | None = None  # of the networks; those that ship by default
    detail_mm: float = 3.0  # between the scan's vertices
    atlas: int | None = None  # the avatar texture's side; by default it follows the photo
    surface: str = "closed"  # or the paper's raw front and back "sheets"

    @property
    def sizes(self) -> dict[str, float]:
        """The measurements that were given."""
        return {name: size for name in SIZE_METRES if (size := getattr(self, name)) is not None}

    def __post_init__(self) -> None:
        for name, choices in (
            ("gender", GENDERS),
            ("preset", PRESETS),
            ("device", DEVICES),
            ("surface", SURFACES),
        ):
            if (value := getattr(self, name)) not in choices:
                raise BodycastError(f"The {name} must be {' or '.join(choices)}, not {value!r}.")
        for label, number, (low, high), unit in (
            *((name, size, SIZE_METRES[name], "metres") for name, size in self.sizes.items()),
            ("focal length", self.focal_mm, FOCAL_MM, "mm"),
            ("detail", self.detail_mm, DETAIL_MM, "mm"),
        ):
            if number is not None and not low <= number <= high:
                raise BodycastError(
                    f"The {label} must be from {low} to {high} {unit}, not {number:g}."
                )
        if self.atlas not in (None, *ATLAS_SIZES):
            sizes = " or ".join(map(str, ATLAS_SIZES))
            raise BodycastError(f"The atlas must be {sizes} pixels, not {self.atlas!r}.")
        if self.person != "all" and not (type(self.person) is int and self.person >= 1):
            raise BodycastError(
                f"The person must be a number from 1, or all, not {self.person!r}."
            )
        if self.person == "all" and self.sizes:
            raise BodycastError("Measurements are one person's: choose them by their number.")
        for name in ("body", "keypoints", "mask", "config", "weights", "completion_weights"):
            if (path := getattr(self, name)) is not None:
                object.__setattr__(self, name, Path(path))
