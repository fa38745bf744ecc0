"""The parent watch: ending a program with the one that started it."""

import os
import threading
from collections.abc import Callable


def exit_when_stdin_closes(tidy_up: Callable[[], object] = lambda: None) -> None:
    """Exit at once when standard input closes, as it does however the parent ends."""
    from_parent = os.dup(0)
    # On Windows, libraries that inspect standard input as they load hang while it is being read.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def wait() -> None:
        while os.read(from_parent, 4096):
            pass
        tidy_up()
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
