"""Changing a binary FBX file that Blender wrote, with its add-on's own parser and encoder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

FbxElement: TypeAlias = Any
"""The parser's: an `id`, lists of `props` and of `elems`, and `props_type`."""

# The method of the encoder for each of the format's type codes.
_ADDERS = {
    **{"B": "bool", "C": "char", "Z": "int8", "Y": "int16", "I": "int32", "L": "int64"},
    **{"F": "float32", "D": "float64", "R": "bytes", "S": "string"},
    **{"i": "int32_array", "l": "int64_array", "f": "float32_array", "d": "float64_array"},
    **{"b": "bool_array", "c": "byte_array"},
}


@contextmanager
def rewriting(path: Path) -> Iterator[FbxElement]:
    """Give the file's root element, and then write it back."""
    from io_scene_fbx import encode_bin, parse_fbx  # on the path once that add-on is on

    def encoded(element: FbxElement) -> Any:
        copy = encode_bin.FBXElem(element.id)
        for code, value in zip(element.props_type, element.props, strict=True):
            getattr(copy, f"add_{_ADDERS[chr(code)]}")(value)
        copy.elems += map(encoded, element.elems)
        return copy

    root, version = parse_fbx.parse(str(path))
    yield root
    encode_bin.write(str(path), encoded(root), version)


def child(element: FbxElement, name: bytes) -> FbxElement:
    return next(each for each in element.elems if each.id == name)


def name_of(fbx_object: FbxElement) -> bytes:
    """An object's name, without the class that follows it."""
    return fbx_object.props[1].partition(b"\0")[0]
