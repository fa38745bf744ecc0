"""Shoes of each kind hold the feet, rest on the floor and are as tall as the photo's."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import ConvexHull, cKDTree

from bodycast.avatars.alignment import stances_of
from bodycast.avatars.garments.shoes import DESIGNS, make_shoes
from bodycast.avatars.template.worn import Worn
from bodycast.results import decode_view
from bodycast_core.body.model import pose_body
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.meshes import face_normals
from bodycast_core.records.parsing import KINDS
from made_people import SHOES, SKIN, Person

ANKLES = [JOINT["left_ankle"], JOINT["right_ankle"]]


@pytest.fixture(scope="module")
def stance(scanned):
    """The exact pose, with the feet flat on the floor."""
    view = decode_view(scanned)
    return replace(stances_of([view])[0], params=view.params, body=view.body)


def shod(stance, kind, **changes):
    params = replace(stance.params, **changes)
    stance = replace(stance, params=params, body=pose_body(stance.view.model, params))
    return make_shoes(stance.view.model, [stance], Worn(shoes=kind))


def test_bare_feet_change_nothing(stance):
    assert set(DESIGNS) == set(KINDS["shoes"]) - {"none"}
    shoes = shod(stance, "none")
    assert shoes.part is None
    assert shoes.model is stance.view.model


@pytest.mark.parametrize("kind", DESIGNS)
@pytest.mark.parametrize("seed", range(2))
def test_a_pair_rests_on_the_floor_under_any_body(stance, kind, seed):
    shape = 1.5 * np.random.default_rng(seed).normal(size=4)
    shoes = shod(stance, kind, shape=shape)
    bare = pose_body(stance.view.model, replace(stance.params, shape=shape)).bind_vertices
    part, feet = shoes.part, shoes.stances[0].body.bind_vertices
    heights = part.vertices[:, 1] - bare[:, 1].min()
    ahead = part.vertices[:, 2] - part.vertices[:, 2].min()
    ahead /= ahead.max()
    assert heights[ahead < 0.3].min() == pytest.approx(0, abs=0.001)
    assert heights[ahead > 0.6].min() == pytest.approx(0, abs=0.001)
    assert feet[:, 1].min() > bare[:, 1].min() + 0.002
    assert cKDTree(part.vertices).query(part.vertices * (-1, 1, 1))[0].max() < 0.002
    assert np.allclose(part.weights.sum(1), 1)
    assert (part.weights > 0).sum(1).max() <= 4
    for island in np.flatnonzero([name.endswith("sole") for name in part.island_names]):
        faces = part.faces[part.islands == island]
        lowest = part.vertices[faces, 1].max(1).argmin()
        assert face_normals(part.vertices, faces)[lowest, 1] < 0
    hidden = feet[np.unique(shoes.model.faces[part.hides])]
    assert (len(hidden) == 0) == (kind == "sandal")
    hull = ConvexHull(part.vertices[part.vertices[:, 0] > 0]).equations
    assert (hidden[hidden[:, 0] > 0] @ hull[:, :3].T + hull[:, 3] < 0).all()


@pytest.mark.parametrize("pitch", [0, 0.2, 0.38])
def test_heels_raise_the_heel_however_far_the_fit_has_tilted_the_feet(stance, pitch):
    pose = stance.params.pose_rotvecs.copy()
    pose[ANKLES, 0] = pitch
    shoes = shod(stance, "heel", pose_rotvecs=pose)
    body = shoes.stances[0].body
    shoe = shoes.part.posed(body)
    floor, back = shoe[:, 1].min(), shoe[:, 2].min() + 0.06
    assert shoe[shoe[:, 2] < back, 1].min() == pytest.approx(floor, abs=0.003)
    assert body.vertices[body.vertices[:, 2] < back, 1].min() > floor + 0.045
    assert body.joints[ANKLES[0], 1] > floor + 0.115
    fitted = pose_body(stance.view.model, replace(stance.params, pose_rotvecs=pose))
    assert floor == pytest.approx(fitted.vertices[:, 1].min(), abs=0.022)


def test_heels_need_feet_that_point_down_and_a_boot_keeps_them(stance):
    def made(kind, pitch):
        pose = stance.params.pose_rotvecs.copy()
        pose[ANKLES, 0] = pitch
        params = replace(stance.params, pose_rotvecs=pose)
        posed = replace(stance, params=params, body=pose_body(stance.view.model, params))
        return make_shoes(stance.view.model, [posed], Worn(shoes=kind, heeled=True)).part

    assert [made("heel", pitch).kind for pitch in (-0.1, 0.1)] == ["flat", "heel"]
    assert ["left_heel" in made("boot", each).island_names for each in (-0.1, 0.1)] == [0, 1]


@pytest.mark.parametrize(("kind", "metres"), [("boot", 0.33), ("boot", 0.17), ("flat", 0.04)])
def test_a_shoe_is_as_tall_as_the_photos_unless_a_low_one_is_chosen(person, kind, metres):
    wearer = Person(person.model)
    heights = wearer.rest.vertices[:, 1] - wearer.rest.vertices[:, 1].min()
    wearer.colours[heights < 0.45] = SKIN
    wearer.colours[heights < metres] = SHOES
    stances = stances_of([decode_view(wearer.scanned())])
    chosen = make_shoes(wearer.model, stances, Worn(shoes="flat"), is_chosen=True).part
    assert chosen.kind == "flat"
    assert np.ptp(chosen.vertices[:, 1]) < 0.1
    shoes = shod(stances[0], "flat")
    assert shoes.part.kind == kind
    points = shoes.part.vertices
    ahead = points[:, 2] > shoes.stances[0].body.bind_joints[ANKLES[0], 2] + 0.02
    top = points[ahead, 1].max() - points[:, 1].min()
    assert top == pytest.approx(metres + 0.005, abs=0.02)
