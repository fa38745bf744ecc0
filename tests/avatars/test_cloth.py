"""A garment's front is seen on a flat canvas of 3 mm texels; its back must follow from it."""

import numpy as np
import pytest

from bodycast.avatars.garments.borders import moved_borders
from bodycast.avatars.garments.islands import without_islands
from bodycast.avatars.texture.cloth import Cloth, continue_cloth
from bodycast.avatars.texture.matting import confirmed_classes
from bodycast.avatars.texture.packing import CELLS, pack_square
from bodycast.avatars.texture.projection import Seen
from bodycast.avatars.texture.strays import find_straps
from bodycast_core.records.parsing import UNLABELLED, Label

ROWS, COLUMNS = np.mgrid[:180, :260]
FRONT, BACK = np.s_[:, 10:110], np.s_[10:-10, 150:250]
FALLBACK = np.array([1.0, 2, 3])


def continued(picture, seen=FRONT, kind="print", **traits):
    """The colours and slopes of a garment whose front looks like a grey or an RGB picture."""
    confidence = np.zeros(ROWS.shape, np.float32)
    confidence[seen] = 1
    colours = (np.atleast_3d(picture) * np.dstack([confidence] * 3)).astype(np.float32)
    flanks = (np.abs(COLUMNS - 60) > 17).astype(np.float32)
    cloth = Cloth(ROWS >= 0, (0.003 * ROWS).astype(np.float32), flanks, 0.003, **traits)
    return continue_cloth(Seen(colours, 0 * colours[..., :2], confidence), cloth, FALLBACK, kind)


def strongest_wave(grey):
    """The cycles a texel, down and across, of the wave that a picture has most of."""
    spectrum = np.abs(np.fft.rfft2(grey - grey.mean(), (512, 512)))
    row, column = np.unravel_index(spectrum.argmax(), spectrum.shape)
    return np.array([np.fft.fftfreq(512)[row], column / 512])


def test_a_belt_goes_all_the_way_round():
    belted = np.where(np.abs(ROWS - 90) < 6, 30, 200)
    away = np.abs(np.abs(ROWS - 90) - 5.5) > 2
    assert np.abs(continued(belted)[0][..., 0] - belted)[BACK][away[BACK]].max() < 10


@pytest.mark.parametrize("dots", [0, 90])
def test_a_belt_that_sags_goes_round_once(dots):
    cloth = 220 - dots * (np.hypot(ROWS % 8 - 4, COLUMNS % 8 - 4) < 2.5)
    is_belt = np.abs(ROWS - 125 - 8 * np.sin(COLUMNS / 38)) < 3
    back = continued(np.where(is_belt, 20, cloth), label=Label.DRESS)[0][:, 150:250, 0]
    rows = np.flatnonzero((back < 60).any(1))
    assert 4 <= len(rows) <= 10
    assert np.abs(rows - 130).max() < 9
    assert back[rows].max() < 60


def test_a_belt_on_a_waistband_goes_round_though_no_cloth_is_above_it():
    is_belt = 20 + 4 * np.sin(COLUMNS / 38) > ROWS
    seen = np.s_[10:, 10:110]
    back = continued(np.where(is_belt, 20, 200), seen, label=Label.TROUSERS)[0]
    assert back[13:18, 150:250].max() < 60
    assert back[30:, 150:250].min() > 170


def test_the_widest_part_of_a_print_is_neither_a_band_nor_a_belt():
    is_print = np.abs(COLUMNS - 60) < 54 - 1.3 * np.abs(ROWS - 125)
    assert continued(np.where(is_print, 40, 220), label=Label.DRESS)[0][BACK].min() > 170


def test_a_sunlit_spot_is_not_strewn_over_a_patterned_back():
    is_sunlit = (np.abs(ROWS - 90) < 35) & (COLUMNS > 75)
    back = continued(np.where(COLUMNS % 6 < 3, 30, 130) + 110 * is_sunlit)[0][BACK]
    assert (back > 170).mean() < 0.01


