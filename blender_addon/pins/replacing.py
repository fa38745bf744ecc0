"""Giving a person a new result's meshes and joints, without losing the user's work.

The armature and the camera stay the objects that they were, so all that refers to them holds.
"""

from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from typing import Any

import bpy
from bpy.types import ID, Context, Object
from mathutils import Matrix, Vector

from bodycast_core.body.skeleton import JOINT_NAMES
from bodycast_core.records.result import Result

from ..person import outfit, parts
from ..person.importer import add_result
from ..person.parts import textures_of
from ..person.proportions import move_bones
from ..person.shape import PersonShape
from ..scene import rigs
from ..scene.axes import to_blender
from ..scene.bodies import ROLE, expression_keys
from ..scene.compat import share_action
from ..scene.floor import UP, FloorOffset
from ..scene.meshes import set_slider
from . import fingerprints
from .outfit_transfer import carry_outfit, prepare_outfit
from .paint_transfer import ORIGINALS, carry_paint, originals_of


def replace_person(
    context: Context, rig: Object, result: Result, restored: Container[str] = ()
) -> list[str]:
    """Swap in a result's meshes. Gives the names of old ones, kept for the work on them.

    Garments that the user removed stay away, but for those whose labels are `restored`.
    """
    rigs.rest_joints(rig)  # which refuses a skeleton that lacks a bone, before anything changes
    parts.upgrade(rig)
    old, lift, held = parts.parts_of(rig), FloorOffset.of(rig), PersonShape(rig).typed
    # Keys count from the rest pose, and nothing says whose an action is that was put aside.
    on_floor = bool(lift.height) or not bpy.data.actions
    built = add_result(context, replace(result, name=f"new {rig.session_uid}"), False, on_floor)
    prepare_outfit(rig, built, restored)
    new, (collection,) = parts.parts_of(built), built.users_collection
    camera, new_camera = old.pop("camera"), new.pop("camera")
    for part in new.values():
        fingerprints.stamp(part)
    before, after = camera.data.get(ORIGINALS, {}), originals_of(result)
    stamped = {role: part for role, part in old.items() if fingerprints.is_stamped(part)}
    unfinished = carry_paint(stamped, before, new, after)
    unfinished |= {role for role, part in old.items() if not _carry(part, before, new.get(role))}
    hidden = [role for role, part in old.items() if outfit.WORN in part and part.hide_render]

    camera.matrix_parent_inverse.identity()
    camera.matrix_basis = new_camera.matrix_basis
    _take_skeleton(rig, built)
    PersonShape(rig).resume(held)
    _raise_clothes(rig, FloorOffset.of(rig).height - lift.height)

    prefix, spare = collection.name, built.data
    for part in new.values():
        for home in rig.users_collection:
            home.objects.link(part)
    _hand_over(built, rig)
    unfinished.update(carry_outfit(old, new, rig, context.scene))
    kept = [part for role, part in old.items() if role in unfinished]
    for role, part in old.items():
        if part not in kept:
            _hand_over(part, new.get(role) or new["body"])
    parts.discard([new_camera, *(part for part in old.values() if part not in kept)])
    bpy.data.batch_remove([built, spare, collection])
    _set_aside(kept)
    for block in (*new.values(), *parts.data_of([*new.values()])):
        block.name = block.name.replace(prefix, rig.name, 1)
    context.view_layer.update()
    for role in new.keys() & hidden:
        outfit.set_worn(new[role], False)
    outfit.outfit_changed(rig)
    rig.select_set(True)
    context.view_layer.objects.active = rig
    return [part.name for part in kept]


def _carry(old: Object, before: Any, new: Object | None) -> bool:
    """Give the new part the old one's material, expression, constraints and properties.

    Says whether that is all of the user's work on it. Of an unstamped part, nobody can tell.
    """
    if new and old.data.shape_keys and new.data.shape_keys:
        share_action(old.data.shape_keys, new.data.shape_keys)
    if not fingerprints.is_stamped(old):
        return False
    is_whole = _carry_settings(old, new)
    if fingerprints.material_is_edited(old):
        was_textured = "albedo" in before and ("window" in before) == (old[ROLE] == "scan")
        if new and was_textured == bool(textures_of(new)) and any(old.data.materials[:1]):
            _take_material(new, old)
        else:
            is_whole = False
    return is_whole and not fingerprints.mesh_is_edited(old)


