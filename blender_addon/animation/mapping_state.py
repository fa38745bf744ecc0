"""The last clip's bone mapping, as properties that the panel edits."""

from dataclasses import replace

import bpy
from bpy.props import BoolProperty, CollectionProperty, PointerProperty, StringProperty
from bpy.types import PropertyGroup, WindowManager

from bodycast_core.body.skeleton import JOINT_NAMES

from .reading import Order, Outcome


class BODYCAST_PG_joint(PropertyGroup):
    bone: StringProperty(
        name="Bone",
        description="The clip's bone that moves this joint. Empty: it follows its parent",
    )


class BODYCAST_PG_mapping(PropertyGroup):
    order: StringProperty(options={"HIDDEN"}, description="How the clip was loaded, as JSON")
    bones: CollectionProperty(type=PropertyGroup, description="The clip's bones")
    joints: CollectionProperty(type=BODYCAST_PG_joint, description="The person's joints")
    is_open: BoolProperty(name="Bone Mapping", description="Show which bone moves which joint")


def current() -> BODYCAST_PG_mapping:
    return bpy.context.window_manager.bodycast_mapping


def show(order: Order, outcome: Outcome) -> None:
    """Offer a clip's mapping for correction. The panel opens if it is doubtful or failed."""
    state = current()
    state.order = order.to_json() if outcome.bones else ""
    state.is_open = bool(outcome.problem) or (state.is_open and order.mapping is not None)
    state.bones.clear()
    for bone in outcome.bones:
        state.bones.add().name = bone
    set_bones(outcome.mapping)


def set_bones(bones: dict[str, str]) -> None:
    joints = current().joints
    joints.clear()
    for joint in JOINT_NAMES:
        row = joints.add()
        row.name, row.bone = joint, bones.get(joint, "")


def edited_order() -> Order:
    """Give the last clip's order, with the mapping as it now stands in the panel."""
    bones = {row.name: row.bone for row in current().joints if row.bone}
    return replace(Order.from_json(current().order), mapping=bones)


def register() -> None:
    WindowManager.bodycast_mapping = PointerProperty(type=BODYCAST_PG_mapping)


def unregister() -> None:
    del WindowManager.bodycast_mapping
