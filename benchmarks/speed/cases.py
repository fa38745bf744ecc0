"""What is timed, in terms that every interface understands, and what a timing tells."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from bodycast_core.body.keypoints import BODY_NAMES
from bodycast_core.options import Kind
from bodycast_core.records.pins import Correction, Edits


@dataclass(frozen=True)
class Make:
    kind: Kind
    photo: Path
    more_photos: tuple[Path, ...] = ()  # of the same person
    completion: bool = False
    people: int = 1  # who are all to be made
    count: int = 1  # of copies of the photo, as one batch
    options: Mapping[str, Any] = field(default_factory=dict)

    def copies(self, folder: Path, least: int = 1) -> list[Path]:
        """Each ends in bytes of its own, so that no server knows it already."""
        paths = [folder / f"{number:04}.jpg" for number in range(max(self.count, least))]
        for path in paths:
            path.write_bytes(self.photo.read_bytes() + uuid.uuid4().bytes)
        return paths

    def check(self, results: int, photos: int) -> None:
        if results != self.people * photos:
            raise RuntimeError(f"{results} people were made, not {self.people * photos}.")


@dataclass(frozen=True)
class Refit:
    photo: Path
    moves: int = 10

    def edits(self, first: Correction) -> list[Edits]:
        """One pin after another is dragged by up to 3% of the photo, from where it was found."""
        pins = "nose", "right_elbow", "left_wrist", "right_ankle", "left_knee"
        rng, reach = np.random.default_rng(0), 0.03 * max(first.camera.image_size)
        edits = [first.edits]
        for name in rng.choice(pins, self.moves).tolist():
            x, y = first.found[BODY_NAMES.index(name), :2] + rng.uniform(-reach, reach, 2)
            edits.append(edits[-1].drag(name, (float(x), float(y))))
        return edits[1:]


@dataclass(frozen=True)
class Export:
    result: Path
    suffix: str
    motion: Path | None = None  # in Blender, loading it is all that is timed
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Track:
    video: Path
    frames: int  # which the time is divided by
    result: Path  # in Blender, its person is moved


@dataclass(frozen=True)
class Press:
    """One of the panel's buttons, on a result's person."""

    result: Path
    operator: str
    properties: Mapping[str, Any] = field(default_factory=dict)
    before: tuple["Press", ...] = ()  # which are not timed
    frames: int = 0  # to play afterwards. Then the time is a frame's


@dataclass(frozen=True)
class Render:
    count: int
    size: tuple[int, int]
    assets: Path | None

    def seconds_a_sample(self, dataset: Path) -> float:
        """Over the second half, when every worker has started."""
        ends = sorted(path.stat().st_mtime for path in dataset.glob("truth/*.npz"))
        half = self.count // 2
        return (ends[self.count - 1] - ends[-half - 1]) / half


@dataclass(frozen=True)
class Train:
    dataset: Path
    steps: int


@dataclass(frozen=True)
class Help:
    """`bodycast --help`."""


Case: TypeAlias = Make | Refit | Export | Track | Press | Render | Train | Help


@dataclass(frozen=True)
class Timing:
    """Wall-clock seconds."""

    warm: float | None = None  # for one photo, move, file, frame, sample or step
    cold: float | None = None  # for the first, from the command's start to its end
    gigabytes: float | None = None  # at the peak
    time_growth: float | None = None  # a batch's last quarter over its first
    memory_growth: float | None = None
    stall: float | None = None  # the longest that Blender's interface waits, imports aside
    stall_cpu: float | None = None  # the longest in CPU seconds, which a busy machine leaves alone
    importing: float | None = None  # the longest import


Door: TypeAlias = Callable[[Case, Path], Timing | None]
"""Times a case, with an empty folder to work in. None if the interface lacks that feature."""
