"""From a photo to the scene, through the real backend."""

import shutil
import threading
from pathlib import Path

import bpy
import numpy as np
import pytest
from addon import (
    INPUTS,
    PHOTO,
    error_mm,
    finish,
    module,
    read_result,
    rigs,
    session,
    start,
    wait_until,
)

ScenePerson = module("person.importer").ScenePerson


@pytest.mark.parametrize("body", [None, str(INPUTS / "smplx.npz")], ids=["open", "smplx"])
def test_the_scene_holds_what_the_backend_fitted(body, monkeypatch):
    results = []
    monkeypatch.setattr(
        module("create.placement"),
        "read_result",
        lambda f: results.append(read_result(f)) or results[0],
    )
    status = bpy.ops.bodycast.create(filepath=str(PHOTO), kind="FIT", body=body or "")
    assert status == {"FINISHED"}
    (rig,) = rigs()
    (result,) = results
    assert result.model.kind == ("smplx" if body else "open")
    assert error_mm(rig.children[0], result.body.vertices) < 1
    assert ScenePerson.of(rig).scale_is_guess
    assert [image.name for image in bpy.data.images] == ["person photo"]


def test_an_avatar_of_known_height_from_an_awkward_path(tmp_path):
    shutil.copy(PHOTO, tmp_path / "Zoë's $(写真) 1.JPG")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    bpy.ops.bodycast.create(filepath="//Zoë's $(写真) 1.JPG", kind="AVATAR", height=1.83)
    avatar = ScenePerson.of(bpy.data.objects["Zoë's $(写真) 1"])
    assert avatar.measurements.height == pytest.approx(1.83, abs=0.005)
    assert not avatar.scale_is_guess
    assert bpy.data.images["Zoë's $(写真) 1 texture"].size[0] >= 512


def test_a_job_from_the_panel_shows_progress_and_is_one_undo_step():
    bpy.ops.ed.undo_push()
    start("avatar")
    backend, fractions = session.backend, []
    while session.job is not None:
        fractions.append(session.job.progress.fraction)
        session.poll()
    assert session.notice is None and len(rigs()) == 1
    assert fractions == sorted(fractions) and len(set(fractions)) > 2
    assert session.backend is backend and backend.alive  # kept warm
    assert threading.active_count() == 1

    bpy.ops.ed.undo()
    for kind in ("objects", "collections", "meshes", "armatures", "materials", "images"):
        assert not getattr(bpy.data, kind)
    assert bpy.context.scene.render.resolution_x == 1920
    bpy.ops.ed.redo()
    assert len(rigs()) == 1 and all(image.size[0] for image in bpy.data.images)


def test_a_scripted_job_is_one_undo_step():
    bpy.ops.ed.undo_push()
    bpy.ops.bodycast.create("EXEC_DEFAULT", True, filepath=str(PHOTO), kind="FIT")
    bpy.ops.ed.undo()
    assert not bpy.data.objects and not bpy.data.collections


def test_a_result_waits_for_edit_mode_to_end():
    bpy.ops.mesh.primitive_cube_add(enter_editmode=True)
    start()
    wait_until(lambda: "Object Mode" in session.job.progress.stage)
    assert bpy.context.mode == "EDIT_MESH" and not rigs()
    bpy.ops.object.mode_set(mode="OBJECT")
    finish()
    assert len(rigs()) == 1


def test_the_thumbnail_is_upright_and_adds_no_image():
    bpy.context.window_manager.bodycast.photo = f'"{INPUTS / "sideways.jpg"}"'
    finish()
    (preview,) = module("backend.thumbnail")._previews.values()
    rows = np.array(preview.image_pixels_float).reshape(256, 256, 4)[::-1]
    np.testing.assert_allclose(rows[[40, 220], 128], [[1, 0, 0, 1], [0, 0, 1, 1]], atol=0.03)
    assert rows[128, 10, 3] == 0 and not bpy.data.images


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "Choose a photo"),
        ({"filepath": str(INPUTS / "absent.jpg")}, "no photo at"),
        ({"filepath": str(Path(__file__).parent)}, "no photo in"),
        ({"filepath": str(INPUTS / "avatar.npz")}, "is not a JPEG"),
        ({"filepath": str(INPUTS / "nobody.png")}, "(?i)no person"),
        ({"filepath": str(PHOTO), "body": str(INPUTS / "avatar.npz")}, "SMPL-X"),
        ({"filepath": str(PHOTO), "height": 183}, "(?i)height"),
    ],
)
def test_bad_input_is_named_and_adds_nothing(arguments, cause):
    with pytest.raises(RuntimeError, match=cause) as caught:
        bpy.ops.bodycast.create(**arguments)
    assert "Traceback" not in str(caught.value) and "unexpectedly" not in str(caught.value)
    assert not bpy.data.objects and not bpy.data.collections
