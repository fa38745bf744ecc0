"""Correcting a fit in the scene, through the real backend."""

import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest
from addon import (
    INPUTS,
    PHOTO,
    error_mm,
    evaluated_vertices,
    finish,
    module,
    rigs,
    session,
    wait_until,
)
from bpy_extras.object_utils import world_to_camera_view
from recorder import drawn

FitRecord = module("pins.record").FitRecord
PANEL = module("pins.panel").BODYCAST_PT_pins
RAISED = (610, 250)  # for the left wrist, which hangs at about (470, 430)


def create(kind="FIT", **options):
    bpy.ops.ed.undo_push()
    bpy.ops.bodycast.create("EXEC_DEFAULT", True, filepath=str(PHOTO), kind=kind, **options)


def edit(name, **arguments):
    assert getattr(bpy.ops.bodycast, name)("EXEC_DEFAULT", True, **arguments) == {"FINISHED"}


def record():
    return FitRecord.of(bpy.context.active_object)


def body():
    return next(part for part in record().parts if part.type == "MESH" and part.data.shape_keys)


def seen_at(bone):
    """Where Blender's own camera shows a joint, in the photo's pixels."""
    rig = record().rig
    bpy.context.view_layer.update()
    point = rig.matrix_world @ rig.pose.bones[bone].head
    x, y, _ = world_to_camera_view(bpy.context.scene, record().camera, point)
    return np.array([720 * x, 960 * (1 - y)])


def is_at(bone, pixel):
    return np.linalg.norm(seen_at(bone) - pixel) < 15  # a keypoint stands off its joint


def test_each_edit_is_one_undo_step():
    create()
    steps = [evaluated_vertices(body())]
    for name, arguments in (
        ("move_pin", {"pin": "left_wrist", "pixel": RAISED}),
        ("switch_pin", {"pin": "left_wrist"}),
        ("swap_sides", {"part": "LEGS"}),
        ("reset_pins", {}),
    ):
        edit(name, **arguments)
        assert is_at("left_wrist", RAISED) == (name == "move_pin")
        assert error_mm(body(), steps[-1]) > 50
        steps.append(evaluated_vertices(body()))
    assert error_mm(body(), steps[0]) < 30
    for vertices in steps[-2::-1]:
        bpy.ops.ed.undo()
        assert error_mm(body(), vertices) < 0.01
    assert not record().correction.edits.dragged


def test_pins_outlive_the_file_and_the_backend_and_the_avatar_is_rebuilt(tmp_path):
    bpy.context.scene.unit_settings.scale_length = 0.01
    create(height=1.8)
    record().rig.location, record().rig.rotation_euler.z = (200, 100, 0), 1
    bpy.context.view_layer.update()
    edit("move_pin", pin="left_wrist", pixel=RAISED)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    session.stop_backend()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))

    edit("move_pin", pin="right_elbow", pixel=(180, 280))
    assert is_at("left_wrist", RAISED) and is_at("right_elbow", (180, 280))
    shown, names = evaluated_vertices(body()), sorted(bpy.data.objects.keys())
    hat = bpy.data.objects.new("hat", None)
    bpy.context.scene.collection.objects.link(hat)
    hat.parent, hat.parent_type, hat.parent_bone = record().rig, "BONE", "head"
    edit("rebuild", kind="FIT")
    assert error_mm(body(), shown) < 100 * 0.5  # the scene had what the backend fitted, to 0.5 mm
    assert sorted(bpy.data.objects.keys()) == sorted([*names, "hat"])
    assert hat.parent == record().rig and bpy.context.scene.camera == record().camera
    assert record().rig.users_collection == tuple(bpy.data.collections)
    assert (len(bpy.data.meshes), len(bpy.data.images), len(bpy.data.armatures)) == (1, 1, 1)

    edit("rebuild", kind="AVATAR")
    assert is_at("left_wrist", RAISED) and "person texture" in bpy.data.images
    assert "Rebuild Avatar" not in drawn(PANEL)
    edit("move_pin", pin="left_wrist", pixel=(560, 380))
    assert is_at("left_wrist", (560, 380)) and is_at("right_elbow", (180, 280))
    assert "Rebuild Avatar" in drawn(PANEL)


def test_a_reshaped_person_keeps_their_sizes():
    create(waist=0.85)
    sizes = record().rig.bodycast_sizes
    sizes.height = 2.0
    assert sizes.keep_waist and sizes.waist == pytest.approx(0.85, abs=0.005)
    edit("move_pin", pin="left_wrist", pixel=RAISED)
    assert is_at("left_wrist", RAISED) and abs(evaluated_vertices(body())[:, 1].min()) < 0.005
    edit("rebuild", kind="FIT")
    assert is_at("left_wrist", RAISED)
    sizes = record().rig.bodycast_sizes
    assert (sizes.height, sizes.waist) == pytest.approx((2.0, 0.85), abs=0.005)
    assert sizes.keep_height and sizes.keep_waist and not sizes.keep_hips
    assert not module("person.importer").ScenePerson.of(body()).scale_is_guess
    sizes.keep_waist = False
    assert sizes.keep_height and not sizes.keep_waist


