"""MakeHuman's files: .mhclo bindings, their .obj meshes and .mhmat materials."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.errors import BodycastError
from bodycast_core.formats.numeric_file import is_moderate
from bodycast_core.formats.textfile import read_text

BASEMESH_VERTICES = 19158
MAX_BYTES = 30 * 10**6  # of each file: a mesh of some 250,000 vertices
_DECIMETRE = 0.1


@dataclass(frozen=True, eq=False)
class Binding:
    """N vertices, each a blend of K vertices of the basemesh plus an offset."""

    indices: Array  # (N, K)
    shares: Array  # (N, K)
    offsets: Array  # (N, 3), metres
    # For x, y and z: two basemesh vertices, and their distance when the offsets were measured.
    gauges: tuple[tuple[int, int, float] | None, ...] = (None, None, None)

    def blend(self, values: Array) -> Array:
        """(N, C) from (19158, C) values of the basemesh."""
        return np.einsum("nk,nkc->nc", self.shares, values.take(self.indices, 0))

    def fit(self, basemesh_vertices: Array) -> Array:
        scale = np.ones(3, np.float32)
        for axis, gauge in enumerate(self.gauges):
            if gauge:
                first, second, distance = gauge
                scale[axis] = (
                    abs(np.subtract(*basemesh_vertices[[first, second], axis])) / distance
                )
        return self.blend(basemesh_vertices) + self.offsets * scale


@dataclass(frozen=True, eq=False)
class Proxy:
    binding: Binding
    deleted: Array  # basemesh vertices that the author hides under it
    words: str  # its name and tags, in lower case
    mesh_file: Path
    material_file: Path | None


@dataclass(frozen=True)
class MakeHumanMaterial:
    texture_file: Path | None = None
    words: str = ""


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except (ValueError, IndexError, OverflowError) as error:
        raise BodycastError(
            f"a line is cut short, or has no number where one is due ({error!s:.100})"
        ) from error


@_naming_damage()
def read_proxy(path: Path) -> Proxy:
    keys: dict[str, list[str]] = {"tag": [path.stem]}
    rows: dict[str, list[list[str]]] = {"verts": [], "delete_verts": []}
    section = ""
    for words in _lines(path):
        if words[0][0] in "0123456789-":
            if section in rows:
                rows[section].append(words)
        elif words[0] in (*rows, "weights"):
            section = words[0]
        else:
            keys[words[0]] = keys.get(words[0], []) * (words[0] == "tag") + words[1:]
    if keys.get("basemesh", ["hm08"]) != ["hm08"]:
        raise BodycastError("it is not made for the hm08 basemesh")
    if not rows["verts"] or "obj_file" not in keys:
        raise BodycastError("it has no verts or no obj_file")
    if any(len(row) not in (1, 9) for row in rows["verts"]):
        raise BodycastError("a vertex line has neither 1 nor 9 numbers")
    alone = ["1", "0", "0", "0", "0", "0"]
    full = (row * 3 + alone if len(row) == 1 else row for row in rows["verts"])
    table = _numbers([number for row in full for number in row]).reshape(-1, 9)
    gauges = tuple(_gauge(keys.get(f"{axis}_scale")) for axis in "xyz")
    indices, deleted = table[:, :3].astype(np.int32), _ranges(rows["delete_verts"])
    _check_vertices(indices.min(), indices.max())
    shares, offsets = table[:, 3:6].astype(np.float32), table[:, 6:].astype(np.float32)
    if not (shares.sum(1) > 0).all():
        raise BodycastError("a vertex is bound to nothing")
    return Proxy(
        Binding(indices, shares, offsets * _DECIMETRE, gauges),
        deleted,
        " ".join(keys["tag"]).lower(),
        _beside(path, keys["obj_file"]),
        _beside(path, keys["material"]) if "material" in keys else None,
    )


@_naming_damage()
def read_mesh(path: Path, vertex_count: int) -> tuple[Array, Array]:
    """An .obj's (F, 3) triangles and (F, 3, 2) UVs, which are 0 where it has none."""
    uv, count = ["0", "0"], 0
    corners: list[str] = []
    for words in _lines(path):
        count += words[0] == "v"
        if words[0] == "vt":
            uv += words[1], words[2]
        elif words[0] == "f":
            for last in range(3, len(words)):
                corners += words[1], words[last - 1], words[last]
    if count != vertex_count or not corners:
        raise BodycastError(f"{path.name} has {count} vertices and its binding {vertex_count}")
    parts = [corner.partition("/") for corner in corners]  # "vertex/texel/normal", from 1
    vertices = [int(vertex) - 1 for vertex, _, _ in parts]
    texels = [int(rest.partition("/")[0] or 0) for _, _, rest in parts]
    table = np.column_stack([np.array(vertices, np.int64), np.array(texels, np.int64)]).reshape(
        -1, 3, 2
    )
    if table.min() < 0 or (table.max((0, 1)) >= (count, len(uv) // 2)).any():
        raise BodycastError(f"a face of {path.name} names a vertex that it does not have")
    corner_uv = _numbers(uv).astype(np.float32).reshape(-1, 2)[table[..., 1]]
    return table[..., 0].astype(np.int32), corner_uv


@_naming_damage()
def read_material(path: Path) -> MakeHumanMaterial:
    lines = _lines(path)
    keys = {words[0]: words[1:] for words in lines}
    tags = [tag for words in lines if words[0] == "tag" for tag in words[1:]]
    return MakeHumanMaterial(
        _beside(path, keys["diffuseTexture"]) if keys.get("diffuseTexture") else None,
        " ".join([path.stem, *tags]).lower(),
    )


def _lines(path: Path) -> list[list[str]]:
    lines = (line.split() for line in read_text(path, MAX_BYTES, "replace").splitlines())
    return [words for words in lines if words and not words[0].startswith(("#", "//"))]


def _numbers(words: list[str]) -> Array:
    numbers = np.array([float(word) for word in words])
    if not is_moderate(numbers):
        raise BodycastError("it holds a number that is vast or not finite")
    return numbers


def _check_vertices(*numbers: float) -> None:
    if not all(0 <= number < BASEMESH_VERTICES for number in numbers):
        raise BodycastError("it binds to vertices that the basemesh does not have")


def _beside(path: Path, words: list[str]) -> Path:
    """A file that another names: from its folder, or as "data/skins/…" from MakeHuman's own.

    Names that were written on Windows may differ from the file's in case.
    """
    name = " ".join(words).replace("\\", "/")
    if "\0" in name:
        raise BodycastError("it names a file with a null character")
    places = [path.parent / name, *(up / name.removeprefix("data/") for up in path.parents[:3])]
    wanted = places[0].name.lower()
    in_any_case = (each for each in path.parent.iterdir() if each.name.lower() == wanted)
    return next(filter(os.path.isfile, chain(places, in_any_case)), places[0])


def _gauge(words: list[str] | None) -> tuple[int, int, float] | None:
    if not words:
        return None
    first, second, distance = _numbers(words[:3]).tolist()
    if distance < 1e-6:
        return None
    _check_vertices(first, second)
    return int(first), int(second), distance * _DECIMETRE


def _ranges(lines: list[list[str]]) -> Array:
    """The vertices of lines such as "3 7 - 9"."""
    listed, last = np.zeros(BASEMESH_VERTICES, bool), 0
    words = iter(word for line in lines for word in line)
    for word in words:
        first, last = (last, int(next(words, ""))) if word == "-" else (int(word),) * 2
        _check_vertices(first, last)
        listed[first : last + 1] = True
    return np.flatnonzero(listed)
