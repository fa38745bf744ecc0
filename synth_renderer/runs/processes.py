"""Worker processes, seen from outside. They end when their input closes, so none is orphaned."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bodycast_core.errors import BodycastError

REPLY_MARK = "bodycast-reply "  # Blender prints lines of its own before the script starts
SCRIPT = Path(__file__).resolve().parents[1] / "render.py"
_ATTEMPTS = 2
_ENVIRONMENT = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "OMP", "MKL")},
    # glibc would hand every large array back to the kernel, and fault it in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "MALLOC_ARENA_MAX": "2",
}

Message = dict[str, Any]


@dataclass(frozen=True)
class Launch:
    """How a run's workers start. It is plain data, so that it can travel to a cluster."""

    plan: str  # as JSON
    blender: str | None  # an executable; None for the bpy module
    device: str
    threads: int  # for each worker

    @property
    def command(self) -> list[str]:
        host = [sys.executable, "-P"]
        if self.blender:
            host = [self.blender, "-b", "--factory-startup", "-t", str(self.threads), "-P"]
        return [*host, str(SCRIPT), "--", "--worker"]


class _Worker:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        pipe = subprocess.PIPE
        try:
            self.process: Any = subprocess.Popen(
                launch.command,
                stdin=pipe,
                stdout=pipe,
                stderr=self._log,
                env=os.environ | _ENVIRONMENT,
                process_group=0,  # Ctrl-C is the parent's to handle
            )
        except OSError as error:
            raise BodycastError(f"Cannot start {launch.command[0]}: {error.strerror}.") from error

    def ask(self, job: Message) -> Message:
        launch, mark = self._launch, REPLY_MARK.encode()
        request = {
            "plan": launch.plan,
            "device": launch.device,
            "threads": launch.threads,
            "job": job,
        }
        with suppress(OSError):  # it has died, as the end of its output will show
            self.process.stdin.write(json.dumps(request).encode() + b"\n")
            self.process.stdin.flush()
        for line in self.process.stdout:
            if line.startswith(mark) and line.endswith(b"\n"):
                return json.loads(line.removeprefix(mark))
        status = self.process.wait()
        self._log.seek(0)
        said = self._log.read()[-1000:].decode(errors="replace").strip()
        return {"failure": f"Blender stopped with status {status}. {said}"}

    def close(self) -> None:
        with suppress(OSError):
            self.process.stdin.close()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.process.stdout.close()
        self._log.close()


_idle: defaultdict[Launch, list[_Worker]] = defaultdict(list)
_lock = threading.Lock()


def run_job(launch: Launch, job: Message) -> Message:
    """A worker's reply. Any thread may call it; workers are started as needed and kept warm.

    A job that fails is tried once more, in a fresh process.
    """
    with _lock:
        worker = _idle[launch].pop() if _idle[launch] else None
    for _ in range(_ATTEMPTS):
        worker = worker or _Worker(launch)
        reply = worker.ask(job)
        if "failure" not in reply:
            with _lock:
                _idle[launch].append(worker)
            break
        worker.close()
        worker = None
    return reply


def stop_workers(launch: Launch) -> None:
    with _lock:
        workers = _idle.pop(launch, [])
    for worker in workers:
        worker.close()
