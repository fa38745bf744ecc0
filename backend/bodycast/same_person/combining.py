"""From several photos to one result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bodycast_core.errors import BodycastError
from bodycast_core.options import MOST_PHOTOS, Kind, Options, check_kind
from bodycast_core.records.result import Result

from ..fitting.fit_warnings import fit_warnings
from ..fitting.multi_view import fit_face, fit_pose, fit_shared_shape
from ..fitting.visibility import guessed_sizes
from ..job import Job, load_job
from ..pipeline import Source, make_result
from ..runtime.progress import SILENT, Reporter
from ..scanning.scanner import scan_person
from .close_ups import observe_close_up
from .views import CloseUp, FittedView, Notes, look_at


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
    progress: Reporter = SILENT,
) -> Combined:
    """Make one result from several photos, with the pose and camera of the first with a body."""
    check_photos(len(sources), options)
    check_kind(kind)
    looking, rest = progress.split(1, 1)
    job, notes = load_job(options, looking), Notes()
    views, close_ups = look_at(sources, names or _labels(sources, 1), job, notes, looking)
    if not views:
        faces = [f"{each.label} shows only a face." for each in close_ups]
        raise BodycastError(" ".join(["No photo shows a body to fit.", *notes.left_out, *faces]))
    name = names[0] if names else sources[0].stem if isinstance(sources[0], Path) else "photo"
    return join(views, close_ups, name, kind, job, notes, rest)


def join(
    views: list[FittedView],
    close_ups: list[CloseUp],
    name: str,
    kind: Kind,
    job: Job,
    notes: Notes,
    progress: Reporter,
) -> Combined:
    """Give views that were fitted singly one shape, and make the first one's result of all."""
    joining, rest = progress.split(1, 4)
    views = [views[0], *(view for view in views[1:] if notes.is_alike(view, views[0]))]
    if len(views) > 1:
        evidences, fits = [view.subject.evidence for view in views], [view.fit for view in views]
        fits = fit_shared_shape(job.model, evidences, fits, job.config, joining)
        views = [replace(view, fit=fit) for view, fit in zip(views, fits, strict=True)]
    combined = _finish(views, close_ups, kind, job, notes, rest)
    guessed = combined.result.guessed_sizes
    for view in views[1:]:  # they have a say in the shape, so what any of them shows is known
        height, width = view.subject.scene.photo.rgb.shape[:2]
        unseen = guessed_sizes(view.fit, view.subject.evidence, (width, height))
        guessed = tuple(name for name in guessed if name in unseen)
    return replace(combined, result=replace(combined.result, name=name, guessed_sizes=guessed))


def combine_with(
    main: FittedView, sources: Sequence[Source], kind: Kind, job: Job, progress: Reporter = SILENT
) -> Combined:
    """Add more photos to the atlas of a fit that stays as it is, such as a corrected one."""
    check_photos(1 + len(sources), job.options)
    (looking, rest), notes, views = progress.split(3, 2), Notes(), [main]
    others, close_ups = look_at(sources, _labels(sources, 2), job, notes, looking, main)
    for view in (each for each in others if notes.is_alike(each, main)):
        fit = fit_pose(job.model, view.subject.evidence, view.fit, main.fit, job.config)
        views.append(replace(view, fit=fit))
    return _finish(views, close_ups, kind, job, notes, rest)


def check_photos(count: int, options: Options) -> None:
    if not 1 <= count <= MOST_PHOTOS:
        raise BodycastError(f"One person takes 1 to {MOST_PHOTOS} photos, not {count}.")
    if options.person == "all":
        raise BodycastError("Photos of the same person need one person's number, not all.")
    for name in ("keypoints", "mask", "parsing"):
        if (path := getattr(options, name)) and count > 1 and not path.is_dir():
            raise BodycastError(f"With several photos, --{name} must be a folder of files.")


def _labels(sources: Sequence[Source], first_number: int) -> list[str]:
    numbered = enumerate(sources, first_number)
    return [each.name if isinstance(each, Path) else f"Photo {at}" for at, each in numbered]


def _finish(
    views: list[FittedView],
    close_ups: list[CloseUp],
    kind: Kind,
    job: Job,
    notes: Notes,
    progress: Reporter,
) -> Combined:
    """Run the stages after the fit. Only an avatar has a use for the other photos' scans."""
    (main, *others), (scanning, rest) = views, progress.split(3, 5)
    for view in others:
        found = fit_warnings(view.fit, view.fit.vertices_camera, view.subject.evidence)
        notes.warnings.extend(f"{view.label}: {doubt}" for doubt in found)
    for each in close_ups:
        if kind != "avatar":
            notes.warnings.append(f"{each.label} is a close-up, which only an avatar uses.")
            continue
        scanning(f"Fitting {each.label}")
        subject = observe_close_up(each.photo, each.face, each.label, main.subject.scene, job)
        fit = fit_face(job.model, subject.evidence, main.fit, job.config)
        if notes.is_alike(view := FittedView(each.label, subject, fit), main):
            others.append(view)

    scanned = []
    for view, own in scanning.each(others if kind == "avatar" else []):
        with notes.left_out.on_error(view.label):
            scanned.append(scan_person(view.subject, view.fit, job.networks, own))
    result = make_result(main.subject, main.fit, kind, job, rest, scanned)
    warnings = (*notes.left_out, *notes.warnings, *result.warnings)
    return Combined(replace(result, warnings=warnings), tuple(notes.left_out))
