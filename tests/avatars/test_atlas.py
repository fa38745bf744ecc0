"""A person in known colours is scanned on magenta; the atlas must give the colours back."""

from dataclasses import replace

import numpy as np
import pytest

from bodycast.avatars.builder import make_avatar
from bodycast.avatars.head.eyeballs import eyeball
from bodycast.avatars.texture import underlayer
from bodycast.completion.picture import write_completed
from bodycast.evaluation.avatar_views import rendered_albedo
from bodycast.geometry.raster import rasterize
from bodycast.photo import decode, encode_png
from bodycast.results import decode_view
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import landmark_vertices
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.camera import transform
from bodycast_core.geometry.meshes import face_normals
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.parsing import Label
from bodycast_core.smplx_file import load_smplx
from made_people import (
    HAIR,
    PAINT,
    PRINT,
    SHIRT,
    SHOES,
    SKIN,
    TROUSERS,
    Person,
    corner_colours,
    tube,
)
from smplx_stand_in import write_stand_in


def avatar_of(*results):
    return make_avatar([*map(decode_view, results)])


@pytest.fixture(scope="module")
def rough(person):
    """From a fit that is off, a mask that takes in some background, and with an orange bag."""
    carrying = Person(person.model)
    bag = tube(np.linspace(0.85, 0.6, 4), np.full(4, 0.07), np.full(4, 0.03))
    carrying.things.append((bag + np.array([-0.12, 0, 0.22]), (250, 130, 0)))
    return avatar_of(carrying.scanned(error=2))


def share(avatar, label, colour, where=lambda x, y, z: True, levels=30):
    """The share of a class's area, where its T-posed places qualify, that has about a colour."""
    model, rest = avatar.model, pose_body(avatar.model, BodyParams.t_pose()).vertices
    is_judged = (avatar.face_classes == label) & where(*rest[model.faces].mean(1).T)
    is_like = (np.abs(corner_colours(avatar) - colour).max(2) < levels).mean(1)
    areas = np.linalg.norm(face_normals(rest, model.faces), axis=1)
    return np.average(is_like[is_judged], weights=areas[is_judged])


def rendered(avatar, scanned):
    vertices = transform(scanned.camera.camera_from_world, avatar.body.vertices)
    shape = scanned.scan.depth_front.shape
    return rendered_albedo(avatar, vertices, scanned.camera.intrinsics, shape)


def test_the_atlas_shows_the_scans_albedo_to_its_camera(person, scanned, avatar):
    colours, drawn = rendered(avatar, scanned)
    both = drawn & (scanned.scan.depth_front > 0)
    pngs = scanned.scan.albedo_front_png, scanned.scan.albedo_back_png
    for found, png, levels in zip(colours, pngs, (3, 6), strict=True):
        assert np.abs(found.astype(int) - decode(png))[both].mean() < levels
    assert decode(avatar.albedo_png).shape == (1024, 1024, 3)
    assert person.share(avatar, person.nose, PAINT) > 0.4


def test_no_background_gets_in_and_islands_are_padded(rough):
    red, green, blue = np.moveaxis(decode(rough.albedo_png).astype(int), -1, 0)
    assert (np.minimum(red, blue) - green > 40).mean() < 1e-4
    assert (red + green + blue).min() > 0


def test_each_part_has_its_own_colour_all_round_without_print_hand_or_bag(person, rough):
    assert share(rough, Label.TOP, SHIRT, lambda x, y, z: z < -0.02) > 0.99
    assert share(rough, Label.TOP, PRINT, lambda x, y, z: z > 0) > 0.005
    assert share(rough, Label.TROUSERS, TROUSERS) > 0.995
    assert share(rough, Label.HAIR, HAIR) > 0.95
    assert share(rough, Label.SHOES, SHOES) > 0.95
    assert person.share(rough, person.hands, SKIN) > 0.97