def test_a_shirt_tied_over_plain_trousers_is_painted_out_but_not_a_print():
    is_shirt = (ROWS < 60) & (COLUMNS < 60)
    picture, seen = np.where(is_shirt, 200, 30), np.s_[4:, 10:160]
    assert continued(picture, seen, "plain", label=Label.TROUSERS)[0][is_shirt].max() < 50
    assert continued(picture, seen, "print", label=Label.TROUSERS)[0][10:50, 20:50].min() > 180


def test_a_strap_on_bare_skin_is_found_whole_and_a_tattoo_is_not():
    is_strap, is_tattoo = np.abs(COLUMNS - 30) < 2, np.hypot(ROWS - 90, COLUMNS - 80) < 9
    found = find_straps(is_strap | is_tattoo, ROWS < 6)
    assert found[is_strap].all()
    assert not found[is_tattoo].any()


def test_a_rip_at_the_knee_stays():
    is_rip = (ROWS > 110) & (COLUMNS < 60)
    colours = continued(
        np.where(is_rip, 200, 30), np.s_[:, 10:160], "plain", label=Label.TROUSERS
    )[0]
    assert colours[120:170, 20:50].min() > 180


def test_the_buttons_of_a_striped_shirt_stay_in_front():
    striped = np.where(ROWS % 40 < 20, 40, 220)
    is_button = np.hypot(ROWS % 20 - 10, COLUMNS - 60) < 2.5
    back = continued(np.where(is_button, 260 - striped, striped), kind="all-over")[0][..., 0]
    assert (np.abs(back - striped) > 90)[BACK][(np.abs(ROWS % 20 - 10) < 5)[BACK]].sum() == 0


def test_level_stripes_meet_behind():
    striped = np.where(ROWS % 12 < 6, 40, 220)
    assert np.abs(continued(striped)[0][..., 0] - striped)[BACK].mean() < 8


@pytest.mark.parametrize("seed", range(5))
def test_stripes_keep_their_width_direction_and_contrast(seed):
    rng = np.random.default_rng(seed)
    angle, period = rng.uniform(-1.2, 1.2), rng.uniform(6, 18)
    wave = np.array([np.sin(angle), np.cos(angle)]) / period
    striped = 130 + 80 * np.sin(2 * np.pi * (wave[0] * ROWS + wave[1] * COLUMNS))
    back = continued(striped)[0][BACK][..., 0]
    assert np.linalg.norm(strongest_wave(back) - wave) < 0.12 / period
    assert back.std() > 0.8 * striped.std()


def test_dots_stay_dots():
    dotted = np.where(np.hypot(ROWS % 14 - 7, COLUMNS % 14 - 7) < 4, 30, 200)
    back = continued(dotted)[0][BACK][..., 0]
    assert (back < 60).mean() == pytest.approx((dotted < 60).mean(), rel=0.2)


@pytest.mark.parametrize("ground, ink", [(235, 20), (20, 235), (150, 60)])
def test_a_print_and_buttons_stay_in_front(ground, ink):
    is_print = (np.abs(ROWS - 60) < 30) & (np.abs(COLUMNS - 60) < 32) & ((ROWS + COLUMNS) % 9 < 5)
    is_print |= np.hypot(ROWS % 30 - 15, COLUMNS - 60) < 3
    printed = np.where(is_print, ink, ground)
    colours = continued(printed)[0][..., 0]
    assert np.abs(colours[BACK] - ground).max() < 6
    assert np.abs(colours - printed)[FRONT].mean() < 4


@pytest.mark.parametrize("colour", [(240, 240, 236), (22, 22, 26), (190, 40, 50)])
def test_a_plain_garment_has_one_colour_under_uneven_light(colour):
    light = 1 - 0.2 * COLUMNS / 110 - 0.1 * ROWS / 180
    colours = continued(light[..., None] * colour)[0]
    for side in (FRONT, BACK):
        assert np.abs(colours[side] - colours[BACK].mean((0, 1))).mean() < 0.012 * max(colour) + 1
    assert np.abs(colours[BACK].mean((0, 1)) / colour - 0.83).max() < 0.06


