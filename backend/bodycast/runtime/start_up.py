"""What shortens a command's start and end, but would be wrong in someone else's program."""

import atexit
import os
import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType

BROKEN_PIPE = 141  # the status that a shell gives a program ended by SIGPIPE
_UNUSED = (  # MediaPipe's drawing loads Matplotlib, and its tasks a sound library
    "mediapipe.python.solutions.drawing_utils",
    "mediapipe.python.solutions.drawing_styles",
    "mediapipe.tasks",
    "mediapipe.tasks.python",
)
_TRACING = ("torch.export", "torch._meta_registrations")
_TRACERS = ("torch._dynamo", "transformers")  # which need it; torch's optimizers import the first


class _TracingWhenNeeded:
    """Finds no module, but imports torch's tracing just before the first that needs it."""

    def find_spec(self, fullname: str, *_: object, **__: object) -> None:
        if fullname in _TRACERS:
            skipped = [name for name in _TRACING if sys.modules[name].__spec__ is None]
            for name in skipped:
                del sys.modules[name]
            for name in skipped:
                import_module(name)


def skip_unused_imports() -> None:
    """Keep MediaPipe and torch from importing what a photo does not need: a second's worth.

    The names are those of their pinned versions. Until one of `_TRACERS` is imported, the few
    functions that need `torch._refs`, such as `torch.broadcast_shapes`, raise an AttributeError.
    """
    for name in (*_UNUSED, *_TRACING):
        sys.modules.setdefault(name, ModuleType(name))
    sys.meta_path.insert(0, _TracingWhenNeeded())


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
