"""A process that holds Blender and answers jobs, one JSON line each, until its input ends."""

import gc
import json
import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from bodycast_core.errors import BodycastError
from bodycast_core.process.system_libraries import naming_missing_packages

from .plan import Plan
from .runs.processes import REPLY_MARK

_CORES = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []


def serve() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Cycles reports every step there
    gc.set_threshold(200_000)  # parsing meshes makes many short lists, and no cycles
    jobs = None
    for line in sys.stdin:
        request = json.loads(line)
        reply: dict[str, Any]
        try:
            if jobs is None:
                _import_blender(request["threads"])
                from .rendering.jobs import RenderJobs

                plan = Plan.from_json(request["plan"])
                jobs = RenderJobs(plan, request["device"], request["threads"])
            reply = jobs.answer(request["job"])
        except BodycastError as error:
            reply = {"refusal": str(error)}
        except Exception:
            reply = {"failure": traceback.format_exc()}
        _free_threads()
        replies.write(f"\n{REPLY_MARK}{json.dumps(reply)}\n")
        replies.flush()


def _import_blender(threads: int) -> None:
    """Import Blender on a few cores, from which its thread pool takes its size.

    Threads beyond those that Cycles is given would only spin, at the cost of the other workers.
    """
    if _CORES:
        os.sched_setaffinity(0, _CORES[:threads])
    try:
        with naming_missing_packages():
            import bpy  # noqa: F401
    except ModuleNotFoundError as error:
        raise BodycastError(
            "Rendering needs Blender. Install it as a module with "
            'pip install ".[render]" in the checkout, on Python 3.11, or give --blender EXE.'
        ) from error
    finally:
        _free_threads()


def _free_threads() -> None:
    """Let Blender's threads use every core, not just the first few, which workers would share."""
    for thread in Path("/proc/self/task").iterdir() if _CORES else ():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), _CORES)
