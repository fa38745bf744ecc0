import subprocess
import sys
from contextlib import closing
from functools import partial

import numpy as np
import psutil
import pytest

from bodycast import pipeline
from bodycast.cli.workers import Workers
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


def test_a_worker_ends_with_a_command_that_is_killed():
    script = (
        "import os; from bodycast.cli.workers import Workers; workers = Workers();"
        "workers.start(dict, 1).join(); print(workers.processes[0].pid, flush=True); os._exit(0)"
    )
    number = int(subprocess.check_output([sys.executable, "-c", script]))
    for worker in (each for each in psutil.process_iter() if each.pid == number):
        psutil.wait_procs([worker], 5)
        assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE
