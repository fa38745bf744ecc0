"""The socket of `bodycast serve`, by the add-on's client but without Blender."""

import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from blender_addon.backend.client import BackendJob
from blender_addon.backend.server import LocalBackend
from bodycast_core.formats.wire import Request
from bodycast_core.records.pins import Correction
from bodycast_core.result_file import read_result

from .cases import Case, Door, Make, Refit, Timing, Track
from .command_line import COMMAND


@contextmanager
def opened() -> Iterator[Door]:
    backend = LocalBackend(COMMAND)
    try:
        yield partial(_time, backend)
    finally:
        backend.stop()


def _time(backend: LocalBackend, case: Case, folder: Path) -> Timing | None:
    match case:
        case Make():
            person = "all" if case.people > 1 else 1
            options = {"person": person, "completion": case.completion, **case.options}
            request = Request(case.kind, "photo", **options)
            photos, start = case.copies(folder), time.perf_counter()
            answers = (_ask(backend, request, [photo, *case.more_photos]) for photo in photos)
            case.check(sum(map(len, answers)), len(photos))
            return Timing((time.perf_counter() - start) / len(photos))
        case Refit(photo):
            fit = read_result(_ask(backend, Request("fit", "photo"), [photo])[0])
            last, seconds = Correction.of(fit), []
            for edits in case.edits(last):
                start = time.perf_counter()
                request = Request("refit", "photo", replace(last, edits=edits).text())
                (answer,) = _ask(backend, request, [fit.photo_jpeg, fit.mask_png])
                last = Correction.read(answer.read().decode())
                seconds.append(time.perf_counter() - start)
            return Timing(statistics.median(seconds))
        case Track(video, frames):
            start = time.perf_counter()
            _ask(backend, Request("track", video.stem, video=str(video)), [b""])
            return Timing((time.perf_counter() - start) / frames)
    return None


def _ask(backend: LocalBackend, request: Request, files: Sequence[Path | bytes]) -> list[BinaryIO]:
    with closing(BackendJob(backend, request, files)) as job:
        while (answer := job.advance(1)) is None:
            time.sleep(0.001)
    return answer