def test_a_strap_that_comes_in_over_plain_cloth_is_painted_out_and_a_badge_is_kept():
    is_strap = (COLUMNS < 30) & (np.abs(ROWS - 40 - COLUMNS) < 4)
    is_badge = np.hypot(ROWS - 120, COLUMNS - 88) < 7
    colours = continued(np.where(is_strap | is_badge, 20, 200))[0][..., 0]
    assert colours[is_strap].min() > 180
    assert colours[is_badge].max() < 30


def test_a_zip_beside_the_midline_is_no_stray():
    is_zip = (np.abs(COLUMNS - 106) < 2) & (ROWS > 100)
    assert continued(np.where(is_zip, 220, 30))[0][is_zip].min() > 200


def test_a_words_last_letter_is_no_stray():
    is_word = (np.abs(ROWS - 60) < 8) & (COLUMNS > 30) & (COLUMNS % 12 < 7) & (COLUMNS < 110)
    assert continued(np.where(is_word, 20, 200))[0][is_word].max() < 30


def test_broad_stripes_that_sag_in_front_are_clean_behind():
    striped = np.where((ROWS + 3 * np.sin(COLUMNS / 20)) % 50 < 25, 30, 220)
    back = continued(striped)[0][BACK][..., 0]
    assert np.median(back.std(1)) < 5
    assert back.mean(1).std() > 80


def test_the_folds_that_plain_cloth_gets_behind_have_its_hue():
    tinges = np.random.default_rng(0).normal(0, 14, (18, 26, 3)).repeat(10, 0).repeat(10, 1)
    back = continued(np.add((150, 60, 90), tinges))[0][BACK]
    assert (back[..., 1] / back[..., 0]).std() < 0.02


def test_a_crease_goes_into_the_slopes():
    slopes = continued(200 - 40 * np.exp(-(((ROWS - 90) / 2.5) ** 2)))[1]
    assert slopes[88, 60, 1] < -0.02  # above a groove the cloth faces down
    assert slopes[92, 60, 1] > 0.02
    assert np.abs(slopes[40, 60]).max() < 0.002


def test_cloth_that_nothing_shows_has_the_fallback_colour():
    assert np.allclose(continued(0 * ROWS + 99, np.s_[:0])[0], FALLBACK, atol=0.01)


def test_a_border_that_the_parser_misplaced_is_doubted():
    photo = np.where(COLUMNS[..., None] < 130, (200, 30, 30), (30, 30, 200)).astype(np.uint8)
    classes = np.where(COLUMNS < 136, Label.TOP, Label.BAG).astype(np.uint8)
    photo[np.hypot(ROWS - 90, COLUMNS - 124) < 3] = (30, 30, 200)  # a button, which stays
    confirmed = confirmed_classes(classes, photo, 0.0035)
    is_wrong = (COLUMNS >= 130) & (COLUMNS < 136)
    assert (confirmed == np.where(is_wrong, UNLABELLED, classes)).all()


def test_a_jacket_gives_up_the_skirt_that_it_ran_on_over_and_keeps_its_print():
    is_navy = (ROWS > 110) | (np.hypot(ROWS - 40, COLUMNS - 130) < 12)
    photo = np.where(is_navy[..., None], (20, 40, 80), (230, 90, 90)).astype(np.uint8)
    true = np.where(ROWS > 110, Label.SKIRT, Label.OUTERWEAR).astype(np.uint8)
    parsed = np.where((ROWS < 140) & (COLUMNS < 90), np.uint8(Label.OUTERWEAR), true)
    assert (moved_borders(parsed, photo, 0.004) != true).sum() < 5  # a median rounds corners


