"""Taking this machine's paths, which name its user, out of the files that Blender wrote."""

import mmap
from pathlib import Path

import bpy

from .fbx_tree import FbxElement


def strip_fbx(element: FbxElement, relative: bytes = b"") -> None:
    """Drop the .blend's path, and give each picture only its relative path."""
    values = element.props
    if element.id == b"P" and values[0].endswith(b"|ApplicationNativeFile"):
        values[-1] = b""
    elif relative and (element.id in (b"FileName", b"Filename") or values[:1] == [b"Path"]):
        values[-1] = relative
    named = (each.props[0] for each in element.elems if each.id == b"RelativeFilename")
    relative = next(named, relative)
    for each in element.elems:
        strip_fbx(each, relative)


def strip_alembic(path: Path) -> None:
    """Blank the .blend's path, which is the archive's description. No checksum covers that."""
    if blend := bpy.data.filepath.encode("utf-8", "surrogateescape"):
        with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
            start = content.rfind(blend)
            if start >= 0:
                content[start : start + len(blend)] = b" " * len(blend)
