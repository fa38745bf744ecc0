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
from typing import IO, TypeVar

from ..runtime.memory import frozen_gc
from ..runtime.progress import SILENT, Reporter
from ..runtime.start_up import skip_unused_imports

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
        self._idle: list[_Worker] = []
        self._free_here, self._changed = THREADS_HERE, threading.Condition()

    def start(self, prepare: Callable[..., object], threads: int) -> threading.Thread:
        """Start one worker. It is ready once it has prepared, which the returned thread awaits."""
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(threads)),
        )
        self.processes.append(worker)
        waiting = threading.Thread(target=self._ask, args=(worker, prepare))
        waiting.start()
        return waiting

    def run(self, work: Callable[..., _Made], progress: Reporter) -> _Made:
        if (worker := self._take(self._idle)) is not None:
            if made := self._ask(worker, work):
                return made[0]
            self._take([])
        try:
            return work(progress=progress)
        finally:
            with self._changed:
                self._free_here += 1
                self._changed.notify_all()

    def close(self) -> None:
        """End the workers at once."""
        for worker in self.processes:
            with suppress(OSError), worker:
                worker.kill()

    def _take(self, idle: list[_Worker]) -> _Worker | None:
        """Wait for one of the idle workers, or else for a turn here."""
        with self._changed:
            self._changed.wait_for(lambda: idle or self._free_here)
            if idle:
                return idle.pop()
            self._free_here -= 1
        return None

    def _ask(self, worker: _Worker, work: Callable[..., _Made]) -> Sequence[_Made]:
        """Give what a worker makes, or nothing. If it still lives, it is idle afterwards."""
        assert worker.stdin and worker.stdout
        with suppress(*_GONE):
            _send(work, worker.stdin)
            made: Sequence[_Made] = pickle.load(worker.stdout)
            with self._changed:
                self._idle.append(worker)
                self._changed.notify_all()
            return made
        return ()


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _serve() -> None:
    """Answer until standard input closes, which raises, as it does however the command ends."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what libraries print would be taken for an answer
    skip_unused_imports()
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
