import numpy as np

from bodycast.export import preview, render_overlay, render_view
from made_results import made_result
from made_scans import with_scan


def test_the_overlay_draws_a_pale_body_on_the_dark_photo():
    overlay = render_overlay(made_result(), 200)
    assert overlay.shape[0] == 200
    assert 0.05 < (overlay[..., 2] > 90).mean() < 0.5


def test_the_back_views_outline_mirrors_the_fronts():
    result, red = made_result(), np.full((4, 4, 3), (255, 0, 0), np.uint8)
    front, side, back = (
        render_view(result, degrees, 200, width=240, texture=red)[..., 1] < 100
        for degrees in (0, 90, 180)
    )
    assert (front ^ back[:, ::-1]).sum() < 0.02 * front.sum()
    assert 0 < side.any(0).sum() < 0.6 * front.any(0).sum()


def test_only_an_avatars_preview_shows_its_texture():
    def red_share(picture):
        return (picture[..., 0] > picture[..., 1].astype(int) + 80).mean()

    assert red_share(preview(made_result(avatar=True), 200)) > 0.05
    assert red_share(preview(made_result(), 200)) == 0


def test_a_scans_preview_shows_its_red_front_and_then_its_blue_back():
    red, _, blue = np.moveaxis(preview(with_scan(made_result()), 200).astype(int), 2, 0)
    fronts, backs = (np.nonzero(one > other + 100)[1] for one, other in ((red, blue), (blue, red)))
    assert min(len(fronts), len(backs)) > 1000
    assert np.median(fronts) < np.median(backs)
