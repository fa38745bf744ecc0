"""From a result file to the scene."""

import os
import subprocess
import sys
from dataclasses import replace

import bpy
import numpy as np
import pytest
from addon import error_mm, import_file, module
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Quaternion, Vector

from bodycast_core.body.model import pose_body
from bodycast_core.body.skeleton import JOINT_NAMES, PARENTS, other_side
from bodycast_core.geometry.camera import project

to_blender = module("scene.axes").to_blender
ScenePerson = module("person.importer").ScenePerson


@pytest.mark.parametrize("name", ["avatar.npz", "correctives.npz", "odd.npz"])
def test_blender_deforms_the_mesh_as_the_backend_does(name):
    result, rig, mesh = import_file(name)
    assert error_mm(mesh, result.body.vertices) < 0.1
    heads = [rig.pose.bones[joint].head for joint in JOINT_NAMES]
    np.testing.assert_allclose(heads, to_blender(result.body.joints), atol=1e-4)


def test_one_collection_holds_an_upright_person_on_the_ground():
    result, rig, mesh = import_file("avatar.npz")
    (collection,) = bpy.context.scene.collection.children
    assert collection.name == result.name
    assert sorted(member.type for member in collection.objects) == ["ARMATURE", "CAMERA", "MESH"]
    assert bpy.context.selected_objects == [rig] == [bpy.context.active_object]
    assert rig.matrix_world.is_identity and mesh.matrix_world.is_identity
    evaluated = mesh.evaluated_get(bpy.context.evaluated_depsgraph_get())
    heights = [vertex.co.z for vertex in evaluated.data.vertices]
    assert min(heights) == pytest.approx(0, abs=1e-3) and 1.3 < max(heights) < 2.2
    assert not mesh.data.validate()
    uv = [corner.vector for corner in mesh.data.uv_layers[0].uv]
    np.testing.assert_allclose(uv, result.model.uv[result.model.uv_faces.ravel()])
    keys = mesh.data.shape_keys.key_blocks
    assert {"Shape000", "Shape063", *result.model.expression_names} <= set(keys.keys())


def test_the_armature_rests_in_the_bind_pose_with_smplx_names():
    result, rig, mesh = import_file("avatar.npz")
    parents = [rig.data.bones[name].parent for name in JOINT_NAMES]
    assert [JOINT_NAMES.index(bone.name) if bone else -1 for bone in parents] == list(PARENTS)
    rig.data.pose_position = "REST"
    bound = result.body.bind_vertices
    assert error_mm(mesh, bound - (0, bound[:, 1].min(), 0)) < 0.1


def test_bones_mirror_and_bend_about_x():
    _, rig, _ = import_file("avatar.npz")
    for bone in rig.data.bones:
        twin = rig.data.bones[other_side(bone.name)].matrix_local
        for axis in (1, 2):
            x, y, z, _ = twin.col[axis]
            assert bone.matrix_local.col[axis].xyz.dot(Vector((-x, y, z))) > 0.99, bone.name
    forward = Vector((0, -1, 0))
    for name, direction in [
        ("spine2", forward),
        ("left_elbow", forward),
        ("right_knee", -forward),
        ("jaw", Vector((0, 0, -1))),
        ("left_index2", Vector((-1, 0, -1)).normalized()),
    ]:
        bone = rig.data.bones[name].matrix_local.to_quaternion()
        along = Vector((0, 1, 0))
        movement = bone @ Quaternion((1, 0, 0), 0.01) @ along - bone @ along
        assert movement.normalized().dot(direction) > 0.5, name


def test_correctives_follow_a_new_pose_and_can_be_muted():
    result, rig, mesh = import_file("correctives.npz")
    drivers = mesh.data.shape_keys.animation_data.drivers
    assert len(drivers) == 486 and all(curve.driver.is_simple_expression for curve in drivers)
    params = replace(result.params, pose_rotvecs=np.random.default_rng(5).normal(0, 1, (55, 3)))
    body = pose_body(result.model, params)
    module("scene.rigs").set_pose(rig, body)
    assert error_mm(mesh, body.vertices) < 0.1

    bpy.ops.bodycast.use_correctives(enable=False)
    plain = replace(result.model, corrective_basis=result.model.corrective_basis[:0])
    assert error_mm(mesh, body.vertices) > 5
    assert error_mm(mesh, pose_body(plain, params).vertices) < 0.1


