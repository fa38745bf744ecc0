import pytest

import bodycast
from bodycast.avatars.garments.hems import skirt_drop
from bodycast.avatars.registration.depth_maps import DepthMaps
from bodycast.results import decode_view


def test_a_skirt_that_is_longer_than_the_coat_over_it_gives_the_hem(shared):
    """The coat ends 0.38 m below the hips. From there on, the skirt would swell the knees."""
    result = bodycast.scan(shared / "eval" / "street" / "photos" / "0301.jpg", detail_mm=20)
    assert skirt_drop(result.body, DepthMaps.of(decode_view(result))) == pytest.approx(
        0.53, abs=0.05
    )
