"""Write dist/bodycast-VERSION.zip: one extension for every platform and for Blender 4.2 to 5.x.

Blender lets an extension import a top-level package only from a wheel, so the core, the renderer
and msgpack travel as pure-Python wheels. The zip also carries what set-up needs to make a backend.
"""

import argparse
import base64
import hashlib
import io
import json
import os
import runpy
import subprocess
import sys
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VERSION = runpy.run_path(str(ROOT / "backend/bodycast_core/__init__.py"))["__version__"]
PAYLOAD = "install/payload"
TOOLS = ("hatchling==1.33.0", "msgpack==1.2.4", "pip==26.3.1")

Files = dict[str, bytes]  # by path within an archive


def build(folder: Path) -> Path:
    licence = (ROOT / "LICENSE").read_bytes()
    tools = _fetch_tools()
    core = _files_under(ROOT / "backend", "bodycast_core")
    # The renderer imports the scene builders by their name in the checkout.
    renderer = _files_under(ROOT, "synth_renderer") | _files_under(ROOT, "blender_addon/scene")
    renderer["blender_addon/__init__.py"] = b""
    wheels = {
        **_wheel("bodycast_core", _version_of(core), core, licence),
        **_wheel("bodycast_renderer", _version_of(renderer), renderer, licence),
        **_msgpack_wheel(tools),
    }
    files = _files_under(ROOT / "blender_addon", ".") | wheels | {"LICENSE": licence}
    files |= {f"{PAYLOAD}/{name}": data for name, data in _payload(tools).items()}
    wheel_paths = json.dumps([f"./{path}" for path in wheels])
    additions = f'version = "{VERSION}"\nwheels = {wheel_paths}\n'
    files["blender_manifest.toml"] = additions.encode() + files["blender_manifest.toml"]
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"bodycast-{VERSION}.zip"
    path.write_bytes(_zip(files))
    return path


def _files_under(base: Path, folder: str) -> Files:
    return {
        path.relative_to(base).as_posix(): path.read_bytes()
        for path in (base / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }


def _version_of(files: Files) -> str:
    """Blender keeps an installed wheel of the same version, so other contents need another."""
    return f"{VERSION}+h{_digest(files)[:8]}"


def _digest(files: Files) -> str:
    return hashlib.sha256(b"".join(files[path] for path in sorted(files))).hexdigest()


def _fetch_tools() -> Path:
    """Installs them once, in build/, apart from the environment that runs this."""
    folder = ROOT / "build" / "-".join(TOOLS).replace("==", "")
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as partial:
            target = Path(partial, "tools")
            install = "-m", "pip", "install", "-qq", "--no-compile", "--target", str(target)
            subprocess.run([sys.executable, *install, *TOOLS], check=True)
            target.rename(folder)
    return folder


def _payload(tools: Path) -> Files:
    """The backend's wheel with its weights, pip to fetch uv with, and a photo for the trial."""
    with tempfile.TemporaryDirectory() as built:
        run = subprocess.run(
            [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={built}"],
            cwd=ROOT,
            env=os.environ | {"PYTHONPATH": str(tools)},
            capture_output=True,
            text=True,
        )
        if run.returncode:
            raise SystemExit(run.stderr)
        backend = _files_under(Path(built), ".")
    pip = _files_under(tools, "pip") | _files_under(next(tools.glob("pip-*-info")), "licenses")
    pip["__main__.py"] = b"import runpy\nrunpy.run_module('pip', run_name='__main__')\n"
    return backend | {
        "digest.txt": _digest(backend).encode(),
        "pip.pyz": _zip(pip),
        "sample.jpg": (ROOT / "examples/person.jpg").read_bytes(),
    }


def _msgpack_wheel(tools: Path) -> Files:
    """msgpack without its compiled part, in which case it uses its own pure-Python one."""
    package, *_ = metadata.distributions(name="msgpack", path=[str(tools)])
    paths = package.files or []
    sources = {path.as_posix(): path.read_binary() for path in paths if path.suffix == ".py"}
    licence = next(path for path in paths if path.name == "COPYING").read_binary()
    return _wheel("msgpack", package.version, sources, licence)


def _wheel(name: str, version: str, files: Files, licence: bytes) -> Files:
    info = f"{name}-{version}.dist-info"
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n".encode(),
        f"{info}/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/LICENSE": licence,
    }
    rows = [f"{path},sha256={_hash(data)},{len(data)}\n" for path, data in sorted(files.items())]
    files[f"{info}/RECORD"] = "".join([*rows, f"{info}/RECORD,,\n"]).encode()
    return {f"wheels/{name}-{version}-py3-none-any.whl": _zip(files)}


def _hash(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def _zip(files: Files) -> bytes:
    """The same files always give the same bytes."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for path in sorted(files):
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100644 << 16
            packed = path.endswith((".whl", ".pyz", ".npz", ".jpg"))
            method = zipfile.ZIP_STORED if packed else zipfile.ZIP_DEFLATED
            archive.writestr(entry, files[path], method)
    return stream.getvalue()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "dist", help="a folder")
    print(build(parser.parse_args().output))
