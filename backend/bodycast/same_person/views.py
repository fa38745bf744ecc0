"""Each photo's own fit, and which photos cannot be used."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError

from ..fitting.evidence import Subject
from ..fitting.fitter import Fit, fit_body
from ..job import Job
from ..perception.keypoints import Keypoints
from ..photo import Photo, read_photo
from ..pipeline import Source, observe
from ..runtime.left_out import LeftOut
from ..runtime.progress import Reporter
from ..subjects import Subjects
from .close_ups import large_face
from .likeness import DOUBTFUL, PLAINLY_UNLIKE, colours_of, unlikeness

_MOST_CANDIDATES = 6  # of the people in a further photo: each costs a fit


@dataclass(frozen=True, eq=False)
class FittedView:
    """One photo, and the body in it."""

    label: str  # what messages call the photo
    subject: Subject
    fit: Fit

    @cached_property
    def colours(self) -> Array:
        rgb, evidence = self.subject.scene.photo.rgb, self.subject.evidence
        return colours_of(rgb, evidence, self.fit.model, self.fit.vertices_camera)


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

    def is_alike(self, view: FittedView, main: FittedView) -> bool:
        apart = unlikeness(view.colours, main.colours)
        unlike = f"Its colours are not those of {main.label}."
        if apart > PLAINLY_UNLIKE:
            self.left_out.add(view.label, f"{unlike} It shows someone else, or other clothes.")
        elif apart > DOUBTFUL:
            self.warnings.append(f"{view.label} was used, but may show someone else. {unlike}")
        return apart <= PLAINLY_UNLIKE


def look_at(
    sources: Sequence[Source],
    labels: Sequence[str],
    job: Job,
    notes: Notes,
    progress: Reporter,
    main: FittedView | None = None,
) -> tuple[list[FittedView], list[CloseUp]]:
    """Perceive and fit each photo on its own, setting close-ups aside.

    Without a `main` view, the job's person is chosen in the first photo that is no close-up.
    """
    views, close_ups, person = [], [], int(job.options.person)
    for (source, own), label in zip(progress.each(sources), labels, strict=True):
        perceiving, fitting = own.split(3, 2)
        perceiving(f"Reading {label}")
        with notes.left_out.on_error(label):
            photo = read_photo(source)
            if face := large_face(photo.rgb):
                close_ups.append(CloseUp(label, photo, face))
                continue
            subjects = Subjects(observe(source, job, label, perceiving, photo), job)
            fitting(f"Fitting {label}")
            if main is None:
                views.append(main := _view(subjects, person))
            else:
                views.append(_view_like(main, subjects))
        if main is None and person != 1:  # in the next photo, that number is another's
            raise BodycastError(f"Person {person} cannot be chosen. {notes.left_out[-1]}")
    return views, close_ups


def _view(subjects: Subjects, number: int) -> FittedView:
    subject, job = subjects.get(number), subjects.job
    return FittedView(
        subjects.scene.name, subject, fit_body(job.model, subject.evidence, job.config)
    )


def _view_like(main: FittedView, subjects: Subjects) -> FittedView:
    """The person whose colours are most like the main view's; in doubt, the most prominent."""
    first, others = _view(subjects, 1), []
    for number in range(2, min(len(subjects.scene.people.boxes), _MOST_CANDIDATES) + 1):
        with suppress(BodycastError):  # whoever cannot be fitted is no candidate
            others.append(_view(subjects, number))

    def apart(view: FittedView) -> float:
        return unlikeness(view.colours, main.colours)

    alike = [view for view in others if 0 < apart(view) <= DOUBTFUL]  # 0: nothing to compare
    return min([first, *alike], key=apart)
