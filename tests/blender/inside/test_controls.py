"""The control rig takes a clip along, and leaves the rest of the panel working."""

import bpy
import numpy as np
from addon import INPUTS, error_mm, import_file, module
from recorder import drawn
from test_animation import WALK, distances_mm, pose_of
from test_pins import PANEL, RAISED, body, create, edit, evaluated_vertices, is_at, record

from bodycast_core.body.hands import preset_hands

rigify = module("person.rigify")
FRAMES = (1, 9, 17, 29)


def walking_person():
    _, rig, mesh = import_file("avatar.npz")
    edit("load_motion", filepath=WALK)
    return rig, mesh, filmed(mesh)


def filmed(mesh):
    film = []
    for frame in FRAMES:
        bpy.context.scene.frame_set(frame)
        film.append(evaluated_vertices(mesh))
    return np.array(film)


def off_mm(mesh, film):
    return 1000 * np.linalg.norm(filmed(mesh) - film, axis=2).max()


def test_a_clip_goes_on_playing_baked_to_the_controls_and_is_exported(tmp_path):
    rig, mesh, walk = walking_person()
    edit("add_controls")
    assert rigify.is_driven(rig) and off_mm(mesh, walk) < 10
    edit("shape_hands", preset="FIST", side="LEFT")
    bpy.context.scene.frame_set(5)
    np.testing.assert_allclose(pose_of(rig)[25:40], preset_hands("fist")[:15], atol=0.01)
    edit("export", filepath=str(tmp_path / "walk.glb"))
    assert b'"animations"' in (tmp_path / "walk.glb").read_bytes()
    edit("pose", pose="T")
    assert np.ptp(filmed(mesh), axis=0).max() < 1e-4


def test_a_clip_that_is_loaded_later_is_baked_too_and_earlier_keys_are_put_aside():
    rig, mesh, walk = walking_person()
    edit("pose", pose="A")
    edit("add_controls")
    controls = rigify.controls_of(rig)
    for name in ("root", "torso"):
        controls.pose.bones[name].location.x = 0.5
        controls.pose.bones[name].keyframe_insert("location")
    own = controls.animation_data.action
    edit("load_motion", filepath=WALK)
    edit("use_controls", enable=True)
    assert own.use_fake_user
    assert rigify.is_driven(rig) and off_mm(mesh, walk) < 10


def test_hand_made_keys_outlast_switching_refitting_and_removing():
    _, rig, mesh = import_file("avatar.npz")
    before = {name: set(getattr(bpy.data, name).keys()) for name in ("objects", "collections")}
    edit("pose", pose="A")
    edit("add_controls")
    controls = rigify.controls_of(rig)
    for frame in (1, 29):
        controls.pose.bones["torso"].keyframe_insert("location", frame=frame)
        controls.pose.bones["torso"].location.z -= 0.2
    squat, action = filmed(mesh), controls.animation_data.action
    edit("use_controls", enable=False)
    assert off_mm(mesh, squat) < 1
    edit("use_controls", enable=True)
    assert controls.animation_data.action == action and off_mm(mesh, squat) < 1

    controls.animation_data.nla_tracks.new().strips.new("squat", 5, action).scale = 0.5
    controls.animation_data.action = None
    controls.pose.bones["upper_arm_parent.L"]["IK_FK"] = 1.0
    edit("reshape", waist=rig.bodycast_sizes.waist + 0.05)
    assert controls.pose.bones["upper_arm_parent.L"]["IK_FK"] == 1
    (strip,) = controls.animation_data.nla_tracks[0].strips
    assert (strip.action, strip.frame_start, strip.frame_end) == (action, 5, 19)

    squat, cane = filmed(mesh), bpy.data.objects.new("cane", None)
    bpy.context.scene.collection.objects.link(cane)
    cane.parent, cane.parent_type, cane.parent_bone = controls, "BONE", "forearm_fk.L"
    edit("remove_controls")
    assert off_mm(mesh, squat) < 1 and cane.parent == rig and cane.parent_bone.startswith("left")
    before["objects"].add("cane")
    assert before == {name: set(getattr(bpy.data, name).keys()) for name in before}
    assert rig.visible_get() and not bpy.data.texts
    assert not any(bone.constraints for bone in rig.pose.bones)


def test_pins_and_rebuilding_work_beside_a_control_rig_that_is_off():
    create()
    edit("add_controls")
    assert "Untick Use Control Rig" in drawn(PANEL)
    assert "bodycast.remove_controls" in drawn(module("animation.panels").BODYCAST_PT_pose)
    edit("use_controls", enable=False)
    assert "bodycast.paint_mask" in drawn(PANEL)
    edit("move_pin", pin="left_wrist", pixel=RAISED)
    edit("rebuild", kind="AVATAR")
    assert is_at("left_wrist", RAISED)
    rebuilt = evaluated_vertices(body())
    edit("use_controls", enable=True)
    assert rigify.is_driven(record().rig) and np.median(distances_mm(body(), rebuilt)) < 2


def test_a_control_rig_that_was_deleted_by_hand_can_still_be_removed():
    edit("open_result", filepath=str(INPUTS / "undetectable.npz"))
    mesh = body()
    edit("add_controls")
    shown = evaluated_vertices(mesh)
    bpy.ops.object.delete()
    bpy.context.view_layer.objects.active = mesh
    edit("remove_controls")
    assert bpy.ops.bodycast.move_pin.poll() and error_mm(mesh, shown) < 0.1
    edit("add_controls")
    assert rigify.is_driven(record().rig)
