"""The panel says what is a guess, who was left out and why."""

import io
import os
from contextlib import ExitStack
from dataclasses import replace

import bpy
import numpy as np
import pytest
from addon import INPUTS, PHOTO, finish, import_file, module, read_result, session, start, wire
from recorder import drawn
from test_panels import panels, press_create
from test_pins import PANEL, create, edit, record

from bodycast_core.geometry.camera import intrinsics_from_focal_mm
from bodycast_core.result_file import write_result


def test_a_size_whose_part_does_not_show_is_marked_until_it_is_typed(tmp_path):
    whole = np.reshape(bpy.data.images.load(str(PHOTO)).pixels[:], (960, 720, 4))
    bust = bpy.data.images.new("bust", 720, 330)
    bust.pixels.foreach_set(whole[-330:].astype(np.float32).ravel())
    bust.save(filepath=str(tmp_path / "bust.png"))
    edit("create", filepath=str(tmp_path / "bust.png"), kind="FIT", height=1.72)
    panel = module("reshape.panel").BODYCAST_PT_reshape
    assert "Hips (guess)" in drawn(panel) and "Height (guess)" not in drawn(panel)
    record().rig.bodycast_sizes.hips = 1.0
    assert "Hips (guess)" not in drawn(panel) and "Inseam (guess)" in drawn(panel)
    create(height=1.72)
    assert "guess" not in drawn(panel)


def test_whoever_is_left_out_is_named_whoever_is_selected():
    left_out, files = "Person 3 was left out: too small.", [io.BytesIO(), io.BytesIO()]
    result = read_result(INPUTS / "undetectable.npz")
    for file, more in zip(files, [(), ("The arms are off.",)], strict=True):
        write_result(replace(result, warnings=(left_out, *more)), file)
        file.seek(0)
    task = module("create.tasks").creation(wire.Request("thumbnail", "group"), [PHOTO], True)
    session.start(replace(task, apply=lambda context, _: task.apply(context, files)))
    finish()
    assert left_out not in drawn(PANEL)
    bpy.context.view_layer.objects.active = None
    shown = drawn(panels.BODYCAST_PT_main)
    assert shown.count(left_out) == 1 and ".001: The arms are off." in shown


def test_every_failure_of_a_queue_is_named_with_its_cause_even_after_a_cancel(tmp_path):
    photos = [tmp_path / f"{name}.jpg" for name in "abcd"]
    for photo in photos:
        photo.write_bytes(PHOTO.read_bytes()[:200])
        start(photo=photo)
    start(photo=INPUTS / "nobody.png")
    start()
    while session.ended < 5:
        session.poll()
    bpy.ops.bodycast.cancel()
    assert "a, b, c, d: " in session.notice.text and "nobody: No person" in session.notice.text


def test_a_scan_says_what_it_cannot_follow():
    posing, sizes = (
        module("animation.panels").BODYCAST_PT_pose,
        module("reshape.panel").BODYCAST_PT_reshape,
    )
    for name in ("avatar.npz", "scan.npz"):
        import_file(name)
        assert ("A scan" in drawn(posing)) == ("A scan" in drawn(sizes)) == (name == "scan.npz")


def test_the_panels_focal_length_reaches_the_fit():
    settings = bpy.context.window_manager.bodycast
    settings.photo, settings.kind, settings.body = str(PHOTO), "FIT", "OPEN"
    assert "prop focal_mm" in drawn(panels.BODYCAST_PT_main)
    settings.use_focal_mm, settings.focal_mm = True, 85
    assert "More Options (1 set)" in drawn(panels.BODYCAST_PT_main)
    press_create()
    finish()
    wanted = intrinsics_from_focal_mm(85, 720, 960)
    assert record().correction.camera.intrinsics == pytest.approx(wanted)


@pytest.mark.skipif(os.name == "nt", reason="Windows numbers its sockets otherwise")
def test_a_blender_with_many_open_files_still_reaches_the_backend():
    import resource

    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4096), most))
    with ExitStack() as stack:
        for _ in range(1100):
            stack.enter_context(PHOTO.open("rb"))
        create()
    assert record()
