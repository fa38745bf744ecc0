"""What is seen in a photo before any body is fitted: its camera, and the people in it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError

from .evidence import choose_intrinsics, gather_evidence
from .fitting.config import Config, load_config
from .fitting.fitter import Evidence
from .options import Options
from .photo import Photo, read_photo

if TYPE_CHECKING:
    from .networks.inference import Perception

Progress = Callable[[float, str], None]


def quietly(share: float, step: str) -> None:
    """The progress that nobody follows."""


@dataclass(frozen=True, eq=False)
class Subject:
    """One person. Pixels are those of `Photo.rgb`."""

    number: int
    evidence: Evidence
    perception: "Perception"  # the network's look at them, which their scan goes on from


@dataclass(frozen=True, eq=False)
class Scene:
    name: str
    photo: Photo
    config: Config
    intrinsics: Array  # of the photo at its own size
    focal_source: str
    boxes: Array  # (N, 4) around each person, in `Photo.rgb`'s pixels, the most prominent first
    _first: Subject

    def subject(self, number: int = 1) -> Subject:
        if not 1 <= number <= len(self.boxes):
            raise BodycastError(f"There is no person {number}: {len(self.boxes)} were found.")
        return self._first


def observe(
    source: Path | BinaryIO,
    options: Options,
    *,
    name: str | None = None,
    progress: Progress = quietly,
) -> Scene:
    """Takes the progress from 0 to 0.4."""
    path = source if isinstance(source, Path) else Path(f"{name or 'photo'}.jpg")
    progress(0.0, "Reading the photo")
    config = load_config(options.preset, options.config)
    photo = read_photo(source)
    intrinsics, focal_source = choose_intrinsics(photo, options, config.camera)
    progress(0.1, "Finding the person")
    evidence = gather_evidence(photo, path, intrinsics, options)
    from .networks.crops import box_of
    from .scanning import scanner  # it imports torch, which takes seconds

    evidence, perception = scanner.outline(
        photo, evidence, options, lambda done, step: progress(0.25 + 0.15 * done, step)
    )
    boxes = np.array([box_of(perception.mask > 127)])
    first = Subject(1, evidence, perception)
    return Scene(name or path.stem, photo, config, intrinsics, focal_source, boxes, first)
