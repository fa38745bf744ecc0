"""An exact scan of known clothes gives them back as parts, which stay in order as they move."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.interpolate import griddata
from scipy.sparse.csgraph import connected_components
from scipy.spatial import ConvexHull, cKDTree

from bodycast.avatars.alignment import stances_of
from bodycast.avatars.builder import make_avatar
from bodycast.avatars.garments.clearance import clearing_swing
from bodycast.avatars.garments.cuts import Cut, fit_cut
from bodycast.avatars.garments.dress_form import dress_gown, dress_legs
from bodycast.avatars.garments.hanging import hull_radii
from bodycast.avatars.garments.patterns import patterns_of
from bodycast.avatars.garments.wearing import find_worn, relabelled
from bodycast.avatars.template.forms import BUST, body_places, gown_form, legs_form
from bodycast.avatars.template.worn import Worn
from bodycast.evaluation.figures import depth_range
from bodycast.evaluation.show_through import show_through
from bodycast.geometry.laplacians import edges_of
from bodycast.geometry.raster import rasterize_mesh
from bodycast.photo import decode
from bodycast.results import decode_view
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.camera import transform
from bodycast_core.geometry.clipping import boundary_of, clip_mesh
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import face_normals, grid_faces, quad_starts
from bodycast_core.geometry.rotations import rotvecs_to_matrices
from bodycast_core.options import OPTIONS, WORN
from bodycast_core.records.parsing import KINDS, Label
from bodycast_core.smplx_file import load_smplx
from made_people import (
    COAT,
    HEM_METRES,
    PADDING_METRES,
    SHIRT,
    SKIN,
    SKIRT,
    TROUSERS,
    Person,
    corner_colours,
    tube,
)
from smplx_stand_in import write_stand_in

CLOTHES = {"top", "outerwear", "trousers", "skirt", "dress", "scarf"}


def overlap(avatar, scanned):
    camera, true = scanned.camera, scanned.scan.depth_front > 0
    vertices = transform(camera.camera_from_world, avatar.body.vertices)
    found = depth_range(vertices, avatar.model.faces, camera.intrinsics, true.shape)[0] > 0
    return (found & true).sum() / (found | true).sum()


def garments(avatar):
    return {part.name: part for part in avatar.parts if part.name in CLOTHES}


def at_rest(avatar, name):
    """A garment's vertices in the T-pose."""
    vertices = pose_body(avatar.model, BodyParams.t_pose(avatar.params.shape)).vertices
    return vertices[np.unique(avatar.model.faces[garments(avatar)[name].faces])]


def pieces_of(avatar, name):
    """The vertices in the T-pose of each of a garment's separate pieces, from the largest."""
    faces = avatar.model.faces[garments(avatar)[name].faces]
    pieces = connected_components(edges_of(faces, len(avatar.model.template)))[1]
    rest = pose_body(avatar.model, BodyParams.t_pose(avatar.params.shape)).vertices
    return sorted((rest[pieces == each] for each in np.unique(pieces[faces])), key=len)[::-1]


def level(person, joint):
    return person.rest.joints[JOINT[joint], 1]


@pytest.fixture(scope="module")
def skirted(person):
    wearer = Person(person.model, has_skirt=True)
    scanned = wearer.scanned()
    return wearer, scanned, make_avatar([decode_view(scanned)])


def in_open_jacket(person):
    """Its sides are 12 cm apart."""
    wearer = Person(person.model)
    x, _, z = wearer.rest.vertices.T
    wearer.colours[(wearer.colours == SHIRT).all(1) & ((np.abs(x) > 0.06) | (z < 0))] = COAT
    wearer.outfit["outerwear"] = "cape"  # which its sleeves belie
    return wearer


@pytest.fixture(scope="module")
def coated(person):
    return make_avatar([decode_view(in_open_jacket(person).scanned())])


