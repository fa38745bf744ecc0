"""Everything that differs between Blender 4.2 and 5.x."""

from collections.abc import Sequence
from typing import Any

import bpy
from bpy.types import ID, Action, Context, Material, NodeTree, World
from bpy_extras import anim_utils
from mathutils import Color

from bodycast_core.errors import BodycastError


def node_tree(owner: Material | World) -> NodeTree:
    """The shader nodes of a material or world. Before 5.0 they have to be switched on."""
    if bpy.app.version < (5, 0):
        owner.use_nodes = True
    return owner.node_tree


def action_curves(owner: ID) -> Any:
    """The F-curves by which its action animates an object, or None."""
    return owner.animation_data and played_curves(owner.animation_data)


def played_curves(player: Any) -> Any:
    """The F-curves that animation data or an NLA strip plays, or None. 4.4 put them in slots."""
    if player.action is None:
        return None
    if bpy.app.version < (4, 4):
        return player.action.fcurves
    bag = anim_utils.action_get_channelbag_for_slot(player.action, player.action_slot)
    return bag and bag.fcurves


def share_action(source: ID, owner: ID) -> None:
    """Let one data-block play what another does."""
    if action_curves(source):
        owner.animation_data_create().action = source.animation_data.action
        if bpy.app.version >= (4, 4):
            owner.animation_data.action_slot = source.animation_data.action_slot


def is_for_objects(action: Action) -> bool:
    if bpy.app.version < (4, 4):
        return action.id_root == "OBJECT"
    return any(slot.target_id_type == "OBJECT" for slot in action.slots)


def play_action(owner: ID, action: Action | None) -> None:
    """Let a data-block play an action, even one that was made for another of its kind."""
    playing = owner.animation_data_create()
    playing.action = action
    if action and bpy.app.version >= (4, 4) and playing.action_slot is None:
        playing.action_slot = next(iter(playing.action_suitable_slots), None)


def new_action(owner: ID, name: str) -> tuple[Any, Any]:
    """Give an object an empty action, and return that action's F-curves and their groups."""
    playing = owner.animation_data_create()
    action = playing.action = bpy.data.actions.new(name)
    if bpy.app.version < (4, 4):
        return action.fcurves, action.groups
    slot = playing.action_slot = action.slots.new(owner.id_type, owner.name)
    bag = action.layers.new("Layer").strips.new(type="KEYFRAME").channelbags.new(slot)
    return bag.fcurves, bag.groups


def copy_action(owner: ID, name: str) -> tuple[Any, Any]:
    """Make an action as `new_action` does, but with the F-curves that the object plays now."""
    if not action_curves(owner):
        return new_action(owner, name)
    playing = owner.animation_data
    action = playing.action = playing.action.copy()  # and Blender picks the slot of the same name
    action.name, action.use_fake_user = name, False
    if bpy.app.version < (4, 4):
        return action.fcurves, action.groups
    bag = anim_utils.action_get_channelbag_for_slot(action, playing.action_slot)
    return bag.fcurves, bag.groups


def engine_here(saved: str) -> str:
    """This Blender's name for a render engine that a file names. 5.0 renamed EEVEE."""
    eevee = "BLENDER_EEVEE_NEXT" if bpy.app.version < (5, 0) else "BLENDER_EEVEE"
    return eevee if saved.startswith("BLENDER_EEVEE") else saved


def set_brush_colour(context: Context, srgb: Sequence[float]) -> None:
    """Set the image brush's colour. 5.0 made it linear, and gave each mode its shared one."""
    paint, colour = context.tool_settings.image_paint, Color(srgb)
    is_new = bpy.app.version >= (5, 0)
    shared = (paint if is_new else context.tool_settings).unified_paint_settings
    for owner in filter(None, (shared, paint.brush)):
        owner.color = colour.from_srgb_to_scene_linear() if is_new else colour


def drop_hidden_copies(block: ID, *names: str) -> None:
    """Opening a file of 4.x, 5.x copies every custom property to a place that nothing shows."""
    if bpy.app.version >= (5, 0) and (hidden := block.bl_system_properties_get()):
        for name in names:
            hidden.pop(name, None)


def addon_pointer(block: ID, name: str) -> ID | None:
    """Read another add-on's pointer property, even while that is off. 5.0 keeps them apart."""
    stored = block.bl_system_properties_get() if bpy.app.version >= (5, 0) else block
    return stored.get(name) if stored else None


def disown_context() -> None:
    """Let no scene own `bpy.context`, as one does in 4.2 once Rigify has run.

    Reading its `layer_collection` or `tool_settings` makes the scene its owner. After that scene
    is freed, setting the window's scene writes into freed memory, and the glTF add-on sets it.
    """
    with bpy.context.temp_override(scene=None):
        _ = bpy.context.tool_settings


def require_addon(module: str) -> None:
    """Switch on an add-on that comes with Blender, which a user or a build may have left out."""
    import addon_utils  # it is on the path only once bpy is loaded

    if not addon_utils.check(module)[1] and not addon_utils.enable(module, default_set=True):
        raise BodycastError(f"This Blender lacks its {module} add-on.")