@pytest.mark.parametrize("name", ["avatar.npz", "odd.npz"])
def test_the_camera_projects_as_the_photo_does(name):
    result, rig, _ = import_file(name)
    scene = bpy.context.scene
    bpy.context.view_layer.update()
    seen = [world_to_camera_view(scene, scene.camera, rig.pose.bones[j].head) for j in JOINT_NAMES]
    pixels = np.array([(x, 1 - y) for x, y, _ in seen]) * result.camera.image_size
    expected = project(result.joints_camera, result.camera.intrinsics)
    np.testing.assert_allclose(pixels, expected, atol=0.05)
    assert scene.camera.data.show_background_images
    assert tuple(scene.camera.data.background_images[0].image.size) == result.camera.image_size


def test_only_an_avatar_has_a_texture():
    principled_node = module("scene.materials").principled_node
    _, _, fit = import_file("correctives.npz")
    assert not principled_node(fit.active_material).inputs["Base Color"].links
    _, _, avatar = import_file("avatar.npz")
    image = principled_node(avatar.active_material).inputs["Base Color"].links[0].from_node.image
    assert image.packed_file and image.colorspace_settings.name == "sRGB"
    assert [round(255 * value) for value in image.pixels[:3]] == [200, 30, 30]


def test_an_avatar_shows_its_own_mesh_with_its_normal_map_and_not_its_scan():
    result, _, _ = import_file("avatar.npz")
    model = replace(result.model, template=result.model.template + np.float32(0.01))
    avatar = replace(result.avatar, model=model, normal_png=result.avatar.albedo_png)
    scan = import_file("scan.npz")[0].scan
    dressed = replace(result, avatar=avatar, scan=scan)
    rig = module("person.importer").add_result(bpy.context, dressed, False)
    (mesh,) = (child for child in rig.children if child.type == "MESH")
    assert error_mm(mesh, avatar.body.vertices) < 0.1
    shader = module("scene.materials").principled_node(mesh.active_material)
    tilt = shader.inputs["Normal"].links[0].from_node
    assert tilt.space == "TANGENT"
    assert tilt.inputs["Color"].links[0].from_node.image.colorspace_settings.is_data
    assert shader.id_data.nodes.active == shader.inputs["Base Color"].links[0].from_node


def test_a_scene_in_centimetres_gets_a_person_of_true_size():
    bpy.context.scene.unit_settings.scale_length = 0.01
    result, rig, mesh = import_file("avatar.npz")
    assert error_mm(mesh, 100 * result.body.vertices) < 100 * 0.1
    assert rig.matrix_world.is_identity and rig.data.bones["head"].length > 10
    assert bpy.context.scene.camera.location.y == pytest.approx(-300, abs=0.01)
    assert ScenePerson.of(rig).measurements == result.measurements
    settings = bpy.context.window_manager.bodycast
    settings.height = 182
    assert settings.height_metres == pytest.approx(1.82)


def test_each_person_keeps_their_own_camera_and_measurements():
    result, first, mesh = import_file("avatar.npz")
    bpy.ops.object.mode_set(mode="EDIT")
    import_file("odd.npz")
    avatar = ScenePerson.of(mesh)
    assert avatar.rig == first and avatar.scale_is_guess
    assert avatar.measurements == result.measurements
    assert bpy.context.scene.camera != avatar.camera
    bpy.context.view_layer.objects.active = mesh
    bpy.ops.bodycast.view_photo()
    assert bpy.context.scene.camera == avatar.camera
    bpy.data.objects.remove(avatar.camera)
    assert not bpy.ops.bodycast.view_photo.poll()


def test_a_saved_file_opens_whole_without_the_addon(tmp_path):
    import_file("avatar.npz")
    result, _, mesh = import_file("correctives.npz")
    np.save(tmp_path / "vertices.npy", to_blender(result.body.vertices))
    for key in module("scene.correctives").corrective_keys(mesh):
        key.value = 0  # only the drivers can bring these back
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"), compress=False)
    code = """if True:
        import bpy, numpy, os
        bpy.ops.wm.open_mainfile(filepath=os.path.abspath("saved.blend"), use_scripts=False)
        assert not dir(bpy.ops.bodycast)
        mesh = bpy.context.active_object.children[0]
        mesh = mesh.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        assert abs([v.co for v in mesh.vertices] - numpy.load("vertices.npy")).max() < 1e-4
        sizes = sorted(tuple(image.size) for image in bpy.data.images if image.packed_file)
        assert sizes == [(64, 64), (300, 400), (300, 400)], sizes
    """
    stock = os.environ | {"BLENDER_USER_RESOURCES": str(tmp_path)}
    subprocess.run([sys.executable, "-I", "-c", code], cwd=tmp_path, env=stock, check=True)
