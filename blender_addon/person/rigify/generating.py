"""Having Rigify generate the control rig: in this Blender, or in a background one.

What the background one makes works without Rigify, which is slow to switch on.
"""

import atexit
import contextlib
import io
import json
from pathlib import Path

import bpy
from bpy.types import ID, LayerCollection, Object

from bodycast_core.errors import BodycastError

from ...jobs.scene_copy import append_copy, can_copy
from ...scene.actions import copy_tracks
from ...scene.compat import addon_pointer, disown_context, require_addon, share_action
from ...scene.rigs import editing
from ..parts import discard, discard_unused
from .matching import CONTROLS, controls_of
from .metarig import lay_bones, new_metarig
from .widgets import hide_minor_controls

METARIG = "bodycast_metarig"  # a property of the control rig
_WIDGETS, _SCRIPT = "rigify_widgets_collection", "rigify_rig_ui"  # of the metarig's data
_GENERATED, _NAME = "generated.blend", "generated.json"


def generate(rig: Object) -> Object:
    """Generate a control rig on the rig's joints, as its child. One that it has keeps its keys."""
    require_addon("rigify")
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    if controls := controls_of(rig):
        _generate_again(rig, controls)
        return controls
    metarig = new_metarig(rig)
    controls = _generate(metarig)
    for collection in controls.users_collection:
        collection.objects.unlink(controls)
    relink(rig, controls)
    metarig.parent = controls.parent = rig
    controls[CONTROLS], controls[METARIG] = True, metarig
    controls.show_in_front = True
    hide_minor_controls(controls)
    return controls


def members(rig: Object) -> list[Object]:
    """The rig, and its control rig and metarig if it has them: all that `generate` needs."""
    controls = controls_of(rig)
    return [rig, controls, metarig_of(controls)] if controls else [rig]


def metarig_of(controls: Object) -> Object:
    if controls.get(METARIG) is None:
        raise BodycastError("The metarig was deleted. Remove the control rig and add it again.")
    return controls[METARIG]


def can_generate_elsewhere(rig: Object) -> bool:
    """Whether a copy can stand in: not if the user has tied the control rig to anything else."""
    _, *rigs = objects = members(rig)
    if not can_copy(objects):
        return False
    if not rigs:
        return True
    own = {*rigs, *(each.data for each in rigs)}
    used = {block for block, users in bpy.data.user_map().items() if users & own}
    played = {each for each in bpy.data.actions if each in used} - _actions_of_metarig(rigs[1])
    return used <= {rig, *own, *played, *_accessories(rigs[1])}


def run(folder: Path) -> None:
    """Generate for the person in a folder's `scene_copy`, and write that for `append`."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    require_addon("rigify")
    rig = append_copy(folder)
    for bone in rig.pose.bones:
        for constraint in bone.constraints[:]:
            bone.constraints.remove(constraint)
    controls = generate(rig)
    controls.parent = controls[METARIG].parent = None
    if playing := controls.animation_data:
        playing.action = None
        for track in playing.nla_tracks[:]:
            playing.nla_tracks.remove(track)
    (folder / _NAME).write_text(json.dumps(controls.name))
    bpy.data.libraries.write(str(folder / _GENERATED), {controls})


def append(rig: Object, folder: Path) -> Object:
    """Do as `generate`, with what `run` wrote. All that used a former control rig uses the new."""
    _, *olds = members(rig)
    if olds:
        discard_accessories(olds[1])
    libraries = set(bpy.data.libraries)
    with bpy.data.libraries.load(str(folder / _GENERATED)) as (_, loaded):
        loaded.objects = [json.loads((folder / _NAME).read_bytes())]
    bpy.data.batch_remove(set(bpy.data.libraries) - libraries)
    controls = loaded.objects[0]
    metarig = controls[METARIG]
    if olds:
        share_action(olds[0], controls)
        copy_tracks(olds[0], controls)
        _replace(olds, [controls, metarig])
    metarig.parent = controls.parent = rig
    for each in (controls, metarig):
        for collection in () if each.users_collection else rig.users_collection:
            collection.objects.link(each)
    widgets = addon_pointer(metarig.data, _WIDGETS)
    rig.users_collection[0].children.link(widgets)
    _exclude(bpy.context.view_layer.layer_collection, widgets)
    metarig.hide_set(True)
    return controls


def register_interface(controls: Object) -> None:
    """Run the script with an appended control rig's panels, as Rigify does after generating."""
    if script := addon_pointer(controls[METARIG].data, _SCRIPT):
        script.as_module()
    _unregister_at_exit(controls)


