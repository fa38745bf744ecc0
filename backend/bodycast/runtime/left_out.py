"""Carrying on without a person or a photo, and telling the user so."""

from collections.abc import Iterator
from contextlib import contextmanager

from bodycast_core.errors import BodycastError, CancelledError


class LeftOut(list[str]):
    """A message for each person or photo that was not used, with the cause."""

    def add(self, label: str, reason: str) -> None:
        self.append(f"{label} was left out. {reason}")

    @contextmanager
    def on_error(self, label: str) -> Iterator[None]:
        """Note a failure of the block, and go on after it. A cancelled job still ends."""
        try:
            yield
        except CancelledError:
            raise
        except BodycastError as error:
            self.add(label, str(error))
