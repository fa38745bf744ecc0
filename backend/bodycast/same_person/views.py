"""Each photo's own fit, and which photos cannot be used."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from bodycast_core.arrays import Array
from bodycast_core.body import BodyModel, pose_body
from bodycast_core.camera import transform
from bodycast_core.errors import BodycastError, CancelledError

from ..fitting.fitter import Fit, fit_body
from ..observation import Progress, Scene, Subject, observe
from ..options import Options
from ..perception.keypoints import Keypoints
from ..photo import Photo, read_photo
from ..pipeline import share_of
from .close_ups import large_face
from .likeness import DOUBTFUL, PLAINLY_UNLIKE, colours_of, unlikeness

Source = Path | BinaryIO


@dataclass(frozen=True, eq=False)
class View:
    """One photo, and the body in it."""

    label: str  # what messages call the photo
    scene: Scene
    subject: Subject
    fit: Fit

    @cached_property
    def vertices_camera(self) -> Array:
        fit = self.fit
        return transform(fit.camera_from_world, pose_body(fit.model, fit.params).vertices)

    @cached_property
    def colours(self) -> Array:
        rgb, evidence = self.scene.photo.rgb, self.subject.evidence
        return colours_of(rgb, evidence, self.fit.model, self.vertices_camera)


@dataclass(frozen=True, eq=False)
class CloseUp:
    """It can be fitted only once the shape is known."""

    label: str
    photo: Photo
    face: Keypoints


@dataclass(frozen=True)
class Notes:
    """What the user is to be told about their photos."""

    left_out: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def leave_out(self, label: str, reason: str) -> None:
        self.left_out.append(f"{label} was left out. {reason}")

    @contextmanager
    def or_left_out(self, label: str) -> Iterator[None]:
        try:
            yield
        except CancelledError:
            raise
        except BodycastError as error:
            self.leave_out(label, str(error))

    def is_alike(self, view: View, main: View) -> bool:
        apart = unlikeness(view.colours, main.colours)
        unlike = f"Its colours are not those of {main.label}."
        if apart > PLAINLY_UNLIKE:
            self.leave_out(view.label, f"{unlike} It shows someone else, or other clothes.")
        elif apart > DOUBTFUL:
            self.warnings.append(f"{view.label} was used, but may show someone else. {unlike}")
        return apart <= PLAINLY_UNLIKE


def look_at(
    model: BodyModel,
    sources: Sequence[Source],
    labels: Sequence[str],
    options: Options,
    notes: Notes,
    progress: Progress,
) -> tuple[list[View], list[CloseUp]]:
    """`options.person` chooses in the first photo. In the others, the most prominent is taken."""
    views, close_ups = [], []
    for index, (source, label) in enumerate(zip(sources, labels, strict=True)):
        own = share_of(progress, 0, 1, index, len(sources))
        own(0, f"Reading {label}")
        with notes.or_left_out(label):
            photo = read_photo(source)
            if face := large_face(photo.rgb):
                close_ups.append(CloseUp(label, photo, face))
                continue
            scene = observe(source, options, name=label, progress=own, photo=photo)
            subject = scene.subject(1 if index else int(options.person))
            own(0.6, f"Fitting {label}")
            fit = fit_body(model, subject.evidence, scene.config)
            views.append(View(label, scene, subject, fit))
    return views, close_ups