def test_a_shirt_and_trousers_fill_the_outline_and_the_shirt_is_padded(person, scanned, avatar):
    assert set(garments(avatar)) == {"top", "trousers"}
    assert overlap(avatar, scanned) > 0.94
    top = at_rest(avatar, "top")
    standoffs, nearest = cKDTree(person.rest.vertices).query(top)
    assert np.median(standoffs[person.shirt[nearest]]) == pytest.approx(PADDING_METRES, abs=0.006)
    assert top[:, 0].max() == pytest.approx(person.rest.joints[JOINT["left_wrist"], 0], abs=0.025)


def test_a_garment_is_mostly_quads_with_a_rim_and_four_weights(avatar):
    model = avatar.model
    assert np.allclose(model.weights.sum(1), 1, atol=1e-5)
    assert (model.weights > 0).sum(1).max() <= 4
    for part in garments(avatar).values():
        faces = model.faces[part.faces]
        assert 2 * len(quad_starts(faces)) > 0.8 * len(faces)
        assert np.linalg.norm(face_normals(model.template, faces), axis=1).min() > 0
        assert len(part.hides) > 1000


def test_a_skirt_keeps_its_outline_and_its_hem(skirted):
    wearer, scanned, avatar = skirted
    assert set(garments(avatar)) == {"top", "skirt"}
    assert overlap(avatar, scanned) > 0.94
    drop = level(wearer, "left_hip") - at_rest(avatar, "skirt")[:, 1].min()
    assert drop == pytest.approx(HEM_METRES, abs=0.03)


def test_an_open_jacket_is_open_and_the_top_goes_on_under_it(person, coated):
    assert garments(coated)["outerwear"].kind == "open"
    x, y, z = at_rest(coated, "outerwear").T
    chest = np.abs(y - level(person, "spine2")) < 0.05
    assert np.abs(x[chest & (z > 0.05)]).min() == pytest.approx(0.06, abs=0.02)
    _, top_y, top_z = at_rest(coated, "top").T
    assert z[chest].min() < top_z[np.abs(top_y - level(person, "spine2")) < 0.05].min() < -0.05
    assert np.isin(garments(coated)["outerwear"].hides, garments(coated)["top"].faces).sum() > 500


def test_a_jacket_has_lapels_that_lie_over_it(person, coated):
    jacket, collar = pieces_of(coated, "outerwear")
    assert collar[:, 1].min() < level(person, "spine3")
    assert collar[:, 1].max() > level(person, "neck")
    assert cKDTree(jacket).query(collar)[0].max() < 0.025


@pytest.mark.parametrize(
    ("collar", "reach", "lift"), [("shirt", 0.04, 0.02), ("hood", 0.15, 0.07)]
)
def test_a_collar_or_a_hood_lies_round_the_neck_of_the_top(person, scanned, collar, reach, lift):
    avatar = make_avatar([decode_view(scanned)], chosen={"collar": collar})
    top, turned = pieces_of(avatar, "top")
    assert garments(avatar)["top"].kind == collar
    behind = turned[turned[:, 2] < person.rest.joints[JOINT["neck"], 2] - 0.03]
    assert 0.6 * reach < np.ptp(behind[:, 1]) < 2 * reach
    assert turned[:, 0].min() < -0.05 and turned[:, 0].max() > 0.05
    assert lift / 4 < cKDTree(top).query(turned)[0].max() < lift


def test_a_hood_is_the_jackets_if_that_shows_beside_the_neck(person):
    wearer = in_open_jacket(person)
    avatar = make_avatar([decode_view(wearer.scanned())], chosen={"collar": "hood"})
    assert len(pieces_of(avatar, "top")) == 1
    hood = pieces_of(avatar, "outerwear")[1]
    assert np.ptp(hood[hood[:, 2] < -0.06, 1]) > 0.15


