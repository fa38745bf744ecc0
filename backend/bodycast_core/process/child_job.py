"""What the backend, the add-on and the add-on's `child.py` agree on about a job's folder."""

import sys
from collections.abc import Sequence
from pathlib import Path

from ..errors import BodycastError

OUTCOME, MOTION = "outcome.txt", "motion.npz"


def script_host(blender: str | None = None) -> list[str]:
    """A command that runs the script after it: in this background Blender, else in Python."""
    if blender:
        return [blender, "-b", "--factory-startup", "--python-exit-code", "1", "-P"]
    return [sys.executable, "-P"]


def child_command(
    host: Sequence[str], addon: Path, renderer: Path, module: str, *folders: Path
) -> tuple[list[str], dict[str, str]]:
    """The command and its further variables. The first folder is the job's."""
    arguments = addon / "child.py", "--", renderer / "render.py", module, *folders
    # A killed child leaves nothing elsewhere, and a factory start touches no one's extensions.
    variables = dict.fromkeys(("TMPDIR", "TEMP", "BLENDER_USER_EXTENSIONS"), str(folders[0]))
    return [*host, *map(str, arguments)], variables


def write_outcome(folder: Path, problem: str) -> None:
    (folder / OUTCOME).write_text(problem, "utf-8", "replace")


def check_outcome(folder: Path) -> None:
    if problem := (folder / OUTCOME).read_text("utf-8"):
        raise BodycastError(problem)


def last_words(output: str) -> str:
    """Pick the line that says why a program failed: its last error, without a traceback."""
    lines = output.strip().splitlines() or [""]
    return next((line for line in reversed(lines) if "Error" in line), lines[-1])[-500:]
