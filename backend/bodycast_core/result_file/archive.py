"""Opening a result.npz that anyone may have made, and checking each array as it is read."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..arrays import Array
from ..errors import BodycastError
from ..formats.numeric_file import NPZ_DAMAGE, has_shape, is_moderate, unpacked_bytes
from .layout import FORMAT_VERSION, TUPLES, Layout

MAX_BYTES = 512 * 2**20  # of the unpacked arrays


class Archive:
    """Reads arrays of a stated type and shape, and raises ValueError on any other."""

    def __init__(self, arrays: Mapping[str, Array], prefix: str = "") -> None:
        self._arrays = arrays
        self._prefix = prefix
        self.lengths: dict[str, int] = {}

    def section(self, prefix: str) -> "Archive":
        """The arrays whose keys start so, with lengths of their own."""
        return Archive(self._arrays, prefix)

    def has(self, key: str) -> bool:
        return self._prefix + key in self._arrays

    def array(self, key: str, dtype: type, shape: tuple[int | str, ...]) -> Array:
        key = self._prefix + key
        if key not in self._arrays:
            raise ValueError(f"it lacks {key}")
        array = np.asarray(self._arrays[key])
        if array.dtype.kind != np.dtype(dtype).kind:
            raise ValueError(f"{key} has the wrong type")
        if not has_shape(array, shape, self.lengths):
            raise ValueError(f"{key} has the wrong shape")
        if array.dtype.kind == "f" and not is_moderate(array):
            raise ValueError(f"{key} is vast or not finite")
        return array.astype(dtype, copy=False)

    def record(self, layout: Layout, prefix: str = "") -> dict[str, Any]:
        """The fields of a dataclass, with Python's own scalars and tuples where it has those."""
        record = {}
        for name, (dtype, shape) in layout.items():
            array = self.array(prefix + name, dtype, shape)
            is_tuple = name in TUPLES
            record[name] = tuple(array.tolist()) if is_tuple else array if shape else array.item()
        return record

    def picture(self, key: str) -> bytes:
        return self.array(key, np.uint8, (key,)).tobytes()

    def optional_picture(self, key: str) -> bytes | None:
        return self.picture(key) if self.has(key) else None


@contextmanager
def open_archive(file: Path | BinaryIO) -> Iterator[Archive]:
    """Open a result's file. A `ValueError` within becomes a message that it is damaged."""
    label = file.name if isinstance(file, Path) else "The file"
    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(file.open("rb")) if isinstance(file, Path) else file
            arrays = stack.enter_context(np.lib.npyio.NpzFile(stream, allow_pickle=False))
            if unpacked_bytes(arrays.zip.infolist()) > MAX_BYTES:
                raise BodycastError(f"{label} is over the limit of {MAX_BYTES >> 20} MB.")
            archive = Archive(arrays)
            version = archive.array("format_version", np.int64, ()).item()
            if version > FORMAT_VERSION:
                raise BodycastError(
                    f"{label} comes from a newer Bodycast (format {version}; this one reads "
                    f"format {FORMAT_VERSION}). Update Bodycast to open it."
                )
            yield archive
    except OSError as error:
        raise BodycastError(f"{label} cannot be read: {error.strerror or error}.") from error
    except NPZ_DAMAGE as error:
        raise BodycastError(f"{label} is damaged or is no Bodycast result: {error}.") from error