@pytest.mark.parametrize("half_width, drop, is_bow", [(0.05, 0.02, True), (0.025, 0.3, False)])
def test_a_bow_tie_is_made_and_a_necktie_is_not_taken_for_one(person, half_width, drop, is_bow):
    view = decode_view(in_open_jacket(person).scanned(size=(600, 900)))
    raster = rasterize_mesh(view.vertices_camera, person.model.faces, view.intrinsics, (600, 900))
    x, y, _ = np.moveaxis(raster.interpolate(body_places(person.model), person.model.faces), 2, 0)
    is_tie = ((np.abs(x) < half_width) & (y < 0.505) & (y > 0.485 - drop))[..., None]
    photo = np.where(is_tie, np.uint8((90, 10, 120)), view.photo)
    view = replace(view, photo=photo, maps=replace(view.maps, albedo_front=photo))
    avatar = make_avatar([view], chosen={"collar": "shirt"}, atlas_size=1024, hair_cards=False)
    pieces = pieces_of(avatar, "top")
    assert len(pieces) == 2 + is_bow
    if is_bow:
        (faces,) = (part.faces for part in avatar.parts if part.name == "top")
        assert corner_colours(avatar)[faces[-1], 0] == pytest.approx((90, 10, 120), abs=15)
        bow = min(pieces, key=len)
        assert np.ptp(bow, axis=0)[:2] == pytest.approx((0.104, 0.048), abs=0.008)
        assert bow[:, 1].mean() == pytest.approx(level(person, "neck") - 0.05, abs=0.03)


def test_a_tops_hood_lies_whole_over_a_jacket(person, monkeypatch):
    def with_hooded_top(stances, chosen):
        return replace(find_worn(stances, chosen), collar="hood", hooded_coat=False)

    monkeypatch.setattr("bodycast.avatars.builder.find_worn", with_hooded_top)
    avatar = make_avatar([decode_view(in_open_jacket(person).scanned())])
    hood, jacket = pieces_of(avatar, "top")[1], pieces_of(avatar, "outerwear")[0]
    rest = pose_body(avatar.model, BodyParams.t_pose(avatar.params.shape)).vertices
    shown = rest[np.unique(avatar.model.faces[avatar.is_shown])]
    assert cKDTree(shown).query(hood)[0].max() == 0
    tip = hood[hood[:, 1].argmin()]
    assert (
        tip[2] < jacket[np.linalg.norm(jacket[:, :2] - tip[:2], axis=1) < 0.015, 2].min() + 0.003
    )


@pytest.mark.parametrize("aside", [0, 0.025])
def test_a_narrow_neckline_is_cut_though_the_fit_has_it_off_the_middle(person, aside):
    wearer, (x, y, z) = Person(person.model), person.rest.vertices.T
    bottom = level(person, "neck") - 0.2
    is_slit = (np.abs(x - aside) < 0.16 * (y - bottom)) & (y < bottom + 0.21) & (z > 0)
    wearer.colours[is_slit] = SKIN
    x, y, z = at_rest(make_avatar([decode_view(wearer.scanned())]), "top").T
    assert y[(np.abs(x) < 0.004) & (z > 0.05)].max() < bottom + 0.125  # 4 cm wide there


def test_a_camisoles_peaks_and_the_dip_between_them_are_found(person):
    places = gown_form(person.model).places
    true = Cut(0.02, top=BUST + 0.1, plunge=0.08, sleeve=0.0)
    pattern = patterns_of(Worn(), {}, False)[-1]
    votes = np.where(true.beyond(places) < 0, 2e-4, -2e-4) * (places[:, 2] > 0)
    found = fit_cut(pattern.usual, pattern.ranges, places, votes, pattern.starts)
    assert (found.top, found.plunge) == pytest.approx((true.top, true.plunge), abs=0.015)


def test_a_full_skirt_falls_straight_in_folds(skirted):
    wearer, _, avatar = skirted
    x, y, z = at_rest(avatar, "skirt").T
    drops = level(wearer, "left_hip") - y
    widths = [np.ptp(x[np.abs(drops - each) < 0.02]) for each in (0.1, 0.21, 0.32)]
    assert widths[1] == pytest.approx((widths[0] + widths[2]) / 2, abs=0.015)
    hem = np.column_stack([x, z])[(drops > 0.29) & (drops < 0.32)]
    hull = ConvexHull(hem).equations
    assert (hem @ hull[:, :2].T + hull[:, 2]).max(1).min() < -0.008


