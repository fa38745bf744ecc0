"""The exports that Blender writes. It runs as a child process, with the add-on's own code."""

from collections.abc import Mapping
from pathlib import Path

from bodycast_core.export.order import ExportOrder
from bodycast_core.motion import Motion
from bodycast_core.options import ExportOptions
from bodycast_core.process.blender_job import blender_host, run_job
from bodycast_core.process.scratch import scratch_folder
from bodycast_core.records.result import Result
from bodycast_core.result_file import FILE_NAME, write_result


def export_with_blender(
    result: Result,
    path: Path,
    options: ExportOptions,
    clips: Mapping[str, Motion],
    blender: str | None,
) -> None:
    """Write a staged file. `blender_addon/exporting/job.py` describes the job's folder."""
    host = blender_host(blender, f"writes this {path.suffix} file")
    with scratch_folder() as job:
        write_result(result, job / FILE_NAME)
        ExportOrder(path, options, clips).save(job)
        run_job(host, "exporting.job", job, path.parent)
