"""The backend's process: finding it, starting it, noticing its death and ending it."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from bodycast_core import wire
from bodycast_core.errors import BodycastError

BACKEND_VARIABLE = "BODYCAST_BACKEND"

# Where the command lies in an environment's folder, and in a checkout.
_COMMAND_FOLDERS = ("", "bin", "Scripts", ".venv/bin", ".venv/Scripts")
_BLENDERS_OWN_VARIABLES = ("PYTHONHOME", "PYTHONPATH")


def find_command(preference: str) -> Path:
    """The `bodycast` command: by the preference, else BODYCAST_BACKEND, else PATH.

    A setting that is wrong is reported, never passed over for another backend.
    """
    settings = {"the preferences": preference, BACKEND_VARIABLE: os.environ.get(BACKEND_VARIABLE)}
    for source, setting in settings.items():
        if setting:
            if command := _command_at(setting):
                return command
            raise BodycastError(f"There is no bodycast command at '{setting}' (from {source}).")
    if on_path := shutil.which("bodycast"):
        return Path(on_path)
    raise BodycastError(
        "The backend was not found. Install it as Bodycast's README says, then choose its folder."
    )


def _command_at(setting: str) -> Path | None:
    folders = os.pathsep.join(str(Path(setting, folder)) for folder in _COMMAND_FOLDERS)
    found = shutil.which(setting) or shutil.which("bodycast", path=folders)
    return Path(found).absolute() if found else None


class Backend:
    """One run of `bodycast serve`. It ends by itself when Blender does, even by a crash.

    Its output goes to a file: a pipe would fill up, and Windows cannot poll one.
    """

    def __init__(self, command: Path) -> None:
        self.command = command
        self.token = secrets.token_urlsafe()
        self._port: int | None = None
        environment = {k: v for k, v in os.environ.items() if k not in _BLENDERS_OWN_VARIABLES}
        environment |= {wire.TOKEN_VARIABLE: self.token, "PYTHONUTF8": "1"}
        log, log_path = tempfile.mkstemp(prefix="bodycast-backend-", suffix=".log")
        self.log_path = Path(log_path)
        try:
            with os.fdopen(log, "wb") as output:
                self.process = subprocess.Popen(
                    [command, "serve", "--exit-with-stdin"],
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    env=environment,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
        except OSError as error:
            self.log_path.unlink()
            raise BodycastError(f"The backend '{command}' could not start: {error}") from error

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def port(self) -> int | None:
        """None until the server listens."""
        self._port = self._port or wire.announced_port(self._output())
        return self._port

    def obituary(self) -> str:
        """Why a dead backend died, as far as can be told."""
        status = self.process.returncode
        if status == -getattr(signal, "SIGKILL", 9):
            cause = "it was killed, perhaps for lack of memory"
        elif status < 0:
            cause = f"signal {-status}"
        else:
            last_line = self._output().strip().rpartition("\n")[2]
            cause = f"exit status {status}: {last_line[:300]}".rstrip(": ")
        return (
            f"The backend stopped ({cause}). The next job starts it again. "
            f"Its log is {self.log_path}"
        )

    def stop(self) -> None:
        """End it now. The log of a backend that died is kept."""
        was_alive = self.alive
        assert self.process.stdin is not None
        self.process.stdin.close()  # this reaches the server behind a launcher script too
        self.process.kill()
        self.process.wait()
        if was_alive:
            with contextlib.suppress(OSError):  # Windows holds it until the server has gone
                self.log_path.unlink()

    def _output(self) -> str:
        try:
            return self.log_path.read_text("utf-8", "replace")
        except FileNotFoundError:  # systems clean their temporary folders
            return ""
