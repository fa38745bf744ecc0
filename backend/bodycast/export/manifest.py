"""Telling the files that Bodycast wrote into a folder from those that the user has changed since.

The SHA-256 digests are JSON in the zip comment of the folder's result.npz. So they travel with the
folder, and go when another program writes that file anew.
"""

import hashlib
import json
import zipfile
from collections.abc import Iterable
from pathlib import Path

from bodycast_core.result_file import FILE_NAME


def write_manifest(folder: Path, names: Iterable[str]) -> None:
    digests = {name: _digest(folder / name) for name in names}
    with zipfile.ZipFile(folder / FILE_NAME, "a") as archive:
        archive.comment = json.dumps(digests).encode()


def are_unchanged(folder: Path, names: Iterable[str]) -> bool:
    """Whether all these files are as they were written. Without a manifest that is not known."""
    try:
        with zipfile.ZipFile(folder / FILE_NAME) as archive:
            digests = json.loads(archive.comment)
        return all(
            not (folder / name).is_symlink() and digests[name] == _digest(folder / name)
            for name in names
        )
    except (OSError, zipfile.BadZipFile, ValueError, LookupError, TypeError, RecursionError):
        return False


def _digest(path: Path) -> str:
    """Hash a file's content; for the archive, which holds the hashes, its members' checksums."""
    if path.name != FILE_NAME:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    with zipfile.ZipFile(path) as archive:
        members = [(each.filename, each.CRC) for each in archive.infolist()]
    return hashlib.sha256(json.dumps(members).encode()).hexdigest()
