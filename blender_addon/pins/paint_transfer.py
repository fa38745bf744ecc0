"""Carrying what the user painted on a person's textures over to their rebuilt ones.

Paint is whatever differs from the texture as it was built. That original is kept on the camera's
data, beside the photo, so what was painted out leaves the file when the photo does.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Image, Object

from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import project
from bodycast_core.geometry.meshes import face_normals
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.result import Result

from ..person.outfit import rest_vertices
from ..person.parts import textures_of
from ..person.recolouring import changes_of, recoloured
from ..scene.floor import UP, FloorOffset
from ..scene.meshes import corner_vertices, triangle_corners, triangle_vertices
from ..scene.nearest import Nearest, barycentric
from ..scene.rigs import rest_joints
from ..scene.texels import (
    corner_uvs,
    decode_texels,
    near_marks,
    places_at,
    read_texels,
    texels_under,
    triangle_uvs,
    write_texels,
)

ORIGINALS = "_bodycast_originals"
_QUAD = np.array([[(0, 0), (1, 0), (1, 1)], [(0, 0), (1, 1), (0, 1)]], float)
# Shares of the person's height: how far off a garment its outside is told from its lining, and
# how far its new surface may lie from the old.
_STANDOFF, _REACH = 0.002, 0.02


@dataclass(frozen=True, eq=False)
class _Repainted:
    """A texture that differs from its original. Both are (H, W, 4)."""

    texels: Array
    built: Array | None  # None if the user has resized it, so that all is paint

    def paint_on(self, uv: Array, changes: Array) -> Array:
        """(H, W) the texels under (F, 3, 2) triangles that no change of colour explains."""
        differs = np.ones(self.texels.shape[:2], bool)
        if self.built is not None and not len(changes):
            differs = (self.texels != self.built).any(2)
        is_painted = np.zeros_like(differs)
        for batch in texels_under(uv[near_marks(uv, differs)], differs.shape):
            at = batch.places
            is_painted[at] = self.built is None or (
                self.texels[at] != recoloured(self.built[at], changes)
            ).any(1)
        return is_painted


def originals_of(result: Result) -> dict[str, Any]:
    """The PNG file of each texture by its role, and where a scan's lies in the photo."""
    if avatar := result.avatar:
        return avatar.maps
    if scan := result.scan:
        return {"albedo": scan.mesh.texture_png, "window": _photo_window(result)}
    return {}


def carry_paint(
    old: dict[str, Object], before: Any, new: dict[str, Object], after: Any
) -> set[str]:
    """Paint each new mesh as the old one of its role was, given their textures' originals.

    Gives the roles of those whose paint is not all carried over.
    """
    left, canvases = set(), {}
    originals = {i: before.get(name) for m in old.values() for name, i in textures_of(m).items()}
    repainted = {image: _repainted(image, png) for image, png in originals.items() if png}
    for role, mesh in old.items():
        for name, image in textures_of(mesh).items():
            if image not in repainted:
                left.add(role)
            if not (source := repainted.get(image)):
                continue
            uv = _QUAD if role == "scan" else triangle_uvs(mesh.data)
            is_painted = source.paint_on(uv, changes_of(mesh)[: None if name == "albedo" else 0])
            if not is_painted.any():
                continue
            if role not in new or not (target := textures_of(new[role]).get(name)):
                left.add(role)
                continue
            sources, targets, lost = (
                _same_pixels(before, after) if role == "scan" else _same_places(mesh, new[role])
            )
            if target not in canvases:
                canvases[target] = read_texels(target)
            _paint(canvases[target], targets, source.texels, is_painted, sources)
            if near_marks(lost, is_painted).any() or target.size[0] < 0.9 * image.size[0]:
                left.add(role)
    for image, texels in canvases.items():
        write_texels(image, texels)
    return left


