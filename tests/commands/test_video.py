"""`bodycast track`, and the other commands when they are given a video."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import bodycast
from bodycast.cli import main
from bodycast.job import load_job
from bodycast.photo.video import open_video
from bodycast.runtime.progress import SILENT
from bodycast.same_person.video_frames import choose_frames, combine_frames
from bodycast_core.motion import read_motion
from bodycast_core.motion.track import Track
from bodycast_core.records.pins import Edits
from bodycast_core.result_file import write_result
from made_results import made_result
from made_videos import write_standing, write_video


def command(*arguments):
    return main([str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def video(tmp_path_factory, example_photo):
    return write_standing(tmp_path_factory.mktemp("videos") / "standing.mp4", example_photo)


@pytest.fixture(scope="module")
def track(video):
    return bodycast.track(video, start=0.2, end=0.6)


def test_a_batch_writes_each_motion_and_names_what_failed(video, track, tmp_path, capsys):
    (broken := tmp_path / "broken.mov").write_bytes(video.read_bytes()[:2000])
    assert (
        command("track", broken, video.parent, "-o", tmp_path, "--start", 0.2, "--end", 0.6) == 1
    )
    assert "broken.mov: The video is damaged" in capsys.readouterr().err
    file = tmp_path / "standing/motion.npz"
    assert np.load(file)["joints_camera"] == pytest.approx(track.joints_camera, abs=1e-3)
    assert track.times == pytest.approx([0.2, 0.3, 0.4, 0.5, 0.6])
    assert len(read_motion(file)) == 5


def test_a_cut_is_told(video, tmp_path):
    shot = [frame.rgb for frame in open_video(video).frames(range(3))]
    edited = write_video(tmp_path / "cut.mp4", shot + [255 - each for each in shot], fps=10)
    assert "seems to cut at 0.3 s" in bodycast.track(edited).warnings[0]


def test_only_an_unpinned_track_of_the_same_frames_is_replaced(track, tmp_path):
    assert bodycast.save(track, tmp_path / "a") == bodycast.save(track, tmp_path / "a")
    for other in (replace(track, times=track.times + 1), replace(track, boxes=track.boxes + 300)):
        assert bodycast.save(other, tmp_path / "a") != tmp_path / "a"
    bodycast.save(replace(track, edits={1: Edits().switch("nose")}), tmp_path / "b")
    assert bodycast.save(track, tmp_path / "b") == tmp_path / "b-2"
    assert Track.load(tmp_path / "b/motion.npz").edits


def test_animate_takes_a_part_of_a_video_a_track_or_its_folder(video, track, tmp_path):
    write_result(made_result(), result := tmp_path / "result.npz")
    assert (
        command("animate", result, video, "--start", 0.2, "--end", 0.6, "-o", tmp_path / "a.bvh")
        == 0
    )
    bodycast.animate(result, track, tmp_path / "b.bvh")
    bodycast.animate(result, bodycast.save(track, tmp_path / "tracked"), tmp_path / "c.bvh")
    first, *others = (read_motion(tmp_path / f"{name}.bvh").pose_rotvecs for name in "abc")
    assert len(first) == 13  # 0.4 s at 30 frames a second
    assert all(each == pytest.approx(first, abs=1e-2) for each in others)


def test_an_avatar_of_someone_who_never_turns_says_that_its_back_is_a_guess(
    video, tmp_path, capsys
):
    assert command("avatar", video, "--end", 0.2, "-o", tmp_path) == 0
    assert "No frame shows the person's back" in capsys.readouterr().err
    assert bodycast.load(tmp_path / "standing").avatar is not None


def test_each_side_gets_its_sharp_frame(track, tmp_path):
    count, sharp = 36, [1, 8, 19, 28]
    noise = cv2.resize(
        np.random.default_rng(0).integers(256, size=(64, 48, 3), dtype=np.uint8), (192, 256)
    )
    frames = [noise if at in sharp else cv2.blur(noise, (9, 1)) for at in range(count)]
    rows = ("pose_rotvecs", "pelvis", "joints_camera", "keypoint_pixels", "seen")
    turning = replace(
        track,
        **{name: getattr(track, name)[[0] * count] for name in rows},
        times=np.arange(count) / 10,
        boxes=np.tile([0, 0, 192, 256], (count, 1)),
    )
    turning.pose_rotvecs[:, 0] = 0
    turning.pose_rotvecs[:, 0, 1] = np.radians(10 * np.arange(count)) - turning.heading(0)
    chosen = choose_frames(open_video(write_video(tmp_path / "turn.mp4", frames, fps=10)), turning)
    assert {side: rows[0] for side, rows in chosen.items()} == {
        "front": 1,
        "right side": 8,
        "back": 19,
        "left side": 28,
    }


@pytest.mark.parametrize(
    "arguments",
    [
        ["track", "a.mp4", "--person", "all"],
        ["track", "a.mp4", "--start", "2", "--end", "1"],
        ["avatar", "a.jpg", "--start", "2"],
    ],
)
def test_options_that_do_not_suit_are_wrong_usage(arguments, tmp_path):
    with pytest.raises(SystemExit, match="2"):
        command(*arguments, "-o", tmp_path)


def test_a_frame_that_faces_otherwise_than_its_track_paints_nothing(video, track):
    poses = track.pose_rotvecs.copy()
    poses[3:, 0] = 0, np.pi, 0  # the track says that these show the back, and they do not
    part, job = open_video(video, 0.2, 0.6), load_job(bodycast.Options())
    result, others = combine_frames(part, replace(track, pose_rotvecs=poses), "fit", job, SILENT)
    assert not others
    assert "unclear which way the person faces" in result.warnings[0]
