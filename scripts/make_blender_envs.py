"""Make the environments that the add-on's tests run in, such as .venv-bpy45.

BODYCAST_BLENDERS names the versions, as in "4.2 5.0 newest". The default is "4.5 5.2".
Each holds bpy and pytest only, so that nothing of the backend's hides what the zip lacks.
Run it with the project's Python, which has uv. uv downloads a Python that the machine lacks.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = {
    blender: ROOT / f".venv-bpy{blender.replace('.', '')}"
    for blender in (os.environ.get("BODYCAST_BLENDERS") or "4.5 5.2").split()
}


def make(blender: str, folder: Path) -> None:
    python = "3.11" if blender.startswith(("4.", "5.0")) else "3.13"
    packages = ["--upgrade", "bpy"] if blender == "newest" else [f"bpy=={blender}.*"]
    if blender == "4.2":
        packages.append("numpy==1.24.*")  # as in that Blender's own download
    if not (folder / "pyvenv.cfg").exists():
        _uv("venv", "--no-project", "--python", _from_pyenv(python) or python, str(folder))
    _uv("pip", "install", "--python", str(folder), *packages, "pytest")


def _from_pyenv(python: str) -> str | None:
    """uv sees only the version that pyenv has switched to."""
    versions = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"), "versions")
    return next(map(str, versions.glob(f"{python}.*[0-9]/bin/python")), None)


def _uv(*arguments: str) -> None:
    if status := subprocess.call([sys.executable, "-m", "uv", "--quiet", *arguments]):
        raise SystemExit(status)  # uv has said why


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    for version, environment in FOLDERS.items():
        make(version, environment)
        print(f"Blender {version}: {environment}")
