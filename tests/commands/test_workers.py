import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import numpy as np
import psutil
import pytest

from bodycast import pipeline
from bodycast.cli.workers import THREADS_HERE, Workers
from bodycast.job import check_options
from bodycast.runtime.progress import SILENT, Reporter
from bodycast_core.errors import BodycastError
from bodycast_core.options import Options

PREPARE = partial(check_options, Options())


def test_a_worker_gives_what_this_process_does_and_its_death_loses_nothing(example_photo):
    fit, steps = partial(pipeline.run_people, example_photo, "fit", Options()), []
    listening = Reporter(lambda done, step: steps.append(step))
    with closing(Workers()) as workers:
        workers.start(PREPARE, 1).join()
        with pytest.raises(BodycastError, match="cannot be read"):
            workers.run(
                partial(pipeline.run_people, example_photo.with_stem("nowhere"), "fit", Options()),
                SILENT,
            )
        (there,) = workers.run(fit, listening)
        assert not steps
        workers.processes[0].kill()
        (here,) = workers.run(fit, listening)
        assert steps
    assert there.photo_jpeg == here.photo_jpeg
    assert np.allclose(there.joints_camera, here.joints_camera, atol=2e-3)


def test_closing_ends_a_worker_that_is_still_starting():
    with closing(Workers()) as workers:
        waiting = workers.start(PREPARE, 1)
    waiting.join(5)
    assert not waiting.is_alive() and workers.processes[0].poll() is not None


def test_work_that_waits_for_its_turn_goes_to_a_worker_once_that_is_ready():
    release, started = threading.Event(), threading.Barrier(THREADS_HERE + 1)

    def busy(progress):
        started.wait()
        release.wait()

    with closing(Workers()) as workers, ThreadPoolExecutor(THREADS_HERE + 1) as pool:
        for _ in range(THREADS_HERE):
            pool.submit(workers.run, busy, SILENT)
        started.wait()
        waiting = pool.submit(workers.run, {}.update, SILENT)
        workers.start({}.update, 1)
        try:
            assert waiting.result(30) is None
        finally:
            release.set()


def test_a_worker_ends_with_a_command_that_is_killed():
    script = (
        "import os; from bodycast.cli.workers import Workers; workers = Workers();"
        "workers.start({}.update, 1).join(); (worker,) = workers.processes;"
        "assert workers._idle == [worker]; print(worker.pid, flush=True); os._exit(0)"
    )
    number = int(subprocess.check_output([sys.executable, "-c", script]))
    for worker in (each for each in psutil.process_iter() if each.pid == number):
        psutil.wait_procs([worker], 5)
        assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE
