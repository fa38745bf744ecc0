"""The exports that Blender writes. It runs as a child process, with the add-on's own code."""

import json
import os
import shutil
import subprocess
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from bodycast_core.errors import BodycastError
from bodycast_core.motion import Motion
from bodycast_core.options import ExportOptions
from bodycast_core.process import child_job
from bodycast_core.process.scratch import scratch_folder
from bodycast_core.records.result import Result
from bodycast_core.result_file import write_result


def export_with_blender(
    result: Result,
    path: Path,
    options: ExportOptions,
    motion: Motion | None,
    clip: str,
    blender: str | None,
) -> None:
    """Write a staged file. `blender_addon/exporting/job.py` describes the job's folder."""
    host = child_job.script_host(_executable(blender, path.suffix))
    with scratch_folder() as job:
        write_result(result, job / "result.npz")
        if motion is not None:
            child_job.save_motion(job, motion)
        order = {"path": str(path), "clip": clip, "options": asdict(options)}
        (job / "order.json").write_text(json.dumps(order))
        packages = _folder_of("blender_addon"), _folder_of("synth_renderer")
        command, variables = child_job.child_command(
            host, *packages, "exporting.job", job, path.parent
        )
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


def _executable(blender: str | None, suffix: str) -> str | None:
    """The one that was asked for, else None for the bpy module, else `blender` on the PATH."""
    if blender is None and find_spec("bpy"):
        return None
    if executable := blender or shutil.which("blender"):
        return executable
    raise BodycastError(
        f"Blender writes this {suffix} file. Name its executable with --blender, or export from "
        "the add-on's panel."
    )
