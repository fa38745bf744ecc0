"""Hair, hats and glasses follow the parsing, and keep the shape of their kind where it errs."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.spatial import ConvexHull, cKDTree

from bodycast.avatars.alignment import stances_of
from bodycast.avatars.garments.shoes import DESIGNS, make_shoes
from bodycast.avatars.head.face_space import head_of, mean_head
from bodycast.avatars.head.parts import head_parts
from bodycast.avatars.registration.portrait import portrait_of
from bodycast.avatars.template.body_parts import head_centre
from bodycast.avatars.template.lofts import ring
from bodycast.avatars.template.worn import Worn
from bodycast.avatars.texture.roots import roots_of
from bodycast.geometry.raster import rasterize, rasterize_mesh
from bodycast.results import decode_view
from bodycast_core.body.model import pose_body
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.camera import project, transform
from bodycast_core.geometry.meshes import face_normals, grid_faces, vertex_normals
from bodycast_core.geometry.rotations import rotvecs_to_matrices
from bodycast_core.records.parsing import KINDS, UNLABELLED, Label
from bodycast_core.smplx_file import load_smplx
from made_people import Person, tube
from smplx_stand_in import write_stand_in

POLARS = np.linspace(0, np.pi, 16)
HATS = KINDS["hat"][1:]


@pytest.fixture(scope="module")
def stance(scanned):
    view = decode_view(scanned)
    return replace(stances_of([view])[0], params=view.params, body=view.body)


def showing(stance, label, *shapes):
    """The stance, whose parsing also shows (R, C, 3) tubes, given from the skull's middle."""
    scan, classes = stance.scan, stance.scan.classes.copy()
    for points in shapes:
        seen = scan.to_camera(head_centre(stance.body.joints) + points.reshape(-1, 3))
        faces = grid_faces(*points.shape[:2], closed=True)
        raster = rasterize_mesh(seen, faces, scan.intrinsics, classes.shape[::-1])
        classes[raster.depth < np.where(scan.mask, scan.depths[0], 99)] = label
    return replace(stance, scan=replace(scan, classes=classes))


def unseen(stance):
    classes = np.full_like(stance.scan.classes, UNLABELLED)
    return replace(stance, scan=replace(stance.scan, classes=classes))


def parts_of(stance, cards=True, is_chosen=False, **kinds):
    parts = head_parts(stance.view.model, [stance], Worn(**kinds), (), cards, is_chosen)
    return {part.name: part for part in parts}


def photographed(stance, grey):
    return replace(stance, scan=replace(stance.scan, photo=np.dstack([grey.astype(np.uint8)] * 3)))


def stripes(stance, slant):
    rows, columns = np.indices(stance.scan.classes.shape)
    return photographed(stance, 110 + 60 * np.sin(1.3 * (columns - slant * rows)))


def overlap(stance, hair):
    """The IoU of the hair that the stance's camera sees with its pixels."""
    scan, size = stance.scan, stance.scan.classes.shape[::-1]
    drawn = rasterize_mesh(
        scan.to_camera(hair.posed(stance.body)), hair.faces, scan.intrinsics, size
    )
    shown, wanted = (
        drawn.depth < np.where(scan.mask, scan.depths[0], 99),
        scan.classes == Label.HAIR,
    )
    return (shown & wanted).sum() / (shown | wanted).sum()


def places(stance, part, island=None):
    faces = part.faces[part.islands == part.island_names.index(island)] if island else part.faces
    return part.vertices[np.unique(faces)] - head_centre(stance.body.bind_joints)


def ball(radius, middle):
    return middle + radius * tube(np.cos(POLARS), np.sin(POLARS), np.sin(POLARS))


def mane(length):
    radii = np.array([0, 0.075, 0.1, 0.1, 0])
    return tube(np.array([0.125, 0.09, 0.02, -length, -length]), radii, radii / 8)


