"""A head of known shape is photographed; the fit must find it, and tell it from its expression."""

from dataclasses import replace

import numpy as np
import pytest

from bodycast.avatars.head.face_shape import fit_head
from bodycast.avatars.head.head_pose import with_head_on_portrait
from bodycast_core.body.model import blend, pose_body
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.records.parsing import Label
from made_portraits import HEAD, MODEL, Sitter, expression_of, marked, someone

X, Y, Z = HEAD.places.T
ON_FACE = (Z > 0.04) & (Y > -0.12) & (Y < 0.05) & HEAD.is_skin


def moves_of(*stances):
    return (fit_head(MODEL, stances)[0].template - MODEL.template)[HEAD.vertices]


def error(found, true, axes=(0, 1, 2)):
    """The mean distance over the face, after the best shift and scale."""
    found, true = ((HEAD.places + each)[ON_FACE] for each in (found, true))
    found, true = found - found.mean(0), true - true.mean(0)
    found *= (found * true).sum() / (found**2).sum()
    return np.linalg.norm((found - true)[:, axes], axis=1).mean()


def test_a_photo_brings_the_face_nearer_and_a_profile_its_depth():
    errors = []
    for seed in range(4):
        sitter = Sitter(true := someone(seed))
        front, profile = sitter.stance(), sitter.stance(np.pi / 2)
        found = 0 * true, moves_of(front), moves_of(front, profile)
        errors.append([[error(each, true, axes) for axes in ((0, 1), (2,))] for each in found])
    mean, one, two = np.mean(errors, 0)
    assert one[0] < 0.85 * mean[0]
    assert two[1] < 0.85 * one[1]


def test_a_smile_goes_to_the_shape_keys_and_the_rest_face_is_neutral():
    grin = expression_of(mouthSmile=0.8, jawOpen=0.15, mouthUpperUp=0.3, mouthLowerDown=0.3)
    model, (stance,) = fit_head(MODEL, [Sitter(expression=grin).stance()])
    weights = dict(zip(MODEL.expression_names, stance.params.expression, strict=True))
    assert min(weights["mouthSmileLeft"], weights["mouthSmileRight"]) > 0.5
    assert 0 <= min(weights.values()) <= max(weights.values()) <= 1
    assert not stance.params.pose_rotvecs[JOINT["jaw"]].any()
    moves = (model.template - MODEL.template)[HEAD.vertices]
    right, left, upper, lower = moves[marked(48, 54, 62, 66)]
    assert abs(left[0] - right[0]) < 0.005  # the grin widens it by over 0.015
    assert abs((left + right - upper - lower)[1] / 2) < 0.002
    assert abs(upper[1] - lower[1]) < 0.001


def test_the_smile_shapes_become_the_persons_own_and_each_keeps_to_its_side():
    grin = expression_of(mouthSmile=0.5)
    model, (stance,) = fit_head(MODEL, [Sitter(expression=grin).stance()])
    lips, on_head = marked(*range(48, 60)), stance.portrait.points
    on_head = (on_head[lips] - on_head[marked(27)]) * (1, -1, -1)

    def gap(model, expression):
        posed = (model.template + blend(expression, model.expression_basis))[HEAD.vertices]
        return np.abs(posed[lips] - posed[marked(27)] - on_head)[:, :2].mean()

    assert gap(model, stance.params.expression) < 0.001
    left = model.expression_basis[MODEL.expression_names.index("mouthSmileLeft"), HEAD.vertices]
    right_corner, left_corner = np.linalg.norm(left[marked(48, 54)], axis=1)
    assert right_corner < 0.2 * left_corner
    assert not left[~HEAD.is_skin].any()
    others = grin == 0
    assert np.array_equal(model.expression_basis[others], MODEL.expression_basis[others])


@pytest.mark.parametrize("yaw", [-0.3, 0.3])
def test_the_eyes_look_where_the_photos_do(yaw):
    def turn(sitter):
        (stance,) = fit_head(MODEL, [sitter.stance(yaw)])[1]
        left, right = (stance.params.pose_rotvecs[JOINT[f"{s}_eye_smplhf"]] for s in SIDES)
        assert np.array_equal(left, right)
        return left[1]

    assert turn(Sitter(gaze=-yaw)) == pytest.approx(-yaw, abs=0.1)  # at the lens
    assert turn(Sitter(gaze=0.5 * yaw)) == pytest.approx(0.5 * yaw, abs=0.15)


