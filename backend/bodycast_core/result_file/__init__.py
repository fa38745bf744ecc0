"""result.npz: the public arrays, and what rebuilds a `Result`. See docs/reference/formats.md."""

from .layout import FILE_NAME, FORMAT_VERSION
from .reading import file_at, read_result
from .writing import write_result

__all__ = ["FILE_NAME", "FORMAT_VERSION", "file_at", "read_result", "write_result"]