def depths(meshes, turn):
    """Orthographic depth maps, at 2 mm, of meshes round the origin."""
    rotation = rotvecs_to_matrices(np.array(turn, float))
    turned = [(points @ rotation.T, faces) for points, faces in meshes]
    return [rasterize(p[:, :2] * 500 + 150, 9 - p[:, 2], f, (300, 300)).depth for p, f in turned]


@pytest.mark.parametrize(("seed", "hair"), list(enumerate(KINDS["hair"])))
def test_any_body_and_any_parsing_give_sound_meshes(stance, seed, hair):
    rng = np.random.default_rng(seed)
    blots = rng.choice([0, 1, 2, 2, 9, 11], np.add(stance.scan.classes.shape, 7) // 8)
    classes = np.kron(blots, np.ones((8, 8)))[*map(slice, stance.scan.classes.shape)]
    params = replace(stance.params, shape=1.5 * rng.normal(size=4))
    scan = replace(stance.scan, classes=classes.astype(np.uint8))
    stance = replace(stance, scan=scan, params=params, body=pose_body(stance.view.model, params))
    kinds = {"hair": hair, "hat": KINDS["hat"][seed % 5], "glasses": KINDS["glasses"][seed % 3]}
    for part in parts_of(stance, **kinds).values():
        assert np.abs(places(stance, part)[:, ::2]).max() < 0.35
        assert np.linalg.norm(face_normals(part.vertices, part.faces), axis=1).min() > 0
        assert np.allclose(part.weights.sum(1), 1)
        assert np.allclose(part.shares.sum(1), 1)
        assert (part.weights > 0).sum(1).max() <= 4
        assert (face_normals(np.pad(part.uv, ((0, 0), (0, 1))), part.uv_faces)[:, 2] > 0).all()


@pytest.mark.parametrize("kind", KINDS["hair"][1:])
def test_hair_covers_the_scalp_and_leaves_the_face_and_the_shoulders_free(stance, kind):
    hair = parts_of(unseen(stance), hair=kind)["hair"]
    assert hair.kind == kind
    model, centre = stance.view.model, head_centre(stance.body.bind_joints)
    body = stance.body.bind_vertices - centre
    meshes = (hair.vertices - centre, hair.faces), (body, model.faces)
    over, skin = depths(meshes, (0, np.pi, 0))
    assert (over < skin)[140:][np.isfinite(skin[140:]) & (np.abs(np.arange(300) - 150) < 28)].all()
    over, skin = depths(meshes, (0, 0, 0))
    assert (over > skin)[105:160, 130:170].all()
    hanging = meshes[0][0][meshes[0][0][:, 1] < -0.12]
    nearest = cKDTree(body).query(hanging)[1]
    assert (
        ((hanging - body[nearest]) * vertex_normals(body, model.faces)[nearest]).sum(1) > 0
    ).all()


def test_an_afro_is_round_and_as_large_as_the_photos(stance):
    stance = showing(stance, Label.HAIR, ball(0.16, (0, 0.03, -0.06)))
    hair = parts_of(stance, hair="long")["hair"]
    points = places(stance, hair)
    assert hair.kind == "afro"
    assert np.ptp(points[:, 0]) == pytest.approx(0.31, abs=0.02)
    assert points[:, 1].max() == pytest.approx(0.185, abs=0.012)
    assert points[:, 2].min() < -0.16


@pytest.mark.parametrize("length", [0.095, 0.125])
def test_hanging_hair_is_as_long_as_the_photos_whatever_the_attribute(stance, length):
    stance = showing(stance, Label.HAIR, mane(length))
    hair = parts_of(stance, hair="short")["hair"]
    assert hair.kind == "bob"
    assert -places(stance, hair)[:, 1].min() == pytest.approx(length, abs=0.012)


def test_short_hair_and_a_bald_head_overrule_the_attribute(stance):
    assert parts_of(stance, hair="long")["hair"].kind == "short"
    classes = np.where(stance.scan.classes == Label.HAIR, Label.SKIN, stance.scan.classes)
    assert "hair" not in parts_of(replace(stance, scan=replace(stance.scan, classes=classes)))


@pytest.mark.parametrize("cards", [False, True])
def test_lopsided_hair_follows_its_outline(stance, cards):
    stance = showing(stance, Label.HAIR, mane(0.11), ball(0.06, (0.09, -0.05, 0)))
    hair = parts_of(stance, cards, hair="bob")["hair"]
    assert overlap(stance, hair) > 0.8
    assert bool(hair.cards) == cards


def test_a_shadow_beside_short_hair_makes_no_lump(stance):
    usual = places(stance, parts_of(stance)["hair"])
    shadowed = showing(stance, Label.HAIR, ball(0.04, (0.105, 0.02, -0.02)))
    assert places(stance, parts_of(shadowed)["hair"])[:, 0].max() < usual[:, 0].max() + 0.025


@pytest.mark.parametrize("kind", ["short", "bun", "ponytail"])
def test_a_flashs_shadow_leaves_tight_hair_alike_on_both_sides(stance, kind):
    stance = showing(stance, Label.HAIR, ball(0.075, (0.04, 0.015, -0.06)))
    x, y, _ = places(stance, parts_of(stance, False, True, hair=kind)["hair"], "scalp").T
    for level in (-0.02, 0.02, 0.06):
        across = x[np.abs(y - level) < 0.02]
        assert across.max() + across.min() < 0.008


def test_a_blot_on_the_outline_of_a_bob_makes_no_horn(stance):
    stance = showing(stance, Label.HAIR, mane(0.11), ball(0.035, (0.095, 0.085, -0.02)))
    points = places(stance, parts_of(stance, False, hair="bob")["hair"])
    blotted, other = (points @ (0.74 * sign, 0.67, 0) for sign in (1, -1))
    assert blotted.max() < other.max() + 0.02


def test_a_head_that_is_out_of_the_frame_is_not_bald(stance):
    assert parts_of(unseen(stance), hair="bald")["hair"].kind == "short"
    assert "hair" not in parts_of(unseen(stance), is_chosen=True, hair="bald")


def test_hair_in_front_of_the_eyes_is_not_copied(stance):
    stance = showing(stance, Label.HAIR, mane(0.11), ball(0.05, (0.02, 0.02, 0.08)))
    hair, centre = parts_of(stance, hair="bob")["hair"], head_centre(stance.body.bind_joints)
    body = stance.body.bind_vertices - centre, stance.view.model.faces
    over, skin = depths([(hair.vertices - centre, hair.faces), body], (0, 0, 0))
    assert (over > skin)[115:153, 134:167].all()


@pytest.mark.parametrize("slant", [-0.5, 0.5])
def test_cards_follow_the_photos_strands(stance, slant):
    hair = parts_of(stripes(showing(stance, Label.HAIR, ball(0.1, (0, 0.05, 0))), slant))["hair"]
    corners = (hair.vertices - head_centre(stance.body.bind_joints))[hair.faces[-hair.cards :: 2]]
    (x, y, z), along = corners[:, 0].T, corners[:, 1] - corners[:, 0]
    along = along[(np.abs(x) < 0.04) & (y > 0.08) & (y < 0.11) & (z > 0.05)]
    assert np.median(along[:, 0] / -along[:, 1]) == pytest.approx(slant, abs=0.25)


def test_the_photos_strands_tell_curly_hair_from_straight(stance):
    stance = showing(stance, Label.HAIR, mane(0.14) * (1.45, 1.15, 1))
    noise = gaussian_filter(np.random.default_rng(0).normal(size=stance.scan.classes.shape), 1.5)
    curls = photographed(stance, 110 + 60 * np.sin(2 * noise / noise.std()))
    assert parts_of(curls, hair="long")["hair"].kind == "curly"
    assert parts_of(stripes(stance, 0), hair="curly")["hair"].kind in ("bob", "long")


@pytest.mark.parametrize("said", KINDS["hair"])
def test_hair_that_shows_is_made_whatever_kind_is_said(stance, said):
    stance = showing(stance, Label.HAIR, ball(0.11, (0, 0.04, -0.02)))
    assert parts_of(stance, cards=False, hair=said)["hair"].kind in KINDS["hair"]


def test_roots_darken_the_skin_under_the_cap_and_fade_out_past_its_rim(stance):
    hair, (x, y, z) = parts_of(unseen(stance), hair="short")["hair"], mean_head().places.T
    roots = roots_of(hair, np.zeros(3), head_of(stance.view.model, stance.body.bind_vertices))
    forehead = (np.abs(x) < 0.02) & (z > 0.03) & (y > 0)
    assert roots.density[y > 0.095].min() > 0.95
    assert not roots.density[forehead & (y < 0.045)].any()
    assert (np.abs(roots.density[forehead] - 0.5) < 0.3).any()


@pytest.mark.parametrize(("kind", "lowest"), [("long", -0.3), ("bun", -0.07), ("bob", -0.08)])
def test_a_chosen_style_overrules_the_photo(stance, kind, lowest):
    if kind != "long":
        stance = showing(stance, Label.HAIR, mane(0.2) * (1.3, 1, 1))
    hair = parts_of(stance, is_chosen=True, hair=kind)["hair"]
    assert hair.kind == kind
    assert places(stance, hair)[:, 1].min() == pytest.approx(lowest, abs=0.03)


def test_a_bald_top_keeps_a_ring_of_hair(stance):
    classes = np.where(stance.scan.classes == Label.HAIR, Label.SKIN, stance.scan.classes)
    stance = replace(stance, scan=replace(stance.scan, classes=classes.astype(np.uint8)))
    tufts = (ball(0.016, (x, 0.03, 0.01)) for x in (-0.076, 0.076))
    points = places(stance, parts_of(showing(stance, Label.HAIR, *tufts))["hair"])
    assert 0.04 < points[:, 1].max() < 0.07
    assert points[:, 2].min() < -0.08


def test_a_lock_lies_on_the_shoulder_that_shows_it(stance):
    levels = np.array([0, -0.15, -0.32])
    lock = tube(levels, np.full(3, 0.03), np.full(3, 0.01))
    lock += np.array([(0.09, 0, 0), (0.09, 0, 0.12), (0.09, 0, 0.17)])[:, None]
    stance = showing(stance, Label.HAIR, mane(0.2), lock)
    hair = parts_of(stance, hair="long")["hair"]
    assert "right_lock" not in hair.island_names
    points = places(stance, hair, "left_lock")
    assert points[points[:, 1].argmin(), :2] == pytest.approx((0.09, -0.32), abs=0.025)


@pytest.mark.parametrize("kind", ["short", "long"])
def test_only_hanging_hair_hides_the_ears(stance, kind):
    hair, body = parts_of(unseen(stance), hair=kind, hat="beanie")["hair"], stance.body
    corners = (body.bind_vertices - head_centre(body.bind_joints))[stance.view.model.faces]
    is_tip = ((np.abs(corners[..., 0]) > 0.082) & (np.abs(corners[..., 1]) < 0.04)).all(1)
    assert is_tip.any()
    assert (hair.hides[is_tip] == (kind == "long")).all()
    assert (np.abs(corners[hair.hides, :, 0]) > 0.065).all()


@pytest.mark.parametrize("said", ["bun", "short"])
def test_a_bun_is_a_ball_on_a_round_head(stance, said):
    stance = showing(stance, Label.HAIR, ball(0.045, (0, 0.14, -0.02)))
    hair = parts_of(stance, hair=said)["hair"]
    assert places(stance, hair, "bun")[:, 1].max() == pytest.approx(0.185, abs=0.015)
    assert places(stance, hair, "scalp")[:, 1].max() < 0.14


@pytest.mark.parametrize("turn", [(0, 1.0, 0), (0.5, 0, 0), (0, 0, 0.4)])
def test_long_hair_does_not_tear_when_the_head_turns(stance, turn):
    hair = parts_of(unseen(stance), hair="long")["hair"]
    pose = stance.params.pose_rotvecs.copy()
    pose[[JOINT["neck"], JOINT["head"]]] = np.divide(turn, 2)
    turned = hair.posed(pose_body(stance.view.model, replace(stance.params, pose_rotvecs=pose)))
    before, after = (
        np.linalg.norm(each[hair.faces] - each[np.roll(hair.faces, 1, 1)], axis=2)
        for each in (hair.vertices, turned)
    )
    assert (after < 1.7 * before + 0.002).all()


def test_a_hat_has_the_photos_brim_in_spite_of_a_stray_blob(stance):
    radii = np.array([0, 0.05, 0.078, 0.087, 0.16, 0.16, 0])
    hat = tube(np.array([0.145, 0.14, 0.115, 0.065, 0.06, 0.056, 0.056]), radii, 1.15 * radii)
    stance = showing(stance, Label.HAT, hat, ball(0.015, (0.2, 0.2, 0)))
    points = places(stance, parts_of(stance, hat="brimmed")["hat"])
    assert np.ptp(points[:, 0]) == pytest.approx(0.32, abs=0.015)
    assert np.ptp(points[:, 2]) > 0.3
    assert points[:, 1].max() == pytest.approx(0.145, abs=0.012)


def test_a_hat_that_the_photo_has_over_the_eyes_stays_on_the_head_and_clears_them(stance):
    radii = np.array([0, 0.078, 0.087, 0.18, 0])
    hat = tube(np.array([0.125, 0.11, 0.01, -0.05, -0.05]), radii, 1.15 * radii)
    stance = showing(stance, Label.HAT, hat)
    hat = parts_of(stance, hat="brimmed")["hat"]
    brim = places(stance, hat, "brim")
    assert brim[brim[:, 2].argmax(), 1] > 0.005
    assert places(stance, hat, "band")[:, 1].mean() < 0.05


@pytest.mark.parametrize("hat", HATS)
@pytest.mark.parametrize("hair", ["curly", "afro", "bun", "ponytail"])
def test_neither_hair_nor_skull_comes_through_a_hat(stance, hat, hair):
    parts = parts_of(unseen(stance), hat=hat, hair=hair)
    crown = ConvexHull(places(stance, parts["hat"], "crown")).equations
    centre = head_centre(stance.body.bind_joints)
    inside = np.vstack([parts["hair"].vertices, stance.body.bind_vertices]) - centre
    band = places(stance, parts["hat"], "crown")[-3 * 48 : -2 * 48]
    slope, level = np.polyfit(band[:, 2], band[:, 1], 1)
    inside = inside[inside[:, 1] > level + slope * inside[:, 2] + 0.003]
    inside = inside[np.linalg.norm(inside, axis=1) < 0.135]  # a bun or a tail may rise behind it
    assert len(inside) > 300
    assert (inside @ crown[:, :3].T + crown[:, 3]).max() < 0


@pytest.mark.parametrize("kind", KINDS["glasses"][1:])
def test_glasses_stand_before_the_eyes_and_only_dark_ones_hide_them(stance, kind):
    glasses, centre = (
        parts_of(stance, glasses=kind)["glasses"],
        head_centre(stance.body.bind_joints),
    )
    body = stance.body.bind_vertices - centre, stance.view.model.faces
    frames, skin = depths([(glasses.vertices - centre, glasses.faces), body], (0, 0, 0))
    assert (frames < skin)[150, [135, 165]].tolist() == [kind == "dark"] * 2
    between = np.isfinite(frames[:, 125:175])
    assert (frames < skin)[:, 125:175][between].all()


def test_a_dark_lens_faces_forward_and_has_no_crowded_texels(stance):
    part = parts_of(stance, glasses="dark")["glasses"]
    is_lens = np.char.endswith(part.island_names, "lens")[part.islands]
    assert (face_normals(part.vertices, part.faces[is_lens])[:, 2] > 0).all()
    texels, metres = (
        np.linalg.norm(np.diff(corners, axis=1), axis=2)
        for corners in (part.uv[part.uv_faces[is_lens]], part.vertices[part.faces[is_lens]])
    )
    assert (texels < 8 * metres).all()


def rim_found(stance, top, half_height):
    """The left rim's places, where the portrait has two dark ellipses."""
    centre = head_centre(stance.body.joints)
    portrait = portrait_of(stance.view, stance.scan, centre, np.array([0, 1, 0]))
    rgb = np.full_like(portrait.rgb, 200)
    for x in (-0.035, 0.035):
        middle = np.array([x, top - half_height, 0.09])
        rim = centre + middle + ring(40)[:, [0, 2, 1]] * (0.027, half_height, 0)
        seen = transform(portrait.camera.camera_from_world, rim)
        cv2.polylines(
            rgb, [project(seen, portrait.camera.intrinsics).astype(np.int32)], True, 0, 3
        )
    stance = replace(stance, portrait=replace(portrait, rgb=rgb))
    return places(stance, parts_of(stance, glasses="clear")["glasses"], "left_frame")


@pytest.mark.parametrize("half_height", [0.014, 0.023])
def test_rims_are_as_tall_as_the_photos(stance, half_height):
    rim = rim_found(stance, 0.015, half_height)
    assert np.ptp(rim[:, 1]) / 2 == pytest.approx(half_height + 0.001, abs=0.002)


def test_brows_and_lashes_are_not_taken_for_rims(stance):
    assert rim_found(stance, 0.019, 0.012)[:, 1].mean() < 0.002


def test_an_smplx_body_gets_the_same_parts(stance, tmp_path):
    write_stand_in(tmp_path / "SMPLX_NEUTRAL.npz")
    other = stances_of([decode_view(Person(load_smplx(tmp_path, "neutral")).scanned())])[0]
    kinds = {"hair": "long", "hat": "cap", "glasses": "dark"}
    ours, theirs = (parts_of(unseen(each), **kinds) for each in (stance, other))
    for name in ("hair", "hat", "glasses"):
        sizes = [np.ptp(parts[name].vertices, axis=0) for parts in (ours, theirs)]
        assert sizes[1] == pytest.approx(sizes[0], rel=0.15)
    for kind in DESIGNS:
        shoes = [make_shoes(s.view.model, [s], Worn(shoes=kind)).part for s in (stance, other)]
        lengths = [np.ptp(each.vertices[:, 2]) for each in shoes]
        assert lengths[1] == pytest.approx(lengths[0], rel=0.15)


def test_a_shadow_beside_the_head_does_not_draw_the_bun_aside(stance):
    stance = showing(
        stance, Label.HAIR, ball(0.095, (0, 0.025, -0.02)), ball(0.05, (0.1, 0.02, 0))
    )
    bun = places(stance, parts_of(stance, False, True, hair="bun")["hair"], "bun")
    assert abs(bun[:, 0].mean()) < 0.02


def test_thick_hair_is_no_visor_over_the_brow(stance):
    stance = showing(stance, Label.HAIR, ball(0.17, (0, 0.05, -0.1)))
    z = places(stance, parts_of(stance, False, True, hair="afro")["hair"])[:, 2]
    _, level, depth = (stance.body.bind_vertices - head_centre(stance.body.bind_joints)).T
    assert z.max() < depth[level > 0.03].max()


@pytest.mark.parametrize("said", ["short", "bun"])
def test_hair_that_stands_high_without_strands_is_coily(stance, said):
    puffed = showing(stance, Label.HAIR, ball(0.105, np.array([0, 0.06, -0.03])))
    assert (
        parts_of(photographed(puffed, 0 * puffed.scan.classes), hair=said)["hair"].kind == "afro"
    )
    assert parts_of(stripes(puffed, 0), hair=said)["hair"].kind != "afro"
