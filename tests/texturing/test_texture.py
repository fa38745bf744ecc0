"""A body in known colours is photographed on magenta; its texture must give the colours back."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from bodycast.raster import rasterize_mesh
from bodycast.texturing import make_texture
from bodycast_core.body import BodyParams, pose_body
from bodycast_core.camera import intrinsics_from_focal_mm
from bodycast_core.open_body import EYE_VERTICES, landmark_vertices, open_body
from bodycast_core.skeleton import JOINT

SKIN, HAIR, SHIRT, PRINT = (215, 160, 130), (70, 45, 20), (40, 150, 60), (250, 250, 250)
TROUSERS, SHOES, PAINT = (40, 60, 150), (20, 20, 20), (0, 255, 255)
BACKGROUND = (255, 0, 255)


class Person:
    """Regions of the body, as boolean arrays over its vertices, and their colours."""

    def __init__(self, model):
        self.model = model
        rest = pose_body(model, BodyParams.t_pose())
        x, y, z = rest.vertices.T
        level = {name: rest.joints[index, 1] for name, index in JOINT.items()}
        wrist, eyes = rest.joints[JOINT["left_wrist"], 0], level["left_eye_smplhf"]
        waist, collar, ankle = level["spine1"], level["neck"], level["left_ankle"]
        behind = z < rest.joints[JOINT["head"], 2] - 0.03
        self.print = (np.abs(x) < 0.04) & (np.abs(y - waist - 0.2) < 0.06) & (z > 0.05)
        self.nose = (np.abs(x) < 0.012) & (np.abs(y - eyes + 0.01) < 0.02) & ~behind
        self.shirt = (y > waist + 0.04) & (y < collar - 0.07) & (np.abs(x) < wrist - 0.06)
        self.trousers = (y < waist - 0.04) & (y > ankle + 0.12)
        self.hands = np.abs(x) > wrist + 0.04
        self.back = z < -0.02
        self.back_of_head = (z < rest.joints[JOINT["head"], 2] - 0.045) & (y > eyes + 0.015)
        self.colours = np.full((len(x), 3), SHIRT)
        for region, colour in [
            (y < waist, TROUSERS),
            (y < ankle + 0.04, SHOES),
            ((y > collar) | (np.abs(x) > wrist), SKIN),
            ((y > eyes + 0.06) | (behind & (y > eyes)), HAIR),
            (self.print, PRINT),
            (self.nose, PAINT),
        ]:
            self.colours[region] = colour

    def texture(self, turn=0.0, size=(480, 720), error=0, rows=slice(None)):
        """From a photo with a hand before the hip. `error` shifts the fit and swells the mask."""
        pose = np.zeros((55, 3))
        pose[0, 1] = turn
        pose[JOINT["left_shoulder"]] = (0, -0.55, -1.55)
        pose[JOINT["right_shoulder"]] = (0, 0, 1.1)
        params = BodyParams(pose, np.zeros(0), np.zeros(0), np.zeros(3))
        vertices = pose_body(self.model, params).vertices * (1, -1, -1)
        vertices += (0, 0, 3) - (vertices.min(0) + vertices.max(0)) / 2
        intrinsics = intrinsics_from_focal_mm(50, *size)
        raster = rasterize_mesh(vertices, self.model.faces, intrinsics, size)
        rgb = np.rint(raster.interpolate(self.colours, self.model.faces)).astype(np.uint8)
        rgb[~raster.covered] = BACKGROUND
        mask = cv2.dilate(raster.covered * np.uint8(255), np.ones((2 * error + 1,) * 2, np.uint8))
        intrinsics[0, 2] += error
        return make_texture(self.model, vertices, intrinsics, rgb[rows], mask[rows])

    def corner_colours(self, atlas):
        texels = (self.model.uv * (1, -1) + (0, 1)) * len(atlas)
        columns, rows = texels.astype(int).clip(0, len(atlas) - 1).T
        return atlas[rows, columns][self.model.uv_faces].astype(int)

    def share(self, atlas, region, colour):
        """The share of a region that has about this colour."""
        found = self.corner_colours(atlas)[region[self.model.faces]]
        return (np.abs(found - colour).max(1) < 30).mean()


@pytest.fixture(scope="module")
def person():
    return Person(open_body())


@pytest.fixture(scope="module")
def atlas(person):
    return person.texture(error=3)


def test_what_the_photo_shows_is_kept(person):
    atlas = person.texture()
    assert atlas.shape == (1024, 1024, 3)
    assert person.share(atlas, person.print, PRINT) > 0.6
    assert person.share(atlas, person.nose, PAINT) > 0.5


def test_no_background_gets_in(atlas):
    red, green, blue = np.moveaxis(atlas.astype(int), -1, 0)
    assert (np.minimum(red, blue) - green > 40).mean() < 1e-4


def test_garments_continue_round_the_back_without_the_print(person, atlas):
    assert person.share(atlas, person.shirt & person.back, SHIRT) > 0.97
    assert person.share(atlas, person.trousers, TROUSERS) > 0.97


def test_the_back_of_the_head_has_hair(person, atlas):
    assert person.share(atlas, person.back_of_head, HAIR) > 0.95


def test_the_hand_and_the_hip_behind_it_keep_their_own_colours(person, atlas):
    found = person.corner_colours(atlas)[person.trousers[person.model.faces]]
    assert found[:, 0].max() < 100
    assert person.share(atlas, person.hands, SKIN) > 0.97


def test_eyeballs_are_white_with_a_dark_iris(person, atlas):
    is_eye = person.model.faces >= len(person.colours) - len(EYE_VERTICES)
    eyes = person.corner_colours(atlas)[is_eye]
    assert np.median(eyes.min(1)) > 150
    pupil = np.arange(len(person.colours)) == landmark_vertices()["left_eye"]
    assert person.corner_colours(atlas)[pupil[person.model.faces]].max() < 150


def test_both_sides_of_a_uv_seam_agree(person, atlas):
    corners, faces = person.corner_colours(atlas), person.model.faces
    one_side = np.zeros_like(person.colours)
    one_side[faces] = corners
    jumps = np.abs(corners - one_side[faces]).max(2)
    assert (jumps > 25).mean() < 0.002


def test_islands_are_padded(atlas):
    assert atlas.max(2).min() > 0


@pytest.mark.parametrize("turn", [np.pi / 2, np.pi])
def test_a_photo_from_the_side_or_back_dresses_the_whole_body(person, turn):
    atlas = person.texture(turn, error=2)
    assert person.share(atlas, person.shirt & ~person.print, SHIRT) > 0.9
    assert person.share(atlas, person.trousers, TROUSERS) > 0.95
    assert person.share(atlas, person.back_of_head, HAIR) > 0.9


def test_legs_that_the_photo_cuts_off_are_dressed(person):
    assert person.share(person.texture(rows=slice(380)), person.trousers, TROUSERS) > 0.9


def test_a_photo_that_misses_the_body_gives_a_plain_texture(person):
    atlas = person.texture(rows=slice(3))
    assert person.share(atlas, person.shirt, BACKGROUND) == 0
    assert atlas.max(2).min() > 0


def test_a_large_photo_and_a_body_with_other_numbering_and_uvs():
    model = open_body()
    order = np.random.default_rng(0).permutation(len(model.template))
    person = Person(
        replace(
            model.with_vertices(order),
            faces=np.argsort(order)[model.faces].astype(np.int32),
            uv=1 - model.uv[:, ::-1],
            uv_faces=model.uv_faces,
        )
    )
    atlas = person.texture(size=(1365, 2048), error=6)
    assert atlas.shape == (2048, 2048, 3)
    assert person.share(atlas, person.shirt & person.back, SHIRT) > 0.97
    assert person.share(atlas, person.back_of_head, HAIR) > 0.95