def _carry_settings(old: Object, new: Object | None) -> bool:
    """Copy expression sliders, constraints and custom properties. False if any has no taker."""
    names = _own_properties(old), _own_properties(old.data)
    if new is None:
        return not (old.constraints or any(names))
    for source, target, own in zip((old, old.data), (new, new.data), names, strict=True):
        for name in own:
            target[name] = source[name]
            with suppress(TypeError):  # a group has no limits or description
                target.id_properties_ui(name).update_from(source.id_properties_ui(name))
    for constraint in old.constraints:
        new.constraints.copy(constraint)
    values = fingerprints.changed_expressions(old)
    for key in expression_keys(new):
        if key.name in values:
            set_slider(key, values[key.name])
    return True


def _own_properties(block: ID) -> list[str]:
    return [name for name, _ in block.items() if not name.startswith("_bodycast")]


def _take_material(new: Object, old: Object) -> None:
    """The user's nodes, with the new textures in the old ones' places."""
    textures, built = textures_of(new), new.data.materials[0]
    material = new.data.materials[0] = old.data.materials[0].copy()
    for node in material.node_tree.nodes if material.node_tree else ():
        if image := getattr(node, "image", None):
            node.image = textures.get(image.get(ROLE), image)
    name = built.name
    parts.discard_unused([built, *textures.values()])
    material.name = name


def _take_skeleton(rig: Object, built: Object) -> None:
    """Copy the new rig's joints, pose and records. The user's bones move with their parents."""
    if rig.data.users > 1:
        rig.data = rig.data.copy()
    move_bones(rig, 1, to_blender(rigs.rest_joints(built) - rigs.rest_joints(rig)))
    with rigs.editing(rig) as bones:
        for name in JOINT_NAMES:
            bone = built.data.bones[name]
            bones[name].matrix, bones[name].length = bone.matrix_local, bone.length
    for name in (rigs.DROP, outfit.BUILT):
        rig.data.pop(name, None)
    for name, value in built.data.items():
        rig.data.pop(name, None)
        rig.data[name] = value
    rigs.hold(rig, rigs.photo_pose(built))


def _raise_clothes(rig: Object, rise: float) -> None:
    """Whatever is skinned to the armature was made for its former rest pose."""
    shift = rig.matrix_world.to_3x3() @ Vector(to_blender(rise * UP))
    worn = [each for each in bpy.data.objects if each.find_armature() == rig and each.is_editable]
    for each in (each for each in worn if each.parent not in worn):
        each.matrix_world = Matrix.Translation(shift) @ each.matrix_world


def _set_aside(kept: list[Object]) -> None:
    """Make old meshes the user's own objects: whole and still skinned, but hidden."""
    users = bpy.data.user_map(subset=(blocks := parts.data_of(kept)))
    for block in (*kept, *(each for each in blocks if users[each] <= {*kept, *blocks})):
        block.name = f"{block.name} (kept)"
    for part in kept:
        for mask in outfit.covers_of(part).values():
            mask.show_viewport = mask.show_render = False
        for mark in (ROLE, outfit.WORN, outfit.COVERS):
            part.pop(mark, None)
        for modifier in part.modifiers:  # or it would be in the way of the new cloth
            if modifier.type == "COLLISION":
                part.collision.use = False
        PersonShape.release(part.data)
        part.hide_render = True
        if part.visible_get():
            part.hide_set(True)


def _hand_over(old: Object, new: Object) -> None:
    """Whatever referred to the old object, such as a child or a modifier, refers to the new."""
    for home in old.users_collection:
        home.objects.unlink(old)
    old.user_remap(new)
