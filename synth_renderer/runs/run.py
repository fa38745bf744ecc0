"""Fills a dataset: says what it will cost, renders what is missing, and takes stock."""

import itertools
import shutil
import sys
import time
from base64 import b64decode, b64encode
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass

from bodycast_core.errors import BodycastError

from ..plan import Plan
from ..settings import PhotoSettings
from . import executors
from .dataset import Dataset, Key
from .processes import Launch, Message, run_job

MOST_WORKERS = 8  # unless more are asked for: each holds up to 2 GB
_SHEET_SAMPLES = 100
_FAILURES_IN_A_ROW = 3
# A sample's cost on one core, and its size: a fixed part, and a part for each megapixel.
_SECONDS, _SECONDS_PER_MEGAPIXEL = 0.5, 4.0
_BYTES, _BYTES_PER_MEGAPIXEL = 100e3, 4.3e6


@dataclass(frozen=True)
class RunConfig:
    """Where and how to render. None of it changes what the samples show."""

    blender: str | None = None
    device: str = "auto"
    workers: int | None = None
    scheduler: str | None = None
    shard: tuple[int, int] = (1, 1)  # which, from 1, of how many


def fill(dataset: Dataset, plan: Plan, hosts: RunConfig) -> list[Key]:
    """Returns the samples that failed."""
    which, shards = hosts.shard
    mine = [key for key in dataset.wanted() if key[1] % shards == which - 1]
    present = set(dataset.present())
    missing = [key for key in mine if key not in present]
    launch, place = workplace(plan, hosts, len(missing))
    with place as (executor, slots):
        _state_cost(dataset, plan, len(missing), len(mine), slots)
        dataset.discard_unfinished(missing)
        failed = _render(
            dataset, _replies(executor, slots, launch, dataset, missing), len(missing)
        )
        dataset.take_stock()
        photos = [dataset.paths(key)[0].read_bytes() for key in dataset.present()[:_SHEET_SAMPLES]]
        if photos:
            job = {"photos": [b64encode(photo).decode() for photo in photos]}
            reply = reply_of(executor.submit(run_job, launch, job))
            if "sheet" not in reply:
                raise BodycastError(
                    f"The contact sheet failed: {reply.get('refusal') or reply['failure']}"
                )
            dataset.write_contact_sheet(b64decode(reply["sheet"]))
    return failed


def workplace(
    plan: Plan, hosts: RunConfig, jobs: int
) -> tuple[Launch, AbstractContextManager[tuple[Executor, int]]]:
    """How workers start, and an executor for so many jobs."""
    cores = executors.available_cores()
    workers = max(1, min(hosts.workers or min(cores, MOST_WORKERS), jobs))
    threads = 1 if hosts.scheduler or hosts.workers else max(1, cores // workers)
    launch = Launch(plan.to_json(), hosts.blender, hosts.device, threads)
    if hosts.scheduler:
        return launch, executors.cluster(launch, hosts.scheduler)
    return launch, executors.local(launch, workers)


def _state_cost(dataset: Dataset, plan: Plan, missing: int, total: int, slots: int) -> None:
    width, height = plan.size
    megapixels, effort = width * height / 1e6, plan.settings.photo.samples / PhotoSettings.samples
    each = _SECONDS + _SECONDS_PER_MEGAPIXEL * megapixels * (0.3 + 0.7 * effort)
    seconds = missing * each / slots + min(missing, 30) + 3  # assets are prepared on first use
    needed = missing * (_BYTES + _BYTES_PER_MEGAPIXEL * megapixels)
    folder = dataset.folder.absolute()
    free = shutil.disk_usage(
        next(each for each in (folder, *folder.parents) if each.exists())
    ).free
    say(
        f"{missing:,} of {total:,} samples to render at {width}x{height}, {slots} at a time: "
        f"about {_duration(seconds)} and {_amount(needed)} ({_amount(free)} is free)."
    )
    if needed > free:
        raise BodycastError(f"There is not enough room for that in {dataset.folder}.")


def _replies(
    executor: Executor, slots: int, launch: Launch, dataset: Dataset, keys: list[Key]
) -> Iterator[tuple[Key, Message]]:
    """Yield replies as jobs finish. Few wait at a time, so memory does not grow with the count."""
    waiting = iter(keys)
    running: dict[Future[Message], Key] = {}
    while True:
        for split, index in itertools.islice(waiting, 2 * slots - len(running)):
            job = {"split": split, "index": index, "dataset": dataset.digest}
            running[executor.submit(run_job, launch, job)] = split, index
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), reply_of(future)


def reply_of(future: Future[Message]) -> Message:
    try:
        return future.result()
    except BodycastError as error:
        return {"refusal": str(error)}
    except Exception as error:  # a cluster's: a worker without Bodycast, or too many that died
        return {"failure": f"{type(error).__name__}: {error}"}


def _render(dataset: Dataset, replies: Iterator[tuple[Key, Message]], total: int) -> list[Key]:
    failed: list[Key] = []
    started = reported = time.monotonic()
    done = in_a_row = 0
    for key, reply in replies:
        if "refusal" in reply:
            raise BodycastError(reply["refusal"])
        if "failure" in reply:
            say(f"Sample {key[1]} ({key[0]}) failed: {reply['failure']}")
            failed.append(key)
            if (in_a_row := in_a_row + 1) == _FAILURES_IN_A_ROW:
                raise BodycastError(f"{in_a_row} samples failed in a row, so the run has stopped.")
            continue
        if not done:
            say(reply["engine"])
        news = {name: why for name, why in reply["broken"].items() if name not in dataset.skipped}
        for name, why in news.items():
            say(f"Skipping {name}: {why}")
        dataset.skipped |= news
        if news or not done:  # a run that renders nothing does not lay claim to the folder
            dataset.write_manifest()
        dataset.write(key, b64decode(reply["photo"]), b64decode(reply["truth"]))
        done, in_a_row, now = done + 1, 0, time.monotonic()
        if now - reported > (0.5 if sys.stderr.isatty() else 10) or done + len(failed) == total:
            reported, each = now, (now - started) / done
            left = _duration(each * (total - done - len(failed)))
            say(f"{done:,} of {total:,}, {each:.2f} s each, {left} left", passing=done < total)
    return failed


def say(text: str, passing: bool = False) -> None:
    """Print a line. On a terminal, the next replaces a passing one."""
    terminal = sys.stderr.isatty()
    print(
        text.ljust(60 * terminal),
        end="\r" if passing and terminal else "\n",
        file=sys.stderr,
        flush=True,
    )


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _amount(count: float) -> str:
    return f"{count / 1e6:.0f} MB" if count < 1e9 else f"{count / 1e9:.1f} GB"
