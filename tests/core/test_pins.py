import contextlib
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bodycast_core.body.keypoints import BODY_NAMES
from bodycast_core.body.model import BodyParams
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.camera import Camera, intrinsics_from_focal_mm
from bodycast_core.records.pins import PARTS, PINS, Correction, Edits

FOUND = np.random.default_rng(0).uniform(0.5, 300, (135, 3))
PLAIN = Correction(
    Camera(intrinsics_from_focal_mm(40, 300, 400), (300, 400), np.eye(4)),
    BodyParams.t_pose(np.ones(4)),
    "digest",
    4.2,
    FOUND,
    ("Zoë is hidden.",),
)

pins, parts = st.sampled_from(PINS), st.frozensets(st.sampled_from(list(PARTS)))
pixels = st.tuples(st.floats(-500, 500), st.floats(-500, 500))
edits = st.builds(Edits, st.dictionaries(pins, pixels), st.frozensets(pins), parts)
junk = st.recursive(st.none() | st.floats() | st.integers() | st.text(), st.lists, max_leaves=4)


def at(points, name):
    return points[BODY_NAMES.index(name)].tolist()


@given(edits)
def test_a_correction_survives_its_text(edits):
    correction = replace(PLAIN, edits=edits)
    read = Correction.read(correction.text())
    assert read.edits == edits and read.text() == correction.text()


@given(edits, parts)
def test_a_swap_renames_pins_and_a_second_undoes_it(edits, parts):
    before, after = (each.applied_to(FOUND) for each in (edits, edits.swap(parts)))
    assert sorted(before.tolist()) == sorted(after.tolist())
    assert edits.swap(parts).swap(parts) == edits


def test_edits_reach_the_keypoints():
    edits = Edits().drag("left_ankle", (10, 20)).switch("nose").swap(["arms"])
    points = edits.applied_to(FOUND)
    assert at(points, "left_ankle") == [10, 20, 1] and at(points, "nose")[2] == 0
    assert at(points, "left_wrist") == at(FOUND, "right_wrist")
    assert at(points, "left_shoulder") == at(FOUND, "left_shoulder")
    foot = [np.subtract(at(each, "left_heel"), at(each, "left_ankle")) for each in (points, FOUND)]
    np.testing.assert_allclose(foot[0][:2], foot[1][:2])
    assert not edits.drag("nose", (1, 1)).off


@given(st.data())
def test_a_damaged_correction_is_refused_or_is_whole(data):
    record = json.loads(PLAIN.text())
    table = data.draw(
        st.sampled_from([record, *(record[k] for k in ("camera", "params", "edits"))])
    )
    table[data.draw(st.sampled_from(sorted(table)))] = data.draw(junk)
    with contextlib.suppress(BodycastError):
        read = Correction.read(json.dumps(record))
        assert np.isfinite(read.edits.applied_to(read.found)).all() and read.model_size > 0


@pytest.mark.parametrize("text", ["", "[]", "[" * 10**5, PLAIN.text()[:-9]], ids=range(4))
def test_other_text_is_refused(text):
    with pytest.raises(BodycastError, match="damaged"):
        Correction.read(text)


def test_a_newer_format_is_named():
    with pytest.raises(BodycastError, match="newer Bodycast"):
        Correction.read('{"format_version": 2}')
