"""Writing .npz files, and reading a user's with pickle off and within a size limit."""

import tokenize
import zipfile
import zlib
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..arrays import Array
from ..errors import BodycastError

NPZ_DAMAGE = (
    ValueError,
    EOFError,
    MemoryError,  # these two from a header that claims a vast array
    OverflowError,
    RuntimeError,  # zipfile's word for encryption and unknown compression
    SyntaxError,  # these four from numpy's parser of array headers
    TypeError,
    IndexError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)
"""What zipfile and numpy raise for a damaged .npz file."""


def is_moderate(numbers: Array) -> bool:
    """Whether all is finite, and small enough that a product of three stays so in float32."""
    return all(abs(float(end)) < 1e10 for end in (numbers.min(initial=0), numbers.max(initial=0)))


def has_shape(array: Array, shape: tuple[int | str, ...], lengths: dict[str, int]) -> bool:
    """Check a shape in which a name stands for a length. `lengths` keeps each one's first use."""
    return array.ndim == len(shape) and array.shape == tuple(
        lengths.setdefault(wanted, found) if isinstance(wanted, str) else wanted
        for wanted, found in zip(shape, array.shape, strict=True)
    )


def write_arrays(
    file: Path | BinaryIO, arrays: Mapping[str, Any], deflate: Callable | None = None
) -> None:
    """Write an .npz file without dates: plainly, or with the likes of `zlib.compressobj`.

    Keys that end in a picture's format are packed already.
    """
    with zipfile.ZipFile(file, "w") as archive:
        for key, array in arrays.items():
            packer = None if key.endswith(("_png", "_jpeg")) else deflate
            archive.compression = zipfile.ZIP_DEFLATED if packer else zipfile.ZIP_STORED
            with archive.open(f"{key}.npy", "w") as member:
                if packer:  # zipfile has no public way to take a faster library
                    vars(member)["_compressor"] = packer(wbits=-zlib.MAX_WBITS)
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def unpacked_bytes(members: Collection[zipfile.ZipInfo]) -> int:
    """Sum the members' sizes, which zipfile enforces only for numpy's two methods."""
    if {each.compress_type for each in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise ValueError("it is not packed as numpy packs")
    return sum(each.file_size for each in members)


def read_arrays(
    file: Path | BinaryIO, wanted: Collection[str] | None, max_bytes: int
) -> tuple[dict[str, Array], set[str]]:
    """The wanted arrays that the file has, or all; and its keys. The rest is never unpacked."""
    path = file if isinstance(file, Path) else Path("the file")
    try:
        with zipfile.ZipFile(file) as archive:
            members = {each.filename.removesuffix(".npy"): each for each in archive.infolist()}
            chosen = {key: members[key] for key in members if wanted is None or key in wanted}
            if unpacked_bytes(chosen.values()) > max_bytes:
                raise BodycastError(f"{path} holds more than {max_bytes // 10**6} MB.")
            arrays = {key: _read_member(archive, member, path) for key, member in chosen.items()}
            return arrays, set(members)
    except OSError as error:
        raise BodycastError(f"Cannot read {path}: {error.strerror or error}.") from error
    except NPZ_DAMAGE as error:
        raise BodycastError(
            f"{path} cannot be read: it is cut short, damaged or not an .npz file."
        ) from error


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path) -> Array:
    try:
        with archive.open(member) as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)
    except (ValueError, MemoryError) as error:
        key = member.filename.removesuffix(".npy")
        raise BodycastError(
            f"'{key}' in {path} is damaged, or a pickle, which is unsafe."
        ) from error


def read_numeric(
    path: Path, wanted: Collection[str], max_bytes: int
) -> tuple[dict[str, Array], set[str]]:
    """As `read_arrays`, where each must hold moderate numbers."""
    arrays, keys = read_arrays(path, wanted, max_bytes)
    for key, array in arrays.items():
        if array.dtype.kind not in "fiu" or not is_moderate(array):
            raise BodycastError(
                f"'{key}' in {path} holds values that are vast, or are not finite numbers."
            )
        if array.itemsize > 8:  # np.interp takes no long double
            arrays[key] = array.astype(float)
    return arrays, keys
