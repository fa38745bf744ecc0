"""Going through a command's inputs, with one progress bar, carrying on past those that fail."""

import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import psutil
import torch
from tqdm import tqdm

from bodycast_core.errors import CancelledError, explain

from ..networks.devices import torch_threads
from ..runtime.progress import Reporter, progress_bar
from ..runtime.threads import one_blas_thread, prefetched
from .workers import THREADS_HERE, Workers

_Made = TypeVar("_Made")
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_WORKER_BYTES = 3e9  # the most that one holds, and a share of what this process will


def workers_for(inputs: int, inputs_each: int) -> int:
    """Count the workers that the cores and the memory allow, if each needs so many inputs."""
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # psutil sees the whole machine, and no container's limit
        free = min(free, int(_CONTAINER_LIMIT.read_text()))
    room = int(free / _WORKER_BYTES) - 1
    return max(min(inputs // inputs_each, torch.get_num_threads() - 1, room), 0)


def process_each(
    inputs: Sequence[tuple[Path, str]],
    make: Callable[[Path, str, Reporter], _Made],
    deliver: Callable[[Path, str, _Made], None],
    workers: Workers | None = None,
) -> int:
    """Make something of each named input, deliver those in order, and give the exit status.

    Given the `workers` that `make` uses, and the cores for it, the next ones are made meanwhile.
    """
    at_once = 0
    if workers and min(len(inputs), torch.get_num_threads()) >= THREADS_HERE:
        at_once = max(len(workers.processes) + 1, THREADS_HERE)
    status, shares, stopped = 0, [0.0] * len(inputs), threading.Event()

    def listen(number: int, done: float, step: str) -> None:
        if stopped.is_set():
            raise CancelledError
        shares[number] = done
        whole(step, sum(shares) / len(shares))

    def attempt(number: int) -> _Made | Exception:
        try:
            return make(*inputs[number], Reporter(partial(listen, number)))
        except Exception as error:
            return error
        finally:
            shares[number] = 1

    def stop() -> None:
        stopped.set()
        if workers:
            workers.close()

    with (
        progress_bar(len(inputs)) as whole,
        torch_threads(torch.get_num_threads() // max(at_once, 1)),
        one_blas_thread(),  # or the first thread to finish would lift the other's limit
        closing(prefetched(attempt, range(len(inputs)), at_once, stop)) as attempts,
    ):
        for (path, name), made in zip(inputs, attempts, strict=True):
            try:
                if isinstance(made, Exception):
                    raise made
                deliver(path, name, made)
            except (ImportError, BrokenPipeError):  # these would fail every input
                raise
            except Exception as error:
                tqdm.write(f"{path}: {explain(error)}", sys.stderr)
                status = 1
    return status
