"""Write dist/bodycast-VERSION.zip: one extension for every platform and for Blender 4.2 to 5.x.

Blender lets an extension import a top-level package only from a wheel, so the core, the renderer
and msgpack travel as pure-Python wheels.
"""

import argparse
import base64
import hashlib
import io
import json
import runpy
import subprocess
import sys
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VERSION = runpy.run_path(str(ROOT / "backend/bodycast_core/__init__.py"))["__version__"]

Files = dict[str, bytes]  # by path within an archive


def build(folder: Path) -> Path:
    licence = (ROOT / "LICENSE").read_bytes()
    core = _files_under(ROOT / "backend", "bodycast_core")
    # The renderer imports the scene builders by their name in the checkout.
    renderer = _files_under(ROOT, "synth_renderer") | _files_under(ROOT, "blender_addon/scene")
    renderer["blender_addon/__init__.py"] = b""
    wheels = {
        **_wheel("bodycast_core", _version_of(core), core, licence),
        **_wheel("bodycast_renderer", _version_of(renderer), renderer, licence),
        **_msgpack_wheel(),
    }
    files = _files_under(ROOT / "blender_addon", ".") | wheels | {"LICENSE": licence}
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
    digest = hashlib.sha256(b"".join(files[path] for path in sorted(files)))
    return f"{VERSION}+h{digest.hexdigest()[:8]}"


def _msgpack_wheel() -> Files:
    """msgpack without its compiled part, in which case it uses its own pure-Python one."""
    with tempfile.TemporaryDirectory() as fetched:
        if not list(metadata.distributions(name="msgpack")):
            install = [sys.executable, "-m", "pip", "install", "-q", "--target", fetched]
            subprocess.run([*install, "msgpack"], check=True)
        package, *_ = metadata.distributions(name="msgpack", path=[fetched, *sys.path])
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
            archive.writestr(entry, files[path], zipfile.ZIP_DEFLATED)
    return stream.getvalue()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "dist", help="a folder")
    print(build(parser.parse_args().output))
