"""Writing files so that a failure leaves what was there before."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import BodycastError


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A stand-in for the path. Once all went well, it and what lies beside it move into place."""
    try:
        if path.is_dir():
            raise BodycastError(f"{path} is a folder. Name the file to write.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".bodycast-", dir=path.parent) as scratch:
            stand_in = Path(scratch, path.name).absolute()
            yield stand_in
            companions = set(stand_in.parent.rglob("*")) - {stand_in}
            for file in [*filter(Path.is_file, companions), stand_in]:
                target = path.parent / file.relative_to(stand_in.parent)
                target.parent.mkdir(parents=True, exist_ok=True)
                file.replace(target)
    except OSError as error:
        raise BodycastError(f"Cannot write {path}: {error.strerror or error}.") from error