def test_parts_share_no_texel_and_the_face_has_the_most(person, avatar):
    model = avatar.model
    texels, counts = 1024 * model.uv, np.zeros((1024, 1024))
    for part in avatar.parts:
        faces = model.uv_faces[part.faces]
        counts += rasterize(texels, np.ones(len(texels)), faces, (1024, 1024)).covered
    assert counts.max() == 1
    assert 0 < model.uv.min() < model.uv.max() < 1
    areas = np.linalg.norm(face_normals(model.template, model.faces), axis=1)
    texel_areas = np.abs(np.linalg.det(np.diff(texels[model.uv_faces], axis=1)))
    nose = model.template[landmark_vertices()["face_30"]]
    is_face = np.linalg.norm(model.template[model.faces[:, 0]] - nose, axis=1) < 0.05
    is_face[avatar.parts[0].faces.stop :] = False  # teeth and lashes need few
    face, top = (
        np.sqrt(np.median(texel_areas[each] / areas[each]))
        for each in (is_face, avatar.face_classes == Label.TOP)
    )
    assert face > 2 * top > 700


@pytest.mark.parametrize("place", [(0, 0.2, 0.13), (0.1, -0.3, 0.1), "face_28"])
def test_islands_are_upright(avatar, place):
    model = avatar.model
    place = model.template[landmark_vertices()[place]] if isinstance(place, str) else place
    distances = np.linalg.norm(model.template[model.faces].mean(1) - place, axis=1)
    near = np.where(avatar.is_shown, distances, np.inf).argmin()
    edges = np.diff(model.template[model.faces[near]], axis=0)
    steps = np.diff(model.uv[model.uv_faces[near]], axis=0)
    assert unit(np.linalg.solve(steps, edges)[1])[1] > 0.7


def test_both_sides_of_a_uv_seam_agree(rough):
    corners, faces = corner_colours(rough), rough.model.faces
    one_side = np.zeros((len(rough.model.template), 3))
    one_side[faces] = corners
    assert (np.abs(corners - one_side[faces]).max(2) > 25).mean() < 0.003


def recoloured(person, changes):
    """A copy of the person with other colours, which keep their classes."""
    other = Person(person.model, person.has_skirt)
    for old, new in changes.items():
        other.colours[(other.colours == old).all(1)] = new
        other.classes[new] = other.classes[old]
    return other


@pytest.mark.parametrize("tone", [(70, 44, 32), (150, 100, 70), (244, 210, 190)])
def test_skin_has_one_tone_and_clothes_have_a_grey_underlayer(person, tone):
    beige = tuple(int(0.8 * each) + 10 for each in tone)
    avatar = avatar_of(recoloured(person, {SKIN: tone, TROUSERS: beige}).scanned())
    x, y, _ = person.rest.vertices.T
    level = {name: person.rest.joints[index, 1] for name, index in JOINT.items()}
    is_limb = (np.abs(x) > 0.35) | (y < level["left_knee"])
    is_trunk = (np.abs(x) < 0.2) & (y > level["left_hip"] - 0.15) & (y < level["neck"] - 0.14)
    colours = corner_colours(avatar)[: len(person.model.faces)]
    for region, colour in ((is_limb, tone), (is_trunk, underlayer.COLOUR)):
        assert np.abs(colours[region[person.model.faces]] - colour).max() < 6


def test_a_body_that_nothing_covers_wears_briefs_and_a_vest_unless_its_chest_was_seen(person):
    rest, faces = person.rest, person.model.faces
    x, y, z = rest.vertices.T
    hip, shoulder = rest.joints[[JOINT["left_hip"], JOINT["left_shoulder"]], 1]
    is_groin = (np.abs(x) < 0.08) & (np.abs(y - hip + 0.05) < 0.05)
    is_chest = (np.abs(x) < 0.14) & (np.abs(y - shoulder + 0.14) < 0.04) & (z > 0)
    for was_seen in (False, True):
        depth = underlayer.underlayer_depth(rest, faces, [], np.full(len(x), was_seen))
        assert (depth[is_groin] > 0).all()
        assert ((depth[is_chest] > 0) != was_seen).all()


def test_without_a_face_or_hands_skin_takes_the_colour_of_bare_knees(person):
    hidden = Person(person.model)
    x, y, _ = person.rest.vertices.T
    hidden.colours[(y > person.rest.joints[JOINT["neck"], 1]) | (np.abs(x) > 0.3)] = SHIRT
    hidden.colours[np.abs(y - person.rest.joints[JOINT["left_knee"], 1]) < 0.05] = SKIN
    avatar = avatar_of(hidden.scanned(np.pi))
    assert person.share(avatar, person.hands, SKIN) > 0.99
    is_outside = person.rest.vertices[:, 2] > person.rest.joints[JOINT["left_eye_smplhf"], 2]
    assert person.share(avatar, person.nose & is_outside, SKIN) > 0.9


