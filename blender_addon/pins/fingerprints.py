"""Telling whether the user has changed a mesh or its material since it was built."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Object

from bodycast_core.arrays import Array

from ..scene.bodies import ROLE, expression_keys
from ..scene.meshes import corner_vertices, group_members, key_points, positions
from ..scene.texels import corner_uvs

_KEY = "_bodycast_as_built"
_WEIGHTS = np.sin(np.arange(1, 4100.0) ** 2)  # any fixed noise
_TOLERANCE = 1e-4  # of the mesh's size: over the rounding of many reshapes, under a visible edit
_EDITOR_STATE = ("paint_", "preview_", "use_preview", "use_nodes")  # of a material


def stamp(part: Object) -> None:
    expressions = {key.name: key.value for key in expression_keys(part)}
    part[_KEY] = _mesh(part) | {"material": _material(part), "expressions": expressions}


def is_stamped(part: Object) -> bool:
    return _KEY in part


@contextmanager
def unedited(objects: Iterable[Object]) -> Iterator[None]:
    """Do not count the changes in between as the user's: a rebuild makes them again."""
    clean = [each for each in objects if is_as_built(each)]
    yield
    for part in clean:
        restamp_mesh(part)


def is_as_built(part: Object) -> bool:
    return is_stamped(part) and not mesh_is_edited(part)


def restamp_mesh(part: Object) -> None:
    """Count the mesh as it is now as the one that was built."""
    part[_KEY].update(_mesh(part))


def mesh_is_edited(part: Object) -> bool:
    """Whether the user changed what a rebuild cannot carry over.

    That is its place, points, faces, UVs, weights, keys, attributes, modifiers, drivers or strips.
    """
    built = part[_KEY]
    if built["layout"] != _layout(part):
        return True
    return bool(np.abs(np.subtract(built["points"], _points(part))).max() > _TOLERANCE)


def material_is_edited(part: Object) -> bool:
    """Whether the user changed its settings or nodes. The pixels of their images do not count."""
    return part[_KEY]["material"] != _material(part)


def changed_expressions(part: Object) -> dict[str, float]:
    """The values of the expression sliders that were moved."""
    built = part[_KEY]["expressions"]
    return {k.name: k.value for k in expression_keys(part) if k.value != built.get(k.name)}


def _mesh(part: Object) -> dict[str, Any]:
    return {"layout": _layout(part), "points": _points(part)}


def _layout(part: Object) -> str:
    mesh = part.data
    keys = mesh.shape_keys.key_blocks if mesh.shape_keys else ()
    attributes = sorted(each.name for each in mesh.attributes if not each.is_internal)
    names = [[each.name for each in listed] for listed in (keys, part.vertex_groups)]
    counts = len(mesh.vertices), len(mesh.materials), len(part.modifiers)
    cloths = [each for each in part.modifiers if each.type == "CLOTH"]
    fabrics = [_settings(each) for c in cloths for each in (c.settings, c.collision_settings)]
    place = (np.round(part.matrix_basis, 5) + 0).tolist()
    links = [slot.link for slot in part.material_slots]
    played = _animation(part), _animation(mesh), _animation(mesh.shape_keys)[1:]
    described = repr((attributes, names, counts, fabrics, place, links, played))
    return _checksum(corner_vertices(mesh), corner_uvs(mesh), described.encode())


def _points(part: Object) -> list[float]:
    """Weighted sums that follow any point or skin weight, but not a new height's scaling."""
    mesh = part.data
    basis = positions(mesh).ravel().astype(float)
    noise = np.resize(_WEIGHTS, len(basis))
    keys = mesh.shape_keys.key_blocks if mesh.shape_keys else ()
    size = np.sqrt(np.mean(basis**2))
    sums = [noise @ basis / size, *(noise @ key_points(key).ravel() / size for key in keys)]
    if part.vertex_groups:
        vertices, groups, weights = group_members(mesh)
        sums.append(noise[vertices] @ (weights * (groups + 1)))
    return [float(each) for each in sums]


def _material(part: Object) -> str:
    described = []
    for material in filter(None, part.data.materials):
        tree = material.node_tree
        described.append(repr((_settings(material, ID), _animation(material), _animation(tree))))
        for node in tree.nodes if tree else ():
            image, settings = getattr(node, "image", None), _settings(node, bpy.types.Node)
            values = [np.ravel(getattr(each, "default_value", 0)).tolist() for each in node.inputs]
            feeds = [[link.from_socket.identifier for link in each.links] for each in node.inputs]
            role = image and image.get(ROLE)
            described.append(repr((node.type, node.mute, role, settings, values, feeds)))
    return _checksum(*(each.encode() for each in sorted(described)))


def _settings(owner: Any, base: Any = None) -> dict[str, Any]:
    """The plain properties that the user can set, without those of a base class."""
    inherited = base.bl_rna.properties if base else ()
    names = [
        each.identifier
        for each in owner.bl_rna.properties
        if each.type in ("BOOLEAN", "INT", "FLOAT", "ENUM") and not each.is_readonly
    ]
    own = [name for name in names if name not in inherited and not name.startswith(_EDITOR_STATE)]
    return {name: np.ravel(getattr(owner, name)).tolist() for name in own}


def _animation(block: ID | None) -> tuple[bool, int, int]:
    """Whether a data-block plays an action, and its numbers of NLA tracks and of drivers."""
    played = block and block.animation_data
    return (
        (bool(played.action), len(played.nla_tracks), len(played.drivers))
        if played
        else (False, 0, 0)
    )


def _checksum(*blocks: Array | bytes) -> str:
    return " ".join(f"{zlib.crc32(bytes(block)):x}" for block in blocks)
