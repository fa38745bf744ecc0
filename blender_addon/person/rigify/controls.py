"""Generating the control rig, and tying the person's bones to it."""

import atexit
import contextlib
import io
from typing import TypeAlias

import bpy
from bpy.types import Constraint, Object
from mathutils import Matrix

from bodycast_core.body.skeleton import JOINT_NAMES
from bodycast_core.errors import BodycastError

from ...scene.actions import Channels, copy_tracks, present_pose, put_action_aside
from ...scene.compat import disown_context, require_addon, share_action
from ...scene.rigs import editing, hold, rest_joints
from ..parts import discard
from .baking import hand_over, moves_bones
from .matching import CONTROLS, controls_of, pose_controls
from .metarig import guide_name, lay_bones, new_metarig
from .widgets import fit_widgets, hide_minor_controls

_METARIG = "bodycast_metarig"  # a property of the control rig
_CONSTRAINT = "Control Rig"
# Each bone's rotation mode, pose and switches, such as IK or FK.
_Settings: TypeAlias = dict[str, tuple[str, Matrix, dict[str, float]]]


def add_controls(rig: Object) -> Object:
    """Add a control rig, as the rig's child. It is off until `drive` hands the person to it."""
    if controls_of(rig) is not None:
        raise BodycastError(f"{rig.name} has a control rig already.")
    rest_joints(rig)  # which refuses a skeleton that lacks a bone, before anything is added
    _prepare()
    metarig = new_metarig(rig)
    controls = _generate(metarig)
    for collection in controls.users_collection:
        collection.objects.unlink(controls)
    _relink(rig, controls)
    metarig.parent = controls.parent = rig
    controls[CONTROLS], controls[_METARIG] = True, metarig
    controls.show_in_front = True
    hide_minor_controls(controls)
    fit_widgets(rig, controls)
    _tie(rig, controls)
    _show(rig, controls, False)
    return controls


def remove_controls(rig: Object) -> None:
    """The person keeps its pose and animation, and whatever was parented to it."""
    controls = controls_of(rig)
    assert controls is not None
    drive(rig, False)
    _untie(rig)
    put_action_aside(controls)
    bpy.context.view_layer.update()
    for child in controls.children:
        _adopt(rig, child)
    doomed, leftovers = [controls], []
    if metarig := controls.get(_METARIG):
        require_addon("rigify")
        widgets, script = metarig.data.rigify_widgets_collection, metarig.data.rigify_rig_ui
        doomed += [metarig, *(widgets.objects if widgets else ())]
        leftovers = [each for each in (widgets, script) if each]
    bpy.data.batch_remove(leftovers)
    discard(doomed)


def refit_controls(rig: Object) -> None:
    """Generate any control rig again, after the joints have moved. It keeps its animation."""
    controls = controls_of(rig)
    if controls is None:
        return
    if controls.get(_METARIG) is None:
        raise BodycastError("The metarig was deleted. Remove the control rig and add it again.")
    pose, driven = present_pose(rig), is_driven(rig)
    _prepare()
    metarig, unkeyed = controls[_METARIG], _settings_of(controls)
    _relink(rig, metarig, controls)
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
    fit_widgets(rig, controls)
    _tie(rig, controls)
    if moves_bones(controls):  # and so the animation counts on the channels that it leaves alone
        _restore(controls, unkeyed)
    else:
        pose_controls(rig, pose)
    _show(rig, controls, driven)


def is_driven(rig: Object) -> bool:
    return any(tie.enabled and tie.target for tie in _ties(rig))


def drive(rig: Object, enable: bool, baked: Channels | None = None) -> None:
    """Hand the person to their control rig, or back to their own bones, with their animation."""
    controls = controls_of(rig)
    if controls is None:
        return
    if enable and not _ties(rig):  # the user deleted the constraints
        refit_controls(rig)
    if enable != is_driven(rig):
        hand_over(rig, controls, enable, baked)
    switch(rig, enable)


