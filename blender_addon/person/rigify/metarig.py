"""Rigify's human metarig, cut down to the 55 joints and laid on a person's own."""

import bpy
import numpy as np
from bpy.types import ArmatureEditBones, Bone, EditBone, Object
from mathutils import Vector

from bodycast_core.body.skeleton import FINGERS, HAND_JOINTS, JOINT, JOINT_NAMES, PARENTS, SIDES
from bodycast_core.motion.bone_names import both_sides

from ...scene.rigs import editing

META_BONES = {
    "pelvis": "spine",
    "spine1": "spine.001",
    "spine2": "spine.002",
    "spine3": "spine.003",
    "neck": "spine.004",
    "head": "spine.006",
    "jaw": "jaw",
} | both_sides(
    {
        "hip": "thigh.{}",
        "knee": "shin.{}",
        "ankle": "foot.{}",
        "foot": "toe.{}",
        "collar": "shoulder.{}",
        "shoulder": "upper_arm.{}",
        "elbow": "forearm.{}",
        "wrist": "hand.{}",
        "eye_smplhf": "eye.{}",
    }
    | {
        f"{finger}{link}": f"{'f_' * (finger != 'thumb')}{finger}.0{link}.{{}}"
        for finger in FINGERS
        for link in (1, 2, 3)
    },
    ("L", "R"),
)
_MARKS = dict(zip(SIDES, "LR", strict=True))
_FACE_JOINTS = ("jaw", "left_eye_smplhf", "right_eye_smplhf")
_FIRST_FINGER = HAND_JOINTS["left"].start
_LEAST_BEND = 0.01  # of a limb's length; IK needs to see which way it folds
# The heel's pivot from the ankle, in lengths of the foot's bone: back, down and half its width.
_HEEL_BACK, _HEEL_DOWN, _HEEL_WIDTH = 0.35, 0.52, 0.25


def guide_name(joint_name: str) -> str:
    """The bone of the control rig that has the joint's own rest frame, for it to copy."""
    return f"MCH-{joint_name}"


def new_metarig(rig: Object) -> Object:
    """Needs object mode. It lies in the rig's collections."""
    bpy.ops.object.armature_human_metarig_add()
    metarig = bpy.context.active_object
    metarig.name = metarig.data.name = f"{rig.name} metarig"
    for collection in metarig.users_collection:
        collection.objects.unlink(metarig)
    for collection in rig.users_collection:
        collection.objects.link(metarig)
    metarig.matrix_world.identity()
    metarig.data.rigify_rig_basename = f"{rig.name} controls"

    with editing(metarig) as bones:
        kept = {*META_BONES.values(), "heel.02.L", "heel.02.R"}
        for bone in [bone for bone in bones if bone.name not in kept]:
            bones.remove(bone)
        for joint, name in enumerate(JOINT_NAMES):
            bone = bones[META_BONES[name]]
            if joint:
                bone.parent = bones[META_BONES[JOINT_NAMES[PARENTS[joint]]]]
            bones.new(guide_name(name)).parent = bone
        lay_bones(bones, rig)
    _choose_rig_types(metarig)
    for name in ("Face (Primary)", "Face (Secondary)"):
        metarig.data.collections.remove(metarig.data.collections_all[name])
    return metarig


def lay_bones(bones: ArmatureEditBones, rig: Object) -> None:
    """Put the metarig's edit bones on the rig's joints."""
    for name in JOINT_NAMES:
        bones[META_BONES[name]].use_connect = False
    for name in JOINT_NAMES:
        for bone in (bones[META_BONES[name]], bones[guide_name(name)]):
            _copy_rest(rig.data.bones[name], bone)
    for side, mark in _MARKS.items():
        for upper, lower, end in (("hip", "knee", "ankle"), ("shoulder", "elbow", "wrist")):
            _hinge(*(bones[META_BONES[f"{side}_{name}"]] for name in (upper, lower, end)))
        foot, heel = bones[f"foot.{mark}"], bones[f"heel.02.{mark}"]
        middle = foot.head + foot.length * Vector((0, _HEEL_BACK, -_HEEL_DOWN))
        outward = Vector((np.copysign(foot.length * _HEEL_WIDTH, foot.head.x), 0, 0))
        heel.head, heel.tail, heel.roll = middle - outward, middle + outward, 0
    for name in JOINT_NAMES:
        bone = bones[META_BONES[name]]
        if _continues_chain(name):
            bone.parent.tail = bone.head
            bone.use_connect = name != "neck"


def _continues_chain(name: str) -> bool:
    part = name.partition("_")[2] or name
    in_trunk = part in ("spine1", "spine2", "spine3", "neck", "head")
    return in_trunk or part in ("knee", "ankle", "foot", "elbow", "wrist") or part[-1] in "23"


def _copy_rest(source: Bone, bone: EditBone) -> None:
    bone.head, bone.tail = source.head_local, source.tail_local
    bone.align_roll(source.matrix_local.col[2].xyz)


def _hinge(upper: EditBone, lower: EditBone, end: EditBone) -> None:
    """Move a knee or an elbow into the plane that it bends in, and to its outer side."""
    limb = end.head - upper.head
    along = limb.normalized()
    outward = along.cross(upper.x_axis).normalized()
    middle = lower.head - upper.head
    bend = max(middle.dot(outward), _LEAST_BEND * limb.length)
    upper.tail = lower.head = upper.head + middle.dot(along) * along + bend * outward


def _choose_rig_types(metarig: Object) -> None:
    bones, collections = metarig.pose.bones, metarig.data.collections_all
    for mark in _MARKS.values():
        for limb in ("thigh", "upper_arm"):
            settings = bones[f"{limb}.{mark}"].rigify_parameters
            settings.segments = settings.bbones = 1  # as the person has no twist bones
    for name, meta_name in META_BONES.items():
        bone, guide = bones[meta_name], bones[guide_name(name)]
        if bone.rigify_type == "limbs.super_finger":
            bone.rigify_parameters.primary_rotation_axis = "X"
            bone.rigify_parameters.bbones = 1
        if name in _FACE_JOINTS:
            bone.rigify_type = "basic.super_copy"
            for collection in bone.bone.collections[:]:
                collection.unassign(bone)
            collections["Face"].assign(bone)
        guide.rigify_type = "basic.raw_copy"
        guide.rigify_parameters.relink_constraints = True
        # A finger follows its control, since Rigify's first phalanx cannot twist.
        guide.rigify_parameters.parent_bone = meta_name if JOINT[name] >= _FIRST_FINGER else "DEF"
