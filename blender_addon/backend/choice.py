"""Choosing the backend that the preferences ask for."""

from pathlib import Path

import bpy

from bodycast_core.errors import BodycastError

from .. import preferences
from ..install.folder import Installation, installation_in
from ..install.places import local_data_folder
from ..preferences import typed_path, user_folder
from .server import AnyBackend, LocalBackend, RemoteBackend, find_command


def installation() -> Installation:
    parent = typed_path(preferences.get().backend_folder) or local_data_folder()
    return installation_in(parent, former_parent=user_folder())


def backend_command() -> Path:
    return find_command(str(typed_path(preferences.get().backend_path) or ""), installation())


def backend_variables(command: Path) -> dict[str, str]:
    own = installation()
    offline = {} if bpy.app.online_access else {"HF_HUB_OFFLINE": "1"}
    return (own.variables if command == own.command else {}) | offline


def chosen_backend() -> Path | RemoteBackend:
    """Find the local command, or the remote backend. Raises if the preferences lead to none."""
    settings = preferences.get()
    if settings.source == "LOCAL":
        return backend_command()
    if not settings.token.strip():
        raise BodycastError("Give the token that `bodycast serve` printed.")
    return RemoteBackend(settings.port, settings.token.strip())


def backend_for(current: AnyBackend | None) -> AnyBackend:
    """Keep `current` if it is alive and still what the preferences ask for, or start another."""
    chosen = chosen_backend()
    if isinstance(chosen, RemoteBackend):
        return current if current is not None and current == chosen else chosen
    wanted = chosen, backend_variables(chosen)
    same = isinstance(current, LocalBackend) and (current.command, current.variables) == wanted
    return current if current is not None and same and current.alive else LocalBackend(*wanted)