def test_a_scarf_is_a_part_of_its_own_colour_over_the_top(person):
    wearer, scarf = Person(person.model), (120, 30, 160)
    x, y, z = wearer.rest.vertices.T
    is_scarf = (y > level(person, "neck") - 0.07) | (z > 0) & (y > level(person, "spine2"))
    wearer.colours[is_scarf & (np.abs(x) < 0.07) & (y < level(person, "neck") + 0.03)] = scarf
    wearer.classes[scarf] = Label.SCARF
    view = decode_view(wearer.scanned())
    assert find_worn(stances_of([view]), {"outerwear": "cape", "collar": "hood"}).scarf
    avatar = make_avatar([view])
    lowest = at_rest(avatar, "scarf")[:, 1].min()
    assert lowest == pytest.approx(level(person, "spine2"), abs=0.04)
    assert np.isin(garments(avatar)["scarf"].hides, garments(avatar)["top"].faces).any()
    model, atlas = avatar.model, decode(avatar.albedo_png)
    u, v = (len(atlas) * model.uv[model.uv_faces[garments(avatar)["scarf"].faces]].mean(1)).T
    colours = atlas[-v.astype(int) - 1, u.astype(int)]
    assert np.median(colours, 0) == pytest.approx(scarf, abs=15)


def worn_with(scanned, swaps, is_painted=False, **outfit):
    """What is found when the parser has mistaken some classes, and gives these attributes."""
    view, table = decode_view(scanned), np.arange(len(Label), dtype=np.uint8)
    table[list(swaps)] = list(swaps.values())
    parsing = replace(view.parsing, classes=table[view.parsing.classes], outfit=outfit)
    (stance,) = stances_of([replace(view, parsing=replace(parsing, is_painted=is_painted))])
    return find_worn([stance], {})


def test_a_dress_with_a_gap_between_its_legs_is_trousers_unless_the_user_painted_it(scanned):
    swaps = {Label.TROUSERS: Label.DRESS, Label.TOP: Label.DRESS}
    assert worn_with(scanned, swaps, legwear="dress").legwear == "trousers"
    assert worn_with(scanned, swaps, is_painted=True, legwear="skirt").legwear == "dress"


@pytest.mark.parametrize(("pattern", "legwear"), [("all-over", "trousers"), ("plain", "skirt")])
def test_a_skirt_over_leggings_of_its_own_pattern_is_trousers(person, pattern, legwear):
    wearer, alike = Person(person.model, has_skirt=True), tuple(each + 1 for each in SKIRT)
    wearer.colours[(wearer.colours == SKIN).all(1) & (person.rest.vertices[:, 1] < -0.2)] = alike
    wearer.classes[alike], wearer.outfit["legwear_pattern"] = Label.TROUSERS, pattern
    (stance,) = stances_of([decode_view(wearer.scanned())])
    worn, was_skirt = find_worn([stance], {}), stance.scan.classes == Label.SKIRT
    assert worn.legwear == legwear
    assert (relabelled(stance, worn).scan.classes[was_skirt] == Label[legwear.upper()]).all()


def test_outerwear_over_nothing_is_a_top_if_the_attribute_says_so(scanned):
    swaps = {Label.TOP: Label.OUTERWEAR}
    assert worn_with(scanned, swaps, outerwear="none").outerwear == "none"
    assert worn_with(scanned, swaps, outerwear="closed").outerwear == "closed"
    assert worn_with(scanned, swaps, is_painted=True, outerwear="none").outerwear == "closed"


