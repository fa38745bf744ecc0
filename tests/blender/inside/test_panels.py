"""What the panels show, and what their buttons do."""

from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from addon import INPUTS, PHOTO, finish, import_file, module, rigs, session, wire
from recorder import drawn

panels = module("create.panel")


def press_create():
    """Without a window Blender never calls `invoke`, so call it on a plain object."""
    button = SimpleNamespace(filepath="")
    return module("create.operators").BODYCAST_OT_create.invoke(button, bpy.context, None)


def test_from_a_photo_to_measurements():
    settings = bpy.context.window_manager.bodycast
    settings.photo, settings.kind = str(PHOTO), "FIT"
    settings.use_height, settings.height = True, 1.91
    settings.use_waist, settings.waist = True, 0.9
    assert "Reading the photo" in drawn(panels.BODYCAST_PT_main)
    finish()
    assert "Create Fit" in drawn(panels.BODYCAST_PT_main)

    assert press_create() == {"INTERFACE"} and not rigs()
    busy = drawn(panels.BODYCAST_PT_main)
    assert "progress" in busy and "bodycast.cancel" in busy and "bodycast.create" not in busy
    assert not module("person.panel").BODYCAST_PT_avatar.poll(bpy.context)
    finish()
    assert module("person.panel").BODYCAST_PT_avatar.poll(bpy.context) and len(rigs()) == 1
    person = module("person.importer").ScenePerson.of(bpy.context.active_object)
    sizes = person.measurements.height, person.measurements.waist
    assert sizes == pytest.approx((1.91, 0.9), abs=0.005) and not person.scale_is_guess
    assert session.notice is None


def test_correctives_can_be_muted_where_there_are_any():
    for name, is_offered in (("avatar.npz", False), ("correctives.npz", True)):
        import_file(name)
        assert (
            "bodycast.use_correctives" in drawn(module("person.panel").BODYCAST_PT_avatar)
        ) == is_offered


def test_errors_are_shown_whole():
    settings = bpy.context.window_manager.bodycast
    settings.photo, settings.body = str(INPUTS / "avatar.npz"), "SMPLX"
    finish()
    assert "HEIC, AVIF or TIFF file." in drawn(panels.BODYCAST_PT_main)
    press_create()
    assert "Choose your SMPL-X file, or use the open body." in drawn(panels.BODYCAST_PT_main)


def test_the_scans_fields_show_only_for_a_scan_and_reach_the_backend():
    settings = bpy.context.window_manager.bodycast
    settings.photo, settings.kind, settings.body = str(PHOTO), "FIT", "OPEN"
    assert "detail_mm" not in drawn(panels.BODYCAST_PT_main)
    settings.kind, settings.detail_mm = "SCAN", 20
    shown = drawn(panels.BODYCAST_PT_main)
    assert "detail_mm" in shown and "Create Scan" in shown
    press_create()
    finish()
    assert 2000 < len(bpy.data.meshes["person scan"].polygons) < 20_000


def test_one_of_several_people_or_all_are_chosen(tmp_path):
    image = bpy.data.images.load(str(PHOTO))
    person = np.reshape(image.pixels[:], (960, 720, 4))[:, 140:590]
    pair = bpy.data.images.new("pair", 900, 960)
    pair.pixels.foreach_set(np.hstack([person, person[:, ::-1]]).astype(np.float32).ravel())
    pair.save(filepath=str(tmp_path / "pair.png"))
    settings = bpy.context.window_manager.bodycast
    settings.photo, settings.kind = str(tmp_path / "pair.png"), "FIT"
    assert "prop person" not in drawn(panels.BODYCAST_PT_main)
    finish()
    assert session.people == 2 and "prop person" in drawn(panels.BODYCAST_PT_main)
    for settings.person in ("0", "2"):
        press_create()
    finish()
    first, second, again = (module("pins.record").FitRecord(rig) for rig in rigs())
    assert (again.correction.found == second.correction.found).all()
    assert 0.7 < (first.rig.location - second.rig.location).length < 1.4
    assert first.photo == second.photo and abs(second.rig.location.z) < 0.05

    bpy.context.view_layer.objects.active = second.rig
    bpy.ops.bodycast.switch_pin(pin="left_knee")
    np.testing.assert_allclose(first.camera.matrix_world, second.camera.matrix_world, atol=1e-4)


def test_a_missing_backend_is_asked_for(monkeypatch, tmp_path):
    monkeypatch.setenv("BODYCAST_BACKEND", str(tmp_path))
    shown = drawn(panels.BODYCAST_PT_main)
    assert "no bodycast command" in shown and "bodycast.open_result" in shown
    assert "bodycast.create" not in shown


def test_every_option_of_a_request_has_its_field_and_its_default():
    tasks, settings = module("create.tasks"), bpy.context.window_manager.bodycast
    for name in settings.bl_rna.properties.keys():  # noqa: SIM118
        if name.startswith("use_") or name in ("kind", "body", *tasks.PANEL_OPTIONS):
            settings.property_unset(name)
    arguments = bpy.ops.bodycast.create.get_rna_type().properties.keys()
    assert set(module("ui.properties").REQUEST_OPTIONS) <= set(arguments)
    assert tasks.tasks_of_panel(bpy.context, [PHOTO])[0].request == wire.Request(
        "avatar", "person"
    )
    assert "prop auto_rotate" in drawn(panels.BODYCAST_PT_main)
    settings.auto_rotate, settings.atlas, settings.use_focal_mm = False, "2048", True
    request = tasks.tasks_of_panel(bpy.context, [PHOTO])[0].request
    assert (request.auto_rotate, request.atlas, request.focal_mm) == (False, 2048, 50)


def test_a_video_whose_path_is_pasted_in_quotes_gets_its_start_and_end():
    settings = bpy.context.window_manager.bodycast
    settings.photo = f'"{INPUTS / "gone.mp4"}"'
    shown = drawn(module("create.panel").BODYCAST_PT_main)
    settings.photo = ""
    assert "prop start prop end" in shown
