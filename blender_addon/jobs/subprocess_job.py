"""The steps of a job that a child process does: a Python, or a background Blender."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

import bpy

from bodycast_core.errors import BodycastError
from bodycast_core.process.child_job import check_outcome, child_command, script_host
from bodycast_core.process.scratch import scratch_folder

from .process import LoggedProcess
from .runner import Status


@contextmanager
def job_folder() -> Iterator[Path]:
    """Make a scratch folder for a child. If both processes are killed, the next job clears it."""
    try:
        with scratch_folder() as folder:
            yield folder
    except OSError as error:
        raise BodycastError(f"The temporary folder cannot be used: {error}") from error


def background_blender() -> list[str]:
    """A command that runs the script after it in another Blender of this build."""
    return script_host(bpy.app.binary_path)  # which is empty if Blender is a Python module


def in_child(
    stage: str, host: Sequence[str], module: str, folder: Path, *more_scratch: Path
) -> Iterator[Status]:
    """Wait while the host, a Python or a Blender, does what `child.py` describes."""
    addon, renderer = Path(__file__).parents[1], Path(str(resources.files("synth_renderer")))
    command, variables = child_command(host, addon, renderer, module, folder, *more_scratch)
    with LoggedProcess("child", command, variables) as child:
        began = time.monotonic()
        yield Status(stage)
        while child.alive:
            yield Status(f"{stage} ({time.monotonic() - began:.0f} s)")
    if child.process.returncode:
        raise BodycastError(
            f"{stage} failed: its process stopped ({child.exit_reason()}). "
            f"Nothing was changed. Its log is {child.log_path}"
        )
    check_outcome(folder)