def switch(rig: Object, enable: bool) -> None:
    """Switch the control rig on or off as `drive` does, but hand over only the present pose."""
    controls = controls_of(rig)
    if controls is None:
        return
    pose = present_pose(rig)
    _show(rig, controls, enable)
    if not enable:
        hold(rig, pose)
    elif moves_bones(controls):
        bpy.context.scene.frame_set(bpy.context.scene.frame_current)
    else:
        pose_controls(rig, pose)


def _settings_of(controls: Object) -> _Settings:
    return {
        bone.name: (
            bone.rotation_mode,
            bone.matrix_basis.copy(),
            {name: value for name, value in bone.items() if isinstance(value, int | float)},
        )
        for bone in controls.pose.bones
    }


def _restore(controls: Object, settings: _Settings) -> None:
    for bone in (each for each in controls.pose.bones if each.name in settings):
        bone.rotation_mode, bone.matrix_basis, switches = settings[bone.name]
        for name, value in switches.items():
            bone[name] = value
    controls.update_tag()


def _relink(rig: Object, *members: Object) -> None:
    """A deleted control rig or metarig stays in the file and at work, as each uses the other."""
    for member in (each for each in members if not each.users_collection):
        for collection in rig.users_collection:
            collection.objects.link(member)
        bpy.context.view_layer.update()


def _prepare() -> None:
    require_addon("rigify")
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")


def _generate(metarig: Object) -> Object:
    metarig.hide_set(False)
    metarig.select_set(True)
    bpy.context.view_layer.objects.active = metarig
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # it prints each step's time
            bpy.ops.pose.rigify_generate()
    except RuntimeError as error:
        raise BodycastError(f"Rigify failed: {str(error).strip()}") from error
    finally:
        metarig.hide_set(True)
        disown_context()
    controls = metarig.data.rigify_target_rig
    if bpy.app.background:
        atexit.register(_unregister_interface, controls.data["rig_id"])
    for bone in controls.pose.bones:
        bone.ik_stretch = 0  # the person's bones copy turns only, as exports hold no more
        if "IK_Stretch" in bone:
            bone["IK_Stretch"], bone["pole_vector"] = 0.0, True
    return controls


def _unregister_interface(rig_id: str) -> None:
    """Rigify never does, and the bpy 4.5 module hangs at exit while any class is registered."""
    for each in (*bpy.types.Operator.__subclasses__(), *bpy.types.Panel.__subclasses__()):
        if rig_id in getattr(each, "bl_idname", "") and each.is_registered:
            bpy.utils.unregister_class(each)


def _adopt(rig: Object, child: Object) -> None:
    """Move a child of the control rig to the person's armature, and to the nearest bone."""
    place, bone = child.matrix_world.copy(), child.parent.pose.bones.get(child.parent_bone)
    if child.parent_type == "BONE" and bone:
        middle = child.parent.matrix_local @ bone.center
        nearest = min(rig.pose.bones, key=lambda each: (each.center - middle).length)
        child.parent_bone = nearest.name
    child.parent = rig
    child.matrix_world = place


def _untie(rig: Object) -> None:
    for constraints in (bone.constraints for bone in rig.pose.bones):
        for old in [each for each in constraints if each.name.startswith(_CONSTRAINT)]:
            constraints.remove(old)


def _tie(rig: Object, controls: Object) -> None:
    _untie(rig)
    for name in JOINT_NAMES:
        constraints = rig.pose.bones[name].constraints
        for kind in ("COPY_ROTATION", "COPY_LOCATION")[: 2 if name == "pelvis" else 1]:
            tie = constraints.new(kind)
            tie.name, tie.target, tie.subtarget = _CONSTRAINT, controls, guide_name(name)


def _ties(rig: Object) -> list[Constraint]:
    constraints = (each for bone in rig.pose.bones for each in bone.constraints)
    return [each for each in constraints if each.name.startswith(_CONSTRAINT)]


def _show(rig: Object, controls: Object, driven: bool) -> None:
    """Make the armature that is in charge the visible and active one."""
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    _relink(rig, controls)
    for tie in _ties(rig):
        tie.enabled = driven
    shown, hidden = (controls, rig) if driven else (rig, controls)
    hidden.hide_set(True)
    shown.hide_set(False)
    shown.select_set(True)
    bpy.context.view_layer.objects.active = shown
