"""From several photos to one result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bodycast_core.body.model import BodyModel
from bodycast_core.errors import BodycastError
from bodycast_core.options import KINDS, LIMITS, MOST_PHOTOS, Kind, Options
from bodycast_core.records.result import Result

from ..fitting.fit_warnings import doubts
from ..fitting.multi_view import fit_face, fit_one_shape, fit_pose
from ..fitting.visibility import guessed_sizes
from ..perception.scene import Progress, quietly
from ..pipeline import load_body, make_result, share_of
from .close_ups import observe_close_up
from .views import CloseUp, Notes, Source, View, look_at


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
    """The result has the first photo's name, and the pose and camera of the first with a body."""
    check_photos(len(sources), options)
    if kind not in KINDS:
        raise BodycastError(f"The result must be {' or '.join(KINDS)}, not {kind!r}.")
    model, notes, labels = load_body(options), Notes(), names or _labels(sources, 1)
    looking = share_of(progress, 0, 0.5, 0, 1)
    views, close_ups = look_at(model, sources, labels, options, notes, looking)
    if not views:
        faces = [f"{each.label} shows only a face." for each in close_ups]
        raise BodycastError(" ".join(["No photo shows a body to fit.", *notes.left_out, *faces]))
    views = [views[0], *(view for view in views[1:] if notes.is_alike(view, views[0]))]
    if len(views) > 1:
        evidences, fits = [view.subject.evidence for view in views], [view.fit for view in views]
        joining, config = share_of(progress, 0.5, 0.6, 0, 1), views[0].scene.config
        fits = fit_one_shape(model, evidences, fits, config, lambda done: joining(done, "Joining"))
        views = [replace(view, fit=fit) for view, fit in zip(views, fits, strict=True)]
    name = names[0] if names else sources[0].stem if isinstance(sources[0], Path) else "photo"
    views[0] = replace(views[0], scene=replace(views[0].scene, name=name))
    combined = _finish(model, views, close_ups, kind, options, notes, progress)
    guessed = combined.result.guessed_sizes
    for view in views[1:]:  # they have a say in the shape, so what any of them shows is known
        height, width = view.scene.photo.rgb.shape[:2]
        unseen = guessed_sizes(view.fit, view.subject.evidence, (width, height))
        guessed = tuple(name for name in guessed if name in unseen)
    return replace(combined, result=replace(combined.result, guessed_sizes=guessed))


def combine_with(
    main: View,
    sources: Sequence[Source],
    kind: Kind,
    options: Options,
    *,
    names: Sequence[str] | None = None,
    progress: Progress = quietly,
) -> Combined:
    """A fit that stays as it is, such as a corrected one, with more photos for its atlas."""
    check_photos(1 + len(sources), options)
    model, notes, labels = load_body(options), Notes(), names or _labels(sources, 2)
    looking = share_of(progress, 0, 0.6, 0, 1)
    others, close_ups = look_at(model, sources, labels, options, notes, looking, main)
    views = [main]
    for view in (each for each in others if notes.is_alike(each, main)):
        fit = fit_pose(model, view.subject.evidence, view.fit, main.fit, view.scene.config)
        views.append(replace(view, fit=fit))
    return _finish(model, views, close_ups, kind, options, notes, progress)


def check_photos(count: int, options: Options) -> None:
    if not 1 <= count <= MOST_PHOTOS:
        raise BodycastError(f"One person takes 1 to {MOST_PHOTOS} photos, not {count}.")
    if options.person == "all":
        raise BodycastError("Photos of the same person need one person's number, not all.")
    for name, path in (("keypoints", options.keypoints), ("mask", options.mask)):
        if path and count > 1 and not path.is_dir():
            raise BodycastError(f"With several photos, --{name} must be a folder of files.")


def _labels(sources: Sequence[Source], first_number: int) -> list[str]:
    numbered = enumerate(sources, first_number)
    return [each.name if isinstance(each, Path) else f"Photo {at}" for at, each in numbered]


def _finish(
    model: BodyModel,
    views: list[View],
    close_ups: list[CloseUp],
    kind: Kind,
    options: Options,
    notes: Notes,
    progress: Progress,
) -> Combined:
    """Takes the progress from 0.6. Only an avatar has a use for the other photos' colours."""
    main, *others = views
    for view in others:
        found = doubts(view.fit, view.vertices_camera, view.subject.evidence)
        notes.warnings.extend(f"{view.label}: {doubt}" for doubt in found)
    for each in close_ups:
        if kind != "avatar":
            notes.warnings.append(f"{each.label} is a close-up, which only an avatar uses.")
            continue
        progress(0.6, f"Fitting {each.label}")
        scene, subject = observe_close_up(each.photo, each.face, each.label, main.scene, options)
        fit = fit_face(model, subject.evidence, main.fit, scene.config)
        if notes.is_alike(view := View(each.label, scene, subject, fit), main):
            others.append(view)

    coarse = replace(
        options, detail_mm=LIMITS["detail_mm"][1], surface="sheets"
    )  # only their maps are used
    scanned = []
    for index, view in enumerate(others if kind == "avatar" else ()):
        own = share_of(progress, 0.6, 0.75, index, len(others))
        with notes.left_out.on_error(view.label):
            scanned.append(make_result(view.scene, view.subject, view.fit, "scan", coarse, own))
    rest = share_of(progress, 0.75, 1, 0, 1)
    result = make_result(main.scene, main.subject, main.fit, kind, options, rest, scanned)
    warnings = (*notes.left_out, *notes.warnings, *result.warnings)
    return Combined(replace(result, warnings=warnings), tuple(notes.left_out))
