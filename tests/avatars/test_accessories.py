"""A hat and a bun get geometry of their own, and what is held is left out."""

import numpy as np
import pytest

from bodycast.avatars.alignment import align
from bodycast.avatars.builder import make_avatar
from bodycast.avatars.template.charts import head_centre
from bodycast.avatars.template.patterns import HEADPIECE_FACES
from bodycast.avatars.texture.portrait import retouched
from bodycast.results import decode_view
from bodycast_core.body.model import pose_body
from bodycast_core.body.skeleton import JOINT
from made_people import HAIR, SKIN, TROUSERS, Person, corner_colours, tube

HAT, BAG = (200, 30, 30), (240, 240, 60)
PIECE = slice(-HEADPIECE_FACES.max() - 1, None)


@pytest.fixture
def wearer(person):
    return Person(person.model)


@pytest.fixture(scope="module")
def joints(person):
    return pose_body(person.model, person.params).joints


def test_a_hat_has_its_brim_and_its_colour_all_round(wearer, joints):
    levels = np.array([0.145, 0.14, 0.115, 0.065, 0.06, 0.056, 0.056])
    radii = np.array([0, 0.05, 0.078, 0.087, 0.16, 0.16, 0])
    wearer.things = [(head_centre(joints) + tube(levels, radii, 1.15 * radii), HAT)]
    avatar = make_avatar([decode_view(wearer.scanned())])
    brim = avatar.body.vertices[PIECE] - head_centre(joints)
    assert np.ptp(brim[:, 0]) == pytest.approx(0.32, abs=0.015)
    assert np.ptp(brim[:, 2]) > 0.3
    assert brim[:, 1].mean() == pytest.approx(0.06, abs=0.012)
    assert (avatar.model.weights[PIECE, JOINT["head"]] == 1).all()
    assert np.abs(corner_colours(avatar)[-len(HEADPIECE_FACES) :] - HAT).max() < 30
    rises = wearer.rest.vertices[:, 1] - head_centre(wearer.rest.joints)[1]
    assert wearer.share(avatar, rises > 0.09, HAT) > 0.9
    assert wearer.share(avatar, wearer.back_of_head & (rises < 0.03), HAIR) > 0.8


def test_a_bun_is_a_ball_on_a_round_head(wearer, joints):
    polar, middle = np.linspace(0, np.pi, 12), head_centre(joints) + np.array([0, 0.14, -0.02])
    wearer.things = [(middle + 0.045 * tube(np.cos(polar), np.sin(polar), np.sin(polar)), HAIR)]
    alignment = align([decode_view(wearer.scanned())])
    body = alignment.stances[0].body
    bun = alignment.headpiece.posed(body)[0] - middle
    above_hair = bun[bun[:, 1] > -0.02]
    assert np.abs(np.linalg.norm(above_hair, axis=1) - 0.045).mean() < 0.01
    assert alignment.model.template[:, 1].max() < wearer.model.template[:, 1].max() + 0.02


def test_a_bag_in_the_hand_is_not_printed_on_the_trousers(wearer, joints):
    radii = np.array([0, 1, 1, 0])
    bag = tube(np.array([0, 0, -0.2, -0.2]), 0.06 * radii, 0.01 * radii)
    bag += (0.1, joints[JOINT["left_wrist"], 1] - 0.14, 0.16)
    wearer.things = [(bag, BAG)]
    avatar = make_avatar([decode_view(wearer.scanned())])
    assert wearer.share(avatar, wearer.trousers, TROUSERS) > 0.99


def test_a_face_gets_the_photos_dark_brows_but_not_its_teeth():
    turns = np.linspace(0, 2 * np.pi, 8, False)
    ring = np.column_stack([-np.cos(turns), -np.sin(turns)])
    landmarks = np.vstack([np.resize(60 + 40 * ring, (60, 2)), (60, 80) + (12, 4) * ring])
    albedo = np.full((120, 120, 3), SKIN, np.uint8)
    albedo[78:82, 52:68] = 255
    photo = albedo // 2
    photo[40:43, 40:55] //= 3
    face = retouched(albedo, photo, landmarks, 0.001).astype(int)
    assert face[41, 47, 0] < 0.7 * SKIN[0]
    assert np.abs(face[[80, 58], 60] - SKIN).max() < 15
