"""The panel's exports and clips, which child processes do."""

import subprocess
import sys
import tempfile
from dataclasses import replace
from importlib import resources

import bpy
import numpy as np
import pytest
from addon import INPUTS, PACKAGE, import_file, module, read_result, wait_until
from recorder import drawn
from test_controls import filmed, off_mm, walking_person
from test_export_presets import document_of
from test_exporting import reimport, walker

from bodycast_core.errors import BodycastError
from bodycast_core.options import ExportOptions, Playback

runner, background = module("jobs.runner"), module("exporting.background")
actions, rig_jobs = module("scene.actions"), module("animation.rig_jobs")
EXPORT_PANEL = module("exporting.operators").BODYCAST_PT_export


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert all(job.outcome for job in jobs().values())
    for target in jobs():
        runner.cancel(target)


def start_loading(rig, clip):
    is_armature = isinstance(clip, bpy.types.Object)
    name = clip.name if is_armature else str(clip)
    order = module("animation.reading").Order(name, Playback(), is_armature)
    module("animation.loading").start_loading(rig, order)


def jobs():
    return {target: job for target, job in runner.jobs.items() if job.topic.startswith("person")}


def ended():
    (job,) = jobs().values()
    wait_until(lambda: job.outcome is not None, runner.poll)
    return job.outcome


def outcome():
    return ended()[0]


def export_both_ways(rig, folder, name):
    """The person is deleted as soon as the panel's export has begun."""
    bpy.ops.bodycast.export(filepath=str(folder / "script" / name))
    assert background.can_export_in_background(rig)
    background.start_export(rig, folder / "panel" / name, ExportOptions())
    assert "Exporting" in drawn(EXPORT_PANEL) and not (folder / "panel" / name).exists()
    bpy.ops.wm.read_homefile(use_empty=True)
    assert outcome().text == f"Exported {name}"
    assert "Exported" in drawn(module("create.panel").BODYCAST_PT_main)
    assert [each.name for each in (folder / "panel").iterdir()] == [name]
    return ((folder / way / name).read_bytes() for way in ("script", "panel"))


def test_a_reshaped_painted_person_under_a_control_rig_is_the_same_file(tmp_path, scratch):
    _, rig, mesh = walker(unit=0.01)
    scene = bpy.context.scene
    bpy.ops.bodycast.reshape(height=190)
    bpy.ops.bodycast.add_controls()
    hand = bpy.context.active_object.pose.bones["hand_ik.L"]
    face = mesh.data.shape_keys.key_blocks[-1]
    for frame in (3, 6):
        hand.location.z, face.value = 5 * frame, frame / 10
        hand.keyframe_insert("location", frame=frame)
        face.keyframe_insert("value", frame=frame)
    scene.render.fps, scene.render.fps_base, scene.frame_start, scene.frame_end = 30, 1.001, 2, 8
    albedo = module("exporting.export_scene").picture_nodes([mesh])[0].image
    unpainted = albedo.packed_file.data
    albedo.pixels[:4] = 1, 0, 1, 1
    from_script, from_panel = export_both_ways(rig, tmp_path, "Zoë 写真.glb")
    one, other = np.frombuffer(from_script, np.int32), np.frombuffer(from_panel, np.int32)
    unlike = one != other  # a tangent's last digit depends on the order of threads
    assert unlike.sum() < 10 and unpainted not in from_panel
    np.testing.assert_allclose(*(each[unlike].view("f4") for each in (one, other)), atol=2e-4)
    assert not list(scratch.iterdir())


def test_a_speaking_face_keeps_its_shapes_and_curves_in_the_child(tmp_path):
    _, rig, _ = import_file("speaker.npz")
    module("scene.faces").key_face(rig, {"jawOpen": np.linspace(0, 1, 5)}, "face", 1)
    bpy.context.scene.frame_end = 5
    background.start_export(rig, path := tmp_path / "a.glb", ExportOptions(engine="web"))
    assert outcome().text == "Exported a.glb"
    document = document_of(path)
    (animation,), nodes = document["animations"], document["nodes"]
    targets = [each["target"] for each in animation["channels"]]
    speaking = {nodes[each["node"]]["name"] for each in targets if each["path"] == "weights"}
    assert speaking >= {"body", "teeth", "tongue"}
    assert max(len(mesh["weights"]) for mesh in document["meshes"]) == 67


def test_correctives_follow_the_bones_in_the_child(tmp_path):
    result = read_result(INPUTS / "correctives.npz")
    params = replace(result.params, shape=np.zeros(1), expression=np.zeros(1))
    result = replace(result, model=result.model.with_components(1, 1), params=params)
    rig = module("person.importer").add_result(bpy.context, result, False)
    bpy.ops.bodycast.load_motion(filepath=str(INPUTS / "walk.npz"))
    bpy.context.scene.frame_set(9)
    from_script, from_panel = export_both_ways(rig, tmp_path, "a.ply")
    assert from_panel == from_script


