"""A head of known colours is photographed in hard light; its texture must give them back."""

import io
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from bodycast.avatars.head.face_shape import fit_head
from bodycast.avatars.head.face_space import face_space
from bodycast.avatars.template.body_layout import body_layout
from bodycast.avatars.texture.atlas import _as_part
from bodycast.avatars.texture.canvas import canvas_of, lay_out
from bodycast.avatars.texture.complexion import paint_head
from bodycast.avatars.texture.skin_tone import without_cast
from bodycast.photo import read_photo
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.records.parsing import Label
from made_portraits import CENTRE, HEAD, MODEL, Sitter, expression_of

TONES = [(232, 196, 176), (172, 124, 94), (84, 56, 44)]
DARK = (35, 28, 24)


class Painter:
    """Paints the head's island, and knows each texel's place."""

    def __init__(self):
        self.layout = body_layout(MODEL)
        part = _as_part(MODEL, pose_body(MODEL, BodyParams.t_pose()), self.layout)
        canvas = canvas_of(part, lay_out([part])[0], 1024)
        self.canvas = canvas.cut(canvas.windows[self.layout.island_names.index("face")])
        self.x, self.y, self.z = cv2.split(self.canvas.interpolate(MODEL.template - CENTRE))
        lips = np.zeros(len(MODEL.template))
        lips[HEAD.vertices] = face_space().lips * (face_space().visibility.mean(1) > 0.1)
        self.lips = self.canvas.interpolate(lips) > 0.9
        self.cheeks = (np.abs(np.abs(self.x) - 0.05) < 0.014) & (np.abs(self.y + 0.04) < 0.02)
        self.cheeks &= self.z > 0.03

    def __call__(self, sitter, *stances, **outfit):
        portraits = [each.portrait for each in fit_head(MODEL, stances or [sitter.stance()])[1]]
        tone = np.array(sitter.tone, float)
        return paint_head(self.canvas, portraits, self.layout, tone, None, outfit)[0]

    def at(self, where):
        return where(self.x, self.y, self.z) & self.canvas.raster.covered


@pytest.fixture(scope="module")
def paint():
    return Painter()


@pytest.mark.parametrize("tone", TONES)
def test_an_orange_lamp_and_a_green_sky_leave_no_patches(paint, tone):
    sitter = Sitter(tone=tone)
    stance = sitter.stance(lamp=(1, 0.5, 0.5), tints=((0.14, 0.24, 0.16), (1, 0.65, 0.4)))
    colours, even = paint(sitter, stance).colours, paint(sitter).colours
    for side in (-1, 1):
        own = paint.cheeks & (side * paint.x > 0)
        assert np.abs(colours[own].mean(0) / tone - 1).max() < 0.07
        assert np.quantile(np.abs(colours - even)[own] / tone, 0.95) < 0.07


@pytest.mark.parametrize("tone", TONES)
def test_a_tone_loses_a_cast_and_keeps_its_own_colour(tone):
    tone = np.array(tone, float)
    assert np.abs(without_cast(tone) - tone).max() < 3
    for cast in ((0.85, 1.05, 0.9), (1.1, 0.9, 1.2), (1.1, 0.8, 0.5)):
        before, after = (each / each.sum() for each in (tone * cast, without_cast(tone * cast)))
        assert (
            np.abs(after - tone / tone.sum()).sum()
            < 0.75 * np.abs(before - tone / tone.sum()).sum()
        )


def test_a_grin_leaves_whole_lips_without_teeth(paint):
    grin = expression_of(mouthSmile=0.8, jawOpen=0.2, mouthUpperUp=0.4, mouthLowerDown=0.4)
    red, green, _ = paint(Sitter(expression=grin)).colours[paint.lips].T
    assert green.max() < 1.03 * Sitter.tone[1]
    assert np.quantile(red / green, 0.1) > 1.04 * Sitter.tone[0] / Sitter.tone[1]


def lock(x, y, z):
    return (np.abs(x - 0.05 + 0.1 * y) < 0.004) & (y > -0.07) & (z > 0)


def frames(x, y, z):
    return (np.abs(np.hypot(np.abs(x) - 0.033, y + 0.003) - 0.024) < 0.002) & (z > 0)


@pytest.mark.parametrize(
    ("where", "label"),
    [(lock, Label.HAIR), (lock, Label.SKIN), (frames, Label.GLASSES), (frames, Label.SKIN)],
)
def test_hair_and_glasses_are_not_printed_even_if_the_parser_missed_them(paint, where, label):
    colours = paint(Sitter(marks=((where, DARK, label),))).colours
    assert colours[paint.at(where) & (paint.y < -0.018)].min(0)[0] > 0.8 * Sitter.tone[0]


def test_a_mole_and_the_brows_stay(paint):
    def mole(x, y, z):
        return (np.hypot(x - 0.04, y + 0.04) < 0.0016) & (z > 0)

    red = paint(Sitter(marks=((mole, (90, 60, 45), Label.SKIN),))).colours[..., 0]
    near, other = (
        paint.at(lambda x, y, z, k=k: np.hypot(k * x - 0.04, y + 0.04) < 0.006) for k in (1, -1)
    )
    assert red[near].min() < 0.7 * Sitter.tone[0] < 0.85 * Sitter.tone[0] < red[other].min()
    brows = paint.at(
        lambda x, y, z: (np.abs(np.abs(x) - 0.035) < 0.01) & (np.abs(y - 0.02) < 0.01)
    )
    assert np.quantile(red[brows & (paint.z > 0)], 0.15) < 0.6 * Sitter.tone[0]


