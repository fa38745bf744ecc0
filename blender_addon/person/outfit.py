"""What a person wears, and the faces that each garment covers.

A covered mesh has a vertex group and a Mask modifier for each garment over it, both named
"Under" and the garment. The modifier follows the garment's visibility. Nothing points to the
garment, so it can simply be deleted.
"""

from collections.abc import Iterable

import bpy
import numpy as np
from bpy.types import Depsgraph, Modifier, Object, Scene

from bodycast_core.arrays import Array
from bodycast_core.records.parsing import Label

from ..scene import rigs
from ..scene.axes import to_blender
from ..scene.bodies import ROLE, skinned_meshes
from ..scene.correctives import corrective_keys
from ..scene.floor import UP, FloorOffset
from ..scene.meshes import (
    group_weights,
    in_parents_frame,
    mixed_vertices,
    set_weights,
    triangle_vertices,
)
from ..scene.nearest import Nearest
from . import rigify
from .proportions import scale_paths

WORN = "_bodycast_worn"  # of a garment: its "name", and its "label" and "kind" where known
COVERS = "_bodycast_covers"  # of a covered mesh: by name, whether each garment showed and rendered
BUILT = "_bodycast_outfit"  # of the armature's data: the roles of the garments that it came with


def mark_worn(mesh: Object, name: str, label: Label | None = None, kind: str = "") -> None:
    mesh[WORN] = {"name": name, "label": label.name.lower() if label else "", "kind": kind}


def worn_by(rig: Object) -> list[Object]:
    """The person's garments, hair and accessories, hidden ones too."""
    return [child for child in rig.children if WORN in child and child.users_collection]


def wearing(rig: Object) -> list[Object]:
    """The body, and the garments that are not taken off."""
    body = [each for each in skinned_meshes(rig)[:1] if WORN not in each]
    return body + [each for each in worn_by(rig) if not each.hide_render]


def rest_vertices(mesh: Object) -> Array:
    """(V, 3) in the armature's Y-up frame, with the shape keys but without pose correctives."""
    vertices = mixed_vertices(mesh.data, {key.name for key in corrective_keys(mesh)})
    return in_parents_frame(mesh, vertices)


def add_cover(mesh: Object, name: str, is_covered: Array) -> None:
    """Hide the faces round (V,) chosen vertices while the garment of this name is worn."""
    remove_cover(mesh, name)
    set_weights(mesh, _cover_name(name), is_covered)
    mask = mesh.modifiers.new(_cover_name(name), "MASK")
    mask.vertex_group, mask.invert_vertex_group, mask.show_expanded = mask.name, True, False
    mesh[COVERS] = {**mesh.get(COVERS, {}), name: (1, 1)}


def remove_cover(mesh: Object, name: str) -> None:
    if mask := covers_of(mesh).get(name):
        if group := mesh.vertex_groups.get(mask.vertex_group):
            mesh.vertex_groups.remove(group)
        mesh.modifiers.remove(mask)
        del mesh[COVERS][name]


def copy_cover(source: Object, name: str, body: Object, garment: Object) -> None:
    """Let a garment cover a body where the one of this name covers another of the same model.

    Outerwear covers the top or the dress there too, which was not cut to fit under it.
    """
    if (mask := covers_of(source).get(name)) is None:
        return
    count, worn = len(body.data.vertices), garment[WORN]
    is_covered = np.pad(group_weights(source, [mask.vertex_group])[:, 0] > 0, (0, count))[:count]
    add_cover(body, worn["name"], is_covered)
    surface = rest_vertices(body), triangle_vertices(body.data)
    for inner in worn_by(body.parent) if worn["label"] == "outerwear" else ():
        if inner[WORN]["label"] in ("top", "dress") and inner.data.vertices:
            under = Nearest.on(*surface, rest_vertices(inner)).corners
            add_cover(inner, worn["name"], is_covered[under].all(1))


def covers_of(mesh: Object) -> dict[str, Modifier]:
    """The mesh's Mask modifiers, by their garments' names."""
    masks = {name: mesh.modifiers.get(_cover_name(name)) for name in mesh.get(COVERS, ())}
    return {name: mask for name, mask in masks.items() if mask}


def update_covers(objects: Iterable[Object]) -> None:
    """Follow the garments that were hidden, shown or deleted since the last time.

    A modifier that the user has switched stays so until then.
    """
    for mesh in [each for each in objects if COVERS in each and each.is_editable]:
        garments = worn_by(mesh.parent) if mesh.parent else []
        for name, mask in covers_of(mesh).items():
            over = [each for each in garments if each[WORN]["name"] == name]
            showed, rendered = mesh[COVERS][name]
            shows = any(each.visible_get() for each in over) if mesh.visible_get() else showed
            renders = any(not each.hide_render for each in over)
            if (shows, renders) != (showed, rendered):
                mesh[COVERS][name] = int(shows), int(renders)
                mask.show_viewport, mask.show_render = bool(shows), renders


def set_worn(garment: Object, is_worn: bool) -> None:
    """Put a garment on or take it off, in the view and in renders."""
    garment.hide_render, garment.hide_viewport = not is_worn, False
    if bpy.context.view_layer.objects.get(garment.name) == garment:
        garment.hide_set(not is_worn)


def outfit_changed(rig: Object) -> None:
    """Bring back or hide the covered faces, and stand the person on their present soles."""
    update_covers(rig.children)
    shod = [each for each in wearing(rig) if each.get(WORN, {}).get("label", "shoes") == "shoes"]
    if not shod or not FloorOffset.of(rig).height:
        return
    lowest = min(float(rest_vertices(each)[:, 1].min(initial=np.inf)) for each in shod)
    rise = rigs.drop_of(rig) - lowest
    if 1e-3 * FloorOffset.of(rig).height < abs(rise) < np.inf:
        rig.data[rigs.DROP] = lowest
        scale_paths(rig, 1, {"pelvis": rise * UP @ rigs.rest_frames(rig)[0]})
        if controls := rigify.controls_of(rig):
            scale_paths(controls, 1, {"root": to_blender(rise * UP) / controls.scale.z})


def own_garments(rig: Object) -> dict[str, Object]:
    """The garments that came with the person, by their roles."""
    return {each[ROLE]: each for each in reversed(worn_by(rig)) if ROLE in each}


def _cover_name(name: str) -> str:
    return f"Under {name}"


@bpy.app.handlers.persistent
def _watch_garments(_: Scene, depsgraph: Depsgraph) -> None:
    if depsgraph.id_type_updated("SCENE") or depsgraph.id_type_updated("COLLECTION"):
        update_covers(depsgraph.view_layer.objects)


def register() -> None:
    bpy.app.handlers.depsgraph_update_post.append(_watch_garments)


def unregister() -> None:
    bpy.app.handlers.depsgraph_update_post.remove(_watch_garments)
