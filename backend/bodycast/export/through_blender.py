"""The exports that Blender writes. It runs as a child process, with the add-on's own code."""

import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from bodycast_core.errors import BodycastError
from bodycast_core.export_options import ExportOptions
from bodycast_core.motion import Motion
from bodycast_core.result import Result
from bodycast_core.result_file import write_result


def export_with_blender(
    result: Result,
    path: Path,
    options: ExportOptions,
    motion: Motion | None,
    clip: str,
    blender: str | None,
) -> None:
    """The folder of the job is described in `blender_addon/exporting/job.py`."""
    command = _command(blender, path.suffix)
    with tempfile.TemporaryDirectory(prefix="bodycast-") as scratch:
        job = Path(scratch)
        write_result(result, job / "result.npz")
        if motion is not None:
            np.savez(job / "motion.npz", **asdict(motion))
        order = {"path": str(path), "clip": clip, "options": asdict(options)}
        (job / "order.json").write_text(json.dumps(order))
        try:
            run = subprocess.run(
                [*command, "--", job],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise BodycastError(f"Cannot start {command[0]}: {error.strerror}.") from error
        if not (job / "outcome.txt").exists():
            said = run.stdout[-1000:].strip()
            raise BodycastError(f"Blender stopped with status {run.returncode}. {said}")
        if problem := (job / "outcome.txt").read_text("utf-8"):
            raise BodycastError(problem)


def _command(blender: str | None, suffix: str) -> list[str]:
    """The executable that was asked for, else the bpy module, else `blender` on the PATH."""
    addon = find_spec("blender_addon")
    assert addon is not None and addon.origin is not None
    script = str(Path(addon.origin).parent / "exporting" / "job.py")
    if blender is None and find_spec("bpy"):
        return [sys.executable, "-P", script]
    if executable := blender or shutil.which("blender"):
        return [executable, "-b", "--factory-startup", "--python-exit-code", "1", "-P", script]
    raise BodycastError(
        f"Blender writes this {suffix} file. Name its executable with --blender, or export from "
        "the add-on's panel."
    )
