"""The folder that holds a backend which the add-on set up: its layout, state and lock."""

import contextlib
import ctypes
import enum
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bodycast_core.errors import BodycastError

PAYLOAD = Path(__file__).parent / "payload"  # build_addon.py fills it
DIGEST_FILE = "digest.txt"
FOLDER_NAME = "bodycast-backend"

_TRASH, _LOCK = "trash", "lock"
_RELEASE_SECONDS = 3  # a process that has just ended, or a virus scanner, holds files a while


class InstallState(enum.Enum):
    ABSENT = enum.auto()
    UNFINISHED = enum.auto()
    OUTDATED = enum.auto()  # made by another zip, or in another place
    READY = enum.auto()


@dataclass(frozen=True)
class Installation:
    folder: Path
    payload: Path = PAYLOAD
    windows: bool = os.name == "nt"
    former: Path | None = None  # a backend in this Blender's profile, which this one replaces

    @property
    def environment(self) -> Path:
        return self.folder / "env"

    @property
    def command(self) -> Path:
        return self.environment / ("Scripts/bodycast.exe" if self.windows else "bin/bodycast")

    @property
    def uv(self) -> Path:
        return self.folder / "uv" / "bin" / ("uv.exe" if self.windows else "uv")

    @property
    def log(self) -> Path:
        return self.folder / "set-up.log"

    @property
    def cache(self) -> Path:
        return self.folder / "cache"

    @property
    def models(self) -> Path:
        return self.folder / "models"

    @property
    def is_empty(self) -> bool:
        return not self._parts()

    @property
    def variables(self) -> dict[str, str]:
        """The command's environment, which keeps its downloads here, where removal finds them."""
        models = str(self.models)
        return {"HF_HOME": models, "HF_HUB_CACHE": models, "HF_HUB_DISABLE_TELEMETRY": "1"}

    def state(self) -> InstallState:
        try:
            seal = self._seal_file.read_bytes()
        except OSError:
            if self.is_empty:
                return InstallState.OUTDATED if self.former else InstallState.ABSENT
            return InstallState.UNFINISHED
        if not self.command.exists():
            return InstallState.UNFINISHED
        return InstallState.READY if seal == self._seal() else InstallState.OUTDATED

    def seal(self) -> None:
        """Set-up's last act. The seal lies in the environment, so neither outlives the other."""
        self._seal_file.write_bytes(self._seal())

    def megabytes(self) -> float:
        """The size on disk, less the environment, whose files are links to those in the cache."""
        return sum(_bytes_in(part) for part in self._parts() if part != self.environment) / 1e6

    def take_downloads(self, other: "Installation") -> None:
        """Move another backend's downloads here, if they can go without being copied."""
        for theirs, ours in ((other.cache, self.cache), (other.models, self.models)):
            if theirs.exists() and not ours.exists():
                with contextlib.suppress(OSError):  # on another drive: they are downloaded again
                    theirs.rename(ours)

    def unused_downloads(self) -> list[str]:
        """The packages that the cache holds in a version or a build that is not installed."""
        installed = {each.name for each in self.environment.glob(f"{self._packages}/*.dist-info")}
        cached = {each.name for each in self.cache.glob("archive-*/*/*.dist-info")}
        return sorted({name.partition("-")[0] for name in cached - installed})

    def remove(self) -> None:
        with self.locked():
            self.clear()
        shutil.rmtree(self.folder, ignore_errors=True)  # Windows kept the lock until now
        if self.folder.exists():
            raise BodycastError(f"Some files in '{self.folder}' are in use. Try again later.")

    def clear(self, *kept: Path) -> None:
        self.delete(self.environment, *(part for part in self._parts() if part not in kept))

    def delete(self, *parts: Path) -> None:
        """Delete the parts, each whole or not at all: Windows will not move one that is in use."""
        trash = self.folder / _TRASH
        trash.mkdir(exist_ok=True)
        try:
            for part in parts:
                if part.exists() and part != trash:
                    _move_when_free(part, Path(tempfile.mkdtemp(dir=trash), "x"))
        finally:
            shutil.rmtree(of_any_length(trash, self.windows), ignore_errors=True)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Lock out other workers. The system frees the lock however its holder ends.

        The lock is the first file of a folder that set-up made, so one without it is the user's.
        """
        if not (self.folder / _LOCK).exists() and {part.name for part in self._parts()} - {_TRASH}:
            raise BodycastError(
                f"'{self.folder}' holds files that set-up did not make, and is left alone. "
                "Rename that folder, or install somewhere else."
            )
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / _LOCK).open("ab") as file:
            try:
                _lock(file.fileno())
            except OSError as error:
                raise BodycastError(
                    "Another Blender is working on the backend. Wait for it to finish."
                ) from error
            yield

    @property
    def _packages(self) -> str:
        return "Lib/site-packages" if self.windows else "lib/*/site-packages"

    @property
    def _seal_file(self) -> Path:
        return self.environment / "seal.txt"

    def _seal(self) -> bytes:
        """An environment knows its own path, so one that was moved or copied is outdated."""
        return (self.payload / DIGEST_FILE).read_bytes() + os.fsencode(self.folder)

    def _parts(self) -> list[Path]:
        return [part for part in self.folder.glob("*") if part.name != _LOCK]


def installation_in(parent: Path, former_parent: Path | None = None) -> Installation:
    """The backend in `parent`, as the successor of the one in `former_parent`, if any is there.

    It has a folder of its own, so that removing it cannot touch the user's files. On Windows,
    MediaPipe opens no file whose path is not ASCII. Most drives keep a short name for each folder
    that is.
    """
    if sys.platform == "win32" and not str(parent).isascii():
        short = ctypes.create_unicode_buffer(2**15)
        if ctypes.windll.kernel32.GetShortPathNameW(str(parent), short, len(short)):
            parent = Path(short.value)
    if former_parent and former_parent.resolve() != parent.resolve():
        former = installation_in(former_parent)
        if not former.is_empty:
            return Installation(parent / FOLDER_NAME, former=former.folder)
    return Installation(parent / FOLDER_NAME)


def of_any_length(path: Path, windows: bool) -> str:
    """Some of PyTorch's files lie past Windows' limit of 260 characters, which a prefix lifts."""
    text = str(path)
    if not windows or text.startswith("\\\\?\\"):
        return text
    return "\\\\?\\UNC" + text[1:] if text.startswith("\\\\") else "\\\\?\\" + text


def _move_when_free(part: Path, target: Path) -> None:
    deadline = time.monotonic() + _RELEASE_SECONDS
    while True:
        try:
            part.rename(target)
            return
        except PermissionError as error:
            if time.monotonic() > deadline:
                raise BodycastError(
                    f"'{part}' is in use. Close any other Blender, and try again."
                ) from error
            time.sleep(0.2)


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _bytes_in(folder: Path | os.DirEntry[str]) -> int:
    total = 0
    with contextlib.suppress(OSError), os.scandir(folder) as entries:  # files come and go
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            total += _bytes_in(entry) if is_folder else entry.stat(follow_symlinks=False).st_size
    return total
