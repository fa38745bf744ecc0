"""Make the environments that the add-on's tests run in: .venv-bpy45 and .venv-bpy52.

Each holds bpy and pytest only, so that nothing of the backend's hides what the zip lacks.
Run it with the project's Python, which has uv. uv downloads a Python that the machine lacks.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON_OF_BLENDER = {"4.5": "3.11", "5.2": "3.13"}


def make(blender: str) -> Path:
    folder = ROOT / f".venv-bpy{blender.replace('.', '')}"
    python = PYTHON_OF_BLENDER[blender]
    if not (folder / "pyvenv.cfg").exists():
        _uv("venv", "--no-project", "--python", _from_pyenv(python) or python, str(folder))
    _uv("pip", "install", "--python", str(folder), f"bpy=={blender}.*", "pytest")
    return folder


def _from_pyenv(python: str) -> str | None:
    """uv sees only the version that pyenv has switched to."""
    versions = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"), "versions")
    return next(map(str, versions.glob(f"{python}.*[0-9]/bin/python")), None)


def _uv(*arguments: str) -> None:
    if status := subprocess.call([sys.executable, "-m", "uv", "--quiet", *arguments]):
        raise SystemExit(status)  # uv has said why


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    for version in PYTHON_OF_BLENDER:
        print(f"Blender {version}: {make(version)}")
