"""Setting up, repairing and removing the backend, without a terminal (docs/reference/backend.md).

All of it also runs in the worker, a process of Blender's Python that has only the standard library
and the core's plain modules. `backend.set_up` has the buttons.
"""
