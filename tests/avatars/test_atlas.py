"""A person in known colours is scanned on magenta; the atlas must give the colours back."""

from dataclasses import replace

import numpy as np
import pytest

from bodycast.avatars.builder import make_avatar
from bodycast.completion.picture import write_completed
from bodycast.evaluation.avatar_views import rendered_albedo
from bodycast.photo import decode, encode_png
from bodycast.results import decode_view
from bodycast_core.body.open_body import EYE_VERTICES, landmark_vertices
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.camera import transform
from bodycast_core.geometry.rotations import unit
from made_people import HAIR, PAINT, PRINT, SHIRT, SKIN, TROUSERS, Person, corner_colours


@pytest.fixture(scope="module")
def rough(person):
    """From a fit that is off, and a mask that takes in some background."""
    return make_avatar([decode_view(person.scanned(error=2))])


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


def test_garments_and_hair_continue_round_the_back_without_the_print(person, rough):
    assert person.share(rough, person.shirt & person.back, SHIRT) > 0.97
    assert person.share(rough, person.trousers, TROUSERS) > 0.97
    assert person.share(rough, person.back_of_head, HAIR) > 0.95


def test_the_hand_and_the_hip_behind_it_keep_their_own_colours(person, rough):
    faces = person.model.faces
    assert corner_colours(rough)[: len(faces)][person.trousers[faces]][:, 0].max() < 100
    assert person.share(rough, person.hands, SKIN) > 0.97


def test_both_sides_of_a_uv_seam_agree(rough):
    corners, faces = corner_colours(rough), rough.model.faces
    one_side = np.zeros((len(rough.model.template), 3))
    one_side[faces] = corners
    assert (np.abs(corners - one_side[faces]).max(2) > 25).mean() < 0.003


def test_eyeballs_are_white_with_a_dark_pupil_and_the_mouth_has_an_inside(person, avatar):
    corners, faces, count = corner_colours(avatar), avatar.model.faces, len(person.colours)
    assert np.median(corners[(faces >= count - len(EYE_VERTICES)) & (faces < count)].min(1)) > 110
    assert corners[faces == landmark_vertices()["left_eye"]].max() < 90
    forward = avatar.model.template[faces, 2] - avatar.model.template[count:, 2].max()
    assert corners[(faces >= count) & (forward > -0.001)].min() > 180
    assert corners[(faces >= count) & (forward < -0.02)].max() < 130  # in the mouth's shadow
    assert avatar.model.weights[count:, JOINT["jaw"]].mean() == 0.5
    lips = avatar.model.template[landmark_vertices()["face_62"]]
    behind = avatar.model.template[:count] - lips + (0, 0, 0.055)
    cavity = (np.abs(behind) < (0.025, 0.02, 0.03)).all(1)
    assert person.share(avatar, cavity, (88, 34, 34)) > 0.9


def test_a_tilt_that_is_finer_than_the_mesh_goes_into_the_normal_map(person, scanned):
    normals = decode(scanned.scan.normal_front_png).astype(float)
    rows = np.arange(len(normals))
    normals[..., 1] += np.where(rows % 8 < 4, 40, -40)[:, None]  # ribs, upward in 4 rows of 8
    png = encode_png(normals.clip(0, 255).astype(np.uint8))
    avatar = make_avatar(
        [decode_view(replace(scanned, scan=replace(scanned.scan, normal_front_png=png)))]
    )
    (tilts, _), _ = rendered(replace(avatar, albedo_png=avatar.normal_png), scanned)
    model, belly = avatar.model, np.s_[216:248, 190:210]
    # On the belly, v must point up the body for green to mean upward.
    near = np.linalg.norm(model.template[model.faces[:, 0]] - (0, 0.2, 0.13), axis=1).argmin()
    edges, steps = (
        np.diff(model.template[model.faces[near]], axis=0),
        np.diff(model.uv[model.uv_faces[near]], axis=0),
    )
    assert unit(np.linalg.solve(steps, edges)[1])[1] > 0.8
    green = tilts[belly][..., 1].mean(1) - 128
    assert green[rows[:32] % 8 == 1].min() > 15
    assert green[rows[:32] % 8 == 5].max() < -15


@pytest.mark.parametrize("turn", [np.pi / 2, np.pi])
def test_a_photo_from_the_side_or_back_dresses_the_whole_body(person, turn):
    avatar = make_avatar([decode_view(person.scanned(turn, error=1))])
    assert len(avatar.model.template) - len(person.colours) < 100
    assert person.share(avatar, person.shirt & ~person.print, SHIRT) > 0.9
    assert person.share(avatar, person.trousers, TROUSERS) > 0.95
    assert person.share(avatar, person.back_of_head, HAIR) > 0.9


def test_legs_that_the_photo_cuts_off_continue_the_trousers(person):
    avatar = make_avatar([decode_view(person.scanned(rows=380))])
    assert person.share(avatar, person.trousers, TROUSERS) > 0.9


def test_legs_that_the_photo_lacks_take_the_completions_colours(person, scanned):
    whole = np.dstack([decode(scanned.scan.albedo_front_png), decode(scanned.mask_png)[..., 0]])
    completed = write_completed(whole, np.array([0, 0, *scanned.camera.image_size]))
    avatar = make_avatar([decode_view(replace(person.scanned(rows=240), completed_png=completed))])
    assert person.share(avatar, person.trousers, TROUSERS) > 0.9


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
    avatar = make_avatar([*map(decode_view, (front, back, face))])
    assert person.share(avatar, person.back_print, PRINT) > 0.5
    assert person.share(avatar, person.shirt & person.back & ~person.back_print, SHIRT) > 0.9
    assert person.share(avatar, mole, HAIR) > 0.5