def test_a_reshape_that_is_reset_after_a_pin_does_not_come_back():
    create()
    waist = record().rig.bodycast_sizes.waist
    edit("reshape", waist=waist + 0.15)
    edit("move_pin", pin="left_wrist", pixel=RAISED)
    edit("reset_shape")
    edit("rebuild", kind="FIT")
    assert record().rig.bodycast_sizes.waist == pytest.approx(waist, abs=0.001)


def test_a_person_of_several_photos_keeps_their_shape_and_is_rebuilt_from_all(tmp_path):
    gone = Path(shutil.copy(PHOTO, tmp_path / "again.jpg"))
    create(more_photos=[{"name": str(gone)}, {"name": str(INPUTS / "nobody.png")}])
    assert "Photo 3 was left out" in drawn(PANEL)
    shape = record().correction.params.shape
    edit("move_pin", pin="left_elbow", pixel=(460, 320))
    np.testing.assert_array_equal(record().correction.params.shape, shape)
    gone.unlink()
    task = module("pins.rebuilding").rebuilding(record(), "avatar", atlas=1024)
    session.run(task)
    assert task.files[2:] == [INPUTS / "nobody.png"]
    assert "Photo 2 was left out" in drawn(PANEL) and "is gone" in drawn(PANEL)


def paint(change):
    canvas = record().fields["canvas"]
    pixels = np.empty((960, 720, 4), np.float32)
    canvas.pixels.foreach_get(pixels.ravel())
    pixels[..., :3] = change(pixels[..., :3])
    canvas.pixels.foreach_set(pixels.ravel())


def test_a_painted_mask_is_applied_undone_or_refused():
    create("SCAN", detail_mm=20)
    before, hips = (
        record().fields["mask_png"],
        module("person.importer").ScenePerson.of(body()).measurements,
    )
    edit("paint_mask")
    paint(np.zeros_like)
    with pytest.raises(RuntimeError, match="mask is empty"):
        edit("apply_mask")
    edit("discard_mask")
    assert record().fields["mask_png"] == before and body().hide_get()

    edit("paint_mask")
    paint(lambda mask: mask * np.roll(mask, 12, 1) * np.roll(mask, -12, 1))  # thinner
    edit("apply_mask")
    assert module("person.importer").ScenePerson.of(body()).measurements.hips < hips.hips - 0.01
    assert "person mask" not in bpy.data.images and not body().hide_get()
    assert bpy.data.objects["person scan"].hide_get() and "Rebuild Scan" in drawn(PANEL)
    assert record().fields["mask_png"].endswith(b"IEND\xaeB`\x82")
    bpy.ops.ed.undo()
    assert record().fields["mask_png"] == before


def test_a_drag_sends_only_its_newest_place_and_can_be_abandoned():
    create()
    before = evaluated_vertices(body())
    refitter = module("pins.refitter").Refitter(record(), "nudge")
    refitter.is_dragging = True
    for x in range(480, 611):
        refitter.edits = refitter.edits.drag("left_wrist", (x, 250))
        if x == 480:
            refitter.advance(bpy.context)
    refitter.is_dragging = False
    wait_until(lambda: refitter.advance(bpy.context), lambda: None)
    assert is_at("left_wrist", RAISED)
    refitter.abandon(bpy.context)
    assert error_mm(body(), before) < 0.05 and not record().correction.edits.dragged


def test_a_rebuild_is_dropped_if_its_edit_is_undone_or_its_person_deleted():
    create()
    edit("move_pin", pin="left_wrist", pixel=RAISED)
    session.start(module("pins.rebuilding").rebuilding(record(), "fit"))
    bpy.ops.ed.undo()
    finish()
    assert "changed during their rebuild" in session.notice.text
    assert len(rigs()) == 1 and not is_at("left_wrist", RAISED)

    session.start(module("pins.rebuilding").rebuilding(record(), "fit"))
    bpy.data.objects.remove(record().rig)
    finish()
    assert "no longer in the scene" in session.notice.text and not rigs()


def test_what_stands_in_the_way_of_pins_is_said():
    def is_said(cause):
        return cause in drawn(PANEL) and not bpy.ops.bodycast.move_pin.poll()

    create()
    original = record()
    for part in original.parts:
        part.select_set(True)
    bpy.ops.object.duplicate()
    assert record().camera != original.camera and bpy.ops.bodycast.move_pin.poll()
    record().camera.select_set(False)
    bpy.ops.object.duplicate()
    assert is_said("own camera")

    bpy.context.view_layer.objects.active = original.rig
    original.rig.pose.bones["head"].keyframe_insert("location")
    assert is_said("Remove the person's animation")
    original.rig.hide_viewport = True
    assert is_said("disabled in viewports")
    bpy.data.objects.remove(original.camera)
    assert is_said("was deleted")
    original.fields["correction"] = '{"format_version": 2}'
    assert is_said("newer Bodycast")
