"""From several photos to one result."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from bodycast_core.body import BodyModel
from bodycast_core.choices import MOST_PHOTOS
from bodycast_core.errors import BodycastError, CancelledError
from bodycast_core.result import Result

from .. import pipeline
from ..fitting.fitter import Fit, fit_body
from ..fitting.one_shape import fit_face, fit_one_shape
from ..observation import Progress, Scene, Subject, observe, quietly
from ..options import DETAIL_MM, KINDS, Kind, Options
from ..perception.keypoints import Keypoints
from ..photo import Photo, read_photo
from ..pipeline import share_of
from .close_ups import large_face, observe_close_up
from .likeness import MOST_UNLIKENESS, colours_of, unlikeness

Source = Path | BinaryIO


@dataclass(frozen=True, eq=False)
class View:
    """One photo, and the body in it."""

    label: str  # what messages call the photo
    scene: Scene
    subject: Subject
    fit: Fit


@dataclass(frozen=True, eq=False)
class Combined:
    result: Result
    left_out: tuple[str, ...]  # why, for each photo that was not used; also among the warnings


def combine(
    sources: Sequence[Source],
    kind: Kind,
    options: Options,
    *,
    names: Sequence[str] | None = None,
    progress: Progress = quietly,
) -> Combined:
    """The result has the first photo's name, and the pose and camera of the first with a body.

    `options.person` chooses in the first photo. In the others, the most prominent is taken.
    """
    check_photos(len(sources), options)
    if kind not in KINDS:
        raise BodycastError(f"The result must be {' or '.join(KINDS)}, not {kind!r}.")
    labels = names or [
        source.name if isinstance(source, Path) else f"Photo {number}"
        for number, source in enumerate(sources, 1)
    ]
    name = names[0] if names else sources[0].stem if isinstance(sources[0], Path) else "photo"
    model, left_out = pipeline.load_body(options), []
    views, faces = _views(
        model, sources, labels, options, left_out, share_of(progress, 0, 0.5, 0, 1)
    )
    if not views:
        close_ups = [f"{label} shows only a face." for label, *_ in faces]
        raise BodycastError(" ".join(["No photo shows a body to fit.", *left_out, *close_ups]))

    views = [views[0], *(view for view in views[1:] if _is_alike(view, views[0], left_out))]
    views = with_one_shape(model, views, share_of(progress, 0.5, 0.6, 0, 1))
    for label, photo, face in faces:
        progress(0.6, f"Fitting {label}")
        scene, subject = observe_close_up(photo, face, label, views[0].scene)
        fit = fit_face(model, subject.evidence, views[0].fit.params.shape, scene.config)
        if _is_alike(view := View(label, scene, subject, fit), views[0], left_out):
            views.append(view)
    result = result_of(views, kind, options, share_of(progress, 0.6, 1, 0, 1))
    result = replace(result, name=name, warnings=(*result.warnings, *left_out))
    return Combined(result, tuple(left_out))


def with_one_shape(
    model: BodyModel, views: list[View], progress: Progress = quietly
) -> list[View]:
    if len(views) == 1:
        return views
    evidences, fits = [view.subject.evidence for view in views], [view.fit for view in views]
    config = views[0].scene.config
    fits = fit_one_shape(model, evidences, fits, config, lambda done: progress(done, "Joining"))
    return [replace(view, fit=fit) for view, fit in zip(views, fits, strict=True)]


def result_of(
    views: list[View], kind: Kind, options: Options, progress: Progress = quietly
) -> Result:
    """The first view's. An avatar's atlas takes in the scans of the others."""
    main, others = views[0], views[1:] if kind == "avatar" else []
    coarse = replace(options, detail_mm=DETAIL_MM[1], surface="sheets")  # only their maps are used
    scanned = []
    for index, view in enumerate(others):
        own = share_of(progress, 0, 0.4, index, len(others))
        scanned.append(
            pipeline.make_result(view.scene, view.subject, view.fit, "scan", coarse, own)
        )
    rest = share_of(progress, 0.4, 1, 0, 1)
    return pipeline.make_result(main.scene, main.subject, main.fit, kind, options, rest, scanned)


def check_photos(count: int, options: Options) -> None:
    if not 1 <= count <= MOST_PHOTOS:
        raise BodycastError(f"One person takes 1 to {MOST_PHOTOS} photos, not {count}.")
    if options.person == "all":
        raise BodycastError("Photos of the same person need one person's number, not all.")
    for name, path in (("keypoints", options.keypoints), ("mask", options.mask)):
        if path and count > 1 and not path.is_dir():
            raise BodycastError(
                f"With several photos, --{name} must be a folder: a file for each."
            )


def _views(
    model: BodyModel,
    sources: Sequence[Source],
    labels: Sequence[str],
    options: Options,
    left_out: list[str],
    progress: Progress,
) -> tuple[list[View], list[tuple[str, Photo, Keypoints]]]:
    """Each photo's own fit; and the close-ups, which must wait for the shape."""
    views, faces = [], []
    for index, (source, label) in enumerate(zip(sources, labels, strict=True)):
        own = share_of(progress, 0, 1, index, len(sources))
        own(0, f"Reading {label}")
        with _or_left_out(label, left_out):
            photo = read_photo(source)
            if face := large_face(photo.rgb):
                faces.append((label, photo, face))
                continue
            scene = observe(source, options, name=label, progress=own, photo=photo)
            subject = scene.subject(1 if index else int(options.person))
            own(0.6, f"Fitting {label}")
            fit = fit_body(model, subject.evidence, scene.config)
            views.append(View(label, scene, subject, fit))
    return views, faces


@contextmanager
def _or_left_out(label: str, left_out: list[str]) -> Iterator[None]:
    try:
        yield
    except CancelledError:
        raise
    except BodycastError as error:
        left_out.append(f"{label} was left out. {error}")


def _is_alike(view: View, main: View, left_out: list[str]) -> bool:
    colours = (
        colours_of(each.scene.photo.rgb, each.subject.evidence, each.fit) for each in (view, main)
    )
    if unlikeness(*colours) <= MOST_UNLIKENESS:
        return True
    left_out.append(
        f"{view.label} was left out. Its colours are not those of {main.label}: it seems to show "
        "someone else, or other clothes."
    )
    return False
