"""The renderer as a script: blender -b -P synth_renderer/render.py -- -o DATASET --count N

Blender's Python does not know where Bodycast is, so its packages are loaded from beside this file.
Nothing else is taken from there: a virtual environment's numpy would not suit Blender's Python.
"""

import importlib.util
import sys
import traceback
from pathlib import Path


def load_packages() -> None:
    root = Path(__file__).resolve().parents[1]
    for name in ("bodycast_core", "blender_addon", "synth_renderer"):
        in_checkout = root / "backend" / name
        folder = in_checkout if in_checkout.is_dir() else root / name
        spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
        if name not in sys.modules and spec and spec.loader:
            sys.modules[name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])


if __name__ == "__main__":
    load_packages()
    arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    if arguments == ["--worker"]:
        from synth_renderer.worker import serve

        serve()
    else:
        from synth_renderer.cli import main

        try:
            sys.exit(main(arguments))
        except Exception:  # Blender would print it, and exit as if all were well
            traceback.print_exc()
            sys.exit(1)