@pytest.mark.parametrize("colour", [DARK, (190, 188, 185)])
def test_a_beard_goes_on_under_the_chin_and_round_the_jaw(paint, colour):
    def beard(x, y, z):
        return (
            (y < -0.052)
            & (y > -0.14)
            & (z > 0.015)
            & (np.hypot(x / 0.028, (y + 0.069) / 0.012) > 1)
        )

    painting = paint(Sitter(marks=((beard, colour, Label.SKIN),)), beard="beard")
    unseen = paint.at(lambda x, y, z: (y < -0.1) & (y > -0.125) & (np.abs(z - 0.05) < 0.012))
    found, tone = painting.colours[unseen].mean(0), np.array(Sitter.tone)
    assert np.linalg.norm(found - colour) < 0.5 * np.linalg.norm(tone - colour)
    assert painting.roughness[unseen].mean() > painting.roughness[paint.cheeks].mean()
    assert painting.roughness[paint.lips].mean() < painting.roughness[paint.cheeks].mean()


def test_a_beard_that_the_sun_hides_on_the_chin_grows_there_too_and_is_not_olive(paint):
    def jaws(x, y, z):
        return (y < -0.052) & (y > -0.14) & (z > 0.015) & (np.abs(x) > 0.035)

    painting = paint(Sitter(marks=((jaws, (110, 105, 60), Label.SKIN),)), beard="stubble")
    under_chin = paint.at(lambda x, y, z: np.hypot(x, np.hypot(y + 0.115, z - 0.05)) < 0.015)
    red, green, _ = painting.colours[under_chin].mean(0)
    assert 1.15 * green < red < 0.8 * Sitter.tone[0]


def test_a_pale_chin_is_no_beard_on_someone_who_surely_has_none(paint):
    def chin(x, y, z):
        return (y < -0.052) & (z > 0.015) & (np.hypot(x / 0.028, (y + 0.069) / 0.012) > 1)

    sitter = Sitter(marks=((chin, (190, 188, 185), Label.SKIN),))
    unseen = paint.at(lambda x, y, z: (y < -0.1) & (y > -0.125) & (np.abs(z - 0.05) < 0.012))
    doubted, sure = (paint(sitter, **each).colours[unseen] for each in ({}, {"beard": "none"}))
    warmths = [np.mean(each[:, 0] - each[:, 2]) for each in (doubted, sure)]
    assert warmths[0] < 0.5 * (Sitter.tone[0] - Sitter.tone[2]) < warmths[1]


def test_a_full_beard_under_a_dark_fringe_is_not_taken_for_shade(paint):
    def dark(x, y, z):
        return (y > -0.015) | (y < -0.045) & (np.hypot(x / 0.028, (y + 0.069) / 0.008) > 1)

    painting = paint(Sitter(marks=((dark, DARK, Label.SKIN),)), beard="beard")
    chin = paint.at(lambda x, y, z: (np.abs(y + 0.1) < 0.01) & (z > 0.05))
    assert painting.colours[chin, 0].mean() < 0.5 * Sitter.tone[0]


def test_a_face_of_a_few_pixels_gets_the_usual_features_and_no_smudges(paint):
    tiny = paint(Sitter(), Sitter().stance(side=48)).colours
    usual = paint_head(paint.canvas, [], paint.layout, np.array(Sitter.tone, float), None, {})[0]
    eyes = paint.at(lambda x, y, z: (np.abs(x) < 0.06) & (np.abs(y) < 0.03) & (z > 0.04))
    assert np.abs(tiny - usual.colours)[eyes].max() < 8


def test_a_large_photo_gives_a_sharper_face_than_its_working_copy():
    def freckles(x, y, z):
        return (np.sin(x * 2500) * np.sin(y * 2500) > 0.3) & (np.abs(y + 0.035) < 0.015)

    sitter = Sitter(marks=((freckles, (185, 135, 110), Label.SKIN),))
    small, file = sitter.stance(side=300), io.BytesIO()
    large = sitter.stance(side=1200).view
    Image.fromarray(large.photo).resize((2400, 2400)).save(file, "JPEG", quality=95)
    camera = replace(
        large.camera,
        intrinsics=np.diag([2, 2, 1]) @ large.camera.intrinsics,
        image_size=(2400, 2400),
    )
    view = replace(small.view, camera=camera, original=read_photo(file).original)
    portraits = [
        fit_head(MODEL, [each])[1][0].portrait for each in (small, replace(small, view=view))
    ]
    assert np.abs(portraits[0].landmarks - portraits[1].landmarks).mean() < 1
    soft, sharp = (cv2.resize(each.sharp, (1080, 1080))[520:580, 640:700, 1] for each in portraits)
    truth = cv2.resize(large.photo, (1320, 1320))[..., 1]
    match = cv2.matchTemplate(truth, sharp, cv2.TM_CCOEFF_NORMED).max()
    assert match > 0.8
    assert cv2.Laplacian(sharp, cv2.CV_32F).std() > 1.5 * cv2.Laplacian(soft, cv2.CV_32F).std()
