import numpy as np
import pytest

from bodycast.avatars.garments.cuts import Cut
from bodycast.avatars.garments.draping import draped
from bodycast.avatars.garments.dress_form import dress_gown
from bodycast.avatars.garments.sewing import Garment
from bodycast.avatars.template.forms import body_places, gown_form
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import open_body
from bodycast_core.records.parsing import Label

SLEEVE = 0.24


@pytest.fixture(scope="module")
def dress():
    model = open_body()
    return dress_gown(gown_form(model), pose_body(model, BodyParams.t_pose()), body_places(model))


def radii(dress, offsets):
    """A short sleeve's mean radius at its middle and at its end, before and after draping."""
    top = Garment(Label.TOP, "", dress, Cut(0.0, sleeve=SLEEVE), dress.moved(offsets))
    rings = [np.abs(dress.along - at) < 0.012 for at in (0.14, SLEEVE - 0.012)]
    return [
        [np.linalg.norm(each.vertices - dress.bones, axis=1)[ring].mean() for ring in rings]
        for each in (top, draped(top, np.full(len(offsets), 0.003)))
    ]


def test_a_short_sleeve_that_the_scan_has_rounded_off_is_no_balloon(dress):
    balloon = 0.003 + 0.025 * np.sin(np.pi * (dress.along / SLEEVE).clip(0, 1))
    (middle, end), (draped_middle, draped_end) = radii(dress, balloon)
    assert middle - end > 0.02 and draped_middle - draped_end < 0.4 * (middle - end)
    assert draped_middle + draped_end == pytest.approx(middle + end, abs=0.012)


def test_a_tight_sleeve_keeps_the_arms_shape(dress):
    before, after = radii(dress, np.full(len(dress.along), 0.003))
    assert after == pytest.approx(before, abs=0.001)
