"""What shortens a command's start and end, but would be wrong in someone else's program."""

import atexit
import os
import sys
from collections.abc import Callable
from types import ModuleType

BROKEN_PIPE = 141  # the status that a shell gives a program ended by SIGPIPE


def skip_mediapipe_drawing() -> None:
    """Keep MediaPipe from importing its drawing, which loads Matplotlib for half a second."""
    for name in ("drawing_utils", "drawing_styles"):
        sys.modules[f"mediapipe.python.solutions.{name}"] = ModuleType(name)


def exit_quickly(main: Callable[[], int]) -> int:
    """Run a program. Once it has returned and its exit handlers have run, the process just ends.

    Python would first free the objects of torch and numba one by one, for half a second.
    """
    statuses: list[int] = []

    @atexit.register  # the first registered is the last to run
    def end() -> None:
        if not statuses:
            return
        for stream in filter(None, (sys.stdout, sys.stderr)):
            try:
                stream.flush()
            except BrokenPipeError:
                statuses[0] = statuses[0] or BROKEN_PIPE
            except (OSError, ValueError):  # full, or closed: Python's own exit deals with those
                return
        os._exit(statuses[0])

    statuses.append(main())
    return statuses[0]
