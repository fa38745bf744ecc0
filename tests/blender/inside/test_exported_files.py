"""What a user finds in an export of the panel's, and what else it does to their disk."""

import os
import zipfile
from contextlib import contextmanager
from pathlib import Path

import bpy
import numpy as np
import pytest
from addon import module
from standing import assert_stands
from test_exporting import IMPORTERS, evaluated_vertices, farthest_mm, reimport, walker

from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.errors import BodycastError
from bodycast_core.options import ExportOptions

RIGGED = (".glb", ".fbx", ".usdz")
ALL = (*IMPORTERS, ".usda", ".usdc")
LIGHT = {"mixamo_names": True, "triangles": "5000"}
OLD_FILE = Path(__file__).resolve().parents[2] / "fixtures" / "format-1.blend"


def export(path, **options):
    assert bpy.ops.bodycast.export(filepath=str(path), **options) == {"FINISHED"}
    return path


def assert_rests(mesh, height, label):
    """The rest pose, the mesh as it is bound, and the bones within it."""
    rig = mesh.find_armature()
    rig.data.pose_position = "REST"
    assert_stands(evaluated_vertices(mesh), height, f"{label} at rest")
    bones = np.array([rig.matrix_world @ bone.head_local for bone in rig.data.bones])
    assert 0.48 < bones[0, 2] / height < 0.62 and abs(bones[0, :2]).max() < 0.02, label
    assert bones[:, 2].min() > -0.01 and 0.88 < bones[:, 2].max() / height < 1, label
    mesh.modifiers.clear()
    assert_stands(evaluated_vertices(mesh), height, f"{label} as bound")


@pytest.mark.parametrize("moves", [False, True], ids=["still", "clip"])
@pytest.mark.parametrize(
    ("suffixes", "options"),
    [(ALL, {}), (RIGGED, {"game": True}), (RIGGED, LIGHT), (RIGGED[1:2], LIGHT | {"game": True})],
    ids=["plain", "game", "light", "light game"],
)
def test_the_person_stands_after_an_import(suffixes, options, moves, tmp_path):
    avatar, rig, mesh = walker()
    if not moves:
        rig.animation_data_clear()
    shown = evaluated_vertices(mesh)
    t_pose = pose_body(avatar.model, BodyParams.t_pose(avatar.params.shape)).vertices
    height, is_t = np.ptp(t_pose[:, 1]), options.get("game") and not moves
    for path in [export(tmp_path / f"a{suffix}", **options) for suffix in suffixes]:
        found = reimport(path)
        expected = t_pose - (0, t_pose[:, 1].min(), 0) if is_t else shown
        assert farthest_mm(evaluated_vertices(found), expected) < 35, path.name
        for frame in (0, 4, 9):
            bpy.context.scene.frame_set(frame)
            assert_stands(evaluated_vertices(found), height, (path.name, frame), not is_t)
        if path.suffix not in (".abc", ".obj", ".ply"):
            assert_rests(found, height, path.name)


def test_a_person_of_an_older_file_stands_too(tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(OLD_FILE))
    rig = next(each for each in bpy.data.objects if "bodycast" in each)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.bodycast.pose(pose="T")
    height = np.ptp(evaluated_vertices(module("scene.bodies").skinned_meshes(rig)[0])[:, 1])
    files = export(tmp_path / "a.fbx", game=True), export(tmp_path / "a.usdc")
    for path in files:
        found = reimport(path)
        assert_stands(evaluated_vertices(found), height, path.name)
        assert_rests(found, height, path.name)


def add_cube(name, parent, bone="", location=(0.1, 0.05, 0)):
    active = bpy.context.active_object
    bpy.ops.mesh.primitive_cube_add(size=0.1, location=location, rotation=(0.3, 0.2, 0))
    cube, bpy.context.view_layer.objects.active = bpy.context.active_object, active
    cube.name, cube.parent = name, parent
    if bone:
        cube.parent_type, cube.parent_bone = "BONE", bone
    return cube


def skin(cube, rig, bone):
    cube.vertex_groups.new(name=bone).add(range(8), 1, "REPLACE")
    cube.modifiers.new("Armature", "ARMATURE").object = rig


def all_vertices():
    found = [each for each in bpy.context.scene.objects if each.type == "MESH"]
    return np.vstack([evaluated_vertices(each) for each in found if each.visible_get()])


def test_what_the_person_carries_and_wears_is_exported(tmp_path):
    _, rig, _ = walker()
    with module("scene.rigs").editing(rig) as bones:
        tail = bones.new("ponytail")
        tail.head, tail.tail, tail.parent = (0, 0.1, 1.6), (0, 0.3, 1.5), bones["head"]
    sword = add_cube("sword", rig, "right_wrist")
    sword.modifiers.new("Array", "ARRAY")
    held = add_cube("held", None)
    tie = held.constraints.new("CHILD_OF")
    tie.target, tie.subtarget = rig, "left_knee"
    boots, hair = (add_cube(name, None, location=(0.3, 0, 0.3)) for name in ("boots", "hair"))
    boots.modifiers.new("Mirror", "MIRROR").mirror_object = rig
    skin(boots, rig, "left_ankle")
    boots.vertex_groups.new(name="right_ankle")
    skin(hair, rig, "ponytail")
    things = [sword, held, boots, hair, add_cube("gem", sword), add_cube("base", rig)]
    expected = np.vstack([evaluated_vertices(each) for each in things]).repeat(7, 0)
    label = bpy.data.objects.new("label", bpy.data.curves.new("label", "FONT"))
    bpy.context.scene.collection.objects.link(label)
    label.data.body, label.parent, label.parent_type, label.parent_bone = "L", rig, "BONE", "head"
    bpy.context.view_layer.update()
    letter = [label.matrix_world @ each.co for each in label.to_mesh().vertices]
    expected = np.vstack([expected, module("scene.axes").from_blender(letter).repeat(7, 0)])
    sword.hide_viewport = held.hide_select = True

    files = [export(tmp_path / f"a{suffix}") for suffix in IMPORTERS]
    files.append(export(tmp_path / "game.fbx", game=True, triangles="5000"))
    assert sword.hide_viewport and held.hide_select and sword.name == "sword"
    for path in files:
        reimport(path)
        assert farthest_mm(expected, all_vertices()) < 1, path.name


