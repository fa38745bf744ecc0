"""Teeth, tongue, lashes, lids and lips, on seeded people, as a viewer sees them."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from bodycast.avatars.head.eyeballs import eyeball
from bodycast.avatars.head.eyelids import margins
from bodycast.avatars.head.face_rig import rig_face
from bodycast.avatars.registration.portrait import SIDE, Portrait
from bodycast.avatars.template.joining import joined_model
from bodycast.avatars.texture.eyeballs import iris_colours
from bodycast.geometry.raster import rasterize
from bodycast.perception.face_mesh import EYE_LOOPS
from bodycast_core.body.expressions import ARKIT_SHAPES, EMOTIONS, VISEMES, weights_of
from bodycast_core.body.model import BodyParams, blend, pose_body
from bodycast_core.body.open_body import landmark_vertices, open_body, population
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.meshes import face_normals
from bodycast_core.geometry.rotations import rotvecs_to_matrices
from bodycast_core.registration import landmark_vertices_of
from bodycast_core.smplx_file import load_smplx
from made_people import corner_colours
from smplx_stand_in import write_stand_in

KINDS = ("skin", "eyes", "teeth", "tongue", "lashes")
SHUT = {"eyeBlinkLeft": 1, "eyeBlinkRight": 1}
PIXEL_METRES = 0.0004


class Face:
    def __init__(self, shape, body=None):
        body, self.parts = rig_face(body or open_body(), shape, landmark_vertices())
        self.model = joined_model(body, shape, self.parts, body.uv, body.uv_faces)
        counts = [13380, 144, *(len(part.vertices) for part in self.parts)]
        self.kinds, self.shape = np.repeat(KINDS, counts), shape
        self.rest = self.model.template + blend(shape, self.model.shape_basis)
        self.middle = self.rest[self.kinds == "eyes"].mean(0) - (0, 0.04, 0)
        is_near = np.linalg.norm(self.rest - self.middle, axis=1) < 0.16
        self.faces = self.model.faces[is_near[self.model.faces].all(1)]

    def moves(self, expression):
        weights = weights_of(expression, self.model.expression_names)
        return blend(weights, self.model.expression_basis)

    def seen(self, expression, turn=(0, 0, 0)):
        """The square millimetres of each kind that show."""
        turned = (self.rest + self.moves(expression) - self.middle) @ rotvecs_to_matrices(
            np.array(turn, float)
        )
        raster = rasterize(
            turned[:, :2] / PIXEL_METRES + 200, 100 - turned[:, 2], self.faces, (400, 400)
        )
        counts = np.bincount(self.faces[raster.face[raster.covered], 0], None, len(self.kinds))
        return {k: 1e6 * PIXEL_METRES**2 * counts[self.kinds == k].sum() for k in KINDS}


@pytest.fixture(scope="module", params=range(4))
def face(request):
    return Face(population().shapes[request.param])


def test_a_blink_shuts_the_eyes_in_a_line_along_the_lower_lid(face):
    assert face.seen({})["eyes"] > 130
    for turn in ((0, 0, 0), (0.4, 0, 0), (-0.4, 0, 0), (0, 0.6, 0)):
        assert face.seen(SHUT, turn)["eyes"] < 1
    for side in SIDES:
        (x, y, _), (lower_x, lower_y, _) = (face.rest + face.moves(SHUT))[margins(side)].swapaxes(
            1, 2
        )
        overlaps = np.interp(abs(x), np.maximum.accumulate(abs(lower_x)), lower_y) - y
        assert np.abs(overlaps[2:-2]).max() < 0.001


def test_lashes_stay_on_their_lids_in_every_shape(face):
    lashes = face.parts[2]
    edges = np.ravel([margins(side) for side in SIDES])
    is_root = cdist(lashes.vertices, face.rest[edges]).min(1) < 0.0004
    lids = lashes.shares[is_root] @ face.model.expression_basis[:, lashes.sources]
    assert is_root.sum() > 50
    np.testing.assert_allclose(lashes.expression_basis[:, is_root], lids, atol=2e-4)
    assert face.moves(SHUT)[face.kinds == "lashes", 1].min() < -0.008
    assert face.seen({})["lashes"] > 20


def test_a_shut_mouth_shows_no_teeth(face):
    shut = [{}, {"viseme_PP": 1}, {"jawOpen": 1, "mouthClose": 1}, {"jawLeft": 1}]
    for expression in (*shut, {"mouthPucker": 1}, {"mouthLeft": 1}, {"cheekPuff": 1}):
        for turn in ((0, 0, 0), (0, 0.9, 0)):
            seen = face.seen(expression, turn)
            assert seen["teeth"] + seen["tongue"] < 2, expression


def test_an_open_mouth_shows_its_teeth_and_the_tongue_comes_out(face):
    assert face.seen(EMOTIONS["happy"])["teeth"] > 100
    wide = face.seen({"jawOpen": 1})
    assert wide["teeth"] > 80 and wide["tongue"] > 200
    out = face.rest + face.moves({"tongueOut": 1})
    assert out[face.kinds == "tongue", 2].max() > out[landmark_vertices()["face_57"], 2] + 0.01
    assert face.seen({"tongueOut": 1})["tongue"] > 200


def test_every_shape_moves_just_the_parts_that_it_should(face):
    assert face.model.expression_names == (*open_body().expression_names, *VISEMES)
    for name in ARKIT_SHAPES:
        lengths = np.linalg.norm(face.moves({name: 1}), axis=1)
        moved = {kind for kind in KINDS if lengths[face.kinds == kind].max() > 0.0005}
        expected = {"skin"}
        if name.startswith(("jaw", "tongue")):
            expected |= {"teeth", "tongue"}
        if name.startswith(("eye", "browDown", "cheekSquint")):
            expected |= {"lashes", "eyes"} if "Look" in name else {"lashes"}
        assert moved == expected, name
    speech = face.model.expression_basis[len(ARKIT_SHAPES) :]
    apart = np.abs(speech[:, None, ::7] - speech[:, ::7]).max((2, 3))
    assert not speech[0].any() and (apart + np.eye(len(speech))).min() > 0.001


def test_the_eyes_look_where_their_shapes_say(face):
    for side, outward in zip(SIDES, (1, -1), strict=True):
        ways = {"Up": (0, 1), "Down": (0, -1), "Out": (outward, 0), "In": (-outward, 0)}
        for way, direction in ways.items():
            pupil = face.moves({f"eyeLook{way}{side.title()}": 1})[eyeball(side)[0]]
            assert pupil[:2] @ direction > 0.003


def test_the_jaw_bone_takes_the_lower_teeth_and_the_tongue(face):
    teeth, tongue, _ = face.parts
    params = BodyParams.t_pose(face.shape)
    shut = pose_body(face.model, params)
    params.pose_rotvecs[JOINT["jaw"], 0] = 0.3
    opened = pose_body(face.model, params)
    upper, lower = np.split((teeth.posed(shut) - teeth.posed(opened))[:, 1], 2)
    assert np.abs(upper).max() < 1e-6 < 0.005 < lower.min()
    assert (tongue.posed(shut) - tongue.posed(opened))[-1, 1] > 0.01


def test_a_reshaped_person_has_the_mouth_that_they_would_have_been_given(face):
    other = Face(population().shapes[9])
    reshaped = face.model.template + blend(other.shape, face.model.shape_basis)
    errors = np.linalg.norm(reshaped - other.rest, axis=1)
    assert errors[face.kinds != "skin"].max() < 0.002


def test_each_tube_faces_outward(face):
    for part, sizes in zip(
        face.parts, ([40] * 14 + [270], [108], [42] * 2 + [12] * 998), strict=True
    ):
        tubes = np.arange(1000).repeat(np.resize(sizes, 1000))[part.faces[:, 0]]
        middles = np.array([part.vertices[part.faces[tubes == n]].mean((0, 1)) for n in {*tubes}])
        arms = part.vertices[part.faces[:, 0]] - middles[tubes]
        volumes = np.bincount(tubes, (arms * face_normals(part.vertices, part.faces)).sum(1))
        assert volumes.min() > 0, part.name


def test_a_body_without_arkits_shapes_gets_a_mouth_that_follows_its_chin(tmp_path):
    write_stand_in(tmp_path / "smplx.npz")
    model = load_smplx(tmp_path / "smplx.npz", "neutral")
    landmarks = landmark_vertices_of(model)
    rigged, (teeth, tongue) = rig_face(model, np.zeros(0), landmarks)
    assert rigged is model
    lips, front = (
        model.template[landmarks["face_62"]],
        teeth.vertices[teeth.vertices[:, 2].argmax()],
    )
    assert 0.003 < lips[2] - front[2] < 0.015 and abs(lips[1] - front[1]) < 0.015
    chin = model.expression_basis[:, landmarks["face_8"]]
    np.testing.assert_array_equal(tongue.expression_basis[:, 0], chin)


def test_an_avatar_has_them_as_parts_in_their_own_colours(avatar):
    corners, parts = corner_colours(avatar), {part.name: part for part in avatar.parts}
    teeth, tongue, lashes = (corners[parts[n].faces].reshape(-1, 3) for n in KINDS[2:])
    assert teeth.min(1).max() > 190 and lashes.max() < 80
    assert (tongue[:, 0] > 1.5 * tongue[:, 1]).all()
    for side in SIDES:
        rings = [corners[avatar.model.faces == v][0] for v in eyeball(side).reshape(8, 9).T.flat]
        pupil, _, iris, _, white = np.reshape(rings, (9, -1)).mean(1)[:5]
        assert pupil < 20 < iris < 100 < 150 < white


def portrait(iris, white=(225, 218, 212), opening=5, cast=(1, 1, 1)):
    """Two eyes on plain skin, at three pixels a millimetre, each with a highlight."""
    sharp, points = (
        np.full((3 * SIDE, 3 * SIDE, 3), (200, 150, 130), np.uint8),
        np.full((478, 3), 99.0),
    )
    turns = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    for eye, x in enumerate((150, 210)):
        points[EYE_LOOPS[eye], :2] = np.transpose(
            [x + 13 * np.cos(turns), 160 + opening * np.sin(turns)]
        )
        points[468 + 5 * eye :][:5, :2] = np.add(
            (x, 160), [(0, 0), (6, 0), (0, 6), (-6, 0), (0, -6)]
        )
        cv2.ellipse(sharp, (3 * x, 480), (39, 15), 0, 0, 360, white, -1)
        for down, radius, colour in ((0, 18, iris), (0, 6, (0, 0, 0)), (10, 3, white)):
            cv2.circle(sharp, (3 * x, 480 + down), radius, colour, -1)
    sharp = (sharp * cast).astype(np.uint8)
    return replace(Portrait(None, None, sharp, None, None, 3000), landmarks=points)


@pytest.mark.parametrize("iris", [(70, 100, 140), (85, 105, 70), (100, 70, 35)])
def test_the_iris_has_the_photos_colour_under_any_exposure(iris):
    for cast in ((1, 1, 1), (0.7, 0.7, 0.7), (1, 0.93, 0.85)):
        found = iris_colours([portrait(iris, cast=cast)], np.array([200, 150, 130]))
        assert np.abs(found - iris).max() < 22


def test_shut_eyes_and_dark_glasses_give_the_usual_iris():
    skin = np.array([200, 150, 130])
    for hidden in (portrait((70, 100, 140), opening=0.3), portrait((5, 20, 40), (15, 25, 45))):
        np.testing.assert_allclose(iris_colours([hidden], skin), iris_colours([], skin))
