"""The panel's presets, clips, VRM and BVH, of a person as they are in the scene."""

import json
import struct

import bpy
import numpy as np
import pytest
from addon import INPUTS, import_file, module
from test_exported_files import add_cube, export
from test_exporting import evaluated_vertices, farthest_mm, names, reimport, walker

from bodycast_core.motion.bvh import read_bvh


def document_of(path):
    content = path.read_bytes()
    return json.loads(content[20 : 20 + struct.unpack_from("<I", content, 12)[0]])


def durations(document):
    return {
        each["name"]: document["accessors"][each["samplers"][0]["input"]]["max"][0]
        for each in document["animations"]
    }


def test_each_engines_file_comes_back_walking(tmp_path):
    _, _, mesh = walker(unit=0.01)
    for key in module("scene.bodies").expression_keys(mesh):
        key.value = 0
    shown, before = 0.01 * evaluated_vertices(mesh), names()
    files = {
        export(tmp_path / "unreal.fbx", engine="UNREAL"): "root",
        export(tmp_path / "godot.glb", engine="GODOT"): "Root",
        export(tmp_path / "unity.fbx", engine="UNITY", root_motion=True): "Root",
    }
    assert names() == before
    for path, root in files.items():
        found = reimport(path)
        assert farthest_mm(shown, evaluated_vertices(found)) < 30, path.name  # it is bound anew
        assert (found.name, found.active_material.name) == ("body", f"{path.stem}_body")
        assert found.find_armature().data.bones[0].name == root
        assert [tuple(each.size) for each in bpy.data.images] == [(64, 64)]


def test_all_clips_are_exported_with_their_faces_and_in_place(tmp_path):
    _, rig, mesh = walker()
    actions, scene = module("scene.actions"), bpy.context.scene
    nod = actions.played_motion(rig, [0] * 13, 24)
    nod.face["browDownLeft"] = np.linspace(0, 1, 13)
    actions.key_motion(rig, nod, "frown", 5)
    mesh.data.shape_keys.animation_data.action.name = "a take"
    bpy.data.objects.new("other", None).keyframe_insert("location")
    scene.frame_set(7)
    shown, before = evaluated_vertices(mesh), names()

    path = export(tmp_path / "a.glb", engine="WEB", all_clips=True, in_place=True)
    document = document_of(path)
    assert durations(document) == pytest.approx({"frown": 0.5, "walk": 1.2}, abs=0.05)
    assert ["weights" in str(each) for each in document["animations"]] == [True, False]
    fbx = export(tmp_path / "a.fbx", all_clips=True, game=True)
    assert fbx.read_bytes().count(b"d|DeformPercent") == 2  # one curve, and its property
    with pytest.raises(RuntimeError, match="All clips are for glTF and FBX"):
        export(tmp_path / "a.usdz", all_clips=True)
    assert names() == before and rig.animation_data.action.name == "frown"
    assert abs(evaluated_vertices(mesh) - shown).max() < 1e-6

    rig = reimport(path).find_armature()
    module("scene.compat").play_action(rig, next(a for a in bpy.data.actions if "walk" in a.name))
    hips = actions.sample_bones(rig, range(0, 28, 3), 24)[0][:, 0, :2, 3]
    assert 0 < abs(hips).max() < 0.06


def test_a_crowd_takes_a_props_colour_into_its_one_picture(tmp_path):
    _, rig, _ = import_file("layered.npz")
    cube = add_cube("hat box", rig, "head", (0, 0.2, 0))
    cube.data.materials.append(module("scene.materials").build_material("yellow", (1, 1, 0)))
    path = export(tmp_path / "a.fbx", engine="CROWD")
    found = reimport(path)
    (image,), mesh = bpy.data.images, found.data
    assert path.stat().st_size < 10**6 and len(bpy.data.meshes) == len(mesh.materials) == 1
    assert 2900 < len(mesh.loop_triangles) <= 3000 and mesh.shape_keys is None
    pixels, heights = (
        module("scene.texels").pixels_of(image),
        evaluated_vertices(found)[:, 1],
    )
    for vertex, colour in ((heights.argmax(), (255, 255, 0)), (heights.argmin(), (30, 160, 60))):
        corner = next(loop.index for loop in mesh.loops if loop.vertex_index == vertex)
        column, row = np.multiply(mesh.uv_layers[0].uv[corner].vector, image.size).astype(int)
        assert 255 * pixels[row, column, :3] == pytest.approx(colour, abs=12)


def test_a_vrm_stands_at_rest_with_springs_in_its_skirt(tmp_path):
    import_file("layered.npz")
    bpy.ops.bodycast.load_motion(filepath=str(INPUTS / "walk.npz"))
    document = document_of(export(tmp_path / "me.vrm", vrm_author="Zoë"))
    vrm, springs = (document["extensions"][f"VRMC_{name}"] for name in ("vrm", "springBone"))
    assert vrm["meta"]["authors"] == ["Zoë"] and vrm["meta"]["avatarPermission"] == "onlyAuthor"
    assert "animations" not in document and len(springs["springs"]) == 12
    for name, bone in vrm["humanoid"]["humanBones"].items():
        node = document["nodes"][bone["node"]]
        assert (
            node["name"] == name and abs(np.array(node.get("rotation", [0] * 4))[:3]).max() < 1e-4
        )
    (bind,) = vrm["expressions"]["preset"]["blinkLeft"]["morphTargetBinds"]
    mesh = document["meshes"][document["nodes"][bind["node"]]["mesh"]]
    assert mesh["extras"]["targetNames"][bind["index"]] == "eyeBlinkLeft"
    assert sorted(each["name"] for each in document["meshes"]) == ["body", "shoes", "skirt", "top"]
    assert {"me_albedo", "me_normals"} < {each["name"] for each in document["images"]}


def test_a_bvh_has_the_scenes_frames_in_centimetres(tmp_path):
    _, rig, _ = walker(unit=0.01)
    clip = read_bvh(export(tmp_path / "a.bvh"))
    wrist = module("scene.axes").from_blender(rig.pose.bones["left_wrist"].head)
    assert clip.heads.shape[1] == 10 and clip.fps == 24
    np.testing.assert_allclose(clip.heads[clip.bones.index("LeftHand"), 7], wrist, atol=0.05)
