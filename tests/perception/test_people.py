import numpy as np
import pytest

from bodycast.perception.lens import CameraGuess, estimate_focal, estimate_tilt
from bodycast.perception.person_detection import Votes, box_iou, people_boxes


def votes_for(boxes, rng):
    """A cell for each 16 pixels square of half of each box, which errs by 3% of its sides."""
    cast = []
    for box in boxes:
        sides = np.tile(box[2:] - box[:2], 2)
        cast.append(box + 0.03 * sides * rng.normal(size=(int(sides[:2].prod() / 512), 4)))
    cast = np.vstack(cast)
    return Votes(cast, rng.uniform(0.6, 1, len(cast)), (cast[:, :2] + cast[:, 2:]) / 2)


@pytest.mark.parametrize("seed", range(10))
def test_people_who_overlap_are_told_apart_and_the_largest_is_first(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 7)
    lefts, tops = 100 + 80 * np.arange(count), rng.uniform(50, 150, count)
    boxes = np.column_stack([lefts, tops, lefts + 110, tops + 300])
    boxes[(largest := rng.integers(count)), 3] += 220
    found = people_boxes(votes_for(boxes, rng), 700)
    assert len(found) == count
    assert box_iou(found, boxes).max(0).min() > 0.85
    assert box_iou(found[:1], boxes).argmax() == largest


def test_no_votes_and_stray_votes_are_nobody():
    for count in (0, 3):
        votes = Votes(np.tile([0, 0, 9.0, 9], (count, 1)), np.ones(count), np.ones((count, 2)))
        assert people_boxes(votes, 100).shape == (0, 4)


def test_an_unsure_guess_leaves_the_default_lens():
    sure, unsure = (
        CameraGuess(np.array([np.log(500), 0, 0]), np.full(3, s), 0) for s in (0.02, 9)
    )
    assert estimate_focal([sure], 1000) == pytest.approx(500, rel=0.01)
    assert estimate_focal([unsure], 1000) == pytest.approx(1000, rel=0.01)


def test_a_level_camera_looks_down_at_a_low_crop():
    intrinsics = np.array([[1000, 0, 300], [0, 1000, 400], [0, 0, 1.0]])
    guess = CameraGuess(np.array([7, np.arctan(0.2), 0.05]), np.ones(3), 600)
    np.testing.assert_allclose(estimate_tilt([guess], intrinsics).radians, (0.05, 0), atol=1e-9)
