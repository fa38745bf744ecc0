import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bodycast.perception.keypoints import FACE, HAND, KEYPOINT, MIRRORED, NAMES
from bodycast.perception.openpose import read_openpose
from bodycast_core.errors import BodycastError

SIZE = (400, 400)


def triples(count, step=10.0):
    return [value for k in range(count) for value in (step * k, 300 - step * k / 2, 0.8)]


def read(folder, document, encoding="utf-8"):
    path = folder / "a_keypoints.json"
    path.write_text(json.dumps(document, indent=1), encoding, newline="\r\n")
    return read_openpose(path, SIZE)


def test_reads_the_larger_person_with_hands_and_face(tmp_path):
    person = {
        "pose_keypoints_2d": triples(25),
        "hand_left_keypoints_2d": triples(21, 2),
        "hand_right_keypoints_2d": [],
        "face_keypoints_2d": triples(70, 1),
    }
    people = [{"pose_keypoints_2d": triples(25, 3)}, person]
    found = read(tmp_path, {"people": people}, "utf-8-sig")
    assert found.pixels[KEYPOINT["left_heel"]].tolist() == [210.5, 195.5]
    assert found.pixels[KEYPOINT["left_index_tip"]].tolist() == [16.5, 292.5]
    assert not found.confidence[HAND["right"]].any()
    assert found.confidence[FACE].sum() == 51


def test_reads_the_coco_layout(tmp_path):
    found = read(tmp_path, {"people": [{"pose_keypoints_2d": triples(18)}]})
    assert found.pixels[KEYPOINT["right_hip"], 0] == 80.5
    assert found.pixels[KEYPOINT["left_ear"], 0] == 170.5
    assert found.confidence[KEYPOINT["pelvis"]] == 0


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"people": []}, "lists no person"),
        ([1], "not OpenPose JSON"),
        ({"people": [{"pose_keypoints_2d": triples(17)}]}, "25 points"),
        ({"people": [{"pose_keypoints_2d": [0.5] * 75}]}, "not in pixels"),
        ({"people": [{"pose_keypoints_2d": triples(25, 80)}]}, "outside the photo"),
    ],
)
def test_a_wrong_file_is_explained(tmp_path, document, cause):
    with pytest.raises(BodycastError, match=cause):
        read(tmp_path, document)


LEAVES = st.none() | st.floats() | st.integers() | st.text(max_size=3) | st.just(triples(25))
KEYS = st.sampled_from(["people", "pose_keypoints_2d", "face_keypoints_2d"])
JSON = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner))


@given(people=st.lists(st.dictionaries(KEYS, JSON), max_size=2) | JSON)
def test_any_json_gives_keypoints_or_a_message(tmp_path_factory, people):
    try:
        found = read(tmp_path_factory.getbasetemp(), {"people": people})
    except BodycastError as error:
        assert "a_keypoints.json" in str(error)
    else:
        assert np.isfinite(found.pixels).all()


def test_mirroring_twice_changes_nothing():
    assert np.array(MIRRORED)[MIRRORED].tolist() == list(range(len(NAMES)))
