"""The exports that Blender writes. It runs as a child process, with the add-on's own code."""

import json
import os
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
            child = subprocess.Popen(
                [*command, job],
                stdin=subprocess.PIPE,  # it ends when this closes
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                env=os.environ | {"BLENDER_USER_EXTENSIONS": scratch},  # not the user's own
            )
        except OSError as error:
            raise BodycastError(f"Cannot start {command[0]}: {error.strerror}.") from error
        with child:
            assert child.stdout is not None
            said = child.stdout.read()[-1000:].strip()
        if not (job / "outcome.txt").exists():
            raise BodycastError(f"Blender stopped with status {child.returncode}. {said}")
        if problem := (job / "outcome.txt").read_text("utf-8"):
            raise BodycastError(problem)


def _command(blender: str | None, suffix: str) -> list[str]:
    """The executable that was asked for, else the bpy module, else `blender` on the PATH."""
    addon = find_spec("blender_addon")
    assert addon is not None and addon.origin is not None
    folder = Path(addon.origin).parent
    renderer = folder.parent / "synth_renderer" / "render.py"
    script = "-P", str(folder / "child.py"), "--", str(renderer), "exporting.job"
    if blender is None and find_spec("bpy"):
        return [sys.executable, *script]
    if executable := blender or shutil.which("blender"):
        return [executable, "-b", "--factory-startup", "--python-exit-code", "1", *script]
    raise BodycastError(
        f"Blender writes this {suffix} file. Name its executable with --blender, or export from "
        "the add-on's panel."
    )
