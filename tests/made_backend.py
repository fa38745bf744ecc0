"""A backend of a few lines and a local source of uv, so that a real set-up takes a second."""

import io
import os
import runpy
import sys
import zipfile
from pathlib import Path

import uv

from bodycast_core import __version__

_BUILD = runpy.run_path(str(Path(__file__).parents[1] / "build_addon.py"))
_PROGRAM = b"""
import os, sys, time

def main():
    with open(os.path.join(sys.prefix, "calls.txt"), "a") as calls:
        print(sys.argv[1], os.getpid(), os.environ.get("UV_TORCH_BACKEND"), file=calls)
    os.makedirs(os.environ["HF_HUB_CACHE"], exist_ok=True)
    fault = os.environ.get("MADE_FAULT")
    if fault == "hang":
        time.sleep(100)
    if fault == "problem":
        print("PROBLEM  The library x is missing.\\n         Install x.\\nA library's own noise")
        return 1
    print("ok       All is well")
"""


def write_backend(folder, program=_PROGRAM, requires=()):
    """Write its wheel and digest, as in the payload of a zip."""
    scripts = b"[console_scripts]\nbodycast = bodycast:main\n"
    files = {"bodycast.py": program, f"bodycast-{__version__}.dist-info/entry_points.txt": scripts}
    wheel = _write_wheel(folder, "bodycast", __version__, files, requires=requires)
    (folder / "digest.txt").write_text(_BUILD["_hash"](wheel))


def write_index(folder, name, version):
    """Write a package index that holds one empty package, and give its address."""
    _write_wheel(folder / name, name, version, {f"{name}.py": b""})
    wheel = f"{name}-{version}-py3-none-any.whl"
    (folder / name / "index.html").write_text(f'<a href="{wheel}">{wheel}</a>')
    return folder.as_uri()


def local_sources(folder):
    """Variables that keep pip and uv on this machine. The wheel of uv starts the tests' own."""
    script = f'#!/bin/sh\nexec "{uv.find_uv_bin()}" "$@"\n'.encode()
    _write_wheel(folder, "uv", "0.14.0", {"uv-0.14.0.data/scripts/uv": script}, 0o100755)
    return {
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": folder.as_uri(),
        "UV_OFFLINE": "1",
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_PYTHON_PREFERENCE": "only-system",
        "PATH": os.pathsep.join([str(Path(sys.executable).resolve().parent), os.defpath]),
    }


def _write_wheel(folder, name, version, files, mode=0o100644, requires=()):
    ((path, data),) = _BUILD["_wheel"](name, version, files, b"").items()
    folder.mkdir(parents=True, exist_ok=True)
    with (
        zipfile.ZipFile(io.BytesIO(data)) as built,
        zipfile.ZipFile(folder / Path(path).name, "w") as wheel,
    ):
        for entry in built.infolist():
            content = built.read(entry)
            if entry.filename.endswith("/METADATA"):
                content += "".join(f"Requires-Dist: {each}\n" for each in requires).encode()
            entry.external_attr = mode << 16
            wheel.writestr(entry, content)
    return data