def test_a_control_rigs_clip_and_what_hangs_from_its_bones_are_exported(tmp_path):
    _, _, mesh = walker()
    walking = evaluated_vertices(mesh)
    bpy.context.scene.frame_set(0)
    bpy.ops.bodycast.add_controls()
    cup = add_cube("cup", bpy.context.active_object, "DEF-hand.L")
    bpy.context.scene.frame_set(7)
    expected = evaluated_vertices(cup).repeat(7, 0)
    bpy.context.scene.frame_set(0)
    for path in [export(tmp_path / f"a{suffix}") for suffix in (*RIGGED, ".abc")]:
        assert farthest_mm(walking, evaluated_vertices(reimport(path))) < 20, path.name
        assert farthest_mm(expected, all_vertices()) < 3, path.name


def test_the_armatures_size_and_travel_and_an_ik_target_are_exported(tmp_path):
    _, rig, mesh = walker()
    rig.animation_data_clear()
    rig.scale = (1.2,) * 3
    target = bpy.data.objects.new("target", None)
    bpy.context.scene.collection.objects.link(target)
    reach = rig.pose.bones["left_elbow"].constraints.new("IK")
    reach.target, reach.chain_count = target, 2
    rig.parent = cart = target.copy()
    bpy.context.scene.collection.objects.link(cart)
    for frame in (0, 9):
        cart.location.y, target.location = -frame / 9, (0.5, -0.3 - frame / 9, 1.2 + frame / 20)
        for each in (cart, target):
            each.keyframe_insert("location", frame=frame)
    bpy.context.scene.frame_set(7)
    shown = evaluated_vertices(mesh)
    assert farthest_mm(shown, evaluated_vertices(reimport(export(tmp_path / "a.glb")))) < 1


def test_no_export_holds_a_path_of_the_machine(tmp_path):
    _, _, mesh = walker()
    home = tmp_path / "private_name"
    home.mkdir()
    image = module("exporting.export_scene").picture_nodes([mesh])[0].image
    bpy.ops.wm.save_as_mainfile(filepath=str(home / "private_scene.blend"))
    image.unpack(method="WRITE_LOCAL")
    for suffix in ALL:
        export(home / "out" / f"a{suffix}")
    files = [each for each in (home / "out").rglob("*") if each.is_file()]
    assert zipfile.ZipFile(home / "out" / "a.usdz").infolist()[0].compress_type == 0
    for file in files:
        for secret in (b"private_", b".bodycast-", os.fsencode(tmp_path.parent)):
            assert secret not in file.read_bytes(), file.name

    (home / "out").rename(tmp_path / "moved")
    home.rename(tmp_path / "gone")
    for suffix in set(ALL) - {".abc", ".ply"}:
        reimport(tmp_path / "moved" / f"a{suffix}")
        assert any(tuple(image.size) == (64, 64) for image in bpy.data.images), suffix


def first_pixel():
    return next(tuple(each.pixels[:3]) for each in bpy.data.images if tuple(each.size) == (64, 64))


@pytest.mark.parametrize("suffix", [".obj", ".usdc"])
def test_side_files_replace_nothing_and_hold_unsaved_paint(suffix, tmp_path):
    _, _, mesh = walker()
    out = tmp_path / "out"
    (out / "textures").mkdir(parents=True)
    mine = [out / "my_a.mtl", out / "my_a_1_albedo.png", out / "textures" / "my_a_1_albedo.png"]
    for file in mine:
        file.write_text("mine")
    first = export(out / f"my a{suffix}")
    before = sorted(out.rglob("*"))
    assert export(first) and sorted(out.rglob("*")) == before

    image = module("exporting.export_scene").picture_nodes([mesh])[0].image
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    image.unpack(method="WRITE_LOCAL")
    image.pixels[:4] = 0, 1, 0, 1
    second = export(out / f"my_a{suffix}")
    assert {file.read_bytes() for file in mine} == {b"mine"}
    for path, colour in ((first, np.divide((200, 30, 30), 255)), (second, (0, 1, 0))):
        reimport(path)
        assert first_pixel() == pytest.approx(colour, abs=0.01)


@contextmanager
def files_limited_to(size):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_temporary_folder_is_named_before_the_background_blender_starts(tmp_path):
    _, rig, _ = walker()
    with files_limited_to(300_000), pytest.raises(BodycastError, match="temporary folder"):
        module("exporting.background").start_export(rig, tmp_path / "a.glb", ExportOptions())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ALL)
def test_a_file_that_does_not_fit_leaves_the_older_one(suffix, tmp_path):
    walker()
    (path := tmp_path / f"a{suffix}").write_text("older")
    with files_limited_to(300_000), pytest.raises(RuntimeError, match="Cannot write") as caught:
        export(path)
    assert "Traceback" not in str(caught.value)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "older"
