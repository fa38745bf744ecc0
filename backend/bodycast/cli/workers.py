"""Worker processes, which give a long batch the cores that Python's lock keeps from threads.

A worker only computes, so it may be killed at any time. Whatever it fails at is done again here.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, TypeVar

from ..runtime.memory import frozen_gc
from ..runtime.progress import SILENT, Reporter
from ..runtime.start_up import skip_mediapipe_drawing

_Made = TypeVar("_Made")
_Worker = subprocess.Popen[bytes]
_GONE = (OSError, EOFError, ValueError, pickle.UnpicklingError)

THREADS_HERE = 2  # half of a photo's work holds Python's lock, so a third would only take memory


class Workers:
    """Runs work in a process that is ready and idle, and else in the calling thread.

    Work is a picklable function that takes `progress`, which a worker does not report.
    """

    def __init__(self) -> None:
        self.processes: list[_Worker] = []
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        self._here = threading.Semaphore(THREADS_HERE)

    def start(self, prepare: Callable[..., object], threads: int) -> threading.Thread:
        """Start one worker. It is ready once it has prepared, which the returned thread awaits."""
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"},
        )
        self.processes.append(worker)
        waiting = threading.Thread(target=self._ask, args=(worker, prepare))
        waiting.start()
        return waiting

    def run(self, work: Callable[..., _Made], progress: Reporter) -> _Made:
        with suppress(Empty):
            if made := self._ask(self._idle.get_nowait(), work):
                return made[0]
        with self._here:
            return work(progress=progress)

    def close(self) -> None:
        """End the workers at once."""
        for worker in self.processes:
            with suppress(BrokenPipeError), worker:
                worker.kill()

    def _ask(self, worker: _Worker, work: Callable[..., _Made]) -> Sequence[_Made]:
        """Give what a worker makes, or nothing. If it still lives, it is idle afterwards."""
        assert worker.stdin and worker.stdout
        with suppress(*_GONE):
            _send(work, worker.stdin)
            made: Sequence[_Made] = pickle.load(worker.stdout)
            self._idle.put(worker)
            return made
        return ()


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _serve() -> None:
    """Answer until standard input closes, which raises, as it does however the command ends."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what libraries print would be taken for an answer
    skip_mediapipe_drawing()
    with frozen_gc():  # the first work imports torch
        work = pickle.load(sys.stdin.buffer)
    while True:
        made = []
        with suppress(Exception):
            made.append(work(progress=SILENT))
        _send(made, answers)
        work = pickle.load(sys.stdin.buffer)


if __name__ == "__main__":
    _serve()
