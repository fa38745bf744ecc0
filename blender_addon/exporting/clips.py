"""The motions that a person plays in the scene, as the clips of an export."""

import re
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import bpy
import numpy as np
from bpy.types import ID, Action, Object, Scene

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT_NAMES
from bodycast_core.errors import BodycastError
from bodycast_core.export.skeleton import RestPose
from bodycast_core.motion import Motion
from bodycast_core.motion.editing import in_place
from bodycast_core.options import GAME_SUFFIXES, RIGGED_SUFFIXES

from ..person import rigify
from ..scene import actions, rigs
from ..scene.compat import action_curves, is_for_objects, play_action
from ..scene.faces import face_meshes, played_face

IN_PLACE_SUFFIXES = {*RIGGED_SUFFIXES, ".bvh"} - {".vrm"}
_STILL = 1e-4  # a bone's matrix or a shape key that changes less does not move


@dataclass(frozen=True)
class ClipChoice:
    """What the panel takes from the scene, where the command has its own motions and playback."""

    all_clips: bool = False
    in_place: bool = False

    def sample(self, scene: Scene, rig: Object, path: Path) -> dict[str, Motion]:
        """Sample the clips. The default gives none, which leaves that to whoever writes them."""
        if self == AS_IN_SCENE:
            return {}
        if path.suffix.lower() not in (GAME_SUFFIXES if self.all_clips else IN_PLACE_SUFFIXES):
            raise BodycastError("All clips are for glTF and FBX; in place also for USD and BVH.")
        clips = _every_clip(scene, rig) if self.all_clips else scene_clip(scene, rig)
        size = RestPose(rigs.rest_joints(rig), rigs.rest_rotations(rig)).size
        return {name: in_place(m, size) if self.in_place else m for name, m in clips.items()}


AS_IN_SCENE = ClipChoice()


def scene_clip(scene: Scene, rig: Object) -> dict[str, Motion]:
    """The scene's frames under the action's name, if the person moves in them."""
    playing = _player(rig).animation_data
    name = playing.action.name if playing and playing.action else rig.name
    motion = _played(scene, rig, range(scene.frame_start, scene.frame_end + 1))
    return {name: motion} if motion else {}


def _player(rig: Object) -> Object:
    return (rigify.is_driven(rig) and rigify.controls_of(rig)) or rig


def _played(scene: Scene, rig: Object, frames: range) -> Motion | None:
    """Sample bones and face, if they are keyed or anything moves them, as IK may.

    The motion includes the armature object's own travel since the first frame.
    """
    if len(frames) < 2 or not (bpy.data.actions or rig.animation_data):
        return None
    fps = actions.frame_rate(scene)
    matrices, places = actions.sample_bones(rig, frames, fps)
    matrices = (np.linalg.pinv(places[0]) @ places)[:, None] @ matrices
    face = {name: curve for name, curve in played_face(rig, frames).items() if _moves(curve)}
    if not (face or _moves(matrices) or actions.is_animated(_player(rig))):
        return None
    joints = [rig.pose.bones.find(name) for name in JOINT_NAMES]
    return replace(rigs.motion_of_bones(rig, matrices[:, joints], fps), face=face)


def _moves(frames: Array) -> bool:
    return np.ptp(frames, axis=0).max() > _STILL


def _every_clip(scene: Scene, rig: Object) -> dict[str, Motion]:
    """Play each of the file's actions that keys mainly these bones, alone and over its frames.

    The one that plays now keeps the face that plays now. Any other gets the face's action of its
    own name with " face" added, as `key_motion` makes it.
    """
    player, clips = _player(rig), {}
    present = player.animation_data and player.animation_data.action
    faces = [mesh.data.shape_keys for mesh in face_meshes(rig)[:1]]
    for action in filter(is_for_objects, bpy.data.actions):
        with ExitStack() as back:
            _play_alone(player, action, back)
            if not _keys_own_bones(player):
                continue
            face_name = re.sub(r"(\.\d+)?$", r" face\1", action.name, count=1)
            for face in faces if action != present else ():
                _play_alone(face, bpy.data.actions.get(face_name), back)
            playing = (each.animation_data for each in (player, *faces) if action_curves(each))
            ends = np.rint([each.action.frame_range for each in playing]).astype(int)
            frames = range(ends.min(), max(ends.max(), ends.min() + 1) + 1)
            clips[action.name] = _played(scene, rig, frames)
    if not clips:
        raise BodycastError(f"No action in this file moves the bones of {player.name}.")
    return {name: motion for name, motion in clips.items() if motion}


def _keys_own_bones(armature: Object) -> bool:
    own = tuple(bone.path_from_id() for bone in armature.pose.bones)
    paths = [curve.data_path for curve in action_curves(armature) or ()]
    return 2 * sum(p.startswith(own) for p in paths) > sum(p.startswith("pose.") for p in paths)


def _play_alone(owner: ID, action: Action | None, back: ExitStack) -> None:
    """Play an action in place of the owner's own and its strips, until the stack is closed."""
    if owner.animation_data is None:
        back.callback(owner.animation_data_clear)
    playing = owner.animation_data_create()
    if playing.use_tweak_mode:
        raise BodycastError("Leave the NLA editor's tweak mode before you export all clips.")
    if slot := getattr(playing, "action_slot", None):
        back.callback(setattr, playing, "action_slot", slot)
    for name in ("action", "use_nla"):
        back.callback(setattr, playing, name, getattr(playing, name))
    playing.use_nla = False
    play_action(owner, action)
