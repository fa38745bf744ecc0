"""What artists expect of any add-on: drops, queues, saved results and tooltips."""

import shutil

import bpy
import numpy as np
import pytest
from addon import INPUTS, PACKAGE, PHOTO, error_mm, finish, module, read_result, rigs, session
from recorder import drawn
from test_panels import panels, press_create

ScenePerson = module("person.importer").ScenePerson


@pytest.fixture
def panel():
    settings = bpy.context.window_manager.bodycast
    settings.kind = "FIT"
    return settings


@pytest.fixture
def folder(tmp_path):
    for name in ("a.JPG", "c é.jpeg"):
        shutil.copy(PHOTO, tmp_path / name)
    (tmp_path / "b.png").write_text("not a picture")
    (tmp_path / "notes.txt").touch()
    return tmp_path


def open_result(name="avatar.npz"):
    assert bpy.ops.bodycast.open_result(filepath=str(INPUTS / name)) == {"FINISHED"}
    return bpy.context.active_object


def test_a_saved_result_opens_without_a_backend(monkeypatch, tmp_path):
    monkeypatch.setattr(session, "new_job", None)
    shutil.copy(INPUTS / "avatar.npz", tmp_path / "result.npz")
    bpy.ops.ed.undo_push()
    bpy.ops.bodycast.open_result("EXEC_DEFAULT", True, filepath=str(tmp_path))
    (mesh,) = (child for child in rigs()[0].children if child.type == "MESH")
    assert error_mm(mesh, read_result(INPUTS / "avatar.npz").avatar.body.vertices) < 0.1
    bpy.ops.ed.undo()
    assert not bpy.data.objects
    with pytest.raises(RuntimeError, match="no Bodycast result"):
        open_result("person.jpg")


def test_people_stand_side_by_side_and_the_panel_follows_the_selection():
    people = [open_result() for _ in range(3)]
    assert [rig.location.x for rig in people] == [0, 1.5, 3]
    seen = [ScenePerson.of(rig).camera.matrix_world.inverted() @ rig.location for rig in people]
    np.testing.assert_allclose(seen, [seen[0]] * 3, atol=1e-5)
    for rig in people:
        for member in (rig, *rig.children):
            bpy.context.view_layer.objects.active = member
            assert drawn(module("person.panel").BODYCAST_PT_avatar).startswith(
                f"{rig.name} operator"
            )
    people[1].location.y = 5
    bpy.context.view_layer.update()
    assert open_result().location.x == 1.5


@pytest.mark.parametrize("moved", [False, True])
def test_the_start_up_cube_is_hidden_unless_it_was_touched(moved):
    bpy.ops.wm.read_homefile()
    cube = bpy.data.objects["Cube"]
    cube.location.z = -1 * moved
    bpy.ops.bodycast.open_result(filepath=str(INPUTS / "avatar.npz"))
    assert cube.visible_get() == moved and cube.hide_render != moved


def test_the_people_of_one_photo_stand_as_its_camera_sees_them():
    files = [INPUTS / name for name in ("avatar.npz", "odd.npz")]
    first, second = module("create.placement").add_people(bpy.context, files, True)
    assert bpy.context.active_object == first
    assert bpy.context.scene.camera == ScenePerson.of(first).camera
    cameras = [ScenePerson.of(rig).camera.matrix_world for rig in (first, second)]
    np.testing.assert_allclose(*cameras, atol=1e-5)


def test_a_folder_is_a_queue_that_outlasts_a_bad_photo(panel, folder):
    bpy.ops.ed.undo_push()
    panel.photo = str(folder)
    assert "Create from 3 Photos" in drawn(panels.BODYCAST_PT_main)
    press_create()
    assert "1 of 3: a" in drawn(panels.BODYCAST_PT_main)
    finish()
    assert [rig.name for rig in rigs()] == ["a", "c é"]
    assert session.notice.text.startswith("1 of 3 failed.\nb: The photo is damaged")
    bpy.ops.ed.undo()
    assert [rig.name for rig in rigs()] == ["a"]


def test_a_script_gets_the_rest_of_a_folder_and_the_bad_photos_name(folder):
    with pytest.raises(RuntimeError, match="b: The photo is damaged"):
        bpy.ops.bodycast.create(filepath=str(folder), kind="FIT")
    assert len(rigs()) == 2


def test_dropped_photos_join_the_queue_and_cancel_empties_it(panel, folder):
    def drop(*names):
        files = [{"name": name} for name in names]
        bpy.ops.bodycast.drop_photos(directory=str(folder), files=files)

    drop("a.JPG")
    drop("c é.jpeg", "a.JPG")
    assert [task.request.name for task in session.queue] == ["a", "c é", "a"]
    assert panel.photo == str(folder / "c é.jpeg")
    bpy.ops.bodycast.cancel()
    finish()
    assert not rigs() and not session.queue


def test_every_control_has_a_tooltip():
    manager = bpy.context.window_manager
    groups = manager.bodycast, manager.bodycast_dataset, open_result().bodycast_sizes
    operators = [getattr(bpy.ops.bodycast, name).get_rna_type() for name in dir(bpy.ops.bodycast)]
    preferences = bpy.context.preferences.addons[PACKAGE].preferences.bl_rna
    bare = [op.identifier for op in operators if op.description in ("", "(undocumented operator)")]
    for owner in (*(group.bl_rna for group in groups), preferences, *operators):
        for field in owner.properties:
            if field.is_runtime and not field.is_hidden:
                items = field.enum_items if field.type == "ENUM" else ()
                if not all(each.description for each in (field, *items)):
                    bare.append(f"{owner.identifier}.{field.identifier}")
    assert not bare, " ".join(bare)
