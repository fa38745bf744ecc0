"""Adding, switching and removing the control rig, and tying the person's bones to it."""

from pathlib import Path
from typing import TypeAlias

import bpy
import numpy as np
from bpy.types import Constraint, Object
from mathutils import Matrix

from bodycast_core.body.skeleton import JOINT_NAMES
from bodycast_core.errors import BodycastError
from bodycast_core.motion import Motion

from ...jobs.edits import Work
from ...scene.actions import Channels, present_pose, put_action_aside
from ...scene.rigs import hold, rest_joints
from ..parts import discard
from . import generating
from .baking import hand_over, moves_bones
from .matching import controls_of, pose_controls, posing_controls
from .metarig import guide_name
from .widgets import fit_widgets

_CONSTRAINT = "Control Rig"
# Each bone's rotation mode, pose and switches, such as IK or FK.
_Settings: TypeAlias = dict[str, tuple[str, Matrix, dict[str, float]]]


def check_addable(rig: Object) -> None:
    """Refuse a person who cannot get a control rig, before anything is added."""
    if controls_of(rig) is not None:
        raise BodycastError(f"{rig.name} has a control rig already.")
    rest_joints(rig)  # which refuses a skeleton that lacks a bone


def add_controls(rig: Object) -> Object:
    """Add a control rig, as the rig's child. It is off until `drive` hands the person to it."""
    check_addable(rig)
    controls = generating.generate(rig)
    fit_widgets(rig, controls)
    _tie(rig, controls)
    _show(rig, controls, False)
    return controls


def append_controls(rig: Object, folder: Path) -> None:
    """Take the control rig that a child generated, in place of any that is off. It is off too.

    Its shapes are still to be fitted, and its panels to be registered.
    """
    old = controls_of(rig)
    unkeyed = _settings_of(old) if old and moves_bones(old) else {}
    controls = generating.append(rig, folder)
    _restore(controls, unkeyed)
    _tie(rig, controls)
    _show(rig, controls, False)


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
    if metarig := controls.get(generating.METARIG):
        generating.discard_accessories(metarig)
    discard([controls, metarig] if metarig else [controls])


def refit_controls(rig: Object) -> None:
    """Generate any control rig again, after the joints have moved. It keeps its animation."""
    controls = controls_of(rig)
    if controls is None:
        return
    generating.metarig_of(controls)  # which refuses before anything changes
    pose, driven, unkeyed = present_pose(rig), is_driven(rig), _settings_of(controls)
    _untie(rig)  # or Blender would report each tie, while Rigify has taken the bones out
    try:
        generating.generate(rig)
    finally:
        _tie(rig, controls)
    fit_widgets(rig, controls)
    if moves_bones(controls):  # and so the animation counts on the channels that it leaves alone
        _restore(controls, unkeyed)
    else:
        pose_controls(rig, pose)
    _show(rig, controls, driven)


def is_driven(rig: Object) -> bool:
    return any(tie.enabled and tie.target for tie in _ties(rig))


def drive(
    rig: Object, enable: bool, baked: Channels | None = None, posed: Motion | None = None
) -> None:
    """Hand the person to their control rig, or back to their own bones, with their animation."""
    controls = controls_of(rig)
    if controls is None:
        return
    if enable and not _ties(rig):  # the user deleted the constraints
        refit_controls(rig)
    if enable != is_driven(rig):
        hand_over(rig, controls, enable, baked)
    switch(rig, enable, posed)


def posing_ahead(rig: Object) -> Work[Motion | None]:
    """Give unkeyed controls that are off the person's pose, which saves `switch` that work."""
    controls = controls_of(rig)
    if controls is None or is_driven(rig) or moves_bones(controls) or moves_bones(rig):
        return None
    pose = present_pose(rig)
    yield from posing_controls(rig, pose)
    return pose


def switch(rig: Object, enable: bool, posed: Motion | None = None) -> None:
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
    elif posed is None or not _are_alike(posed, pose):
        pose_controls(rig, pose)


def _are_alike(one: Motion, other: Motion) -> bool:
    pairs = (one.pose_rotvecs, other.pose_rotvecs), (one.translation, other.translation)
    return all(np.allclose(*pair, atol=1e-6) for pair in pairs)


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
            tie.enabled = False


def _ties(rig: Object) -> list[Constraint]:
    constraints = (each for bone in rig.pose.bones for each in bone.constraints)
    return [each for each in constraints if each.name.startswith(_CONSTRAINT)]


def _show(rig: Object, controls: Object, driven: bool) -> None:
    """Make the armature that is in charge the visible and active one."""
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    generating.relink(rig, controls)
    for tie in _ties(rig):
        tie.enabled = driven
    shown, hidden = (controls, rig) if driven else (rig, controls)
    hidden.hide_set(True)
    shown.hide_set(False)
    shown.select_set(True)
    bpy.context.view_layer.objects.active = shown
