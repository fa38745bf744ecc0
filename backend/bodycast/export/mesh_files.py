"""One posed surface as OBJ or PLY: Y-up, in metres, with the vertices in the model's own order."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import trimesh

from bodycast.geometry.raster import vertex_normals
from bodycast.photo import decode
from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.process.staging import side_file
from bodycast_core.records.scan import ScanMesh

_MAP_STATEMENTS = {"albedo": "map_Kd", "normals": "norm", "roughness": "map_Pr"}


@dataclass(frozen=True, eq=False)
class PosedMesh:
    vertices: Array  # (V, 3)
    mesh: BodyModel | ScanMesh
    maps: dict[str, bytes] = field(default_factory=dict)  # PNG files, as `Avatar.maps`
    face_counts: dict[str, int] = field(default_factory=dict)  # of its named parts, in order


def write_obj(path: Path, surface: PosedMesh) -> None:
    """Write a staged .obj, with a group for each part. An .mtl and any maps are side files."""
    mesh = surface.mesh
    with path.open("w", encoding="utf-8", newline="\n") as file:
        if surface.maps:
            library = _write_material(path, surface)
            file.write(f"mtllib {library.name}\nusemtl {_plain(path.stem)}\n")
        np.savetxt(file, surface.vertices, "v %.6f %.6f %.6f")
        np.savetxt(file, mesh.uv, "vt %.6f %.6f")
        np.savetxt(file, vertex_normals(surface.vertices, mesh.faces), "vn %.4f %.4f %.4f")
        corners = np.stack([mesh.faces, mesh.uv_faces, mesh.faces], -1) + 1
        groups = np.split(
            corners.reshape(-1, 9), np.cumsum([*surface.face_counts.values()], dtype=int)[:-1]
        )
        for name, group in zip(surface.face_counts or [""], groups, strict=True):
            if name and len(group):
                file.write(f"g {_plain(name)}\n")
            np.savetxt(file, group, "f" + " %d/%d/%d" * 3)


def write_ply(path: Path, surface: PosedMesh) -> None:
    """Write a staged .ply, with the albedo as the vertices' colours."""
    mesh, colours = surface.mesh, None
    if surface.maps:
        albedo, uv = decode(surface.maps["albedo"]), np.zeros((len(surface.vertices), 2))
        uv[mesh.faces] = mesh.uv[mesh.uv_faces] * (1, -1) + (0, 1)
        size = np.array(albedo.shape[1::-1])
        columns, rows = (uv * size).astype(int).clip(0, size - 1).T
        colours = albedo[rows, columns]
    solid = trimesh.Trimesh(surface.vertices, mesh.faces, vertex_colors=colours, process=False)
    path.write_bytes(trimesh.exchange.ply.export_ply(solid))


def _write_material(path: Path, surface: PosedMesh) -> Path:
    lines = [f"newmtl {_plain(path.stem)}", "Kd 1 1 1", "Ks 0 0 0"]
    for name, png in surface.maps.items():
        picture = side_file(path, f"{path.stem}_{name}.png", png)
        lines.append(f"{_MAP_STATEMENTS[name]} {picture.name}")
    return side_file(path, f"{path.stem}.mtl", ("\n".join(lines) + "\n").encode())


def _plain(name: str) -> str:
    return re.sub(r"[\s#]", "_", name)  # these would end a name
