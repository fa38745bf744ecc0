"""A program that runs beside Blender, with no console window and no thread to watch it."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from bodycast_core.errors import BodycastError

_BLENDERS_OWN_VARIABLES = ("PYTHONHOME", "PYTHONPATH")
_TAIL_BYTES = 2**16
_GOING_SECONDS = 0.05


def _users_environment() -> dict[str, str]:
    """The environment without what belongs to Blender's own Python.

    Unless the user has set SSL_CERT_FILE, Blender points it at its own list of certificates,
    which would hide those that a company has put in the system's store.
    """
    environment = {k: v for k, v in os.environ.items() if k not in _BLENDERS_OWN_VARIABLES}
    bundle = Path(environment.get("SSL_CERT_FILE", ""))
    if (
        bundle.match("certifi/cacert.pem")
        and Path(sys.prefix).resolve() in bundle.resolve().parents
    ):
        del environment["SSL_CERT_FILE"]
    return environment


class LoggedProcess:
    """A child process whose output goes to a log file.

    A pipe would fill up, and Windows cannot poll one.
    Its standard input is a pipe, which the system closes however Blender ends.
    """

    must_be_killed = True  # or it tidies up, and ends by itself, when its input closes
    was_stopped = False

    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        variables: Mapping[str, str] | None = None,
        *,
        stderr_only: bool = False,
    ) -> None:
        try:
            log, log_path = tempfile.mkstemp(prefix=f"bodycast-{name}-", suffix=".log")
        except OSError as error:
            raise BodycastError(f"The {name} has no room for its log: {error}") from error
        self.log_path = Path(log_path)
        try:
            with os.fdopen(log, "wb", buffering=0) as output:
                output.write(b"\n")  # on a full disk, the program would have no way to say so
                self.process = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL if stderr_only else output,
                    stderr=output,
                    env={**_users_environment(), **(variables or {}), "PYTHONUTF8": "1"},
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
        except OSError as error:
            self.log_path.unlink()
            raise BodycastError(f"The {name} '{command[0]}' could not start: {error}") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def alive(self) -> bool:
        return not self.was_stopped and self.process.poll() is None

    def output(self) -> str:
        """The end of what it has printed."""
        try:
            with self.log_path.open("rb") as log:
                log.seek(max(0, log.seek(0, os.SEEK_END) - _TAIL_BYTES))
                return log.read().decode(errors="replace")
        except FileNotFoundError:  # systems clean their temporary folders
            return ""

    def last_line(self) -> str:
        return self.output().strip().rpartition("\n")[2][:300]

    def exit_reason(self) -> str:
        status = self.process.returncode
        if status == -getattr(signal, "SIGKILL", 9):
            return "it was killed, perhaps for lack of memory"
        if status < 0:
            return f"signal {-status}"
        return f"exit status {status}: {self.last_line()}".rstrip(": ")

    def stop(self) -> None:
        """End it, and keep its log only if it had failed. A large one is not waited for."""
        failed, self.was_stopped = self.process.poll(), self.was_stopped or self.alive
        assert self.process.stdin is not None
        self.process.stdin.close()  # this reaches a program behind a launcher too
        if self.must_be_killed:
            self.process.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(_GOING_SECONDS)
        if not failed:
            with contextlib.suppress(OSError):  # Windows holds it until all writers have gone
                self.log_path.unlink()