def test_black_tights_that_parse_as_skin_do_not_darken_a_face_behind_sunglasses(person):
    dressed, black = Person(person.model), (22, 20, 20)
    _, y, _ = person.rest.vertices.T
    eyes = person.rest.joints[JOINT["left_eye_smplhf"], 1]
    dressed.colours[(dressed.colours == TROUSERS).all(1)], dressed.classes[black] = (
        black,
        Label.SKIN,
    )
    dressed.colours[np.abs(y - eyes + 0.015) < 0.04], dressed.classes[0, 0, 0] = 0, Label.GLASSES
    assert person.share(avatar_of(dressed.scanned()), person.hands, SKIN) > 0.99


def test_socks_and_gloves_are_painted_on_the_body(person):
    dressed, (x, y, _) = Person(person.model, has_skirt=True), person.rest.vertices.T
    knee, ankle = person.rest.joints[[JOINT["left_knee"], JOINT["left_ankle"]], 1]
    sock, glove = (240, 240, 240), (120, 0, 0)
    dressed.classes |= {sock: Label.SOCKS, glove: Label.GLOVES}
    dressed.colours[(y > ankle + 0.04) & (y < knee - 0.12)] = sock
    dressed.colours[(dressed.colours == SKIN).all(1) & (np.abs(x) > 0.4)] = glove
    avatar = avatar_of(dressed.scanned())
    assert person.share(avatar, y < knee - 0.15, sock) > 0.99
    assert person.share(avatar, np.abs(y - knee + 0.04) < 0.04, SKIN) > 0.99
    assert person.share(avatar, person.hands, glove) > 0.99


@pytest.mark.parametrize("legs, are_tights", [((170, 126, 102), False), ((80, 60, 55), True)])
def test_legs_in_shadow_are_skin_but_sheer_tights_are_kept(person, legs, are_tights):
    dressed, y = Person(person.model, has_skirt=True), person.rest.vertices[:, 1]
    dressed.colours[(dressed.colours == SKIN).all(1) & (y < -0.2)] = legs
    dressed.classes[legs] = Label.SKIN
    avatar, is_shin = avatar_of(dressed.scanned()), y < person.rest.joints[JOINT["left_knee"], 1]
    assert person.share(avatar, is_shin, legs if are_tights else SKIN) > 0.99
    assert person.share(avatar, person.hands, SKIN) > 0.99


def test_tights_go_on_over_a_strip_of_their_colour_that_parses_as_skin(person):
    dressed, y = Person(person.model, has_skirt=True), person.rest.vertices[:, 1]
    knee, socks, strip = person.rest.joints[JOINT["left_knee"], 1], (30, 28, 28), (32, 30, 30)
    is_leg = (dressed.colours == SKIN).all(1) & (y < -0.2)
    dressed.colours[is_leg], dressed.classes[socks] = socks, Label.SOCKS
    dressed.colours[is_leg & (y > knee - 0.06)], dressed.classes[strip] = strip, Label.SKIN
    assert person.share(avatar_of(dressed.scanned()), np.abs(y - knee) < 0.04, socks) > 0.99


def test_eyeballs_are_white_with_a_dark_pupil_and_the_mouth_has_an_inside(person, avatar):
    corners, faces, count = corner_colours(avatar), avatar.model.faces, len(person.colours)
    is_white = np.isin(faces, eyeball("left").reshape(8, 9)[:, 4:])  # the rings behind the cornea
    assert np.median(corners[is_white].min(1)) > 110
    assert corners[faces == landmark_vertices()["left_eye"]].max() < 90
    teeth = next(part.faces for part in avatar.parts if part.name == "teeth")
    is_tooth = np.isin(faces, faces[teeth])
    forward = avatar.model.template[faces, 2]
    forward -= forward[is_tooth].max()
    assert np.median(corners[is_tooth & (forward > -0.004)].min(1)) > 180
    assert corners[is_tooth & (forward < -0.04)].max() < 130  # in the mouth's shadow
    lips = avatar.model.template[landmark_vertices()["face_62"]]
    behind = avatar.model.template[:count] - lips + (0, 0, 0.055)
    cavity = (np.abs(behind) < (0.025, 0.02, 0.03)).all(1)
    assert person.share(avatar, cavity, (88, 34, 34)) > 0.9


