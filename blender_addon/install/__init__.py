"""Setting up, repairing and removing the backend, without a terminal (docs/install.md).

Only `ui` and `task` run inside Blender. The rest also runs in the worker, a process of Blender's
Python that has the standard library and the core's plain modules.
"""
