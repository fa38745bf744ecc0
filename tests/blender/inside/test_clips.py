"""Clips of other skeletons, their bone mapping, and the ways to play them."""

import json

import bpy
import numpy as np
import pytest
from addon import INPUTS, import_file, module
from recorder import drawn
from test_background_jobs import outcome, scratch  # noqa: F401

from bodycast_core.body.skeleton import JOINT_NAMES, PARENTS
from bodycast_core.geometry.rotations import unit
from bodycast_core.options import Playback

actions, state = module("scene.actions"), module("animation.mapping_state")
PANEL = module("animation.panels").BODYCAST_PT_pose
LIMB_ENDS = [4, 5, 7, 8, 18, 19, 20, 21]


def limbs(rig, frames, names=JOINT_NAMES):
    """The directions of the limbs' bones, in the armature's space."""
    heads = actions.sample_bones(rig, frames, 24)[0][..., :3, 3]
    heads = heads[:, [rig.pose.bones.find(name) for name in names]]
    return unit(heads[:, LIMB_ENDS] - heads[:, [PARENTS[joint] for joint in LIMB_ENDS]])


def assert_alike(first, second):
    """Within 5°. A person's own T-pose is a few degrees from the mean body's."""
    assert (first * second).sum(-1).min() > np.cos(np.radians(5))


def walker():
    rig = import_file("avatar.npz")[1]
    bpy.ops.bodycast.play_clip(clip="WALK", end=1.1)
    return rig


@pytest.mark.parametrize("name", ["walk.fbx", "walk.glb"])
def test_an_exported_clip_loads_again_and_leaves_nothing_in_the_file(tmp_path, name):
    rig = walker()
    expected = limbs(rig, (1, 9, 20))
    bpy.ops.bodycast.export(filepath=str(tmp_path / name))
    bpy.ops.bodycast.pose(pose="T")
    objects = len(bpy.data.objects)
    bpy.ops.bodycast.load_motion(filepath=str(tmp_path / name), adapt=False)
    assert_alike(limbs(rig, (1, 9, 20)), expected)
    assert len(bpy.data.objects) == objects and bpy.context.scene.render.fps == 24


def test_a_clip_is_trimmed_looped_and_kept_in_place():
    rig = import_file("avatar.npz")[1]
    assert "Idle" in drawn(PANEL) and "Walk" in drawn(PANEL)
    walk = str(INPUTS / "walk.npz")
    bpy.ops.bodycast.load_motion(filepath=walk, start=0.1, end=1.1, loop=2, in_place=True)
    assert bpy.context.scene.frame_end == 49
    played = actions.played_motion(rig, range(1, 50), 24)
    assert abs(played.translation[:, ::2]).max() < 0.06
    np.testing.assert_allclose(
        played.pose_rotvecs[[24, 48]], played.pose_rotvecs[[0, 0]], atol=1e-3
    )


def test_a_rigify_rig_is_retargeted_by_its_deform_bones():
    source = walker()
    expected = limbs(source, (1, 9, 20))
    bpy.ops.bodycast.add_controls()
    controls = bpy.context.active_object
    rig = import_file("avatar.npz")[1]
    bpy.ops.bodycast.retarget(source=controls.name, adapt=False)
    bones = state.edited_order().mapping
    assert (bones["left_elbow"], bones["head"]) == ("DEF-forearm.L", "DEF-spine.006")
    assert bones["right_ring2"] == "DEF-f_ring.02.R" and not state.current().is_open
    assert_alike(limbs(rig, (1, 9, 20)), expected)


def test_a_doubtful_mapping_is_shown_corrected_saved_and_used_again(tmp_path):
    bpy.ops.ed.undo_push()
    source = walker()
    expected = limbs(source, (1, 9))
    for joint in JOINT_NAMES:  # names that say the opposite of what the knees do
        swapped = joint.replace("left", "R").replace("right", "L")
        source.data.bones[joint].name = swapped
    rig = import_file("avatar.npz")[1]
    order = module("animation.reading").Order(source.name, Playback(adapt=False), True)
    module("animation.loading").start_loading(rig, order)
    outcome()
    assert state.current().is_open and "Check the bone mapping" in drawn(PANEL)
    assert "bodycast.apply_mapping" in drawn(PANEL) and "Forearm" in drawn(PANEL)
    assert_alike(limbs(rig, (1, 9)), expected)

    state.current().joints["left_knee"].bone = ""
    with pytest.raises(RuntimeError, match="no bone for left_knee"):
        bpy.ops.bodycast.apply_mapping()
    state.current().joints["left_knee"].bone = "R_knee"
    state.current().joints["head"].bone = ""
    file = tmp_path / "bones.json"
    bpy.ops.bodycast.save_mapping(filepath=str(file))
    assert json.loads(file.read_text())["head"] is None
    bpy.ops.bodycast.play_clip(clip="IDLE")
    assert "Bone Mapping" not in drawn(PANEL)
    bpy.ops.bodycast.retarget(source=source.name, mapping=str(file))
    assert abs(actions.played_motion(rig, range(1, 9), 24).pose_rotvecs[:, 15]).max() < 1e-4


def test_what_is_no_humanoid_changes_nothing_and_can_be_mapped_by_hand():
    bpy.ops.object.armature_add()
    lamp = bpy.context.active_object
    rig = import_file("avatar.npz")[1]
    with pytest.raises(RuntimeError, match="is no humanoid"):
        bpy.ops.bodycast.retarget(source=lamp.name)
    assert not actions.is_animated(rig) and state.current().bones.keys() == ["Bone"]
