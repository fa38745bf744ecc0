"""MakeHuman's files: .mhclo bindings, their .obj meshes and .mhmat materials."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array

BASEMESH_VERTICES = 19158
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
class Material:
    texture_file: Path | None = None
    colour: tuple[float, ...] = (1.0, 1.0, 1.0)
    words: str = ""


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
        raise ValueError("it is not made for the hm08 basemesh")
    if not rows["verts"] or "obj_file" not in keys:
        raise ValueError("it has no verts or no obj_file")
    if any(len(row) not in (1, 9) for row in rows["verts"]):
        raise ValueError("a vertex line has neither 1 nor 9 numbers")
    alone = ["1", "0", "0", "0", "0", "0"]
    full = (row * 3 + alone if len(row) == 1 else row for row in rows["verts"])
    table = np.array([float(number) for row in full for number in row]).reshape(-1, 9)
    gauges = tuple(_gauge(keys.get(f"{axis}_scale")) for axis in "xyz")
    indices, deleted = table[:, :3].astype(np.int32), _ranges(rows["delete_verts"])
    named = [
        indices.min(),
        indices.max(),
        *deleted.tolist(),
        *(end for gauge in gauges if gauge for end in gauge[:2]),
    ]
    if not np.isfinite(table).all() or np.min(named) < 0 or np.max(named) >= BASEMESH_VERTICES:
        raise ValueError("it binds to vertices that the basemesh does not have")
    shares, offsets = table[:, 3:6].astype(np.float32), table[:, 6:].astype(np.float32)
    return Proxy(
        Binding(indices, shares, offsets * _DECIMETRE, gauges),
        deleted,
        " ".join(keys["tag"]).lower(),
        _beside(path, keys["obj_file"]),
        _beside(path, keys["material"]) if "material" in keys else None,
    )


def read_mesh(path: Path, vertex_count: int) -> tuple[Array, Array]:
    """An .obj's (F, 3) triangles and (F, 3, 2) UVs, which are 0 where it has none."""
    uv, count = [0.0, 0.0], 0
    corners: list[str] = []
    for words in _lines(path):
        count += words[0] == "v"
        if words[0] == "vt":
            uv += float(words[1]), float(words[2])
        elif words[0] == "f":
            for last in range(3, len(words)):
                corners += words[1], words[last - 1], words[last]
    if count != vertex_count or not corners:
        raise ValueError(f"{path.name} has {count} vertices and its binding {vertex_count}")
    parts = [corner.partition("/") for corner in corners]  # "vertex/texel/normal", from 1
    vertices = [int(vertex) - 1 for vertex, _, _ in parts]
    texels = [int(rest.partition("/")[0] or 0) for _, _, rest in parts]
    table = np.column_stack([vertices, texels]).astype(np.int32).reshape(-1, 3, 2)
    if table.min() < 0 or (table.max((0, 1)) >= (count, len(uv) // 2)).any():
        raise ValueError(f"a face of {path.name} names a vertex that it does not have")
    return table[..., 0], np.array(uv, np.float32).reshape(-1, 2)[table[..., 1]]


def read_material(path: Path) -> Material:
    lines = _lines(path)
    keys = {words[0]: words[1:] for words in lines}
    tags = [tag for words in lines if words[0] == "tag" for tag in words[1:]]
    return Material(
        _beside(path, keys["diffuseTexture"]) if keys.get("diffuseTexture") else None,
        tuple(float(value) for value in keys.get("diffuseColor", "111")[:3]),
        " ".join([path.stem, *tags]).lower(),
    )


def _lines(path: Path) -> list[list[str]]:
    lines = (line.split() for line in path.read_text("utf-8-sig", "replace").splitlines())
    return [words for words in lines if words and not words[0].startswith(("#", "//"))]


def _beside(path: Path, words: list[str]) -> Path:
    """A file that another names: from its folder, or as "data/skins/…" from MakeHuman's own."""
    name = " ".join(words).replace("\\", "/")
    places = [path.parent / name, *(up / name.removeprefix("data/") for up in path.parents[:3])]
    return next((place for place in places if place.is_file()), places[0])


def _gauge(words: list[str] | None) -> tuple[int, int, float] | None:
    if not words or not float(words[2]) > 0:
        return None
    return int(words[0]), int(words[1]), float(words[2]) * _DECIMETRE


def _ranges(lines: list[list[str]]) -> Array:
    """The numbers of lines such as "3 7 - 9"."""
    numbers: list[int] = []
    words = iter(word for line in lines for word in line)
    for word in words:
        numbers += (
            range(numbers[-1] + 1, int(next(words, "0")) + 1) if word == "-" else [int(word)]
        )
    return np.array(numbers, np.int32)
