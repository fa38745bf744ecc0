import numpy as np
import pytest

from bodycast.training.redressing import in_another_colour, in_hosiery
from bodycast_core.body.skeleton import JOINT
from bodycast_core.records.parsing import Label


def person():
    """A face, a skirt, a bare leg and a shoe, from the top down."""
    classes, parts = np.zeros((2, 80, 30), np.uint8)
    rows = (Label.SKIN, "head"), (Label.SKIRT, "left_hip"), (Label.SKIN, "left_knee")
    for k, (label, joint) in enumerate((*rows, (Label.SHOES, "left_ankle"))):
        classes[20 * k : 20 * k + 20, 5:25] = label
        parts[20 * k : 20 * k + 20, 8:22] = 1 + JOINT[joint]
    photo = np.full((80, 30, 3), (200, 150, 120), np.uint8)
    coordinates = np.broadcast_to(-np.arange(80, dtype=np.int16)[:, None, None], photo.shape)
    sample = {"parsing_front": classes, "body_part": parts, "body_coordinates": coordinates}
    return photo, sample | {"albedo_front": photo.copy()}


@pytest.mark.parametrize("seed", range(8))
def test_hosiery_changes_bare_legs_alone_and_the_labels_and_albedo_with_them(seed):
    photo, sample = person()
    dyed, dressed = in_hosiery(photo, sample, np.random.default_rng(seed))
    is_hose = dressed["parsing_front"] == Label.SOCKS
    assert not is_hose[:40].any() and not is_hose[60:].any()
    assert (dyed[is_hose] != photo[is_hose]).any(1).all()
    assert (dyed[:37] == photo[:37]).all() and (dyed[63:] == photo[63:]).all()
    assert (dressed["albedo_front"] == dyed).all()
    assert seed or is_hose[59, 5:25].all()  # also beside the body's own pixels


@pytest.mark.parametrize("seed", range(4))
def test_one_garment_gets_another_colour_and_keeps_its_class(seed):
    photo, sample = person()
    dyed, dressed = in_another_colour(photo, sample, np.random.default_rng(seed))
    changed = (dyed != photo).any(2)[10::20, 15].tolist()
    assert changed in ([False, True, False, False], [False, False, False, True])
    assert (dressed["parsing_front"] == sample["parsing_front"]).all()


def test_bare_feet_stay_bare():
    photo, sample = person()
    sample["parsing_front"][60:, 5:25] = Label.SKIN
    assert in_hosiery(photo, sample, np.random.default_rng(0))[0] is photo
