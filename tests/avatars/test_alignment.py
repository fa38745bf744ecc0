"""The body under the clothes keeps its shape, and is posed onto its scan."""

from dataclasses import replace

import numpy as np
import pytest

from bodycast.avatars.alignment import stances_of
from bodycast.avatars.builder import make_avatar
from bodycast.avatars.garments.layers import dress_body
from bodycast.avatars.template.worn import Worn
from bodycast.results import decode_view
from bodycast_core.body.model import pose_body
from bodycast_core.body.open_body import EYE_VERTICES
from bodycast_core.body.skeleton import JOINT
from bodycast_core.errors import BodycastError


def test_the_whole_body_comes_first_and_stays_the_models(person, avatar):
    model, bare, count = avatar.model, person.model, len(person.colours)
    moves = np.linalg.norm(model.template[:count] - bare.template, axis=1)
    assert np.array_equal(model.faces[: len(bare.faces)], bare.faces)
    is_trunk = person.shirt & (np.abs(person.rest.vertices[:, 0]) < 0.15)
    assert moves[is_trunk].max() < 1e-4
    assert moves[person.hands | person.shirt].max() < 0.003  # limbs take the outline's girth
    assert np.abs(model.joint_template - bare.joint_template)[23:25].max() < 2e-3  # the eyes
    assert np.array_equal(model.joint_template[:23], bare.joint_template[:23])
    skin = slice(count - len(EYE_VERTICES))  # the eyeballs get corneas
    assert np.array_equal(model.shape_basis[:, skin], bare.shape_basis[:, skin])


def test_a_misplaced_leg_and_a_back_at_the_wrong_scale_are_mended(person, scanned):
    pose = person.params.pose_rotvecs.copy()
    pose[JOINT["left_hip"], 0] = 0.06  # the foot is 5 cm too far back
    scan = replace(scanned.scan, depth_back=1.2 * scanned.scan.depth_back)
    poor = replace(scanned, params=replace(person.params, pose_rotvecs=pose), scan=scan)
    (stance,) = stances_of([decode_view(poor)])
    ankles = stance.body.joints[[JOINT["left_ankle"], JOINT["right_ankle"]]]
    assert abs(ankles[0, 2] - ankles[1, 2]) < 0.015
    front, back = stance.scan.depths[:, stance.scan.mask]
    assert np.median(back - front) < 0.25


def test_a_limb_that_is_beside_its_outline_is_turned_onto_it(person, scanned):
    (stance,) = stances_of([decode_view(scanned)])
    pose = person.params.pose_rotvecs.copy()
    pose[JOINT["left_hip"], 2] = 0.04  # the ankle is 3 cm too far out
    params = replace(person.params, pose_rotvecs=pose)
    stance = replace(stance, params=params, body=pose_body(person.model, params))
    (stance,) = dress_body(person.model, [stance], Worn()).stances
    errors = stance.body.joints - scanned.body.joints
    assert abs(errors[JOINT["left_ankle"], 0]) < 0.008
    heads = [each.joints[JOINT["head"]] for each in (stance.body, scanned.body)]
    assert np.linalg.norm(np.cross(*stance.scan.rays_to(np.array(heads)))) < 5e-4


def test_a_pinned_limb_stays_beside_its_outline(person, scanned):
    pose = person.params.pose_rotvecs.copy()
    pose[JOINT["left_hip"], 2] = 0.04
    params, pinned = replace(person.params, pose_rotvecs=pose), frozenset({"left_heel", "nose"})
    view = replace(decode_view(scanned), params=params, pinned=pinned)
    (stance,) = dress_body(person.model, stances_of([view]), Worn()).stances
    assert abs((stance.body.joints - view.body.joints)[JOINT["left_ankle"], 0]) < 0.005


def test_what_is_no_scan_or_no_atlas_size_is_refused(scanned):
    for results, size in (([], None), ([decode_view(scanned)], 1000)):
        with pytest.raises(BodycastError, match=r"scan|atlas"):
            make_avatar(results, atlas_size=size)
