"""The script of a child process: child.py -- RENDERER MODULE FOLDER [SCRATCH ...]

It calls `run(FOLDER)` in one of the add-on's modules, and then adds outcome.txt to the folder,
which is empty if all went well. RENDERER is the renderer's script, which finds the packages.
If the parent dies, the child deletes the folder and the other scratch folders, and ends.
"""

import importlib
import os
import runpy
import sys
from pathlib import Path


def main(renderer: str, module: str, *folders: str) -> None:
    runpy.run_path(renderer)["load_packages"]()
    # Beside an installed add-on's renderer lies only the part of it that the renderer needs.
    sys.modules["blender_addon"].__path__ = [str(Path(__file__).parent)]
    from bodycast_core.errors import BodycastError
    from bodycast_core.process.child_job import write_outcome
    from bodycast_core.process.parent_watch import exit_when_stdin_closes
    from bodycast_core.process.scratch import remove

    def tidy_up() -> None:
        for each in folders:
            remove(Path(each))

    exit_when_stdin_closes(tidy_up)
    folder, problem = Path(folders[0]), ""
    try:
        importlib.import_module(f"blender_addon.{module}").run(folder)
    except BodycastError as error:
        problem = str(error)
    write_outcome(folder, problem)
    os._exit(0)  # the bpy module can hang or crash in an ordinary exit


if __name__ == "__main__":
    main(*sys.argv[sys.argv.index("--") + 1 :])
