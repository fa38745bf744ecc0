"""motion.npz, and pinning a frame of it."""

from dataclasses import replace

import numpy as np
import pytest

from bodycast.tracking import pin_frame
from bodycast.tracking.flips import swapped
from bodycast.tracking.observations import Observations
from bodycast_core.body.keypoints import BODY_NAMES
from bodycast_core.body.open_body import open_body
from bodycast_core.errors import BodycastError
from bodycast_core.motion import read_motion
from bodycast_core.motion.track import Track
from bodycast_core.records.pins import Edits
from made_tracks import filmed, made_motion

WRIST = BODY_NAMES.index("left_wrist")


@pytest.fixture(scope="module")
def film():
    return filmed(made_motion("walk", 60, fps=15, heading=1.4))


@pytest.fixture(scope="module")
def track(film):
    return film.tracked()


def test_a_file_keeps_the_track_and_reads_as_its_clip(track, tmp_path):
    edits = {3: Edits({"nose": (1.0, 2.0)}, frozenset({"left_ear"}), frozenset({"legs"}))}
    replace(track, edits=edits, warnings=("né",)).save(file := tmp_path / "motion.npz")
    loaded = Track.load(file)
    assert (loaded.edits, loaded.warnings, loaded.camera.image_size) == (
        edits,
        ("né",),
        (1280, 720),
    )
    assert loaded.evidence.keys() == track.evidence.keys()
    assert np.load(file)["joints_camera"] == pytest.approx(track.joints_camera)
    motion = read_motion(file)
    assert (motion.fps, motion.face) == (15, {})
    assert motion.pose_rotvecs == pytest.approx(track.pose_rotvecs, abs=1e-5)


def test_uneven_frames_give_an_even_clip(track):
    times = np.append(0, np.random.default_rng(0).uniform(0.02, 0.11, 59).cumsum())
    motion = replace(track, times=times, pelvis=np.outer(times, (1, 0, 0))).motion
    assert np.ptp(np.diff(motion.translation[:-1, 0])) < 1e-9
    assert (len(motion) - 1) / motion.fps == pytest.approx(times[-1], abs=0.5 / 15)


def test_damage_to_any_array_is_named(track, tmp_path):
    track.save(file := tmp_path / "motion.npz")
    arrays = dict(np.load(file))
    for name, array in arrays.items():
        if name not in ("warnings", "model_digest", "expression_names"):
            np.savez(file, **arrays | {name: np.stack([array, array], -1)})
            with pytest.raises(BodycastError):
                pin_frame(Track.load(file), 30, Edits(), open_body())


def test_neighbours_follow_a_pin_and_distant_frames_stay(track):
    target = track.keypoint_pixels[30, WRIST] + (0, -60)
    pinned = pin_frame(track, 30, Edits({"left_wrist": tuple(target)}), open_body())
    moves = np.linalg.norm(pinned.keypoint_pixels - track.keypoint_pixels, axis=2)
    assert pinned.keypoint_pixels[30, WRIST] == pytest.approx(target, abs=1.5)
    assert moves[28:33, WRIST].min() > 35
    assert np.abs(np.diff(moves[:, WRIST])).max() < 25
    assert moves[:, 8:15].max() < 8  # the legs
    assert moves[np.r_[:8, 53:60]].max() < 1e-3

    twice = pin_frame(pinned, 36, Edits(off=frozenset({"nose"})), open_body())
    assert twice.keypoint_pixels[30, WRIST] == pytest.approx(target, abs=1.5)
    undone = pin_frame(pinned, 30, Edits(), open_body())
    assert not undone.edits
    assert undone.keypoint_pixels[30, WRIST] == pytest.approx(
        track.keypoint_pixels[30, WRIST], abs=3
    )


def test_a_swap_mends_the_whole_run_of_mixed_frames(film, track):
    spans = np.abs(track.keypoint_pixels[:, 14, 0] - track.keypoint_pixels[:, 11, 0])
    frame, flags = 26 + spans[26:34].argmax(), np.zeros((60, 3), bool)
    flags[frame - 3 : frame + 4, 2] = True
    mixed = swapped(Observations.of(track.evidence), flags, flags[::2])
    wrong = pin_frame(replace(track, evidence=mixed.arrays()), frame, Edits(), open_body())
    mended = pin_frame(wrong, frame, Edits(swapped=frozenset({"legs"})), open_body())
    assert film.errors(wrong)[frame, 7:9].min() > 0.3
    assert (film.errors(mended) - film.errors(track))[:, 7:9].max() < 0.1
