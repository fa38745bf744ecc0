"""Where jobs run: on this machine's cores, or on a Dask cluster."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

from bodycast_core.errors import BodycastError

from .processes import Launch, stop_workers

_CONNECT_SECONDS = 10


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def local(launch: Launch, workers: int) -> Iterator[tuple[Executor, int]]:
    """An executor, and how many jobs it runs at once. Each thread waits on one process."""
    executor = ThreadPoolExecutor(workers)
    try:
        yield executor, workers
    finally:
        executor.shutdown(cancel_futures=True)
        stop_workers(launch)


@contextmanager
def cluster(launch: Launch, address: str) -> Iterator[tuple[Executor, int]]:
    """The same on Dask, which gives a dead worker's jobs to the others.

    Each of its threads keeps one Blender process, since bpy needs a main thread of its own.
    """
    try:
        from dask.distributed import Client
    except ImportError as error:
        remedy = 'pip install ".[cluster]" in the checkout'
        raise BodycastError(f"--scheduler needs Dask: {remedy}.") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise BodycastError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        if not client.nthreads():
            print("Waiting for a worker to join the cluster.", file=sys.stderr)
            client.wait_for_workers(1)
        try:
            yield client.get_executor(pure=False), sum(client.nthreads().values())
        finally:
            client.run(stop_workers, launch, on_error="ignore")
