"""Each photo's own fit, and which photos cannot be used."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, pose_body
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.camera import transform
from bodycast_core.options import Options

from ..fitting.fitter import Fit, fit_body
from ..perception.keypoints import Keypoints
from ..perception.scene import Progress, Scene, Subject, observe
from ..photo import Photo, read_photo
from ..pipeline import share_of
from ..runtime.left_out import LeftOut
from .close_ups import large_face
from .likeness import DOUBTFUL, PLAINLY_UNLIKE, colours_of, unlikeness

Source = Path | BinaryIO

_MOST_CANDIDATES = 6  # of the people in a further photo: each costs a fit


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

    left_out: LeftOut = field(default_factory=LeftOut)
    warnings: list[str] = field(default_factory=list)

    def is_alike(self, view: View, main: View) -> bool:
        apart = unlikeness(view.colours, main.colours)
        unlike = f"Its colours are not those of {main.label}."
        if apart > PLAINLY_UNLIKE:
            self.left_out.add(view.label, f"{unlike} It shows someone else, or other clothes.")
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
    main: View | None = None,
) -> tuple[list[View], list[CloseUp]]:
    """Without a `main` view, `options.person` chooses in the first photo that is no close-up."""
    views, close_ups = [], []
    for index, (source, label) in enumerate(zip(sources, labels, strict=True)):
        own = share_of(progress, 0, 1, index, len(sources))
        own(0, f"Reading {label}")
        with notes.left_out.on_error(label):
            photo = read_photo(source)
            if face := large_face(photo.rgb):
                close_ups.append(CloseUp(label, photo, face))
                continue
            scene = observe(source, options, name=label, progress=own, photo=photo)
            own(0.6, f"Fitting {label}")
            if main is None:
                views.append(main := _view(model, scene, int(options.person)))
            else:
                views.append(_view_like(main, model, scene))
        if main is None and options.person != 1:  # in the next photo, that number is another's
            raise BodycastError(f"Person {options.person} cannot be chosen. {notes.left_out[-1]}")
    return views, close_ups


def _view(model: BodyModel, scene: Scene, number: int) -> View:
    subject = scene.subject(number)
    return View(scene.name, scene, subject, fit_body(model, subject.evidence, scene.config))


def _view_like(main: View, model: BodyModel, scene: Scene) -> View:
    """The person whose colours are most like the main view's; in doubt, the most prominent."""
    first, others = _view(model, scene, 1), []
    for number in range(2, min(len(scene.boxes), _MOST_CANDIDATES) + 1):
        with suppress(BodycastError):  # whoever cannot be fitted is no candidate
            others.append(_view(model, scene, number))

    def apart(view: View) -> float:
        return unlikeness(view.colours, main.colours)

    alike = [view for view in others if 0 < apart(view) <= DOUBTFUL]  # 0: nothing to compare
    return min([first, *alike], key=apart)
