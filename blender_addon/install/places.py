"""Where the backend goes by default, and where the add-on's first release put it."""

import os
import sys
from pathlib import Path

from .folder import FOLDER_NAME, Installation


def local_data_folder() -> Path:
    """The system's folder for a user's program data. It neither roams nor syncs.

    Blender's profile would not do: each new version copies it, by paths too long for Windows.
    """
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    variable, default = (
        ("LOCALAPPDATA", "AppData/Local")
        if sys.platform == "win32"
        else ("XDG_DATA_HOME", ".local/share")
    )
    folder = Path(os.environ.get(variable, ""))
    return folder if folder.is_absolute() else Path.home() / default


def old_backends(profiles: Path, in_use: Installation) -> list[Path]:
    """The folders of other backends in Blender's profiles, one for each version in `profiles`."""
    found = [*profiles.glob(f"[0-9]*.[0-9]*/extensions/.user/*/bodycast/{FOLDER_NAME}")]
    folders = {folder.resolve() for folder in (*found, in_use.former) if folder}
    return sorted(folders - {in_use.folder.resolve()})
