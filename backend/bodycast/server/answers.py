"""What the server answers each request with: the pipeline's results, as files in memory."""

import io
import json
from dataclasses import fields, replace
from typing import BinaryIO, cast

from threadpoolctl import ThreadpoolController

from bodycast_core.body.model import pose_body
from bodycast_core.errors import BodycastError
from bodycast_core.formats import wire
from bodycast_core.geometry.camera import transform
from bodycast_core.options import Kind, Options
from bodycast_core.records.pins import Correction
from bodycast_core.records.result import Result
from bodycast_core.result_file import write_result

from .. import pipeline
from ..fitting.corrections import corrected
from ..fitting.fit_warnings import doubts
from ..fitting.refit import corrected_to, last_fit, refit
from ..perception.scene import Progress, Scene, Subject
from ..same_person import View, combine, combine_with
from .cache import Scenes
from .thumbnails import thumbnail

_scenes = Scenes()
_thread_pools = ThreadpoolController()  # finding them anew would take a tenth of a refit


def answer(request: wire.Request, files: list[BinaryIO], progress: Progress) -> list[BinaryIO]:
    """One call at a time."""
    names = {field.name for field in fields(Options)}
    options = Options(**{name: value for name, value in vars(request).items() if name in names})
    if request.kind == "people":
        scene = _scenes.observe(files[0], options, request.name, progress)
        boxes = json.dumps(scene.boxes.tolist()).encode()
        return [io.BytesIO(thumbnail(scene.photo.rgb, scene.boxes)), io.BytesIO(boxes)]
    if request.kind == "refit":
        return [io.BytesIO(_refitted(request, files, options, progress).text().encode())]
    if request.correction is not None:
        return [_file_of(_rebuilt(request, files, options, progress))]
    return [_file_of(result) for result in _made(request, files, options, progress)]


def _made(
    request: wire.Request, photos: list[BinaryIO], options: Options, progress: Progress
) -> list[Result]:
    kind = cast(Kind, request.kind)
    if len(photos) > 1:
        names = [request.name, *(f"Photo {number}" for number in range(2, len(photos) + 1))]
        return [combine(photos, kind, options, names=names, progress=progress).result]
    pipeline.load_body(options)  # so that a wrong file is named at once
    scene = _scenes.observe(photos[0], options, request.name, progress)
    results = pipeline.results_of(scene, kind, options, progress)
    for result in results:
        _scenes.remember(scene, result)
    return results


def _refitted(
    request: wire.Request, files: list[BinaryIO], options: Options, progress: Progress
) -> Correction:
    last, scene, subject = _corrected(request, files, options, progress)
    with _thread_pools.limit(limits=1):  # the matrices are too small to share out
        fit = refit(pipeline.load_body(options), subject.evidence, scene.config, last)
        vertices = transform(fit.camera_from_world, pose_body(fit.model, fit.params).vertices)
        return replace(corrected_to(last, fit), warnings=doubts(fit, vertices, subject.evidence))


def _rebuilt(
    request: wire.Request, files: list[BinaryIO], options: Options, progress: Progress
) -> Result:
    last, scene, subject = _corrected(request, files, options, progress)
    fit = last_fit(pipeline.load_body(options), subject.evidence, scene.config, last)
    main = View(request.name, replace(scene, name=request.name), subject, fit)
    kind, rest = cast(Kind, request.kind), pipeline.share_of(progress, 0.3, 1, 0, 1)
    if others := files[2:]:
        result = combine_with(main, others, kind, options, progress=rest).result
    else:
        result = pipeline.make_result(main.scene, subject, fit, kind, options, rest)
    files[0].seek(0)
    return replace(result, photo_jpeg=files[0].read())  # encoding it again would wear it down


def _corrected(
    request: wire.Request, files: list[BinaryIO], options: Options, progress: Progress
) -> tuple[Correction, Scene, Subject]:
    if request.correction is None or len(files) < 2:
        raise BodycastError("A corrected fit comes as a correction, a photo and a mask.")
    last, mask_png = Correction.read(request.correction), files[1].read()
    scene, subject = _scenes.behind(files[0], mask_png, last, options.completion, progress)
    height, width = scene.photo.rgb.shape[:2]
    evidence = corrected(subject.evidence, last, mask_png, (width, height))
    return last, scene, replace(subject, evidence=replace(evidence, sizes=options.sizes))


def _file_of(result: Result) -> BinaryIO:
    file = io.BytesIO()
    write_result(result, file)
    return file
