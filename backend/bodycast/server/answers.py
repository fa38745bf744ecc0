"""What the server answers each request with: the pipeline's results, as files in memory."""

import io
import json
from dataclasses import replace
from typing import BinaryIO, cast

from threadpoolctl import ThreadpoolController

from bodycast_core.errors import BodycastError
from bodycast_core.formats import wire
from bodycast_core.motion.track import Track
from bodycast_core.options import Kind, Options, RequestOptions, check_kind, table_of
from bodycast_core.records.pins import Correction, checked_edits
from bodycast_core.records.result import Result
from bodycast_core.result_file import write_result

from .. import pipeline, tracking, videos
from ..fitting.corrections import corrected
from ..fitting.evidence import Subject
from ..fitting.fit_warnings import fit_warnings
from ..fitting.refit import corrected_to, last_fit, refit
from ..job import Job, load_body
from ..photo import encode_jpeg
from ..photo.parsing_file import read_parsing_of
from ..runtime.progress import Listener, Reporter
from ..same_person import FittedView, combine, combine_with
from ..same_person.video_frames import combine_frames
from .cache import Scenes
from .sent_videos import video_of
from .thumbnails import thumbnail

_scenes = Scenes()
_thread_pools = ThreadpoolController()  # finding them anew would take a tenth of a refit


def answer(request: wire.Request, files: list[BinaryIO], listener: Listener) -> list[BinaryIO]:
    """Run a request's job, and return the files to send back. One call may run at a time."""
    options = Options(**{name: getattr(request, name) for name in table_of(RequestOptions)})
    progress = Reporter(listener)
    if request.kind == "people":
        scene = _scenes.observe(files[0], options, progress).scene
        picture, boxes = thumbnail(scene.photo.rgb, scene.people.boxes), scene.people.boxes
        return [io.BytesIO(picture), io.BytesIO(json.dumps(boxes.tolist()).encode())]
    if request.kind == "pin":
        return [_file_of_track(_pinned(request, files[0], options))]
    if request.kind == "track" or request.video is not None:
        return _of_video(request, files, options, progress)
    if request.kind == "refit":
        return [io.BytesIO(_refitted(request, files, options, progress).text().encode())]
    if request.correction is not None:
        return [_file_of(_rebuilt(request, files, options, progress))]
    return [_file_of(result) for result in _made(request, files, options, progress)]


def _made(
    request: wire.Request, photos: list[BinaryIO], options: Options, progress: Reporter
) -> list[Result]:
    kind = cast(Kind, request.kind)
    if len(photos) > 1:
        names = [request.name, *(f"Photo {number}" for number in range(2, len(photos) + 1))]
        return [combine(photos, kind, options, names=names, progress=progress).result]
    perceiving, rest = progress.split(3, 7)
    subjects = _scenes.observe(photos[0], options, perceiving)
    results = pipeline.results_of(subjects, kind, replace(subjects.job, options=options), rest)
    for result in results:
        _scenes.remember(subjects, result)
    return [replace(result, name=request.name or result.name) for result in results]


def _of_video(
    request: wire.Request, files: list[BinaryIO], options: Options, progress: Reporter
) -> list[BinaryIO]:
    """Track a video's person. A result of them comes first, and its further frames last."""
    with video_of(request, files) as video:
        job = videos.load_video_job(options, progress)
        if request.kind == "track":
            return [_file_of_track(tracking.track_video(video, job, progress))]
        check_kind(request.kind)
        following, rest = videos.split_progress(video, progress)
        track = tracking.track_video(video, job, following)
        result, frames = combine_frames(video, track, cast(Kind, request.kind), job, rest)
    jpegs = (io.BytesIO(encode_jpeg(rgb)) for rgb in frames)
    return [_file_of(replace(result, name=request.name)), _file_of_track(track), *jpegs]


def _pinned(request: wire.Request, file: BinaryIO, options: Options) -> Track:
    track = Track.load(file)
    if not 0 <= request.frame < len(track):
        raise BodycastError(f"The motion has no frame {request.frame}.")
    try:
        edits = checked_edits(json.loads(request.edits))
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise BodycastError("The frame's pins are damaged.") from error
    return tracking.pin_frame(track, request.frame, edits, load_body(options))


def _refitted(
    request: wire.Request, files: list[BinaryIO], options: Options, progress: Reporter
) -> Correction:
    last, job, subject = _corrected(request, files, options, progress)
    with _thread_pools.limit(limits=1):  # the matrices are too small to share out
        fit = refit(job.model, subject.evidence, job.config, last)
        warnings = fit_warnings(fit, fit.vertices_camera, subject.evidence)
        return replace(corrected_to(last, fit), warnings=warnings)


def _rebuilt(
    request: wire.Request, files: list[BinaryIO], options: Options, progress: Reporter
) -> Result:
    (perceiving, rest), kind = progress.split(3, 7), cast(Kind, request.kind)
    last, job, subject = _corrected(request, files, options, perceiving)
    fit = last_fit(job.model, subject.evidence, job.config, last)
    if others := files[2 + request.has_parsing :]:
        result = combine_with(
            FittedView(request.name, subject, fit), others, kind, job, rest
        ).result
    else:
        result = pipeline.make_result(subject, fit, kind, job, rest)
    files[0].seek(0)  # encoding the photo again would wear it down
    return replace(result, name=request.name, photo_jpeg=files[0].read())


def _corrected(
    request: wire.Request, files: list[BinaryIO], options: Options, progress: Reporter
) -> tuple[Correction, Job, Subject]:
    if request.correction is None or len(files) < 2 + request.has_parsing:
        raise BodycastError("A corrected fit comes as a correction, a photo and a mask.")
    last, mask_png = Correction.read(request.correction), files[1].read()
    job, subject = _scenes.behind(files[0], mask_png, last, options.completion, progress)
    height, width = subject.scene.photo.rgb.shape[:2]
    evidence = corrected(subject.evidence, last, mask_png, (width, height))
    if request.has_parsing:
        given = replace(subject.scene.given, parsing=read_parsing_of(files[2], (width, height)))
        subject = replace(subject, scene=replace(subject.scene, given=given))
    job = replace(job, options=options, model=load_body(options))
    return last, job, replace(subject, evidence=replace(evidence, sizes=options.sizes))


def _file_of(result: Result) -> BinaryIO:
    file = io.BytesIO()
    write_result(result, file)
    return file


def _file_of_track(track: Track) -> BinaryIO:
    track.save(file := io.BytesIO())
    return file
