"""The Python API, in this process."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import bodycast

from .cases import Case, Door, Export, Make, Timing, Track


@contextmanager
def opened() -> Iterator[Door]:
    yield _time


def _time(case: Case, folder: Path) -> Timing | None:
    match case:
        case Make():
            photos, start = case.copies(folder), time.perf_counter()
            case.check(sum(_make(case, photo) for photo in photos), len(photos))
            return Timing((time.perf_counter() - start) / len(photos))
        case Export(path, suffix, motion, options):
            result, start = bodycast.load(path), time.perf_counter()
            bodycast.save_as(result, folder / f"out{suffix}", motion=motion, **options)
            return Timing(time.perf_counter() - start)
        case Track(video, frames):
            start = time.perf_counter()
            bodycast.track(video)
            return Timing((time.perf_counter() - start) / frames)
    return None


def _make(case: Make, photo: Path) -> int:
    """How many people were made."""
    if case.people > 1:
        return len(bodycast.everyone(photo, case.kind))
    if case.more_photos:
        bodycast.one_person([photo, *case.more_photos], case.kind)
    else:
        getattr(bodycast, case.kind)(photo, completion=case.completion, **case.options)
    return 1
