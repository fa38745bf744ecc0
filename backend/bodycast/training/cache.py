"""Prepared views on disk, so that a view's pass through the backbone serves several epochs."""

from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError

from ..networks.weights import read_tensors, write_tensors
from .examples import Fields

_HEADER_BYTES = 2000


class ExampleCache:
    """Stops taking new examples when full. Epochs are shuffled, so eviction would gain nothing.

    Each of a machine's processes may fill its share of the room that is left.
    """

    def __init__(self, folder: Path, gigabytes: float, processes: int = 1) -> None:
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        used = sum(path.stat().st_size for path in folder.glob("*.example"))
        self._room = (gigabytes * 1e9 - used) / processes

    def read(self, key: str, view: str) -> Fields:
        """Read what the cache has of that view, which may be nothing."""
        try:
            tensors, notes = read_tensors(self._folder / f"{key}.example")
        except (OSError, SafetensorError):
            return {}
        return tensors if notes["view"] == view else {}

    def write(self, key: str, view: str, example: Fields) -> None:
        """Store a sample's new view in the place of its old one."""
        path = self._folder / f"{key}.example"
        growth = sum(each.nbytes for each in example.values()) + _HEADER_BYTES
        growth -= path.stat().st_size if path.exists() else 0
        if growth <= max(self._room, 0):
            self._room -= growth
            with suppress(OSError):  # another process writes it, or Windows has it mapped
                write_tensors(path, example, {"view": view})
