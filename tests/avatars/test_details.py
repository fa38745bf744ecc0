"""Straps, strappy heels, long coats and large prints are kept, and nothing is taken for them."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from bodycast.avatars.alignment import stances_of
from bodycast.avatars.builder import make_avatar
from bodycast.avatars.garments.cuts import Cut, fit_cut
from bodycast.avatars.garments.patterns import patterns_of
from bodycast.avatars.garments.shoes import make_shoes
from bodycast.avatars.garments.straps import with_straps
from bodycast.avatars.garments.wearing import find_worn
from bodycast.avatars.template.forms import BUST, KNEE, body_places, gown_form, reach_of
from bodycast.avatars.template.worn import Worn
from bodycast.avatars.texture.panels import repeat_print
from bodycast.geometry.raster import rasterize_mesh
from bodycast.results import decode_view
from bodycast_core.body.model import pose_body
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.camera import project, transform
from bodycast_core.records.parsing import Label
from made_people import SHIRT, SHOES, SKIN, Person, corner_colours

STRAPLESS = Cut(0.0, top=BUST + 0.04, sleeve=0.0)


@pytest.fixture(scope="module")
def strapless(person):
    wearer = Person(person.model)
    places = body_places(wearer.model)
    is_bare = (places[:, 1] > STRAPLESS.top) | (np.abs(places[:, 0]) > 0.19)
    wearer.colours[(wearer.colours == SHIRT).all(1) & is_bare] = SKIN
    wearer.padding[:] = 0
    wearer.params.pose_rotvecs[JOINT["left_shoulder"]] = (0, 0, -1)
    return decode_view(wearer.scanned())


def with_lines(view, across, colour=SHIRT, levels=(BUST, 0.56)):
    """The view with lines drawn up its chest, which the parsing has as skin."""
    size = view.photo.shape[1::-1]
    raster = rasterize_mesh(view.vertices_camera, view.model.faces, view.intrinsics, size)
    x, y, _ = cv2.split(raster.interpolate(body_places(view.model), view.model.faces))
    is_line = (np.abs(x[..., None] - across).min(2) < 0.005) & (y > levels[0]) & (y < levels[1])
    return replace(view, photo=np.where(is_line[..., None], np.uint8(colour), view.photo))


@pytest.mark.parametrize("across", [0.1, 0.13])
def test_thin_straps_are_found_where_they_are(strapless, across):
    stances = stances_of([with_lines(strapless, (-across, across))])
    straps = with_straps(STRAPLESS, Label.TOP, stances).straps
    assert (straps.foot, straps.top) == pytest.approx((across, across), abs=0.015)


@pytest.mark.parametrize(("across", "colour"), [((0.11,), SHIRT), ((-0.11, 0.11), (255, 255, 90))])
def test_a_bags_strap_and_a_chain_of_another_colour_are_no_straps(strapless, across, colour):
    stances = stances_of([with_lines(strapless, across, colour)])
    assert with_straps(STRAPLESS, Label.TOP, stances).straps is None


def test_faint_straps_are_found_if_both_show(strapless):
    faint = np.add(SKIN, 0.2 * np.subtract(SHIRT, SKIN))
    stances = stances_of([with_lines(strapless, (-0.11, 0.11), faint)])
    assert with_straps(STRAPLESS, Label.TOP, stances).straps is not None


def test_more_photos_do_not_make_straps_of_tan_lines(strapless):
    stances = stances_of([with_lines(strapless, (-0.11, 0.11), np.multiply(SKIN, 0.95))])
    assert with_straps(STRAPLESS, Label.TOP, 4 * stances).straps is None


def test_straps_go_over_both_shoulders_as_part_of_the_top(strapless):
    avatar = make_avatar([with_lines(strapless, (-0.11, 0.11))], atlas_size=1024)
    top = next(part for part in avatar.parts if part.name == "top")
    points = avatar.body.bind_vertices[np.unique(avatar.model.faces[top.faces])]
    high = points[points[:, 1] > avatar.body.bind_joints[JOINT["left_shoulder"], 1]]
    assert (high[:, 0] > 0).mean() == pytest.approx(0.5, abs=0.1)
    assert np.ptp(np.abs(high[:, 0])) < 0.045 and np.ptp(high[:, 2]) > 0.08


@pytest.mark.parametrize("is_strappy", [False, True])
def test_heels_with_skin_between_their_pieces_are_open_and_have_an_ankle_strap(person, is_strappy):
    wearer = Person(person.model)
    heights = wearer.rest.vertices[:, 1] - wearer.rest.vertices[:, 1].min()
    wearer.colours[heights < 0.4] = SKIN
    wearer.colours[(heights < 0.035) | is_strappy & (np.abs(heights - 0.09) < 0.015)] = SHOES
    stance = stances_of([decode_view(wearer.scanned())])[0]
    stance.params.pose_rotvecs[[JOINT["left_ankle"], JOINT["right_ankle"]], 0] = 0.15
    stance = replace(stance, body=pose_body(wearer.model, stance.params))
    shoes = make_shoes(wearer.model, [stance], Worn(shoes="heel", heeled=True)).part
    assert shoes.kind == "heel" and "left_heel" in shoes.island_names
    assert ("left_ankle_strap" in shoes.island_names) == is_strappy != shoes.hides.any()


def test_a_long_coat_that_shows_only_beside_the_legs_keeps_its_length(person):
    coat = patterns_of(Worn(outerwear="open"), {}, is_seated=False)[-1]
    true = replace(coat.usual, hem=KNEE - 0.05, gap=0.07, waist_gap=0.13, hem_gap=0.18)
    places = gown_form(person.model).places
    places = places[places[:, 2] > 0]
    votes = np.where(true.beyond(places) < 0, 4e-4, -4e-4)
    found = fit_cut(coat.usual, coat.ranges, places, votes, coat.starts)
    assert found.hem == pytest.approx(true.hem, abs=0.03)


@pytest.mark.parametrize("columns", [np.s_[20:70], np.s_[10:45]])
def test_a_print_across_a_skirt_is_repeated_behind_but_a_bag_on_one_side_is_not(columns):
    colours, confidence = np.full((100, 200, 3), 220, np.float32), np.zeros((100, 200), np.float32)
    colours[5:15, columns] = colours[50:90, columns] = 30
    confidence[:, :100] = 1
    drops = np.indices(confidence.shape, np.float32)[0] * 0.005 - 0.1
    panels = [np.s_[:, :100], np.s_[:, 100:]]
    repeat_print(colours, confidence, drops, np.ones(drops.shape, bool), panels)
    back = colours[:, :99:-1, 0]
    assert (back[:20] > 219).all()
    assert (back[50:90, columns] < 31).all() if columns.stop > 50 else (back == 220).all()


def test_a_print_is_repeated_whatever_lies_above_the_neckline():
    rows, columns = np.indices((200, 200))
    is_cloth, is_front = rows > 20, columns < 100
    drops = np.where(is_cloth, 0.004 * (rows - 40), 9).astype(np.float32)
    is_ink = is_front & (rows % 40 > 20) & (rows < 180)
    colours = np.dstack([np.where(is_ink, 20, 220)] * 3).astype(np.float32)
    panels = [np.s_[:, :100], np.s_[:, 100:]]
    repeat_print(colours, (is_front & is_cloth).astype(np.float32), drops, is_cloth, panels)
    assert np.abs(colours[60:, 100:] - colours[60:, :100]).max() < 1


def test_high_peaks_hang_from_straps_and_a_high_edge_without_any_sinks(strapless):
    stances, high = stances_of([strapless]), replace(STRAPLESS, top=BUST + 0.09)
    for top in (BUST + 0.075, BUST + 0.09):
        assert with_straps(replace(high, top=top, plunge=0.08), Label.TOP, stances).straps
    bare = with_straps(replace(high, top=BUST + 0.08), Label.TOP, stances)
    assert bare.straps is None and bare.top == pytest.approx(BUST + 0.07)


@pytest.mark.parametrize("is_sleeved", [False, True])
def test_sleeves_below_bare_shoulders_are_kept_if_they_show(person, strapless, is_sleeved):
    wearer, places = Person(person.model), body_places(person.model)
    reach = reach_of(places)
    is_cloth = (places[:, 1] < STRAPLESS.top) & (reach < 0) | is_sleeved & (
        abs(reach - 0.16) < 0.1
    )
    wearer.colours[(wearer.colours == SHIRT).all(1) & ~is_cloth] = SKIN
    wearer.padding[:], wearer.params, wearer.outfit = 0, strapless.params, {"top_sleeve": 0.3}
    avatar = make_avatar([decode_view(wearer.scanned())], atlas_size=1024, hair_cards=False)
    top = next(part for part in avatar.parts if part.name == "top")
    is_covered = np.isin(np.arange(len(person.model.faces)), top.hides)
    on_faces = reach[person.model.faces].mean(1)
    assert is_covered[abs(on_faces - 0.16) < 0.02].mean() == pytest.approx(
        int(is_sleeved), abs=0.1
    )
    assert not is_covered[
        (abs(on_faces) < 0.03) & (places[person.model.faces[:, 0], 1] > 0.47)
    ].any()


def test_a_chosen_collar_gives_a_strapless_top_a_neck(strapless):
    avatar = make_avatar([strapless], atlas_size=1024, chosen={"collar": "shirt"})
    assert [part.kind for part in avatar.parts if part.name == "top"] == ["shirt"]


def test_a_trainers_thin_white_sole_is_all_of_its_sole_and_none_of_its_upper(scanned):
    view = decode_view(scanned)
    is_shoe = view.parsing.classes == Label.SHOES
    is_sole = is_shoe & ~np.roll(is_shoe, -4, 0)
    photo = np.where(is_sole[..., None], np.uint8(235), view.photo)
    view = replace(view, maps=replace(view.maps, albedo_front=photo))
    avatar = make_avatar([view], atlas_size=1024, chosen={"shoes": "trainer"})
    (faces,) = (part.faces for part in avatar.parts if part.name == "shoes")
    heights = avatar.model.template[avatar.model.faces[faces], 1]
    heights, greens = heights - heights.min(), corner_colours(avatar)[faces][..., 1]
    assert np.median(greens[heights < 0.008]) > 200
    assert np.quantile(greens[heights > 0.035], 0.9) < SHOES[1] + 40


def test_a_necklace_is_not_printed_on_the_chest_and_a_broad_tattoo_is(strapless):
    def darkest(view):
        avatar = make_avatar([view], atlas_size=1024, hair_cards=False)
        x, y, z = body_places(view.model).T
        on_chest = (np.abs(x) < 0.08) & (np.abs(y - 0.45) < 0.03) & (z > 0.03)
        faces = view.model.faces
        return corner_colours(avatar)[: len(faces)][on_chest[faces]][:, 0].min()

    def marked(across):
        photo = with_lines(strapless, across, (90, 60, 50), (0.43, 0.47)).photo
        return replace(strapless, photo=photo, maps=replace(strapless.maps, albedo_front=photo))

    assert darkest(marked((-0.04, 0.04))) > SKIN[0] - 10
    assert darkest(marked(np.linspace(0.02, 0.05, 6))) < SKIN[0] - 30


@pytest.mark.parametrize(("lens", "kind"), [(15, "dark"), (200, "clear")])
def test_lenses_that_are_far_darker_than_the_skin_are_dark_whatever_is_said(scanned, lens, kind):
    view = decode_view(scanned)
    eyes = view.body.joints[[JOINT["left_eye_smplhf"], JOINT["right_eye_smplhf"]]]
    photo, classes = view.photo.copy(), view.parsing.classes.copy()
    for x, y in project(transform(view.camera.camera_from_world, eyes), view.intrinsics).astype(
        int
    ):
        classes[y - 5 : y + 6, x - 7 : x + 8], photo[y - 5 : y + 6, x - 7 : x + 8] = (
            Label.GLASSES,
            15,
        )
        classes[y - 4 : y + 5, x - 6 : x + 7], photo[y - 4 : y + 5, x - 6 : x + 7] = (
            Label.SKIN,
            lens,
        )
        classes[y - 5 : y - 2, x - 7 : x + 8] = Label.GLASSES
    parsing = replace(view.parsing, classes=classes, outfit={"glasses": "clear"})
    (stance,) = stances_of([replace(view, photo=photo, parsing=parsing)])
    assert find_worn([stance], {}).glasses == kind
    stance.params.pose_rotvecs[JOINT["head"]] = 0, 1.3, 0  # from the side, dark frames are all
    turned = replace(stance, body=pose_body(view.model, stance.params))
    assert find_worn([turned], {}).glasses == "clear"