def discard_accessories(metarig: Object) -> None:
    """Delete the controls' shapes and the script of their panels."""
    accessories = _accessories(metarig)
    shapes = [each for each in accessories if isinstance(each, Object)]
    bpy.data.batch_remove([each for each in accessories if not isinstance(each, Object)])
    discard(shapes)


def relink(rig: Object, *objects: Object) -> None:
    """A deleted control rig or metarig stays in the file and at work, as each uses the other."""
    for member in (each for each in objects if not each.users_collection):
        for collection in rig.users_collection:
            collection.objects.link(member)
        bpy.context.view_layer.update()


def _accessories(metarig: Object) -> list[ID]:
    widgets, script = (addon_pointer(metarig.data, name) for name in (_WIDGETS, _SCRIPT))
    return [each for each in (widgets, script, *(widgets.objects if widgets else ())) if each]


def _actions_of_metarig(metarig: Object) -> set[ID]:
    """The actions that Rigify would turn into constraints, or that move the metarig."""
    users = bpy.data.user_map(key_types={"ACTION"})
    return {action for action, using in users.items() if using & {metarig, metarig.data}}


def _replace(olds: list[Object], news: list[Object]) -> None:
    names = [(old.name, old.data.name) for old in olds]
    for old, new in zip(olds, news, strict=True):
        new.matrix_basis = old.matrix_basis
        old.user_remap(new)
    bpy.data.batch_remove([*olds, *(old.data for old in olds if old.data.users == 1)])
    for new, name in zip(news, names, strict=True):
        new.name, new.data.name = name


def _exclude(layer: LayerCollection, collection: ID) -> None:
    for child in layer.children:
        if child.collection == collection:
            child.exclude = True
        else:
            _exclude(child, collection)


def _generate_again(rig: Object, controls: Object) -> None:
    metarig = metarig_of(controls)
    relink(rig, metarig, controls)
    with editing(metarig) as bones:
        lay_bones(bones, rig)
    keeper = bpy.data.objects.new("Keeper", None)  # generating clears the animation data
    share_action(controls, keeper)
    copy_tracks(controls, keeper)
    try:
        _generate(metarig)
    finally:
        share_action(keeper, controls)
        if not (controls.animation_data and controls.animation_data.nla_tracks):
            copy_tracks(keeper, controls)
        bpy.data.objects.remove(keeper)


def _generate(metarig: Object) -> Object:
    metarig.hide_set(False)
    metarig.select_set(True)
    bpy.context.view_layer.objects.active = metarig
    armatures = set(bpy.data.armatures)
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # it prints each step's time
            bpy.ops.pose.rigify_generate()
    except RuntimeError as error:
        raise BodycastError(f"Rigify failed: {str(error).strip()}") from error
    finally:
        metarig.hide_set(True)
        disown_context()
    discard_unused([*set(bpy.data.armatures) - armatures])  # Rigify's copy of the metarig
    controls = metarig.data.rigify_target_rig
    _unregister_at_exit(controls)
    for bone in controls.pose.bones:
        bone.ik_stretch = 0  # the person's bones copy turns only, as exports hold no more
        if "IK_Stretch" in bone:
            bone["IK_Stretch"], bone["pole_vector"] = 0.0, True
    return controls


def _unregister_at_exit(controls: Object) -> None:
    if bpy.app.background:
        atexit.register(_unregister_interface, controls.data["rig_id"])


def _unregister_interface(rig_id: str) -> None:
    """Rigify never does, and the bpy 4.5 module hangs at exit while any class is registered."""
    for each in (*bpy.types.Operator.__subclasses__(), *bpy.types.Panel.__subclasses__()):
        if rig_id in getattr(each, "bl_idname", "") and each.is_registered:
            bpy.utils.unregister_class(each)