def test_a_clip_is_keyed_as_a_scripts_is_unless_it_is_bad_or_out_of_date():
    bpy.ops.ed.undo_push()
    _, rig, _ = walker()
    expected, _ = actions.sample_bones(rig, (1, 9, 20), 24)
    bpy.ops.bodycast.pose(pose="T")
    start_loading(rig, INPUTS / "walk.npz")
    assert not actions.is_animated(rig)
    assert outcome().text.startswith("Loaded walk.npz")
    np.testing.assert_allclose(actions.sample_bones(rig, (1, 9, 20), 24)[0], expected, atol=1e-5)

    action = rig.animation_data.action
    start_loading(rig, INPUTS / "person.jpg")
    assert "not a motion file" in outcome().text
    start_loading(rig, INPUTS / "walk.npz")
    bpy.context.scene.render.fps = 60
    assert outcome().is_error and "Load the clip again" in outcome().text
    assert rig.animation_data.action == action


def test_an_armature_is_retargeted_as_a_scripts_is_with_its_parent_and_constraints(tmp_path):
    bpy.ops.ed.undo_push()
    walker()
    bpy.ops.bodycast.export(filepath=str(tmp_path / "game.fbx"), mixamo_names=True)
    source = reimport(tmp_path / "game.fbx").find_armature()
    _, rig, _ = walker()
    cart, target = (bpy.data.objects.new(name, None) for name in ("Cart", "Target"))
    for each in (cart, target):
        bpy.context.scene.collection.objects.link(each)
        for frame in (0, 9):
            each.location.x = frame / 5
            each.keyframe_insert("location", frame=frame)
    source.parent = cart
    source.pose.bones["mixamorig:LeftArm"].constraints.new("DAMPED_TRACK").target = target
    bpy.ops.bodycast.retarget(source=source.name)
    expected, _ = actions.sample_bones(rig, (1, 5, 9), 24)
    assert expected[2, 0, 0, 3] - expected[0, 0, 0, 3] > 1

    bpy.ops.bodycast.pose(pose="T")
    start_loading(rig, source)
    bpy.data.objects.remove(source)
    assert not actions.is_animated(rig) and outcome().text.endswith(": 10 frames")
    np.testing.assert_allclose(actions.sample_bones(rig, (1, 5, 9), 24)[0], expected, atol=1e-5)


def test_an_export_that_is_refused_cancelled_or_killed_leaves_the_old_file(
    tmp_path, scratch, monkeypatch
):
    _, rig, _ = walker()
    path, children, popen = tmp_path / "a.glb", [], subprocess.Popen
    path.write_text("old")

    def noted(*arguments, **options):
        children.append(popen(*arguments, **options))
        return children[-1]

    monkeypatch.setattr(subprocess, "Popen", noted)
    with pytest.raises(BodycastError, match="AMASS"):
        background.start_export(rig, path, ExportOptions(amass=True))
    background.start_export(rig, path, ExportOptions())
    bpy.ops.bodycast.cancel_job(target=str(path))
    assert children[0].wait(60) is not None and not jobs() and not list(scratch.iterdir())
    background.start_export(rig, path, ExportOptions())
    children[1].kill()
    assert outcome().is_error and "Exporting a.glb failed" in drawn(EXPORT_PANEL)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"

    driver = rig.driver_add("location", 0).driver
    driver.expression = "len('python')"
    assert not background.can_export_in_background(rig)


def test_a_child_whose_blender_died_ends_and_tidies_up(tmp_path):
    renderer = resources.files("synth_renderer") / "render.py"
    script = sys.modules[PACKAGE].__path__[0] + "/child.py"
    folders = [tmp_path / "job", tmp_path / "staged"]
    for folder in folders:
        folder.mkdir()
    command = [sys.executable, "-P", script, "--", renderer, "exporting.job", *folders]
    assert subprocess.run(command, stdin=subprocess.DEVNULL).returncode == 0
    assert not list(tmp_path.iterdir())


def test_a_clip_is_baked_to_the_controls_and_back_in_the_background():
    bake_job, rigify = module("animation.bake_job"), module("person.rigify")
    rig, mesh, walk = walking_person()
    controls = rigify.add_controls(rig)
    controls.pose.bones["root"].location.x = 0.5
    assert bake_job.is_worthwhile(rig, True)
    rig_jobs.start_using(rig, True)
    assert "Baking" in drawn(module("animation.panels").BODYCAST_PT_pose)
    assert not rigify.is_driven(rig) and off_mm(mesh, walk) < 0.01
    assert ended() == [] and rigify.is_driven(rig)
    assert off_mm(mesh, walk) < 10 and not bake_job.is_worthwhile(rig, False)

    controls.pose.bones["root"].location.x = 0.5
    controls.pose.bones["root"].keyframe_insert("location")
    moved = filmed(mesh)
    rig_jobs.start_using(rig, False)
    assert ended() == [] and not rigify.is_driven(rig)
    assert off_mm(mesh, moved) < 1 and off_mm(mesh, walk) > 400
    runner.cancel(*jobs())


def test_keys_that_are_made_during_a_bake_are_kept():
    rigify = module("person.rigify")
    rig, mesh, _ = walking_person()
    rigify.add_controls(rig)
    rig_jobs.start_using(rig, True)
    rig.pose.bones["head"].rotation_quaternion = 0.9, 0.4, 0, 0
    rig.pose.bones["head"].keyframe_insert("rotation_quaternion", frame=9)
    edited = filmed(mesh)
    assert "changed meanwhile" in outcome().text
    assert not rigify.is_driven(rig) and off_mm(mesh, edited) < 0.01
