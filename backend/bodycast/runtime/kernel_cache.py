"""numba's cache of compiled kernels, which lies beside the package's sources."""

import contextlib
import os
import pickle
from pathlib import Path


def drop_truncated(package: Path = Path(__file__).parents[1]) -> None:
    """Delete cached kernels that a power cut left short. They would fail every run."""
    for path in package.rglob("*.nb[ic]"):
        with contextlib.suppress(OSError):
            with path.open("rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
                is_whole = file.read() == pickle.STOP
            if not is_whole:
                path.unlink()
