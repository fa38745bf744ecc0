"""Clips with truth, rendered at a tiny size."""

import numpy as np
import pytest

from bodycast.photo.video import open_video
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.camera import project, transform
from synth_renderer.cli import main
from synth_renderer.clips import Clip
from synth_renderer.plan import ClipPlan, Plan
from synth_renderer.sampling import Sampler
from synth_renderer.settings import Settings, overridden


def test_a_clip_is_a_video_with_a_row_of_truth_for_each_frame(tmp_path, capsys):
    command = ["-o", str(tmp_path), "--count", "1", "--size", "96x64", "--workers", "1"]
    command += ["--motion", "walk", "--start", "1", "--end", "2", "--fps", "2"]
    assert main(command) == 0
    video = open_video(tmp_path / "videos/walk_0_0", folder_fps=2)
    truth = np.load(tmp_path / "truth/walk_0_0.npz")
    assert truth["joints_camera"].shape == (len(video), 55, 3) == (3, 55, 3)
    assert truth["joints_camera"][0] == pytest.approx(truth["joints"], abs=1e-5)
    pixels = project(truth["limb_joints"], truth["intrinsics"])
    assert ((pixels > 0) & (pixels < video.size)).all()
    path = transform(np.linalg.inv(truth["camera_from_world"]), truth["joints_camera"][:, 0])
    assert path == pytest.approx(truth["motion_pelvis"], abs=1e-4)
    assert 0.6 < path[-1, 2] - path[0, 2] < 2  # a second's walk
    first, _, last = (frame.rgb.astype(int) for frame in video.frames())
    assert np.abs(first - last)[truth["mask"] == 1].mean() > 2 * np.median(np.abs(first - last))

    assert main(command) == 1
    assert "exists already" in capsys.readouterr().err


def test_a_turn_shows_every_side_of_the_same_clothes():
    settings = overridden(Settings(), {"pose": {"kinds": "a_pose"}})
    clip = Clip(Sampler(Plan(3, settings=settings)), ClipPlan("turn", fps=1), 0)
    across = np.diff(clip.joints()[:, [JOINT["right_hip"], JOINT["left_hip"]], 0])[:, 0]
    assert across[[0, 8]].min() > 0.1 > -0.1 > across[4]
    front, back = (clip.frame(frame).person for frame in (0, 4))
    for one, other in zip(front.surfaces, back.surfaces, strict=True):
        assert one.material is other.material
        assert np.abs(one.vertices * (-1, 1, -1) - other.vertices).max() < 0.2
