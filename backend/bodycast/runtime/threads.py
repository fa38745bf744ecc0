"""Sharing the cores: between BLAS and the rest, and between the items of a batch."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401  It has a BLAS of its own, which must be loaded to be found
from threadpoolctl import ThreadpoolController

_Item = TypeVar("_Item")
_Made = TypeVar("_Made")


def prefetched(
    make: Callable[[_Item], _Made],
    items: Iterable[_Item],
    workers: int,
    stop: Callable[[], None] = lambda: None,
) -> Generator[_Made, None, None]:
    """Map in order, while so many threads work ahead. With none, each is made when asked for.

    If it ends early, `stop` tells the threads before they are waited for.
    """
    if not workers:
        yield from map(make, items)
        return
    with ThreadPoolExecutor(workers) as pool:
        ahead: deque[Future[_Made]] = deque()
        try:
            for item in items:
                ahead.append(pool.submit(make, item))
                if len(ahead) > workers:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        finally:
            stop()
            pool.shutdown(cancel_futures=True)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit NumPy's and SciPy's BLAS to one thread, in a block or a decorated function.

    The matrices are small here, and idle threads would spin.
    """
    with _libraries().limit(limits=1):
        yield


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
