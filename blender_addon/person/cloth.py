"""Simulating the hanging part of a garment as cloth, with the person as its collider."""

from typing import TypeAlias

import numpy as np
from bpy.types import Modifier, Object, Scene

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT, JOINT_NAMES, MOVES, SIDES
from bodycast_core.errors import BodycastError

from ..jobs import edits
from ..scene import rigs
from ..scene.meshes import group_weights, set_weights
from .outfit import WORN, covers_of, rest_vertices, wearing, worn_by
from .shape import PersonShape

HANGING_LABELS = ("skirt", "dress", "outerwear", "")  # the last is a mesh of the user's
_COLLIDING_LABELS = ("trousers", "skirt", "dress")
_PIN_GROUP = "Cloth pins"
_LEAST_PINNED_METRES, _FADE_METRES, _GAP_METRES = 0.04, 0.1, 0.005
# A covered vertex under the free cloth gets this weight, which the Mask's threshold can pass over.
_UNDER_FREE_CLOTH, _THRESHOLD = 0.5, 0.75
# Blender's mass is each vertex's, so a fine mesh needs stiff threads not to stretch. With soft
# bending, drag or friction, a hem crumples and rides up the legs.
_FABRIC = {"quality": 8, "mass": 0.15, "air_damping": 0.05, "bending_stiffness": 15}
_FABRIC |= {"tension_stiffness": 100, "compression_stiffness": 30, "shear_stiffness": 3}
_ARMS = MOVES[[JOINT[f"{side}_shoulder"] for side in SIDES]].any(0)


Weights: TypeAlias = dict[int, Array]
"""A cloth's (V,) pins, and the mask's weights on each mesh under it, by their `session_uid`."""


def cloth_of(garment: Object) -> Modifier | None:
    return next((each for each in garment.modifiers if each.type == "CLOTH"), None)


def weighing(garment: Object) -> edits.Work[Weights]:
    """Work out the weights that a cloth needs, a mesh in each slice. It changes nothing."""
    number, weights = garment.session_uid, {}
    for own in [number, *(mesh.session_uid for mesh, _ in _masks_under(garment))]:
        yield None
        weights[own] = _weights(edits.find_part(own), edits.find_part(number))
    return weights


def make_cloth(garment: Object, scene: Scene, weights: Weights | None = None) -> None:
    """Pin the garment down to the hips, and let the rest hang."""
    rig, weights = garment.parent, weights or edits.complete(weighing(garment))
    pins = weights[garment.session_uid]
    if pins.min(initial=1) > 0.5:
        raise BodycastError(f"{garment.name} ends at the hips, so none of it could swing.")
    set_weights(garment, _PIN_GROUP, pins)
    cloth = _add_after_armature(garment, "CLOTH")
    for name, value in _FABRIC.items():
        setattr(cloth.settings, name, value)
    cloth.settings.vertex_group_mass = _PIN_GROUP
    cloth.collision_settings.distance_min = _GAP_METRES * PersonShape(rig).units_per_metre
    cloth.point_cache.frame_start, cloth.point_cache.frame_end = scene.frame_start, scene.frame_end
    prepare_wearer(garment, weights)


def prepare_wearer(garment: Object, weights: Weights | None = None) -> None:
    """Make what lies under a cloth collide with it, and show the legs that it may lay bare."""
    rig, label = garment.parent, garment[WORN]["label"]
    body = [each for each in wearing(rig) if WORN not in each]
    legwear = [each for each in worn_by(rig) if each[WORN]["label"] in _COLLIDING_LABELS]
    for mesh in body + legwear * (label == "outerwear"):
        if not any(each.type == "COLLISION" for each in mesh.modifiers):
            _add_after_armature(mesh, "COLLISION")
            mesh.collision.thickness_outer = _GAP_METRES * PersonShape(rig).units_per_metre
            mesh.collision.cloth_friction = 0
    weights = weights or edits.complete(weighing(garment))
    for mesh, mask in _masks_under(garment):
        set_weights(mesh, mask.vertex_group, weights[mesh.session_uid])
        mask.threshold = _THRESHOLD


def remove_cloth(garment: Object) -> None:
    """Let the garment follow the bones again. The colliders go with the person's last cloth."""
    garment.modifiers.remove(cloth_of(garment))
    if group := garment.vertex_groups.get(_PIN_GROUP):
        garment.vertex_groups.remove(group)
    for _, mask in _masks_under(garment):
        mask.threshold = 0
    if not any(map(cloth_of, worn_by(garment.parent))):
        for mesh in garment.parent.children:
            if collider := mesh.modifiers.get(_modifier_name("COLLISION")):
                mesh.modifiers.remove(collider)


def changed_with(garment: Object) -> set[Object]:
    """The meshes that making or removing a garment's cloth may change."""
    labels = (None, *_COLLIDING_LABELS)
    children = [each for each in garment.parent.children if each.type == "MESH"]
    colliders = {each for each in children if each.get(WORN, {}).get("label") in labels}
    return {garment, *colliders, *(mesh for mesh, _ in _masks_under(garment))}


def _masks_under(garment: Object) -> list[tuple[Object, Modifier]]:
    masks = (
        (each, covers_of(each).get(garment[WORN]["name"])) for each in garment.parent.children
    )
    return [(mesh, mask) for mesh, mask in masks if mask]


def _weights(mesh: Object, garment: Object) -> Array:
    """(V,) the garment's own pins, or the weights of its mask on a mesh under it."""
    if mesh == garment:
        return _pin_weights(mesh, rigs.skin_weights(mesh), garment)
    mask = covers_of(mesh)[garment[WORN]["name"]]
    groups = group_weights(mesh, [*JOINT_NAMES, mask.vertex_group])
    is_free = _pin_weights(mesh, groups[:, :-1], garment) < 1
    return (groups[:, -1] > 0) * np.where(is_free, _UNDER_FREE_CLOTH, 1)


def _pin_weights(mesh: Object, skin: Array, garment: Object) -> Array:
    """(V,) how firmly the garment is pinned at each of a mesh's vertices. Sleeves always are."""
    rig = garment.parent
    metre = PersonShape(rig).units_per_metre / rig.matrix_world.median_scale
    is_cape = garment[WORN]["kind"] == "cape"
    level = rigs.rest_joints(rig)[JOINT["spine3" if is_cape else "pelvis"], 1]
    top = rest_vertices(garment)[:, 1].max(initial=-np.inf)
    drop = min(level, top - _LEAST_PINNED_METRES * metre) - rest_vertices(mesh)[:, 1]
    on_arms = skin[:, _ARMS].sum(1) > 0.5
    return np.maximum(np.interp(drop, (0, _FADE_METRES * metre), (1, 0)), on_arms)


def _add_after_armature(mesh: Object, kind: str) -> Modifier:
    """Add a modifier that gets the whole posed mesh, before any face is masked."""
    added = mesh.modifiers.new(_modifier_name(kind), kind)
    kinds = [each.type for each in mesh.modifiers][:-1]
    place = max(
        (n + 1 for n, each in enumerate(kinds) if each in ("ARMATURE", "CLOTH")), default=0
    )
    mesh.modifiers.move(len(kinds), place)
    return added


def _modifier_name(kind: str) -> str:
    return f"Bodycast {kind.title()}"
