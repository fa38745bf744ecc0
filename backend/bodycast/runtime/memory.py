"""Memory tuning, for a quicker start, work and end."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # of malloc.h


@contextmanager
def frozen_gc() -> Iterator[None]:
    """Hide what the block makes from the garbage collector, as when importing torch and numba.

    The collector would go through it again and again, for over a second, and once more at the end.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@cache
def keep_freed_memory() -> None:
    """Make glibc keep freed memory. It would return each large array, and fault it in anew."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 2**25)  # the most that it takes
        mallopt(_M_TRIM_THRESHOLD, 2**30)
        mallopt(_M_ARENA_MAX, 1)  # or each thread would keep its own
