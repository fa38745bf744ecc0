"""Taking this machine's paths, which name its user, out of the files that Blender wrote."""

import mmap
from pathlib import Path
from typing import Any

import bpy

# The method of Blender's FBX encoder for each of the format's type codes.
_FBX_ADDERS = {
    "B": "bool",
    "C": "char",
    "Z": "int8",
    "Y": "int16",
    "I": "int32",
    "L": "int64",
    "F": "float32",
    "D": "float64",
    "R": "bytes",
    "S": "string",
    "i": "int32_array",
    "l": "int64_array",
    "f": "float32_array",
    "d": "float64_array",
    "b": "bool_array",
    "c": "byte_array",
}


def strip_fbx(path: Path) -> None:
    """Drop the .blend's path, and give each picture only its relative path."""
    from io_scene_fbx import encode_bin, parse_fbx  # on the path once that add-on is on

    def encoded(element: Any, relative: bytes) -> Any:
        values, copy = list(element.props), encode_bin.FBXElem(element.id)
        if element.id == b"P" and values[0].endswith(b"|ApplicationNativeFile"):
            values[-1] = b""
        elif relative and (element.id in (b"FileName", b"Filename") or values[:1] == [b"Path"]):
            values[-1] = relative
        for code, value in zip(element.props_type, values, strict=True):
            getattr(copy, f"add_{_FBX_ADDERS[chr(code)]}")(value)
        named = (each.props[0] for each in element.elems if each.id == b"RelativeFilename")
        relative = next(named, relative)
        copy.elems += [encoded(each, relative) for each in element.elems]
        return copy

    root, version = parse_fbx.parse(str(path))
    encode_bin.write(str(path), encoded(root, b""), version)


def strip_alembic(path: Path) -> None:
    """Blank the .blend's path, which is the archive's description. No checksum covers that."""
    if blend := bpy.data.filepath.encode("utf-8", "surrogateescape"):
        with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
            start = content.rfind(blend)
            if start >= 0:
                content[start : start + len(blend)] = b" " * len(blend)
