"""The exports that Blender writes. It runs as a child process, with the add-on's own code."""

import json
from dataclasses import asdict
from pathlib import Path

from bodycast_core.motion import Motion
from bodycast_core.options import ExportOptions
from bodycast_core.process.blender_job import blender_host, run_job
from bodycast_core.process.child_job import MOTION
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
    host = blender_host(blender, f"writes this {path.suffix} file")
    with scratch_folder() as job:
        write_result(result, job / "result.npz")
        if motion is not None:
            motion.save(job / MOTION)
        order = {"path": str(path), "clip": clip, "options": asdict(options)}
        (job / "order.json").write_text(json.dumps(order))
        run_job(host, "exporting.job", job, path.parent)