def test_one_misparsed_photo_of_three_puts_no_top_on_a_bare_chest(scanned):
    (clothed,) = stances_of([decode_view(scanned)])
    classes = np.where(clothed.scan.classes == Label.TOP, Label.SKIN, clothed.scan.classes)
    bare = replace(clothed, scan=replace(clothed.scan, classes=classes))
    assert not find_worn([bare, clothed, bare], {}).top
    assert find_worn([clothed, clothed, bare], {}).top


def test_two_cloths_that_the_parser_is_unsure_of_are_a_top_and_a_skirt(skirted):
    assert worn_with(skirted[1], {Label.SKIRT: Label.DRESS}, legwear="dress").legwear == "skirt"


def test_a_skirt_that_parses_as_a_dress_keeps_its_high_waistband(skirted):
    (stance,) = stances_of([decode_view(skirted[1])])
    was_skirt, classes = stance.scan.classes == Label.SKIRT, stance.scan.classes.copy()
    classes[was_skirt] = Label.DRESS
    found = relabelled(replace(stance, scan=replace(stance.scan, classes=classes)), Worn("skirt"))
    assert (found.scan.classes[was_skirt] == Label.SKIRT).all()


def test_sandals_show_skin_and_a_hat_is_on_the_head(scanned):
    worn = worn_with(scanned, {Label.TOP: Label.HAT}, shoes="sandal", hat="cap")
    assert (worn.shoes, worn.hat) == ("flat", "none")
    worn = worn_with(scanned, {Label.HAIR: Label.HAT, Label.SHOES: Label.SKIN}, shoes="sandal")
    assert (worn.shoes, worn.hat) == ("sandal", "beanie")


def test_the_bodys_islands_keep_their_places_whatever_it_wears(person, avatar, skirted, coated):
    count = len(person.model.faces)
    first, *others = (a.model.uv[a.model.uv_faces[:count]] for a in (avatar, skirted[2], coated))
    assert all(np.array_equal(first, each) for each in others)


def test_no_layer_shows_through_another_in_motion(skirted, coated):
    assert max(show_through(coated).values()) < 0.002
    shares = show_through(skirted[2])
    assert max(shares[name] for name in ("walk", "run", "overhead")) < 0.0005
    assert max(shares.values()) < 0.008  # this counts a raised thigh that is seen up the skirt


def test_a_tunic_clears_the_baggy_trousers_under_it(person):
    places = body_places(person.model)
    gown = dress_gown(gown_form(person.model), person.rest, places)
    legs = dress_legs(legs_form(person.model), person.rest, places)
    baggy = legs.moved(0.04 * smoothstep(0, -0.15, legs.form.places[:, 1]))
    tunic = gown.moved(gown.round_legs(baggy, 0.005))
    on_thighs = np.abs(legs.form.places[:, 1] + 0.22) < 0.1

    def polar(points):
        x, y, z = (points - gown.axis).T
        return np.column_stack([0.18 * np.arctan2(x, z), y]), np.hypot(x, z)

    (where, radii), tube = polar(baggy[on_thighs]), polar(tunic[gown.form.hanging])
    assert np.nanmax(radii - griddata(*tube, where)) < -0.002


def test_a_shrunken_garment_that_hides_nothing_is_seen_to_show_through(skirted):
    avatar = skirted[2]
    template = avatar.model.template.copy()
    template[np.unique(avatar.model.faces[garments(avatar)["skirt"].faces]), 2] *= 0.6
    parts = tuple(replace(part, hides=part.hides[:0]) for part in avatar.parts)
    worse = replace(avatar, model=replace(avatar.model, template=template), parts=parts)
    assert show_through(worse)["walk"] > 0.004


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        ({"legwear": "dress"}, {"dress": "dress"}),
        (
            {"legwear": "trousers", "outerwear": "cape"},
            {"top": "", "trousers": "trousers", "outerwear": "cape"},
        ),
    ],
)
def test_the_users_kinds_replace_those_found(skirted, chosen, expected):
    avatar = make_avatar([decode_view(skirted[1])], chosen=chosen)
    assert {name: part.kind for name, part in garments(avatar).items()} == expected
    assert overlap(avatar, skirted[1]) > 0.8


