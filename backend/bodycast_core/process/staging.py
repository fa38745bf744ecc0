"""Writing files so that a failure leaves what was there before."""

import errno
import itertools
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..errors import BodycastError
from .scratch import LOCK_NAME, scratch_folder


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Give a stand-in to write, and move it to the path once all went well.

    Files that were written beside it move too, but never replace any: see `side_file`.
    """
    with writing(path):
        if path.is_dir():
            raise BodycastError(f"{path} is a folder. Name the file to write.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(path.parent) as scratch:
            stand_in = scratch / path.name
            yield stand_in
            _put_in_place(stand_in)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's errors into a message that names the path."""
    try:
        yield
    except OSError as error:
        raise BodycastError(f"Cannot write {path}: {error.strerror or error}.") from error


def destination(stand_in: Path) -> Path:
    """Give the path that a staged file will be moved to."""
    return stand_in.parent.parent / stand_in.name


def side_file(stand_in: Path, name: str, content: bytes, subfolder: str = "") -> Path:
    """Write a file that goes with a staged one, such as its texture, and give its staged path.

    If another file has that name where it is going, it is numbered: x-2.mtl. One with the same
    content is shared. Spaces and signs that end or quote a name in OBJ or USD become underscores.
    """
    plain = Path(subfolder, re.sub(r"[\s#@<>\[\]]", "_", name))
    numbered = (plain.with_stem(f"{plain.stem}-{number}") for number in itertools.count(2))
    folders = stand_in.parent, destination(stand_in).parent
    free = next(
        each
        for each in itertools.chain([plain], numbered)
        if all(_is_free(folder / each, content) for folder in folders)
    )
    file = stand_in.parent / free
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(content)
    return file


def _is_free(path: Path, content: bytes) -> bool:
    """Whether nothing is there, or this very content."""
    if not os.path.lexists(path):
        return True
    is_alike = os.access(path, os.R_OK) and path.is_file() and path.stat().st_size == len(content)
    return is_alike and path.read_bytes() == content


def _put_in_place(stand_in: Path) -> None:
    """Move the side files and then the main file. If that fails, they are taken back."""
    scratch, home = stand_in.parent, destination(stand_in).parent
    side_files = set(filter(Path.is_file, scratch.rglob("*"))) - {stand_in, scratch / LOCK_NAME}
    for file in (*side_files, stand_in):
        with file.open("r+b") as written:  # some disks say only now that they are full
            os.fsync(written.fileno())
    with ExitStack() as undo:
        for file in side_files:
            target = home / file.relative_to(scratch)
            if not os.path.lexists(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                file.rename(target)
                undo.callback(target.unlink)
            elif not _is_free(target, file.read_bytes()):
                raise FileExistsError(errno.EEXIST, f"another file is in the way, at {target}")
        stand_in.replace(destination(stand_in))
        undo.pop_all()
