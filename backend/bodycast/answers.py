"""What the server answers each request with: the pipeline's results, as files in memory."""

import io
import json
from dataclasses import fields
from typing import BinaryIO, cast

from bodycast_core import wire
from bodycast_core.result import Result
from bodycast_core.result_file import write_result

from . import pipeline
from .observation import Progress
from .options import Kind, Options
from .thumbnails import thumbnail


def options_of(request: wire.Request) -> Options:
    names = {field.name for field in fields(Options)}
    return Options(**{name: value for name, value in vars(request).items() if name in names})


def answer(request: wire.Request, files: list[BinaryIO], progress: Progress) -> list[BinaryIO]:
    options = options_of(request)
    if request.kind == "people":
        scene = pipeline.observe(files[0], options, name=request.name, progress=progress)
        boxes = json.dumps(scene.boxes.tolist()).encode()
        return [io.BytesIO(thumbnail(scene.photo.rgb, scene.boxes)), io.BytesIO(boxes)]
    kind = cast(Kind, request.kind)
    results = pipeline.run_people(files[0], kind, options, name=request.name, progress=progress)
    return [_file_of(result) for result in results]


def _file_of(result: Result) -> BinaryIO:
    file = io.BytesIO()
    write_result(result, file)
    return file
