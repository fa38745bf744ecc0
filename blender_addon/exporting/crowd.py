"""A person as one mesh with one material and one small picture, which draws in one call."""

import itertools
import math

import numpy as np
from bpy.types import Image, Material
from mathutils import Color, Vector
from mathutils.bvhtree import BVHTree

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT_COUNT
from bodycast_core.geometry.meshes import face_normals
from bodycast_core.geometry.rotations import unit
from bodycast_core.process.scratch import scratch_folder

from ..scene import materials, meshes
from ..scene.compat import node_tree
from ..scene.texels import pixels_of
from .export_scene import image_of
from .pieces import ExportMesh

_SIDE, _JPEG_QUALITY = 1024, 85
_MOST_BYTES = 300_000  # of the picture, which leaves room for the mesh and a few clips
_SIGHT_LINES = unit(np.array([v for v in itertools.product((0, -1, 1), repeat=3) if any(v)]))
_LIFT = 1e-4  # of the person's height: where a ray starts over its face

Paint = Image | tuple[float, ...]
"""What colours a material: a picture, or one sRGB colour."""


def merged(pieces: list[ExportMesh]) -> ExportMesh:
    """Join pieces without morphs. Each picture and plain colour gets a cell of a grid."""
    paints: list[Paint] = []
    faces, uv, cells, start = [], [], [], 0
    for piece in pieces:
        own = [_paint_of(each) for each in piece.mesh.materials or [None]]
        paints += [each for each in dict.fromkeys(own) if each not in paints]
        slots = np.empty(len(piece.mesh.loop_triangles), np.int32)
        piece.mesh.loop_triangles.foreach_get("material_index", slots)
        cells.append(np.take([*map(paints.index, own)], slots, mode="clip"))
        faces.append(start + meshes.triangle_vertices(piece.mesh))
        uv.append(_triangle_uv(piece))
        start += len(piece.vertices)
    across = math.ceil(len(paints) ** 0.5)
    rows, columns = np.divmod(np.concatenate(cells), across)
    corner_uv = (np.vstack(uv) + np.column_stack([columns, rows])[:, None]) / across
    vertices = np.vstack([each.vertices for each in pieces])
    is_seen = _seen_faces(vertices, np.vstack(faces))
    used, corners = np.unique(np.vstack(faces)[is_seen], return_inverse=True)
    vertices = vertices[used]
    mesh = meshes.build_mesh("body", vertices, corners.reshape(-1, 3), corner_uv[is_seen])
    mesh.materials.append(materials.build_material("body", texture=_atlas(paints, across)))
    on_hips = np.eye(JOINT_COUNT, dtype=np.float32)[[0]]
    weights = [
        on_hips.repeat(len(p.vertices), 0) if p.weights is None else p.weights for p in pieces
    ]
    bound = "body", "", vertices, np.zeros((0, *vertices.shape)), np.vstack(weights)[used]
    return ExportMesh(*bound, pieces[0].source, mesh, [], np.zeros(0), False)


def _seen_faces(vertices: Array, faces: Array) -> Array:
    """(F,) the faces that show from some side, and their neighbours.

    The others, such as feet in shoes, would spend triangles and poke through the thinned cover.
    """
    tree = BVHTree.FromPolygons(vertices.tolist(), faces.tolist())
    normals = unit(face_normals(vertices, faces))
    starts = vertices[faces].mean(1) + _LIFT * np.ptp(vertices[:, 1]) * normals
    is_seen = np.zeros(len(faces), bool)
    for sight in _SIGHT_LINES:
        facing, direction = np.flatnonzero(~is_seen & (normals @ sight > 0)), Vector(sight)
        is_seen[facing] = [tree.ray_cast(p, direction)[0] is None for p in starts[facing].tolist()]
    return np.isin(faces, faces[is_seen]).any(1)


def _paint_of(material: Material | None) -> Paint:
    nodes = node_tree(material).nodes if material else ()
    colour = material.diffuse_color if material else materials.CLAY
    for node in nodes:
        if node.type == "TEX_IMAGE" and node.image and node.outputs["Color"].is_linked:
            if not node.image.colorspace_settings.is_data and all(node.image.size):
                return node.image
        elif node.type == "BSDF_PRINCIPLED":
            colour = node.inputs["Base Color"].default_value
    return tuple(Color(colour[:3]).from_scene_linear_to_srgb())


def _triangle_uv(piece: ExportMesh) -> Array:
    """(F, 3, 2) within the unit square, where a prop's may tile."""
    uv = np.full((len(piece.mesh.loops), 2), 0.5, np.float32)
    if layer := piece.mesh.uv_layers.active:
        layer.uv.foreach_get("vector", uv.ravel())
    corners = uv[meshes.triangle_corners(piece.mesh)]
    return (corners - np.floor(corners.mean(1, keepdims=True))).clip(0, 1)


def _atlas(paints: list[Paint], across: int) -> Image:
    """Lay the paints out in a JPEG, halved until it is small enough."""
    cell = _SIDE // across
    grid = np.ones((across, cell, across, cell, 4), np.float32)
    for number, paint in enumerate(paints):
        colours = paint if isinstance(paint, tuple) else _resized(paint, cell)
        grid[number // across, :, number % across, :, :3] = colours
    image = image_of(grid.reshape(across * cell, across * cell, 4))
    image.file_format = "JPEG"
    with scratch_folder() as folder:
        file = folder / "albedo.jpg"
        while True:
            image.save(filepath=str(file), quality=_JPEG_QUALITY)
            if file.stat().st_size <= _MOST_BYTES:
                return materials.packed_image("albedo", file.read_bytes(), ".jpg")
            image.scale(*(side // 2 for side in image.size))


def _resized(image: Image, side: int) -> Array:
    """(side, side, 3) sRGB values."""
    pixels = pixels_of(image)
    pixels[..., 3] = 1
    copy = image_of(pixels.clip(0, 1) ** (1 / 2.2) if image.is_float else pixels)
    copy.scale(side, side)
    return pixels_of(copy)[..., :3]