def _photo_window(result: Result) -> list[float]:
    """The left, bottom, right and top of what each half of a scan's texture shows, in pixels."""
    assert result.scan is not None
    mesh = result.scan.mesh
    some = np.s_[:: len(mesh.uv) // 2000 + 1]
    pixels = project(mesh.vertices_camera[some], result.camera.intrinsics) * (1, -1)
    shares = mesh.uv[some] * (2, 1) % 1
    (width, left), (height, bottom) = (np.polyfit(shares[:, k], pixels[:, k], 1) for k in (0, 1))
    return [float(each) for each in (left, bottom, left + width, bottom + height)]


def _same_pixels(before: Any, after: Any) -> tuple[Array, Array, Array]:
    """Do as `_same_places` for two scans, by where they lie in the photo."""
    windows = np.reshape([list(before["window"]), list(after["window"])], (2, 2, 2))
    low, high = windows[:, 0].max(0), windows[:, 1].min(0)
    fronts = [(low + _QUAD * (high - low) - a) / (b - a) * (0.5, 1) for a, b in windows]
    old, new = (np.vstack([each, each + np.array([0.5, 0])]) for each in fronts)
    return old, new, old[:0]


def _same_places(old: Object, new: Object) -> tuple[Array, Array, Array]:
    """(N, 3, 2) UVs of the same places, old and new; and the old triangles that the new lacks.

    Meshes of the same faces match corner by corner, and others by their nearest points.
    """
    old_corners, new_corners = triangle_corners(old.data), triangle_corners(new.data)
    old_uv, new_uv = corner_uvs(old.data), corner_uvs(new.data)
    if np.array_equal(corner_vertices(old.data), corner_vertices(new.data)):
        return old_uv[new_corners], new_uv[new_corners], old_uv[old_corners[:0]]
    old_surface, new_surface = _surface(old), _surface(new)
    height = np.ptp(rest_joints(new.parent)[:, 1])
    sources, is_found = _counterparts(new_surface, old_surface, height)
    shares = barycentric(old_surface[0][old_surface[1][sources]], new_surface[0][new_surface[1]])
    old_triangles = old_uv[old_corners]
    lost = old_triangles[~_counterparts(old_surface, new_surface, height)[1]]
    return (shares @ old_triangles[sources])[is_found], new_uv[new_corners][is_found], lost


def _surface(mesh: Object) -> tuple[Array, Array]:
    """The vertices in the body model's own frame, and the triangles."""
    lift = FloorOffset.of(mesh.parent).height * UP
    return rest_vertices(mesh) - lift, triangle_vertices(mesh.data)


def _counterparts(
    surface: tuple[Array, Array], other: tuple[Array, Array], height: float
) -> tuple[Array, Array]:
    """For each triangle, the other surface's nearest one, and whether that is within reach."""
    vertices, faces = surface
    points = vertices[faces].mean(1) + _STANDOFF * height * unit(face_normals(vertices, faces))
    nearest = Nearest.on(*other, points)
    return nearest.triangles, nearest.distances < _REACH * height


def _repainted(image: Image, original_png: bytes) -> _Repainted | None:
    if not image.is_dirty and image.packed_file and image.packed_file.data == original_png:
        return None
    texels, built = read_texels(image), decode_texels(original_png)
    return (
        _Repainted(texels, built if built.shape == texels.shape else None) if texels.size else None
    )


def _paint(canvas: Array, targets: Array, paint: Array, is_painted: Array, sources: Array) -> None:
    """Draw the painted texels of (N, 3, 2) source triangles into the canvas's target triangles."""
    has_paint = near_marks(sources, is_painted)
    sources = sources[has_paint]
    for batch in texels_under(targets[has_paint], canvas.shape):
        at = places_at(
            np.einsum("nk,nkd->nd", batch.shares, sources[batch.triangles]), paint.shape
        )
        drawn, (rows, columns) = is_painted[at], batch.places
        canvas[rows[drawn], columns[drawn]] = paint[at][drawn]
