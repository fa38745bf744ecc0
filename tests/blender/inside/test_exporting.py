"""The panel's exports, read back by Blender's importers."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from addon import INPUTS, evaluated_vertices, import_file, module, read_result
from mathutils.kdtree import KDTree
from recorder import drawn

from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.skeleton import JOINT_NAMES

actions = module("scene.actions")
IMPORTERS = {
    ".glb": bpy.ops.import_scene.gltf,
    ".fbx": lambda **file: bpy.ops.import_scene.fbx(anim_offset=0, **file),
    ".usdz": bpy.ops.wm.usd_import,
    ".abc": bpy.ops.wm.alembic_import,
    ".obj": bpy.ops.wm.obj_import,
    ".ply": lambda **file: bpy.ops.wm.ply_import(forward_axis="NEGATIVE_Z", up_axis="Y", **file),
}


def walker(unit=1):
    """An avatar with few shape keys, for speed, and a walk of ten frames from frame 0."""
    scene, result = bpy.context.scene, read_result(INPUTS / "avatar.npz")
    scene.unit_settings.scale_length, scene.frame_start = unit, 0
    params = replace(result.params, shape=result.params.shape[:3], expression=np.full(2, 0.8))
    weights = result.model.weights + 1e-6 * np.eye(55, dtype=np.float32)[3]  # a fifth
    model = replace(result.model.with_components(3, 2), weights=weights)
    avatar = replace(result.avatar, model=model, params=params)
    rig = module("person.importer").add_result(bpy.context, replace(result, avatar=avatar), False)
    bpy.ops.bodycast.load_motion(filepath=str(INPUTS / "walk.npz"))
    scene.frame_end = 9
    scene.frame_set(7)
    return avatar, rig, rig.children[0]


def reimport(path):
    """The mesh, in a file of its own, at frame 7."""
    bpy.ops.wm.read_homefile(use_empty=True)
    IMPORTERS.get(path.suffix, IMPORTERS[".usdz"])(filepath=str(path))
    bpy.context.scene.frame_set(7)
    meshes = [each for each in bpy.data.objects if each.type == "MESH"]
    return max(meshes, key=lambda mesh: len(mesh.data.vertices))


def farthest_mm(points, others):
    tree = KDTree(len(others))
    for index, point in enumerate(others.tolist()):
        tree.insert(point, index)
    tree.balance()
    return 1000 * max(tree.find(point)[2] for point in points[::7].tolist())


def names():
    kinds = ("objects", "meshes", "armatures", "actions", "materials", "images", "scenes")
    return [sorted(getattr(bpy.data, kind).keys()) for kind in kinds]


def test_each_format_comes_back_posed_and_the_file_is_untouched(tmp_path):
    _, rig, mesh = walker(unit=0.01)
    shown, before = evaluated_vertices(mesh), names()
    for suffix in IMPORTERS:
        assert bpy.ops.bodycast.export(filepath=str(tmp_path / f"Zoë 写真{suffix}")) == {
            "FINISHED"
        }
    assert names() == before and bpy.context.active_object == rig
    assert abs(evaluated_vertices(mesh) - shown).max() < 1e-3
    menu = drawn(module("exporting.operators").BODYCAST_MT_export)
    assert all(
        entry in menu for entry in ("Unity", "Unreal", "Godot", "Web", "Crowd", "VRM", "BVH")
    )
    for file, options, message in (
        ("a.npz", {}, "open body"),
        ("a.stl", {}, "Cannot export a.stl"),
        ("a.obj", {"game": True}, "for glTF, FBX and USD"),
    ):
        with pytest.raises(RuntimeError, match=message):
            bpy.ops.bodycast.export(filepath=str(tmp_path / file), **options)
    assert not list(tmp_path.glob("a.*")) and not list(tmp_path.glob(".*"))

    for suffix in IMPORTERS:
        found = reimport(tmp_path / f"Zoë 写真{suffix}")
        assert farthest_mm(0.01 * shown, evaluated_vertices(found)) < 0.5, suffix
        if suffix in (".glb", ".fbx", ".usdz"):
            assert len(found.data.shape_keys.key_blocks) == 3, suffix
            assert set(JOINT_NAMES) == set(found.find_armature().data.bones.keys())
        if suffix not in (".abc", ".ply"):
            assert any(tuple(image.size) == (64, 64) for image in bpy.data.images), suffix


def test_no_scene_owns_the_window_after_rigify_or_round_an_export():
    """In 4.2 one can, and the glTF add-on writes to it even when it has been freed."""

    def is_owned_by_a_scene():
        return isinstance(bpy.context.window.id_data, bpy.types.Scene)

    walker()
    bpy.ops.bodycast.add_controls()
    assert not is_owned_by_a_scene()
    assert bpy.context.layer_collection.id_data == bpy.context.scene
    with module("exporting.export_scene").export_scene(bpy.context) as temporary:
        assert not is_owned_by_a_scene()
        assert bpy.context.layer_collection.id_data == temporary.scene
    assert not is_owned_by_a_scene()


def test_a_game_character_rests_in_a_t_pose_and_retargets_as_mixamos_do(tmp_path):
    avatar, rig, _ = walker()
    walk, _ = actions.sample_bones(rig, range(10), 24)
    bpy.ops.bodycast.export(filepath=str(tmp_path / "game.fbx"), game=True, mixamo_names=True)
    found = reimport(tmp_path / "game.fbx")
    source = found.find_armature()
    assert len(source.data.bones) == 55 and "mixamorig:LeftHandPinky3" in source.data.bones
    assert max(len(vertex.groups) for vertex in found.data.vertices) == 4
    source.data.pose_position = "REST"
    rest = pose_body(avatar.model, BodyParams.t_pose(avatar.params.shape)).vertices
    errors = abs(evaluated_vertices(found) - rest + (0, rest[:, 1].min(), 0))
    assert np.median(errors) < 1e-4 and errors.max() < 0.03  # it is bound anew

    source.data.pose_position = "POSE"
    source.location.x, source.rotation_euler.z = 3, 0.6
    _, rig, _ = walker()
    assert bpy.ops.bodycast.retarget(source=source.name, adapt=False) == {"FINISHED"}
    copied, _ = actions.sample_bones(rig, range(10), 24)
    copied[..., :3, 3] -= copied[0, 0, :3, 3] - walk[0, 0, :3, 3]
    assert abs(copied - walk)[..., :3, 3].max() < 0.04  # collarbones are given a share of the arms
    legs = [rig.pose.bones.find(name) for name in JOINT_NAMES[:12]]
    assert abs(copied - walk)[:, legs, :3, 3].max() < 0.006


def test_a_scan_is_exported_without_a_rig(tmp_path):
    result, _, _ = import_file("scan.npz")
    bpy.ops.bodycast.export(filepath=str(tmp_path / "scan.fbx"))
    found = reimport(tmp_path / "scan.fbx")
    assert abs(evaluated_vertices(found) - result.scan_vertices).max() < 1e-4
    assert len(bpy.data.objects) == 1


def test_smplx_parameters_are_read_off_the_rig(tmp_path):
    result = read_result(INPUTS / "avatar.npz")
    model = replace(result.model.with_components(3, 1), kind="smplx", expression_names=("Exp000",))
    params = replace(result.params, shape=result.params.shape[:3], expression=np.ones(1))
    result = replace(result, model=model, params=params, avatar=None)
    bpy.context.scene.unit_settings.scale_length = 0.01
    module("person.importer").add_result(bpy.context, result, False)
    bpy.ops.bodycast.export(filepath=str(tmp_path / "pose.npz"))
    found = np.load(tmp_path / "pose.npz")
    for key, expected in (
        ("body_pose", params.pose_rotvecs[1:22].ravel()),
        ("transl", params.translation),
        ("betas", params.shape),
        ("expression", params.expression),
    ):
        np.testing.assert_allclose(found[key], [expected], atol=1e-4)

    bpy.ops.bodycast.load_motion(filepath=str(INPUTS / "walk.npz"))
    for scene_rate, rate in ((24, 30), (50, 60)):  # the SMPL-X add-on keeps every n-th frame
        scene = bpy.context.scene
        scene.render.fps, scene.frame_start, scene.frame_end = scene_rate, 0, scene_rate
        bpy.ops.bodycast.export(filepath=str(tmp_path / "clip.npz"), amass=True)
        with np.load(tmp_path / "clip.npz") as clip:
            assert clip["mocap_frame_rate"] == rate and len(clip["poses"]) == rate + 1