@pytest.mark.parametrize(
    ("cloth", "shin"), [((190, 150, 120), Label.SKIN), ((30, 40, 90), Label.TROUSERS)]
)
def test_a_shin_is_no_part_of_shorts_of_its_colour_but_jeans_go_on_below_a_rip(cloth, shin):
    is_shin = (ROWS > 100) & (ROWS < 150)
    parsed = np.where((ROWS < 80) | is_shin, Label.TROUSERS, Label.SKIN).astype(np.uint8)
    photo = np.where((parsed == Label.SKIN)[..., None], (190, 150, 120), cloth).astype(np.uint8)
    assert (without_islands(parsed, photo, 0.004) == np.where(is_shin, shin, parsed)).all()


def test_a_dress_goes_on_below_a_coat_though_the_leggings_have_its_colour():
    labels = np.array([Label.DRESS, Label.OUTERWEAR, Label.DRESS, Label.TROUSERS], np.uint8)
    parsed = np.where(np.abs(COLUMNS - 130) > 60, labels[1], labels[ROWS // 45])
    assert (
        without_islands(parsed, np.full((*ROWS.shape, 3), 20, np.uint8), 0.004) == parsed
    ).all()


def test_a_held_thing_is_taken_off_the_middle_of_a_skirt_and_a_tie_stays_on_a_top():
    is_blot, seen = (np.abs(COLUMNS - 60) < 9) & (np.abs(ROWS - 70) < 12), np.s_[60:, 10:110]
    skirt, top = (
        continued(np.where(is_blot, 220, 40), seen, "plain", label=each)[0][72, 60, 0]
        for each in (Label.SKIRT, Label.TOP)
    )
    assert skirt < 60 < 200 < top


def test_cloth_that_the_photo_burns_out_keeps_its_colour_and_a_white_print_stays():
    greyness = np.clip((40 - COLUMNS) / 15, 0, 1)[..., None]
    picture = (1 - greyness) * (130, 215, 140) + greyness * 165
    picture[80:100, 70:90] = 250
    colours = continued(picture)[0]
    assert np.abs(colours[:, 12:25] - (130, 215, 140)).max() < 15
    assert colours[85:95, 75:85].min() > 225


def test_a_narrow_neckline_that_parses_as_the_top_is_skin_and_a_print_is_not():
    is_neck = np.abs(COLUMNS - 100) < 0.2 * (80 - ROWS)
    is_print = np.hypot(ROWS - 110, COLUMNS - 100) < 8
    is_tan = (ROWS < 30) | is_neck | is_print
    photo = np.where(is_tan[..., None], (200, 150, 120), (30, 40, 90)).astype(np.uint8)
    parsed = np.where(ROWS + 0 * COLUMNS < 30, Label.SKIN, Label.TOP).astype(np.uint8)
    moved = moved_borders(parsed, photo, 0.004)
    assert (moved[:70][is_neck[:70]] == Label.SKIN).all() and (moved[is_print] == Label.TOP).all()


def test_a_lock_of_hair_is_taken_off_a_top_and_a_tie_is_not():
    is_lock, is_tie = (ROWS < 90) & (np.abs(COLUMNS - 50) < 4), np.abs(COLUMNS - 150) < 5
    is_dark = (ROWS < 30) | is_lock | is_tie
    photo = np.where(is_dark[..., None], (20, 20, 20), (230, 230, 230)).astype(np.uint8)
    above = np.where(COLUMNS < 100, Label.HAIR, Label.OUTERWEAR)
    moved = moved_borders(np.where(ROWS < 30, above, Label.TOP).astype(np.uint8), photo, 0.004)
    assert (moved[30:88][is_lock[30:88]] == Label.BAG).all()
    assert (moved[31:][~is_lock[31:]] == Label.TOP).all()


def test_a_bib_is_not_cut_off_from_its_trousers():
    is_blue = (ROWS > 120) | ((ROWS > 60) & (np.abs(COLUMNS - 130) < 35))
    photo = np.where(is_blue[..., None], (30, 80, 200), (20, 20, 20)).astype(np.uint8)
    classes = np.where(ROWS > 120, Label.TROUSERS, Label.TOP).astype(np.uint8)
    assert (moved_borders(classes, photo, 0.004) == classes).all()
    assert (confirmed_classes(classes, photo, 0.004) == classes).all()


@pytest.mark.parametrize("seed", range(10))
def test_packed_islands_fit_and_never_overlap(seed):
    rng = np.random.default_rng(seed)
    extents = rng.uniform(0, 1, (rng.integers(15, 80), 2)) ** 2
    scale, corners, sizes = pack_square(extents)
    taken = np.zeros((CELLS, CELLS), int)
    for (left, top), (width, height) in zip(corners, sizes, strict=True):
        taken[top : top + height, left : left + width] += 1
    assert taken.max() == 1
    assert taken.sum() == sizes.prod(1).sum() > 0.55 * CELLS**2
    assert (sizes >= scale * extents + 1).all()


@pytest.mark.parametrize("label, penumbra", [(Label.TOP, 16), (Label.TROUSERS, 1)])
def test_a_deep_shadow_is_painted_out(label, penumbra):
    light = 1 - 0.9 * ((ROWS - 120) / penumbra).clip(0, 1)
    colours = continued(light[..., None] * (90, 130, 170), kind="plain", label=label)[0]
    assert colours[150:, 20:, 2].min() > 130


def test_a_black_hem_with_an_edge_is_no_shadow():
    picture = np.where(ROWS[..., None] > 120, 15, (90, 130, 170))
    assert continued(picture, kind="plain")[0][130:, 20:].max() < 30


@pytest.mark.parametrize("colour", [(220, 10, 20), (120, 215, 135), (20, 40, 200)])
def test_glare_leaves_no_grey_patch_on_vivid_cloth(colour):
    glare = 45 * np.exp(-((np.hypot(ROWS - 90, COLUMNS - 80) / 20) ** 2))[..., None]
    picture = colour + glare * (1 - np.divide(colour, max(colour))) ** 0.5
    colours = continued(picture, kind="plain")[0]
    lit, behind = colours[90, 80], colours[BACK].mean((0, 1))
    assert np.abs(lit / lit.sum() - behind / behind.sum()).max() < 0.015


def test_a_thin_lock_is_painted_out_beside_white_letters():
    is_word = (np.abs(ROWS - 60) < 8) & (COLUMNS > 24) & (COLUMNS % 12 < 7) & (COLUMNS < 100)
    is_lock = (ROWS < 100) & (np.abs(COLUMNS - 12 - ROWS / 20) < 2)
    colours = continued(np.where(is_word, 240, np.where(is_lock, 10, 80)))[0]
    assert colours[is_lock].min() > 70 and colours[is_word].min() > 220


def test_a_patch_of_sun_on_plain_cloth_fades_but_a_faint_print_and_a_button_stay():
    is_patch = np.hypot((ROWS - 90) / 6, COLUMNS - 60) < 3
    is_button = np.hypot(ROWS - 40, COLUMNS - 60) < 3
    picture = np.where(is_patch | is_button, 2.0, 1)[..., None] * (60, 80, 110)
    plain, printed = (continued(picture, kind=kind)[0][..., 2] for kind in ("plain", "print"))
    assert plain[is_patch].max() < 135
    assert min(plain[40, 60], printed[90, 60]) > 190


def test_a_black_mark_in_the_glare_on_vivid_cloth_is_no_darker_than_black():
    picture = np.where(ROWS[..., None] < 60, (255, 70, 75), (200, 20, 25))
    picture[20:33, 40:60] = 10, 8, 8
    assert continued(picture)[0].min() >= 0


def test_dark_ink_on_vivid_cloth_that_is_said_to_be_plain_is_no_shade():
    is_ink = np.hypot((ROWS - 90) / 6, COLUMNS - 60) < 3
    picture = np.where(is_ink[..., None], (60, 35, 28), (170, 70, 40))
    assert continued(picture, kind="plain")[0][90, 60, 0] < 80
