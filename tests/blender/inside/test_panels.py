"""What the panels show, and what their buttons do."""

from types import SimpleNamespace

import bpy
from addon import INPUTS, PHOTO, finish, import_file, module, rigs, session
from recorder import drawn

panels = module("panels")


def press_create():
    """Without a window Blender never calls `invoke`, so call it on a plain object."""
    button = SimpleNamespace(filepath="")
    return module("operators").BODYCAST_OT_create.invoke(button, bpy.context, None)


def test_from_a_photo_to_measurements():
    settings = bpy.context.window_manager.bodycast
    settings.photo, settings.kind = str(PHOTO), "FIT"
    settings.use_height, settings.height = True, 1.91
    assert "Reading the photo" in drawn(panels.BODYCAST_PT_main)
    finish()
    assert "Create Fit" in drawn(panels.BODYCAST_PT_main)

    assert press_create() == {"INTERFACE"} and not rigs()
    busy = drawn(panels.BODYCAST_PT_main)
    assert "progress" in busy and "bodycast.cancel" in busy and "bodycast.create" not in busy
    assert not panels.BODYCAST_PT_avatar.poll(bpy.context)
    finish()
    person = drawn(panels.BODYCAST_PT_avatar)
    assert "Height 191 cm" in person and "guess" not in person and len(rigs()) == 1
    assert session.notice is None


def test_a_guessed_scale_is_said_and_inches_follow_the_scene():
    import_file("correctives.npz")
    bpy.context.scene.unit_settings.system = "IMPERIAL"
    person = drawn(panels.BODYCAST_PT_avatar)
    assert "Waist 31.5 in" in person and "Scale is a guess" in person
    assert "bodycast.use_correctives" in person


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


def test_a_missing_backend_is_asked_for(monkeypatch, tmp_path):
    session.stop_backend()
    monkeypatch.setenv("BODYCAST_BACKEND", str(tmp_path))
    shown = drawn(panels.BODYCAST_PT_main)
    assert "no bodycast command" in shown and "bodycast.open_result" in shown
    assert "bodycast.create" not in shown