def test_trousers_that_the_user_turns_into_a_skirt_come_off(person, scanned):
    avatar = make_avatar([decode_view(scanned)], chosen={"legwear": "skirt"})
    assert set(garments(avatar)) == {"top", "skirt"}
    assert at_rest(avatar, "skirt")[:, 1].min() < level(person, "left_knee")


def test_the_options_offer_the_parsers_kinds():
    assert all(tuple(OPTIONS[name].choices) == KINDS[name] for name in WORN)


def test_a_bag_and_speckle_make_no_lump_and_no_garment(person, avatar):
    wearer, rng = Person(person.model), np.random.default_rng(0)
    bag = tube(np.linspace(1.0, 0.75, 4), np.full(4, 0.09), np.full(4, 0.09))
    wearer.things.append((bag - (0.25, 0, 0), (1, 2, 3)))
    view = decode_view(wearer.scanned())
    classes = view.parsing.classes.copy()
    wrong = (classes > 0) & (rng.random(classes.shape) < 0.15)
    classes[wrong] = rng.choice(
        [Label.SKIN, Label.OUTERWEAR, Label.SKIRT, Label.DRESS], wrong.sum()
    )
    noisy = make_avatar([replace(view, parsing=replace(view.parsing, classes=classes))])
    assert set(garments(noisy)) == {"top", "trousers"}
    for name in garments(noisy):
        assert cKDTree(at_rest(avatar, name)).query(at_rest(noisy, name))[0].max() < 0.03


def test_a_jacket_that_the_user_adds_has_sleeves(person, scanned):
    avatar = make_avatar([decode_view(scanned)], chosen={"outerwear": "closed"})
    assert at_rest(avatar, "outerwear")[:, 0].max() > at_rest(avatar, "top")[:, 0].max() - 0.02


def test_a_photo_that_ends_in_a_long_top_gets_whole_trousers(person):
    wearer = Person(person.model)
    wearer.colours[wearer.trousers | (wearer.colours == TROUSERS).all(1)] = SHIRT
    avatar = make_avatar([decode_view(wearer.scanned(rows=380))])
    assert at_rest(avatar, "trousers")[:, 1].min() < level(person, "left_ankle") + 0.02


def test_a_second_photo_shows_the_hem_that_the_first_cuts_off(skirted):
    wearer, whole, _ = skirted
    avatar = make_avatar([decode_view(wearer.scanned(np.pi, rows=280)), decode_view(whole)])
    drop = level(wearer, "left_hip") - at_rest(avatar, "skirt")[:, 1].min()
    assert drop == pytest.approx(HEM_METRES, abs=0.03)


def test_garments_follow_the_body_when_it_is_reshaped(person, avatar):
    faces, count = avatar.model.faces[garments(avatar)["trousers"].faces], len(person.colours)
    gaps = []
    for shape in (np.zeros(4), np.array([2.0, -2, 1, 0])):
        vertices = pose_body(avatar.model, BodyParams.t_pose(shape)).vertices
        gaps.append(cKDTree(vertices[:count]).query(vertices[np.unique(faces)])[0])
    assert np.quantile(np.abs(gaps[1] - gaps[0]), 0.99) < 0.006


def test_an_smplx_body_is_dressed_too_and_keeps_its_vertex_order(tmp_path):
    write_stand_in(tmp_path / "SMPLX_NEUTRAL.npz")
    person = Person(load_smplx(tmp_path, "neutral"), has_skirt=True)
    scanned = person.scanned()
    avatar = make_avatar([decode_view(scanned)])
    assert set(garments(avatar)) == {"top", "skirt"}
    assert np.array_equal(avatar.model.faces[: len(person.model.faces)], person.model.faces)
    assert avatar.model.corrective_basis.shape == (486, *avatar.model.template.shape)
    assert overlap(avatar, scanned) > 0.93
    assert show_through(avatar)["run"] < 0.0005


