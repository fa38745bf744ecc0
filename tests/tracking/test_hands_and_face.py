"""Fingers and blend shapes, from the keypoints of a known body."""

from dataclasses import replace

import numpy as np
import pytest

from bodycast.fitting.anatomy import anatomy_of
from bodycast.perception.keypoints import FACE, HANDS, NAMES, indices
from bodycast.tracking.expressions import expressions_of
from bodycast.tracking.hands import finger_rotvecs
from bodycast.tracking.observations import Samples
from bodycast_core.body.hands import preset_hands, relaxed_hands
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import open_body
from made_tracks import rig

NAMED = open_body().expression_names


def keypoints(hands="relaxed", **expressions):
    """Of someone who is not the rig's mean person, turned aside."""
    params = BodyParams.t_pose(np.random.default_rng(0).normal(0, 0.7, 48))
    params.pose_rotvecs[0], params.pose_rotvecs[25:] = (2.8, 0.4, 0.2), preset_hands(hands)
    weights = np.array([expressions.get(name, 0.0) for name in NAMED])
    body = pose_body(open_body(), replace(params, expression=weights))
    return anatomy_of(open_body()).at(*NAMES).locate(np.vstack([body.joints, body.vertices]))


def samples(count=90):
    return Samples.blank(np.arange(count), np.arange(count) / 30)


@pytest.mark.parametrize("preset", ["fist", "point", "spread"])
def test_fingers_follow_and_relax_when_hidden(preset):
    made = samples()
    made.points[:], made.confidence[:30, HANDS] = keypoints(preset), 1
    rotvecs = finger_rotvecs(made, rig())
    assert np.abs(rotvecs[10] - preset_hands(preset)).max(1).mean() < 0.15
    assert rotvecs[-1] == pytest.approx(relaxed_hands(), abs=0.01)


@pytest.mark.parametrize("shape", ["jawOpen", "eyeBlinkLeft", "mouthSmileRight", "browInnerUp"])
def test_a_shape_is_found_and_the_persons_own_face_makes_none(shape):
    made = samples()
    made.points[:], made.confidence[:, FACE] = 900 * keypoints(), 1
    made.points[40:46] = 900 * keypoints(**{shape: 0.8})
    weights = expressions_of(made, rig())
    assert NAMED[weights[43].argmax()] == shape
    assert weights[43].max() > 0.5
    assert weights[10].max() < 0.01


def test_a_blink_of_one_frame_shuts_the_eye_though_its_lids_seem_not_to_meet():
    made = samples()
    made.points[:], made.confidence[:, FACE] = 900 * keypoints(), 1
    upper, lower = indices("face_43", "face_44"), indices("face_47", "face_46")
    made.points[40, upper] += 0.6 * (made.points[40, lower] - made.points[40, upper])
    weights = expressions_of(made, rig())
    assert weights[38:43, NAMED.index("eyeBlinkLeft")] == pytest.approx([0, 0, 1, 0, 0])
    assert weights[40, NAMED.index("eyeBlinkRight")] == 0


def test_a_long_smile_with_tight_lips_is_not_taken_for_the_face_at_rest():
    made = samples()
    made.points[:], made.confidence[:, FACE] = 900 * keypoints(jawOpen=0.1), 1
    made.points[40:] = 900 * keypoints(mouthSmileLeft=0.7, mouthSmileRight=0.7)
    smile = expressions_of(made, rig())[:, NAMED.index("mouthSmileLeft")]
    assert smile[10] < 0.05
    assert smile[70] > 0.65


def test_without_a_face_there_are_no_curves():
    assert expressions_of(samples(), rig()).shape == (90, 0)
