"""Generating the control rig, and tying the person's bones to it."""

import atexit
import contextlib
import io

import bpy
from bpy.types import Constraint, Object

from bodycast_core.errors import BodycastError
from bodycast_core.skeleton import JOINT_NAMES

from ..scene.actions import present_pose
from ..scene.compat import disown_context, require_addon, share_action
from ..scene.rigs import editing, hold
from .matching import CONTROLS, controls_of, pose_controls
from .metarig import guide_name, lay_bones, new_metarig

_METARIG = "bodycast_metarig"  # a property of the control rig
_CONSTRAINT = "Control Rig"


def add_controls(rig: Object) -> Object:
    """A control rig in the person's present pose. It is the rig's child, and is made active."""
    if controls_of(rig) is not None:
        raise BodycastError(f"{rig.name} has a control rig already.")
    pose = present_pose(rig)
    _prepare()
    metarig = new_metarig(rig)
    controls = _generate(metarig)
    for collection in controls.users_collection:
        collection.objects.unlink(controls)
    for collection in rig.users_collection:
        collection.objects.link(controls)
    metarig.parent = controls.parent = rig
    controls[CONTROLS], controls[_METARIG] = True, metarig
    controls.show_in_front = True
    for group in controls.data.collections_all:
        group.is_visible &= not group.name.endswith(("(FK)", "(Tweak)", "(Detail)"))
    _tie(rig, controls)
    pose_controls(rig, pose)
    _show(rig, controls, True)
    return controls


def refit_controls(rig: Object) -> None:
    """Generate any control rig again, after the joints have moved. It keeps its animation."""
    controls = controls_of(rig)
    if controls is None:
        return
    if controls.get(_METARIG) is None or not controls[_METARIG].users_collection:
        raise BodycastError("The metarig was deleted. Delete the control rig and add it again.")
    pose, driven = present_pose(rig), is_driven(rig)
    _prepare()
    metarig = controls[_METARIG]
    with editing(metarig) as bones:
        lay_bones(bones, rig)
    keeper = bpy.data.objects.new("Keeper", None)  # generating clears the animation data
    share_action(controls, keeper)
    _generate(metarig)
    share_action(keeper, controls)
    bpy.data.objects.remove(keeper)
    _tie(rig, controls)
    pose_controls(rig, pose)
    _show(rig, controls, driven)


def is_driven(rig: Object) -> bool:
    return any(tie.enabled and tie.target for tie in _ties(rig))


def drive(rig: Object, enable: bool) -> None:
    """Hand the person to their control rig, or back to their own bones, in the present pose."""
    controls = controls_of(rig)
    if controls is None:
        return
    if enable and not _ties(rig):  # the person was rebuilt under it
        refit_controls(rig)
    pose = present_pose(rig)
    _show(rig, controls, enable)
    if enable:
        pose_controls(rig, pose)
    else:
        hold(rig, pose)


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


def _tie(rig: Object, controls: Object) -> None:
    for name in JOINT_NAMES:
        constraints = rig.pose.bones[name].constraints
        for old in [each for each in constraints if each.name.startswith(_CONSTRAINT)]:
            constraints.remove(old)
        for kind in ("COPY_ROTATION", "COPY_LOCATION")[: 2 if name == "pelvis" else 1]:
            tie = constraints.new(kind)
            tie.name, tie.target, tie.subtarget = _CONSTRAINT, controls, guide_name(name)


def _ties(rig: Object) -> list[Constraint]:
    constraints = (each for bone in rig.pose.bones for each in bone.constraints)
    return [each for each in constraints if each.name.startswith(_CONSTRAINT)]


def _show(rig: Object, controls: Object, driven: bool) -> None:
    """The armature that is in charge is the one that is seen and active."""
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for tie in _ties(rig):
        tie.enabled = driven
    shown, hidden = (controls, rig) if driven else (rig, controls)
    hidden.hide_set(True)
    shown.hide_set(False)
    shown.select_set(True)
    bpy.context.view_layer.objects.active = shown
