"""Importing the libraries that only an extra installs."""

from collections.abc import Iterator
from contextlib import contextmanager

from bodycast_core.errors import BodycastError


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import in the block into a message that says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise BodycastError(
            f'{purpose} needs the `{extra}` extra: run pip install ".[{extra}]" in the checkout.'
        ) from error