def test_an_smplx_body_is_painted_in_its_own_islands(tmp_path):
    write_stand_in(tmp_path / "SMPLX_NEUTRAL.npz")
    person = Person(load_smplx(tmp_path, "neutral"))
    avatar = avatar_of(person.scanned())
    assert person.share(avatar, person.hands, SKIN) > 0.95
    assert (
        person.share(
            avatar, person.shirt & (np.abs(person.rest.vertices[:, 0]) < 0.15), underlayer.COLOUR
        )
        > 0.95
    )
    assert share(avatar, Label.TROUSERS, TROUSERS) > 0.95


def test_roughness_follows_the_material(avatar):
    roughness = corner_colours(avatar, avatar.roughness_png)[..., 0] / 255
    top, shoes = (np.median(roughness[avatar.face_classes == c]) for c in (Label.TOP, Label.SHOES))
    eye, nose = (
        roughness[avatar.model.faces == landmark_vertices()[name]].mean()
        for name in ("left_eye", "face_30")
    )
    assert eye < 0.3 < nose < 0.7 < top
    assert shoes < top
    assert {part.label for part in avatar.parts if part.sheen} == {Label.TOP, Label.TROUSERS}


def test_a_tilt_that_is_finer_than_the_mesh_goes_into_the_normal_map(scanned):
    normals = decode(scanned.scan.normal_front_png).astype(float)
    rows = np.arange(len(normals))
    normals[..., 1] += np.where(rows % 8 < 4, 40, -40)[:, None]  # ribs, upward in 4 rows of 8
    png = encode_png(normals.clip(0, 255).astype(np.uint8))
    avatar = avatar_of(replace(scanned, scan=replace(scanned.scan, normal_front_png=png)))
    (tilts, _), _ = rendered(replace(avatar, albedo_png=avatar.normal_png), scanned)
    green = tilts[216:248, 190:210, 1].mean(1) - 128  # on the belly
    assert green[rows[:32] % 8 == 1].min() > 15
    assert green[rows[:32] % 8 == 5].max() < -15


@pytest.mark.parametrize("turn", [np.pi / 2, np.pi])
def test_a_photo_from_the_side_or_back_dresses_the_whole_body(person, turn):
    avatar = avatar_of(person.scanned(turn, error=1))
    assert share(avatar, Label.TOP, SHIRT) > 0.95
    assert share(avatar, Label.TROUSERS, TROUSERS) > 0.95
    assert share(avatar, Label.HAIR, HAIR) > 0.9


def test_legs_that_the_photo_cuts_off_continue_the_trousers(person):
    assert share(avatar_of(person.scanned(rows=380)), Label.TROUSERS, TROUSERS) > 0.99


def test_legs_that_the_photo_lacks_take_the_completions_colours(person, scanned):
    whole = np.dstack([decode(scanned.scan.albedo_front_png), decode(scanned.mask_png)[..., 0]])
    completed = write_completed(whole, np.array([0, 0, *scanned.camera.image_size]))
    avatar = avatar_of(replace(person.scanned(rows=240), completed_png=completed))
    assert share(avatar, Label.TROUSERS, TROUSERS) > 0.99


def test_more_photos_bring_the_backs_print_and_a_sharp_face_at_the_first_ones_exposure(person):
    printed = Person(person.model)
    printed.colours[printed.back_print] = PRINT
    lips = printed.rest.vertices[landmark_vertices()["face_57"]]
    mole = np.linalg.norm(printed.rest.vertices - lips + (0, 0.012, 0), axis=1) < 0.008
    front = printed.scanned()
    printed.colours[mole] = HAIR  # too small for the first photo
    back, face = (
        printed.scanned(tint=lambda colours: colours * (0.7, 0.65, 0.6), **view)
        for view in ({"turn": np.pi}, {"face": True})
    )
    avatar = avatar_of(front, back, face)
    badge = printed.rest.vertices[printed.back_print, 1].mean()

    def behind(x, y, z):
        return np.where(z < 0, np.hypot(x, y - badge), np.nan)

    assert share(avatar, Label.TOP, PRINT, lambda *place: behind(*place) < 0.025) > 0.5
    assert share(avatar, Label.TOP, SHIRT, lambda *place: behind(*place) > 0.1) > 0.95
    assert share(avatar, Label.TROUSERS, TROUSERS) > 0.99
    assert person.share(avatar, mole, HAIR) > 0.5
