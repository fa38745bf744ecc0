"""Reading the numbers in a user's .npz file, with pickle off and within a size limit."""

import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path

import numpy as np

from .arrays import Array
from .errors import BodycastError


def read_numeric(
    path: Path, wanted: Collection[str], max_bytes: int
) -> tuple[dict[str, Array], set[str]]:
    """The wanted arrays that the file has, and all its keys. The rest is never unpacked."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {each.filename.removesuffix(".npy"): each for each in archive.infolist()}
            chosen = {key: members[key] for key in wanted if key in members}
            if sum(member.file_size for member in chosen.values()) > max_bytes:
                raise BodycastError(f"{path.name} holds more than {max_bytes // 10**6} MB.")
            arrays = {key: _read_member(archive, member, path) for key, member in chosen.items()}
            return arrays, set(members)
    except OSError as error:
        raise BodycastError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise BodycastError(f"{path.name} is cut short, damaged or not an .npz file.") from error


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path) -> Array:
    problem = f"'{member.filename.removesuffix('.npy')}' in {path.name}"
    try:
        with archive.open(member) as stream:
            array = np.lib.format.read_array(stream, allow_pickle=False)
    except (ValueError, MemoryError) as error:
        raise BodycastError(f"{problem} is damaged, or a pickle, which is unsafe.") from error
    if array.dtype.kind not in "fiu" or not np.isfinite(array).all():
        raise BodycastError(f"{problem} holds values that are not finite numbers.")
    return array
