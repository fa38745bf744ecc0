"""One posed surface as OBJ or PLY: Y-up, in metres, with the vertices in the model's own order."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh

from bodycast.geometry.raster import vertex_normals
from bodycast.photo import decode
from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.process.staging import side_file
from bodycast_core.records.scan import ScanMesh


@dataclass(frozen=True, eq=False)
class PosedMesh:
    vertices: Array  # (V, 3)
    mesh: BodyModel | ScanMesh
    albedo_png: bytes | None = None
    normal_png: bytes | None = None


def write_obj(path: Path, surface: PosedMesh) -> None:
    """Write a staged .obj. A textured surface gets an .mtl and its pictures as side files."""
    mesh = surface.mesh
    with path.open("w", encoding="utf-8", newline="\n") as file:
        if surface.albedo_png is not None:
            library = _write_material(path, surface)
            file.write(f"mtllib {library.name}\nusemtl {_material_name(path)}\n")
        np.savetxt(file, surface.vertices, "v %.6f %.6f %.6f")
        np.savetxt(file, mesh.uv, "vt %.6f %.6f")
        np.savetxt(file, vertex_normals(surface.vertices, mesh.faces), "vn %.4f %.4f %.4f")
        corners = np.stack([mesh.faces, mesh.uv_faces, mesh.faces], -1) + 1
        np.savetxt(file, corners.reshape(-1, 9), "f" + " %d/%d/%d" * 3)


def write_ply(path: Path, surface: PosedMesh) -> None:
    """Write a staged .ply, with the albedo as the vertices' colours."""
    mesh, colours = surface.mesh, None
    if surface.albedo_png is not None:
        albedo, uv = decode(surface.albedo_png), np.zeros((len(surface.vertices), 2))
        uv[mesh.faces] = mesh.uv[mesh.uv_faces] * (1, -1) + (0, 1)
        size = np.array(albedo.shape[1::-1])
        columns, rows = (uv * size).astype(int).clip(0, size - 1).T
        colours = albedo[rows, columns]
    solid = trimesh.Trimesh(surface.vertices, mesh.faces, vertex_colors=colours, process=False)
    path.write_bytes(trimesh.exchange.ply.export_ply(solid))


def _write_material(path: Path, surface: PosedMesh) -> Path:
    lines = [f"newmtl {_material_name(path)}", "Kd 1 1 1", "Ks 0 0 0"]
    for statement, name, png in (
        ("map_Kd", "albedo", surface.albedo_png),
        ("norm", "normals", surface.normal_png),
    ):
        if png is not None:
            lines.append(f"{statement} {side_file(path, f'{path.stem}_{name}.png', png).name}")
    return side_file(path, f"{path.stem}.mtl", ("\n".join(lines) + "\n").encode())


def _material_name(path: Path) -> str:
    return re.sub(r"[\s#]", "_", path.stem)  # these would end a name