@pytest.mark.parametrize("change", [-0.15, 0.15])
def test_the_neck_is_as_wide_as_its_outline(change):
    moves = np.outer(
        change * X * smoothstep(-0.06, -0.1, Y) * (Z < 0.02) * HEAD.freedom, (1, 0, 0)
    )
    is_side = (np.abs(Y + 0.115) < 0.01) & (Z < 0.01) & (X > 0.04) & (X < 0.065)
    found, usual = (moves_of(Sitter(each).stance())[is_side, 0] for each in (moves, 0 * moves))
    assert (found - usual).mean() / moves[is_side, 0].mean() > 0.4


def test_a_neck_that_a_scarf_hides_stays_near_the_bodys_whatever_the_face():
    scarf = (lambda x, y, z: (y < -0.09) & (z < 0.04), (40, 30, 25), Label.BAG)
    is_side = (np.abs(Y + 0.115) < 0.01) & (Z < 0.01) & (X > 0.04) & (X < 0.065)
    moves = [moves_of(Sitter(someone(seed), marks=(scarf,)).stance()) for seed in range(6)]
    assert np.median(np.abs(np.array(moves)[:, is_side, 0].mean(1))) < 0.001


def test_what_is_on_the_head_goes_where_the_portrait_has_it():
    stance = Sitter(moves=np.outer(HEAD.freedom, (0.004, -0.012, 0))).stance()
    model, (fitted,) = fit_head(MODEL, [stance])
    body, head = with_head_on_portrait(fitted, pose_body(model, fitted.params)), JOINT["head"]
    eyes = HEAD.vertices[~HEAD.is_skin]
    placed = body.bone_rotations[head] @ body.bind_vertices[eyes].mean(0) + body.bone_offsets[head]
    assert (placed - MODEL.template[eyes].mean(0))[:2] == pytest.approx((0.004, -0.012), abs=0.002)


def test_the_body_its_height_and_round_eyeballs_are_kept():
    model, _ = fit_head(MODEL, [Sitter(someone(5)).stance()])
    moves = model.template - MODEL.template
    assert not np.delete(moves, HEAD.vertices[HEAD.freedom > 0], 0).any()
    assert model.template[:, 1].max() == pytest.approx(MODEL.template[:, 1].max(), abs=1e-4)
    for side, ball in zip(("left", "right"), HEAD.eyeballs, strict=True):
        joint, own = JOINT[f"{side}_eye_smplhf"], HEAD.vertices[ball]
        before, after = (m.template[own] - m.joint_template[joint] for m in (MODEL, model))
        assert np.abs(after - before * (after * before).sum() / (before**2).sum()).max() < 0.001


def test_hair_over_the_cheeks_does_not_narrow_the_face():
    curtain = (lambda x, y, z: np.abs(x) > 0.052, (40, 30, 25), Label.HAIR)
    is_cheek = (np.abs(Y + 0.05) < 0.02) & (X > 0.055) & (Z > 0.02)
    assert moves_of(Sitter(marks=(curtain,)).stance())[is_cheek, 0].mean() > -0.005


def test_a_head_from_behind_or_out_of_the_frame_stays_the_bodys():
    behind = Sitter(someone(1)).stance(np.pi)
    model, (stance,) = fit_head(MODEL, [behind])
    assert stance.portrait.landmarks is None
    assert np.array_equal(model.template, MODEL.template)
    above = replace(behind, params=replace(behind.params, translation=np.array([0, 0.6, 0])))
    assert fit_head(MODEL, [above])[1][0].portrait is None


def test_an_arm_before_the_face_is_not_taken_for_its_skin():
    stance = Sitter().stance(-np.pi / 2)  # from the left
    pose = stance.params.pose_rotvecs.copy()
    pose[JOINT["left_shoulder"], 2] = 0.35
    raised = replace(stance, params=replace(stance.params, pose_rotvecs=pose))
    free, hidden = (fit_head(MODEL, [each])[1][0].portrait.classes for each in (stance, raised))
    assert (free[100:220, 100:260] != Label.BAG).all()
    assert (hidden[100:220, 100:260] == Label.BAG).mean() > 0.2
