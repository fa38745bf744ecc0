"""Running one of the add-on's modules in a child Blender, from outside Blender."""

import os
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

from ..errors import BodycastError
from . import child_job


def blender_host(blender: str | None, need: str) -> list[str]:
    """Choose the Blender that was asked for, else the bpy module, else `blender` on the PATH.

    `need` says what it is for, such as "writes this .fbx file".
    """
    if blender is None and find_spec("bpy"):
        return child_job.script_host()
    if executable := blender or shutil.which("blender"):
        return child_job.script_host(executable)
    raise BodycastError(
        f"Blender {need}. Name its executable with --blender, or use the add-on's panel."
    )


def run_job(host: list[str], module: str, job: Path, *more_scratch: Path) -> None:
    """Wait while the host does what the add-on's `child.py` describes, and raise its error."""
    packages = _folder_of("blender_addon"), _folder_of("synth_renderer")
    command, variables = child_job.child_command(host, *packages, module, job, *more_scratch)
    try:
        child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,  # it ends when this closes
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env=os.environ | variables,
        )
    except OSError as error:
        raise BodycastError(f"Cannot start {command[0]}: {error.strerror}.") from error
    with child:
        assert child.stdout is not None
        said = child_job.last_words(child.stdout.read())
    if child.returncode or not (job / child_job.OUTCOME).exists():
        raise BodycastError(f"Blender stopped with status {child.returncode}. {said}")
    child_job.check_outcome(job)


def _folder_of(package: str) -> Path:
    """Find a package's folder without importing it, which would need bpy."""
    found = find_spec(package)
    assert found is not None and found.origin is not None
    return Path(found.origin).parent
