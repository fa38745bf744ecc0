"""A quicker start and end for a process of Bodycast's own."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_objects() -> Iterator[None]:
    """For importing torch and numba: what is made here is never searched for garbage.

    The collector would go through it again and again, for over a second, and once more at the end.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
