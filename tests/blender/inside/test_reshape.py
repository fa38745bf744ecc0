"""Typed sizes and shape keys, on people in the scene."""

from dataclasses import asdict, replace

import bpy
import numpy as np
import pytest
from addon import error_mm, evaluated_vertices, import_file, module
from recorder import drawn

from bodycast_core.body.model import pose_body
from bodycast_core.measurements import measure
from bodycast_core.reshaping import reshape

PersonShape = module("person.shape").PersonShape


def person(name="avatar.npz"):
    result, rig, _ = import_file(name)
    return result, rig, next(child for child in rig.children if child.type == "MESH")


def off_in_shape_mm(mesh, vertices):
    """The largest error, but for where the whole body stands."""
    difference = evaluated_vertices(mesh) - vertices
    return 1000 * abs(difference - difference.mean(0)).max()


@pytest.mark.parametrize("name", ["avatar.npz", "correctives.npz"])
def test_blender_reshapes_a_posed_person_as_python_does(name):
    result, rig, mesh = person(name)
    was = measure(result.model, result.params.shape)
    sizes = {
        "height": 1.9,
        "waist": was.waist + 0.15,
        "inseam": 1.9 * was.inseam / was.height - 0.03,
    }
    assert bpy.ops.bodycast.reshape(**sizes) == {"FINISHED"}
    expected = reshape(result, sizes)
    assert off_in_shape_mm(mesh, (expected.avatar or expected).body.vertices) < 0.2
    assert evaluated_vertices(mesh)[:, 1].min() == pytest.approx(0, abs=0.015)
    assert asdict(PersonShape(rig).measurements) == pytest.approx(
        asdict(expected.measurements), 1e-4
    )
    assert rig.matrix_world.is_identity and mesh.matrix_world.is_identity
    assert bpy.ops.bodycast.reset_shape() == {"FINISHED"}
    assert error_mm(mesh, (result.avatar or result).body.vertices) < 0.2


def test_fields_are_in_the_scenes_units_and_typed_sizes_stay():
    bpy.context.scene.unit_settings.scale_length = 0.01
    result, rig, mesh = person()
    sizes = rig.bodycast_sizes
    bpy.ops.object.mode_set(mode="POSE")
    sizes.height, sizes.waist, sizes.hips, sizes.chest = 172, 81, 104, 97
    assert [sizes.height, sizes.waist, sizes.hips, sizes.chest] == pytest.approx(
        [172, 81, 104, 97], abs=0.1
    )
    assert sizes.keep_waist and not sizes.keep_inseam and not sizes.notice
    assert bpy.context.mode == "POSE" and not PersonShape(rig).scale_is_guess
    keys = mesh.data.shape_keys.key_blocks
    shape = np.array([keys[f"Shape{index:03}"].value for index in range(64)])
    assert PersonShape(rig).scale * measure(result.model, shape).hips == pytest.approx(
        1.04, abs=0.001
    )
    sizes.waist = 190
    assert "cannot have waist 1.9 m" in sizes.notice and 81 < sizes.waist < 130
    assert [sizes.hips, sizes.chest] == pytest.approx([104, 97], abs=0.3)


def test_the_operator_refuses_what_cannot_be_met_and_changes_nothing():
    result, _, mesh = person()
    with pytest.raises(RuntimeError, match=r"cannot have inseam 1\.150 m"):
        bpy.ops.bodycast.reshape(inseam=1.15)
    assert error_mm(mesh, result.avatar.body.vertices) < 0.1


def test_the_skeleton_follows_the_sliders_in_a_reopened_file(tmp_path):
    result, rig, mesh = person()
    names = rig.name, mesh.name
    rig.hide_set(True)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "person.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "person.blend"))
    rig, mesh = (bpy.data.objects[name] for name in names)
    bpy.context.view_layer.objects.active = mesh
    follow, shape = module("reshape.panel").follow_sliders, result.params.shape.copy()
    shape[[0, 2]] += 1.5, -1
    for index in (0, 2):
        mesh.data.shape_keys.key_blocks[f"Shape{index:03}"].value = shape[index]
    bpy.context.view_layer.update()
    assert bpy.app.timers.is_registered(follow)
    follow()  # timers do not fire in a script
    body = pose_body(result.avatar.model, replace(result.avatar.params, shape=shape))
    joints = module("scene.rigs").model_joints(rig)
    np.testing.assert_allclose(joints, body.bind_joints, atol=1e-5)
    assert off_in_shape_mm(mesh, body.vertices) < 0.2
    assert rig.bodycast_sizes.waist == pytest.approx(measure(result.model, shape).waist, abs=1e-4)
    assert rig.hide_get() and bpy.context.active_object == mesh


def test_a_height_scales_the_animation_the_scan_and_the_camera_but_not_a_twin():
    result, rig, mesh = person("scan.npz")
    scene, pelvis = bpy.context.scene, rig.pose.bones["pelvis"]
    for frame in (1, 20):
        pelvis.keyframe_insert("location", frame=frame)
        pelvis.location.z += 1
    walk, twin = rig.animation_data.action, person()[1]
    twin.animation_data_create().nla_tracks.new().strips.new("walk", 1, walk)
    rig.animation_data.nla_tracks.new().strips.new("walk", 1, walk)
    rig.animation_data.action = None
    mesh.hide_set(False)
    scene.frame_set(13)
    shown = [child for child in (*rig.children, *twin.children) if child.type == "MESH"]
    before, camera = (
        [evaluated_vertices(each) for each in shown],
        module("person.importer").ScenePerson.of(rig).camera,
    )
    place = camera.location.copy()
    rig.bodycast_sizes.height = 1.1 * measure(result.model, result.params.shape).height
    scene.frame_set(13)
    for each, vertices in zip(shown, before, strict=True):
        assert error_mm(each, (1.1 if each.parent == rig else 1) * vertices) < 0.2
    assert (camera.location - 1.1 * place).length < 1e-4


def test_a_mesh_stays_as_shown_and_selected_as_it_was():
    _, rig, mesh = person()
    mesh.select_set(True)
    bpy.context.view_layer.objects.active = mesh
    rig.bodycast_sizes.waist *= 1.05
    with pytest.raises(RuntimeError):
        bpy.ops.bodycast.reshape(height=1.3, inseam=1.0)
    assert mesh.visible_get() and mesh.select_get() and bpy.context.active_object == mesh
    mesh.hide_viewport = True
    rig.bodycast_sizes.waist *= 1.05
    assert mesh.hide_viewport


def test_the_panel_offers_what_applies_and_a_control_rig_is_fitted_again():
    _, rig, mesh = person()
    panel = module("reshape.panel").BODYCAST_PT_reshape
    assert "guess" in drawn(panel) and "reset_shape" not in drawn(panel)
    bpy.ops.bodycast.add_controls()
    rig.bodycast_sizes.height = 1.2 * rig.bodycast_sizes.height
    assert "Refit Control Rig" in drawn(panel) and "guess" not in drawn(panel)
    before = evaluated_vertices(mesh)
    assert before[:, 1].min() == pytest.approx(0, abs=0.01)
    bpy.ops.bodycast.reshape()
    assert "Refit Control Rig" not in drawn(panel) and "reset_shape" in drawn(panel)
    assert error_mm(mesh, before) < 10
    assert module("person.rigify").is_driven(rig) and bpy.context.active_object.scale.z == 1
