"""Motions, poses, gestures and the control rig."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from addon import INPUTS, PHOTO, error_mm, evaluated_vertices, import_file, module
from mathutils import Matrix, Vector
from recorder import drawn

from bodycast_core.body.hands import preset_hands
from bodycast_core.body.model import pose_body
from bodycast_core.body.skeleton import JOINT
from bodycast_core.motion import BodyProportions, place, read_motion, resample

WALK = str(INPUTS / "walk.npz")
actions, rigify = module("scene.actions"), module("person.rigify")


def pose_of(rig):
    return actions.present_pose(rig).pose_rotvecs[0]


def distances_mm(mesh, vertices):
    return 1000 * np.linalg.norm(evaluated_vertices(mesh) - vertices, axis=1)


@pytest.mark.parametrize(("name", "unit"), [("avatar.npz", 0.01), ("correctives.npz", 1)])
def test_a_clip_plays_at_the_scenes_rate_as_the_core_places_it(name, unit):
    scene = bpy.context.scene
    scene.unit_settings.scale_length, scene.render.fps, scene.frame_start = unit, 25, 10
    result, rig, mesh = import_file(name)
    assert bpy.ops.bodycast.load_motion(filepath=WALK) == {"FINISHED"}
    assert (scene.frame_end, rig.animation_data.action.name) == (40, "walk")
    rest = pose_body(result.model, replace(result.params, pose_rotvecs=np.zeros((55, 3))))
    figure = BodyProportions.of(rest.bind_vertices, rest.bind_joints, result.model.bind_rotations)
    walk = place(resample(read_motion(WALK), 25), figure)
    for frame in (0, 17, 30):
        scene.frame_set(10 + frame)
        shift = walk.translation[frame] - rest.bind_joints[0]
        params = replace(result.params, pose_rotvecs=walk.pose_rotvecs[frame], translation=shift)
        assert error_mm(mesh, pose_body(result.model, params).vertices / unit) * unit < 0.5


def test_poses_gestures_and_expressions():
    result, rig, mesh = import_file("avatar.npz")
    bpy.ops.bodycast.load_motion(filepath=WALK)
    bpy.ops.bodycast.shape_hands(preset="FIST", side="LEFT")
    bpy.context.scene.frame_set(9)
    np.testing.assert_allclose(pose_of(rig)[25:40], preset_hands("fist")[:15], atol=1e-4)
    np.testing.assert_allclose(pose_of(rig)[40:], preset_hands("relaxed")[15:], atol=1e-4)

    spans = {}
    for pose in ("A", "T"):
        bpy.ops.bodycast.pose(pose=pose)
        bpy.context.scene.frame_set(5)
        assert abs(evaluated_vertices(mesh)[:, 1].min()) < 2e-3
        spans[pose] = np.ptp(evaluated_vertices(mesh)[:, 0])
    assert abs(pose_of(rig)).max() < 1e-4 and spans["A"] < 0.85 * spans["T"]
    assert bpy.data.actions["walk"].use_fake_user
    bpy.ops.bodycast.pose(pose="PHOTO")
    assert error_mm(mesh, result.body.vertices) < 0.1

    panels = module("animation.panels")
    assert "bodycast.load_motion" in drawn(panels.BODYCAST_PT_pose)
    assert "Fist" in drawn(panels.BODYCAST_PT_hands)
    assert "Mouth Smile Left" in drawn(panels.BODYCAST_PT_expression)
    bpy.ops.bodycast.clear_expression()
    neutral = pose_body(result.model, replace(result.params, expression=np.zeros(0)))
    assert error_mm(mesh, neutral.vertices) < 0.1

    with pytest.raises(RuntimeError, match="not a motion file"):
        bpy.ops.bodycast.load_motion(filepath=str(PHOTO))
    with pytest.raises(RuntimeError, match="no armature named"):
        bpy.ops.bodycast.retarget(source="nobody")
    assert error_mm(mesh, neutral.vertices) < 0.1


def test_the_pose_of_another_photo():
    _, rig, mesh = import_file("avatar.npz")
    shape = mesh.data.shape_keys.key_blocks["Shape000"].value
    objects = len(bpy.data.objects)
    assert bpy.ops.bodycast.pose_from_photo(filepath=str(PHOTO)) == {"FINISHED"}
    assert len(bpy.data.objects) == objects
    assert mesh.data.shape_keys.key_blocks["Shape000"].value == shape
    assert abs(evaluated_vertices(mesh)[:, 1].min()) < 3e-3
    bpy.ops.bodycast.create(filepath=str(PHOTO), kind="FIT")
    other = bpy.context.active_object
    assert other != rig
    np.testing.assert_allclose(pose_of(rig), pose_of(other), atol=1e-3)


def test_a_control_rig_takes_the_pose_and_drives_the_person():
    result, rig, mesh = import_file("avatar.npz")
    pose = result.params.pose_rotvecs.copy()
    pose[[4, 5], 0], pose[[18, 19], 1] = 0.4, (-0.5, 0.5)  # knees and elbows as people bend them
    body = pose_body(result.model, replace(result.params, pose_rotvecs=pose))
    module("scene.rigs").set_pose(rig, body)
    rig.matrix_world = Matrix.Translation((1, 0, 0))
    photo = body.vertices + np.array([1, 0, 0])
    assert bpy.ops.bodycast.add_controls() == {"FINISHED"}
    controls = bpy.context.active_object
    assert controls == rigify.controls_of(rig) and "rig_id" in controls.data
    assert distances_mm(mesh, photo).max() < 5

    def head(joint):
        bpy.context.view_layer.update()
        return rig.pose.bones[joint].head.copy()

    for control, joint, step in (
        ("foot_ik.L", "left_ankle", Vector((0, -0.1, 0.3))),
        ("hand_ik.R", "right_wrist", Vector((0.2, -0.1, -0.1))),
    ):
        before, bone = head(joint), controls.pose.bones[control]
        bone.matrix = Matrix.Translation(step) @ bone.matrix
        assert (head(joint) - before - step).length < 0.012
    assert pose_of(rig)[JOINT["left_knee"], 0] > 1  # it bends the way that knees do
    assert pose_of(rig)[JOINT["right_elbow"], 1] > 0.8

    bpy.ops.bodycast.pose(pose="PHOTO")
    for limb in ("thigh", "upper_arm"):
        controls.pose.bones[f"{limb}_parent.L"]["IK_FK"] = 1.0
    controls.update_tag()
    assert np.median(distances_mm(mesh, photo)) < 1

    bpy.ops.bodycast.load_motion(filepath=WALK)
    assert not rigify.is_driven(rig) and bpy.context.active_object == rig
    bpy.context.scene.frame_set(8)
    walking = evaluated_vertices(mesh)
    bpy.ops.bodycast.use_controls(enable=True)
    assert distances_mm(mesh, walking).max() < 10

    bpy.ops.bodycast.pose(pose="A")
    torso = controls.pose.bones["torso"]
    for frame in (1, 3):
        torso.keyframe_insert("location", frame=frame)
        torso.location.z -= 0.1
    squat = actions.played_motion(rig, range(1, 4), 24)  # as an export reads it
    np.testing.assert_allclose(
        squat.translation[2] - squat.translation[0], (0, -0.1, 0), atol=1e-4
    )
