"""The numbers in a pickle, read without importing or calling anything that the file names.

Every class and function in it becomes an inert record of its name, its arguments and its state.
Arrays are then rebuilt here from those records' raw bytes.
"""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError

MAX_BYTES = 10**9  # a dense map from SMPL-X to SMPL has 577 MB
_MOST_ROWS = 10**6
_DAMAGE = (
    *(pickle.UnpicklingError, EOFError, ValueError, TypeError, LookupError, AttributeError),
    *(OverflowError, MemoryError, RecursionError),
)


class _Record:
    name = ""
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        return type("Record", (_Record,), {"name": name})


def read_pickled(path: Path, *keys: str) -> dict[str, Any]:
    """Those of these keys that a pickled dictionary has, as arrays or sparse CSR arrays.

    A pickle of one array gives that under the key "".
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BodycastError(f"{path.name} is larger than {MAX_BYTES // 10**6} MB.")
        with path.open("rb") as file:
            held = _Reader(file, encoding="latin1").load()
        held = held if isinstance(held, dict) else {"": held}
        return {key: _numbers(held[key]) for key in keys if key in held}
    except OSError as error:
        raise BodycastError(f"Cannot read {path}: {error.strerror}.") from error
    except _DAMAGE as error:
        raise BodycastError(f"{path.name} is damaged, or is no pickle of numbers.") from error


def _numbers(record: Any) -> Any:
    # Before protocol 2, an object is made by a call that takes its class.
    kind = record.arguments[0].name if record.name == "_reconstructor" else record.name
    if kind == "Ch":  # chumpy's array, in SMPL's own files
        return _array(record.state["x"])
    if kind.startswith(("csr_", "csc_", "coo_")):
        return _sparse(kind[:3], record.state)
    return _array(record)


def _array(record: Any) -> Array:
    if record.name == "_frombuffer":
        raw, dtype, shape, order = record.arguments
    else:
        _, shape, dtype, is_fortran, raw = record.state
        order = "F" if is_fortran else "C"
    if isinstance(raw, _Record):  # Python 3's bytes, before protocol 3
        raw = raw.arguments[0]
    if isinstance(raw, str):
        raw = raw.encode("latin1")
    dtype = np.dtype(dtype.state[1] + dtype.arguments[0])
    if dtype.kind not in "fiu":
        raise ValueError("not numbers")
    array = np.frombuffer(raw, dtype).reshape(shape, order=order)
    if not np.isfinite(array).all():
        raise ValueError("not finite")
    return array.astype(dtype.newbyteorder("="))


def _sparse(layout: str, state: dict[str, Any]) -> sparse.csr_array:
    shape, values = tuple(map(int, state["_shape"])), _array(state["data"])
    if max(shape) > _MOST_ROWS:
        raise ValueError("too large")
    if layout == "coo":
        places = state.get("coords") or (state["row"], state["col"])
        return sparse.coo_array((values, tuple(map(_array, places))), shape).tocsr()
    compressed = sparse.csr_array if layout == "csr" else sparse.csc_array
    matrix = compressed((values, _array(state["indices"]), _array(state["indptr"])), shape)
    matrix.check_format(full_check=True)
    return matrix.tocsr()
