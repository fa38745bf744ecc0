"""The `bodycast` command. One photo alone is cold, and each further one of a batch is warm."""

import os
import re
import subprocess
import sysconfig
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from .cases import Case, Door, Export, Help, Make, Render, Timing, Track, Train

COMMAND = Path(sysconfig.get_path("scripts"), "bodycast")
_LEAST_BATCH = 5  # two photos are made at once
_VARIABLES = {"PYTHONUNBUFFERED": "1", "TQDM_BAR_FORMAT": "{n} {unit}s in {elapsed_s} s"}


@dataclass(frozen=True)
class _Line:
    text: str
    seconds: float  # since the start
    resident_bytes: int


@dataclass(frozen=True)
class _Run:
    lines: list[_Line]
    seconds: float
    peak_gigabytes: float


@contextmanager
def opened() -> Iterator[Door]:
    yield _time


def _time(case: Case, folder: Path) -> Timing | None:
    output = folder / "out"
    match case:
        case Help():
            return Timing(cold=_run("--help").seconds)
        case Make():
            return _make(case, folder, output)
        case Export(result, suffix, motion, options):
            flags = _flags(options)
            command = ("animate", result, motion) if motion else ("export", result)
            return Timing(cold=_run(*command, "-o", output.with_suffix(suffix), *flags).seconds)
        case Track(video, frames):
            run = _run("track", video, "-o", output)
            return Timing(cold=run.seconds / frames, gigabytes=run.peak_gigabytes)
        case Render(count, (width, height), assets):
            flags = [f"--count={count}", f"--size={width}x{height}"]
            run = _run("render", "-o", output, *flags, *[f"--assets={assets}"] * bool(assets))
            return _first_and_later(run, case.seconds_a_sample(output), count)
        case Train(dataset, steps):
            run = _run("train", dataset, "-o", output, f"--steps={steps}")
            said = "".join(line.text for line in run.lines)
            seconds = float(re.findall(rf"\b{steps} steps in (\S+) s", said)[-1])
            return _first_and_later(run, seconds / steps, steps)
    return None


def _make(case: Make, folder: Path, output: Path) -> Timing:
    is_plain = case.people == 1 and not (case.more_photos or case.options)  # others run once
    photos = case.copies(folder, _LEAST_BATCH if is_plain else 1)
    flags = ["--completion"] * case.completion + ["--person=all"] * (case.people > 1)
    flags += ["--same-person"] * bool(case.more_photos) + _flags(case.options)
    run = _run(case.kind, *photos, *case.more_photos, "-o", output, *flags)
    done = [
        line for line in run.lines if re.match(rf"{re.escape(str(output))}.*: height", line.text)
    ]
    case.check(len(done), len(photos))
    if not is_plain:
        return Timing(cold=run.seconds, gigabytes=run.peak_gigabytes)
    gaps, sizes = np.diff([line.seconds for line in done]), [line.resident_bytes for line in done]
    cold = _run(case.kind, photos[0], "-o", folder / "alone", *flags).seconds
    quarter = len(gaps) // 8 * 2  # photos end in pairs
    return Timing(
        warm=(run.seconds - cold) / (len(photos) - 1),
        cold=cold,
        gigabytes=run.peak_gigabytes,
        time_growth=gaps[-quarter:].mean() / gaps[:quarter].mean() if quarter else None,
        memory_growth=max(sizes[-quarter:]) / max(sizes[: quarter + 1]) if quarter else None,
    )


def _flags(options: Mapping[str, object]) -> list[str]:
    flags = {"--for" if name == "engine" else f"--{name}": each for name, each in options.items()}
    return [flag if each is True else f"{flag}={each}" for flag, each in flags.items()]


def _first_and_later(run: _Run, warm: float, count: int) -> Timing:
    return Timing(warm=warm, cold=run.seconds - (count - 1) * warm)


def _run(*arguments: object) -> _Run:
    start = time.perf_counter()
    with psutil.Popen(
        [COMMAND, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | _VARIABLES,
    ) as process:
        lines = [
            _Line(text, time.perf_counter() - start, process.memory_info().rss)
            for text in process.stdout
        ]
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError("".join(line.text for line in lines))
    return _Run(lines, time.perf_counter() - start, used.ru_maxrss * 1024 / 1e9)
