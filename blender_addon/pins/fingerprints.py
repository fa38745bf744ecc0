"""Telling whether the user has changed a mesh or its material since it was built."""

import zlib

import numpy as np
from bpy.types import Object

from bodycast_core.arrays import Array

from ..scene.bodies import ROLE
from ..scene.meshes import key_points, positions

_KEY = "_bodycast_as_built"
_WEIGHTS = np.sin(np.arange(4099.0) ** 2)  # any fixed noise
_TOLERANCE = 1e-4  # of the mesh's size: over the rounding of many reshapes, under a visible edit


def stamp(part: Object) -> None:
    part[_KEY] = {"layout": _layout(part), "points": _points(part), "material": _material(part)}


def is_stamped(part: Object) -> bool:
    return _KEY in part


def mesh_is_edited(part: Object) -> bool:
    """Whether the user changed its points, faces, UVs, weights, keys, attributes or modifiers."""
    built = part[_KEY]
    if built["layout"] != _layout(part):
        return True
    return bool(np.abs(np.subtract(built["points"], _points(part))).max() > _TOLERANCE)


def material_is_edited(part: Object) -> bool:
    """Whether the user changed its nodes. The pixels of their images do not count."""
    return part[_KEY]["material"] != _material(part)


def corner_uvs(part: Object) -> Array:
    """(N, 2) of the first UV map."""
    layers = part.data.uv_layers
    uvs = np.empty((len(part.data.loops) if layers else 0, 2), np.float32)
    if layers:
        layers[0].uv.foreach_get("vector", uvs.ravel())
    return uvs


def _layout(part: Object) -> str:
    mesh = part.data
    corners = np.empty(len(mesh.loops), np.int32)
    mesh.loops.foreach_get("vertex_index", corners)
    keys = mesh.shape_keys.key_blocks if mesh.shape_keys else ()
    attributes = sorted(each.name for each in mesh.attributes if not each.is_internal)
    names = [[each.name for each in listed] for listed in (keys, part.vertex_groups)]
    counts = len(mesh.vertices), len(mesh.materials), len(part.modifiers)
    return _checksum(corners, corner_uvs(part), repr((attributes, names, counts)).encode())


def _points(part: Object) -> list[float]:
    """Weighted sums that follow any point or skin weight, but not a new height's scaling."""
    mesh = part.data
    basis = positions(mesh).ravel().astype(float)
    noise = np.resize(_WEIGHTS, len(basis))
    keys = mesh.shape_keys.key_blocks if mesh.shape_keys else ()
    size = np.sqrt(np.mean(basis**2))
    sums = [noise @ basis / size, *(noise @ key_points(key).ravel() / size for key in keys)]
    if part.vertex_groups:
        skin = [sum(g.weight * (g.group + 1) for g in each.groups) for each in mesh.vertices]
        sums.append(noise[: len(skin)] @ skin)
    return [float(each) for each in sums]


def _material(part: Object) -> str:
    described = []
    for tree in (each and each.node_tree for each in part.data.materials):
        for node in tree.nodes if tree else ():
            image = getattr(node, "image", None)
            values = [np.ravel(getattr(each, "default_value", 0)).tolist() for each in node.inputs]
            linked = [each.is_linked for each in node.inputs]
            described.append(repr((node.type, image and image.get(ROLE), values, linked)))
    return _checksum(*(each.encode() for each in sorted(described)))


def _checksum(*blocks: Array | bytes) -> str:
    return " ".join(f"{zlib.crc32(bytes(block)):x}" for block in blocks)
