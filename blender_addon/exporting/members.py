"""The objects that belong to a person, and the joint that each one follows."""

import bpy
from bpy.types import Object

from bodycast_core.body.skeleton import JOINT

from ..person import rigify

_VISIBLE_TYPES = ("MESH", "CURVE", "SURFACE", "FONT", "META")


def members(rig: Object) -> list[Object]:
    """List the rig, all that hangs from it, and all that it deforms, wherever that is parented."""
    found = [rig]
    followers: dict[Object | None, list[Object]] = {}
    for each in bpy.data.objects:
        if each.users_collection:
            followers.setdefault(deformer(each, rig) or _holder(each)[0], []).append(each)
    for each in found:
        found += followers.pop(each, [])
    return list(dict.fromkeys(found))


def shown_members(rig: Object) -> list[Object]:
    """List the members that have a surface and render."""
    return [
        each
        for each in members(rig)
        if (each.type in _VISIBLE_TYPES or each.instance_collection) and not each.hide_render
    ]


def deformer(member: Object, rig: Object) -> Object | None:
    """Find the armature that deforms a mesh, if that is the rig or its control rig."""
    armature = member.find_armature() if member.type == "MESH" else None
    return armature if armature and _is_own(armature, rig) else None


def carrying_joint(member: Object, rig: Object) -> int | None:
    """Find the joint that moves an undeformed member. None if it follows no bone."""
    seen = {None}
    while member not in seen:
        seen.add(member)
        holder, bone = _holder(member)
        if holder and bone and _is_own(holder, rig):
            return joint_of_bone(holder, bone, rig)
        if holder and member.parent_type.startswith("VERTEX") and deformer(holder, rig):
            shares = holder.data.vertices[member.parent_vertices[0]].groups
            joints = joints_of_groups(holder, rig)
            known = [(each.weight, joints[each.group]) for each in shares if each.group in joints]
            return max(known, default=(0, 0))[1]
        member = holder
    return None


def joints_of_groups(mesh: Object, rig: Object) -> dict[int, int]:
    """Map the indices of a deformed mesh's vertex groups to joints, where a bone has the name."""
    armature = deformer(mesh, rig) or rig
    names = {group.index: group.name for group in mesh.vertex_groups}
    return {
        index: joint_of_bone(armature, name, rig)
        for index, name in names.items()
        if name in armature.data.bones
    }


def joint_of_bone(armature: Object, name: str, rig: Object) -> int:
    """Find a bone's own joint or the one that it hangs from; for a control, the nearest."""
    bone = armature.data.bones[name]
    if armature == rig:
        return next((JOINT[b.name] for b in (bone, *bone.parent_recursive) if b.name in JOINT), 0)

    def distance(joint_name: str) -> float:
        other = rig.data.bones[joint_name]
        heads, tails = other.head_local - bone.head_local, other.tail_local - bone.tail_local
        return heads.length + tails.length / 4

    return JOINT[min(JOINT, key=distance)]


def _is_own(armature: Object, rig: Object) -> bool:
    return armature == rig or armature == rigify.controls_of(rig)


def _holder(member: Object) -> tuple[Object | None, str]:
    """The object that carries it, by a Child Of constraint or as its parent, and by which bone."""
    holder, bone = member.parent, member.parent_bone if member.parent_type == "BONE" else ""
    for each in member.constraints:
        if each.type == "CHILD_OF" and each.target and each.enabled and each.influence:
            holder, bone = each.target, each.subtarget
    has_bone = holder is not None and holder.type == "ARMATURE" and bone in holder.data.bones
    return holder, bone if has_bone else ""
