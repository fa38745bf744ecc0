"""The backend: finding it, starting it, noticing its death and ending it."""

import os
import secrets
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from bodycast_core.errors import BodycastError
from bodycast_core.formats import wire

from ..install.folder import Installation, InstallState
from ..jobs.process import LoggedProcess

BACKEND_VARIABLE = "BODYCAST_BACKEND"

# Where the command lies in an environment's folder, and in a checkout.
_COMMAND_FOLDERS = ("", "bin", "Scripts", ".venv/bin", ".venv/Scripts")


class NotSetUpError(BodycastError):
    """There is no backend, and set-up is the remedy."""


def find_command(preference: str, installation: Installation) -> Path:
    """The `bodycast` command: by the preference, BODYCAST_BACKEND, the add-on's own, or PATH.

    One that is wrong or unfinished is reported, never passed over for another backend.
    """
    settings = {"the preferences": preference, BACKEND_VARIABLE: os.environ.get(BACKEND_VARIABLE)}
    for source, setting in settings.items():
        if setting:
            if command := _command_at(setting):
                return command
            raise BodycastError(f"There is no bodycast command at '{setting}' (from {source}).")
    state = installation.state()
    if state == InstallState.READY:
        return installation.command
    if state == InstallState.ABSENT and (on_path := shutil.which("bodycast")):
        return Path(on_path)
    raise NotSetUpError(
        f"The backend is {state.name.lower()}. Set it up in the sidebar's Bodycast tab, "
        "or by bpy.ops.bodycast.set_up_backend()."
    )


def _command_at(setting: str) -> Path | None:
    folders = os.pathsep.join(str(Path(setting, folder)) for folder in _COMMAND_FOLDERS)
    found = shutil.which(setting) or shutil.which("bodycast", path=folders)
    return Path(found).absolute() if found else None


class LocalBackend(LoggedProcess):
    """One run of `bodycast serve`. It ends by itself when Blender does, even by a crash."""

    def __init__(self, command: Path, variables: Mapping[str, str] | None = None) -> None:
        self.command, self.variables, self.label = command, variables, f"'{command}'"
        self.token = secrets.token_urlsafe()
        self._port: int | None = None
        own = {wire.TOKEN_VARIABLE: self.token, wire.PATHS_VARIABLE: "1"}
        arguments = command, "serve", "--exit-with-stdin"
        super().__init__("backend", arguments, {**(variables or {}), **own})

    def port(self) -> int | None:
        """The server's port, or None until it listens."""
        self._port = self._port or wire.announced_port(self.output())
        return self._port

    def exit_message(self) -> str:
        """Why a dead backend died, as far as can be told."""
        if self.was_stopped:
            return "The backend was replaced, because the preferences changed. Try again."
        return (
            f"The backend stopped ({self.exit_reason()}). The next job starts it again. "
            f"Its log is {self.log_path}"
        )


@dataclass(frozen=True)
class RemoteBackend:
    """One that the user started, here or at the far end of a tunnel. Its life is theirs."""

    local_port: int
    token: str
    alive = True

    @property
    def label(self) -> str:
        return f"{wire.HOST}:{self.local_port}"

    def port(self) -> int:
        return self.local_port

    def exit_message(self) -> str:
        return f"No backend answers at {self.label}. Start `bodycast serve`, and any tunnel to it."

    def stop(self) -> None:
        """Do nothing: it is the user's to end."""


AnyBackend: TypeAlias = LocalBackend | RemoteBackend
