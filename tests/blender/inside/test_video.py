"""People who move as in a video, with the real backend."""

from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from addon import INPUTS, finish, import_file, module, rigs, session
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Matrix

VIDEO = INPUTS / "standing.mp4"  # three and a half seconds, at 6 frames a second
record_of = module("video.record").VideoRecord.of


def pixel(rig, bone, frame):
    """Where the video's camera sees a joint."""
    scene, record = bpy.context.scene, record_of(rig)
    module("scene.cameras").look_through(scene, record.camera)
    scene.frame_set(frame)
    place = rig.matrix_world @ rig.pose.bones[bone].head
    x, y, _ = world_to_camera_view(scene, record.camera, place)
    return np.array([x, 1 - y]) * record.track.camera.image_size


def tracked_pixel(rig, joint, row=0):
    track = record_of(rig).track
    return (track.camera.intrinsics @ (point := track.joints_camera[row, joint]))[:2] / point[2]


def test_a_person_follows_a_video_and_a_pin_moves_its_frame_and_the_near_ones(tmp_path):
    _, rig, _ = import_file("avatar.npz")
    scene = bpy.context.scene
    scene.render.fps, rig.location = 12, (3, 1, 0)
    assert bpy.ops.bodycast.follow_video(filepath=str(VIDEO)) == {"FINISHED"}
    assert (scene.frame_end, scene.render.fps) == (41, 12)
    assert pixel(rig, "pelvis", 1) == pytest.approx(tracked_pixel(rig, 0), abs=3)
    assert pixel(rig, "left_ankle", 1) == pytest.approx(tracked_pixel(rig, 7), abs=20)
    clip = record_of(rig).camera.data.background_images[0].clip
    scene.frame_set(21)  # Blender shows the frame that is so many past the start, plus the offset
    assert (
        21 - clip.frame_start + clip.evaluated_get(bpy.context.view_layer.depsgraph).frame_offset
        == 10
    )

    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "moving.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "moving.blend"))
    (rig,), scene = rigs(), bpy.context.scene
    scene.frame_set(41)
    rig.pose.bones["pelvis"].location.x = 0.5  # the user's own work, far from the pin
    rig.pose.bones["pelvis"].keyframe_insert("location")
    before = {frame: pixel(rig, "left_wrist", frame) for frame in (41, 7, 5)}
    goal = module("pins.overlay").places(record_of(rig))["left_wrist"].pixel + np.array([40, -40])
    assert bpy.ops.bodycast.move_pin(pin="left_wrist", pixel=goal) == {"FINISHED"}
    assert module("pins.overlay").places(record_of(rig))["left_wrist"].was_dragged
    moved = {frame: pixel(rig, "left_wrist", frame) - before[frame] for frame in before}
    assert moved[5] == pytest.approx([40, -40], abs=15)
    assert np.linalg.norm(moved[7]) > 15
    assert np.linalg.norm(moved[41]) < 2
    assert bpy.ops.bodycast.reset_pins() == {"FINISHED"}
    assert not record_of(rig).track.edits
    assert pixel(rig, "left_wrist", 5) == pytest.approx(before[5], abs=8)


def test_a_dropped_video_gives_an_avatar_that_moves_over_it():
    scene, panel = bpy.context.scene, bpy.context.window_manager.bodycast
    panel.photo = str(VIDEO)
    finish()
    assert (session.people, session.notice) == (1, None)
    panel.start, panel.end = 1, 1.5
    session.start(*module("create.tasks").tasks_of_panel(bpy.context))
    finish()
    assert "No frame shows the person's back" in session.notice.text
    (rig,) = rigs()
    assert (scene.camera, scene.render.fps, scene.frame_end) == (record_of(rig).camera, 6, 4)
    clip = scene.camera.data.background_images[0].clip
    assert (clip.filepath, clip.frame_offset) == (str(VIDEO), 6)
    for bone, joint in (("head", 15), ("left_ankle", 7), ("right_wrist", 21)):
        assert pixel(rig, bone, 1) == pytest.approx(tracked_pixel(rig, joint), abs=12)


def test_a_dropped_video_goes_to_the_person_under_the_mouse():
    (_, left, _), (_, right, _) = import_file("avatar.npz"), import_file("avatar.npz")
    left.location.x, right.location.x = -1, 1
    bpy.context.view_layer.update()
    front = Matrix([(0.25, 0, 0, 0), (0, 0, 0.25, 0), (0, 0.01, 0, 0), (0, 0, 0, 1)])
    view = {  # 100 pixels a metre, with the origin in the middle
        "region": SimpleNamespace(width=800, height=800),
        "region_data": SimpleNamespace(perspective_matrix=front),
    }
    context = SimpleNamespace(**bpy.context.copy() | view)
    person_at = module("video.dropping").person_at
    found = [person_at(context, (column, 500)) for column in (290, 520, 780)]
    assert found == [left, right, None]
    for each in (left, *left.children):
        each.hide_set(True)
    assert person_at(context, (290, 500)) is None


def test_a_damaged_video_changes_nothing(tmp_path):
    _, rig, _ = import_file("avatar.npz")
    (cut := tmp_path / "cut.mp4").write_bytes(VIDEO.read_bytes()[:1000])
    with pytest.raises(RuntimeError, match="damaged or incomplete"):
        bpy.ops.bodycast.follow_video(filepath=str(cut))
    assert rig.animation_data is None and not bpy.data.movieclips


def test_a_video_that_starts_with_nobody_in_it_is_no_error():
    bpy.context.window_manager.bodycast.photo = str(INPUTS / "empty.mp4")
    finish()
    assert (session.people, session.notice) == (0, None)


def test_a_rebuild_gets_the_other_frames_until_the_photo_is_removed():
    frames = [b"\xff\0back", b"\xff\0side"]
    add_people = module("create.placement").add_people
    (rig,) = add_people(bpy.context, [INPUTS / "layered.npz"], True, None, frames)
    record = module("pins.record").FitRecord(rig)
    assert module("pins.rebuilding").rebuilding(record, "avatar").files[2:] == frames
    bpy.ops.bodycast.forget_photo()
    assert not record.frames
