"""Going through a command's inputs, with one progress bar, carrying on past those that fail."""

import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TypeVar

import torch
from tqdm import tqdm

from bodycast_core.errors import CancelledError, explain

from ..networks.devices import torch_threads
from ..runtime.progress import Reporter, progress_bar
from ..runtime.threads import one_blas_thread, prefetched

_Made = TypeVar("_Made")
_AT_ONCE = 2  # half of a photo's work holds Python's lock, so a third would only take memory


def process_each(
    inputs: Sequence[tuple[Path, str]],
    make: Callable[[Path, str, Reporter], _Made],
    deliver: Callable[[Path, str, _Made], None],
    overlap: bool = False,
) -> int:
    """Make something of each named input, deliver those in order, and give the exit status.

    With `overlap`, and the cores for it, the next ones are made meanwhile.
    """
    workers = _AT_ONCE * (overlap and min(len(inputs), torch.get_num_threads()) >= _AT_ONCE)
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

    with (
        progress_bar(len(inputs)) as whole,
        torch_threads(torch.get_num_threads() // max(workers, 1)),
        one_blas_thread(),  # or the first thread to finish would lift the other's limit
        closing(prefetched(attempt, range(len(inputs)), workers, stopped.set)) as attempts,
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