@pytest.mark.parametrize("seed", range(4))
def test_a_cut_is_found_from_votes_of_which_a_fifth_are_wrong(person, seed):
    rng, places = np.random.default_rng(seed), gown_form(person.model).places
    true = Cut(rng.uniform(-0.7, 0.1), sleeve=rng.uniform(0.05, 0.45))
    votes = -4e-4 * np.sign(true.beyond(places)) * rng.choice([1, -1], len(places), p=[0.8, 0.2])
    ranges = {"hem": (-0.8, 0.2), "sleeve": (0.0, 0.48)}
    found = fit_cut(Cut(0.0, sleeve=0.2), ranges, places, votes)
    assert (found.hem, found.sleeve) == pytest.approx((true.hem, true.sleeve), abs=0.03)


def test_cloth_falls_from_the_widest_level_and_bridges_a_groove():
    turns, levels = (
        each.ravel() for each in np.meshgrid(np.arange(60) / 9.549, np.arange(50) / 100)
    )
    radii = np.where(levels < 0.2, 0.15, 0.08) - 0.04 * (turns == 0)
    spokes = radii[:, None] * np.column_stack([np.sin(turns), np.cos(turns)])
    found = hull_radii(spokes, levels, levels >= 0, 0.1)
    assert found == pytest.approx(0.15 - 0.1 * (levels - 0.19).clip(0), abs=0.004)


@pytest.mark.parametrize("seed", range(4))
def test_clipping_a_grid_leaves_a_disc_with_one_boundary(seed):
    rng = np.random.default_rng(seed)
    points = np.column_stack([*np.indices((30, 30)).reshape(2, -1), np.zeros(900)])
    centre, radius = np.append(rng.uniform(12, 17, 2), 0), rng.uniform(6, 11)
    field = np.linalg.norm(points - centre, axis=1) - radius
    faces, _, ends, shares = clip_mesh(grid_faces(30, 30), field)
    kept = points[ends[:, 0]] + shares[:, None] * (points[ends[:, 1]] - points[ends[:, 0]])
    areas = face_normals(kept, faces)[:, 2] / 2
    assert areas.min() > 0
    assert areas.sum() == pytest.approx(np.pi * radius**2, rel=0.02)
    on_edge = kept[boundary_of(faces)[0]]
    assert np.linalg.norm(on_edge - centre, axis=2) == pytest.approx(radius, abs=0.1)


@pytest.mark.parametrize("hem, is_sunk", [(-0.9, True), (-0.2, False)])
def test_an_arm_is_swung_out_of_a_skirt_but_not_from_below_its_hem(hem, is_sunk):
    turns, heights = (each.ravel() for each in np.mgrid[0 : 2 * np.pi : 0.1, hem:0:0.02])
    normals = np.column_stack([np.sin(turns), 0 * turns, np.cos(turns)])
    skirt = 0.22 * normals + np.outer(heights, (0, 1, 0))
    shoulder, arm = np.array([0.17, 0, 0]), np.linspace((0.17, -0.4, 0), (0.17, -0.7, 0), 9)
    swing = clearing_swing(arm, shoulder, [(skirt, normals)], np.array([0, 0, 1.0]))
    swung = (arm - shoulder) @ rotvecs_to_matrices(swing).T + shoulder
    assert swing.any() == is_sunk
    assert (np.hypot(swung[:, 0], swung[:, 2]).min() > 0.205) == is_sunk
    assert np.linalg.norm(swing) < 0.3


def test_a_halter_bares_the_shoulders_and_keeps_the_sides():
    shoulder, side, strap = (0.125, 0.5, 0.0), (0.14, BUST - 0.01, 0.0), (0.08, 0.5, 0.05)
    beyond = Cut(0.0, sleeve=-0.08).beyond(np.array([shoulder, side, strap]))
    assert (beyond > 0).tolist() == [True, False, False]
