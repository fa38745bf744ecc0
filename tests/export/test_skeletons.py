"""The engines' skeletons: whatever their bones, they put the joints where the body has them."""

from pathlib import Path
from unicodedata import category

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import open_body
from bodycast_core.body.skeleton import JOINT
from bodycast_core.export.humanoids import (
    godot_skeleton,
    mixamo_skeleton,
    unity_skeleton,
    vrm_skeleton,
)
from bodycast_core.export.mannequin import mannequin_skeleton
from bodycast_core.export.presets import asset_name, clean_name, distinct, preset_for
from bodycast_core.export.rigging import ExportRig
from bodycast_core.export.skeleton import RestPose
from bodycast_core.export.skinning import BoundMesh, bone_weights, in_t_pose, strongest
from bodycast_core.motion import Motion
from bodycast_core.options import ExportOptions

MODEL = open_body().with_components(0, 0)
BOUND = RestPose(MODEL.joint_template, MODEL.bind_rotations)
T_POSE, _ = in_t_pose(BOUND, [], low_shoulders=True)
SKELETONS = [
    make(T_POSE) for make in (unity_skeleton, godot_skeleton, mixamo_skeleton, vrm_skeleton)
]
SKELETONS.append(mannequin_skeleton(BOUND))
GODOT, MANNEQUIN = SKELETONS[1], SKELETONS[-1]


def in_world(skeleton, motion):
    """(B, N, 3) heads and (B, N, 3, 3) axes, with only the places that a file would key."""
    quaternions, places = skeleton.play(motion)
    resting = skeleton.at_rest()[1]
    heads, axes = [], []
    for bone, parent in enumerate(skeleton.parents):
        turn = Rotation.from_quat(np.roll(quaternions[:, bone], -1, -1)).as_matrix()
        place = places[:, bone] if bone in skeleton.travelling else resting[[bone]]
        heads.append(
            place if parent < 0 else heads[parent] + (axes[parent] @ place[..., None])[..., 0]
        )
        axes.append(turn if parent < 0 else axes[parent] @ turn)
    return heads, axes


@settings(max_examples=10)
@given(st.integers(0, 2**16), st.sampled_from(SKELETONS))
def test_any_motion_puts_the_joints_and_hands_where_the_body_has_them(seed, skeleton):
    random = np.random.default_rng(seed)
    motion = Motion(random.normal(0, 0.6, (3, 55, 3)), random.normal(0, 2, (3, 3)), 30)
    heads, axes = in_world(skeleton, motion)
    shift = motion.translation[2] - MODEL.joint_template[0]
    few = MODEL.with_vertices(np.arange(1))
    body = pose_body(few, BodyParams(motion.pose_rotvecs[2], np.zeros(0), np.zeros(0), shift))
    bones = [skeleton.names.index(name) for name in skeleton.joint_names]
    np.testing.assert_allclose([heads[bone][2] for bone in bones], body.joints, atol=1e-4)
    if skeleton is MANNEQUIN:
        for copy, own in (
            ("ik_hand_l", "hand_l"),
            ("ik_hand_gun", "hand_r"),
            ("ik_foot_r", "foot_r"),
        ):
            for values in (heads, axes):
                pair = (values[skeleton.names.index(name)] for name in (copy, own))
                np.testing.assert_allclose(*pair, atol=1e-4)


@pytest.mark.parametrize("skeleton", SKELETONS, ids=["unity", "godot", "mixamo", "vrm", "unreal"])
def test_weights_stay_with_their_joint_in_four_bones(skeleton):
    assert len(set(skeleton.names)) == len(skeleton.bones)
    np.testing.assert_allclose([np.linalg.det(bone.axes) for bone in skeleton.bones], 1, atol=1e-5)
    weights = strongest(skeleton, bone_weights(skeleton, MODEL.template, MODEL.weights))
    assert np.count_nonzero(weights, 1).max() == 4
    carried = weights @ np.eye(55)[[bone.joint or 0 for bone in skeleton.bones]]
    errors = abs(carried - MODEL.weights).max(1)
    assert np.quantile(errors, 0.9) < 0.01 and errors.max() < 0.25


def test_godots_bones_rest_as_its_profile_does():
    """The bases of SkeletonProfileHumanoid's reference poses, row by row."""
    reference = {
        "Hips": (1, 0, 0, 0, 1, 0, 0, 0, 1),
        "LeftEye": (1, 0, 0, 0, 0, -1, 0, 1, 0),
        "Jaw": (-1, 0, 0, 0, 0, 1, 0, 1, 0),
        "LeftShoulder": (0, 1, 0, 0, 0, 1, 1, 0, 0),
        "RightUpperArm": (-1, 0, 0, 0, 1, 0, 0, 0, -1),
        "RightLowerArm": (0, 0, 1, 0, 1, 0, -1, 0, 0),
        "LeftHand": (0, 0, 1, 0, 1, 0, -1, 0, 0),
        "RightThumbMetacarpal": (0, 0.577, -0.816, -0.707, 0.577, 0.408, 0.707, 0.577, 0.408),
        "LeftLittleDistal": (1, 0, 0, 0, 1, 0, 0, 0, 1),
        "LeftUpperLeg": (-1, 0, 0, 0, -1, 0, 0, 0, 1),
        "LeftLowerLeg": (-1, 0, 0, 0, 1, 0, 0, 0, -1),
        "RightFoot": (-1, 0, 0, 0, 0, -1, 0, -1, 0),
        "RightToes": (-1, 0, 0, 0, 1, 0, 0, 0, -1),
    }
    turns = Rotation.from_quat(np.roll(GODOT.at_rest()[0], -1, -1)).as_matrix()
    for name, rows in reference.items():
        np.testing.assert_allclose(turns[GODOT.names.index(name)].ravel(), rows, atol=1e-3)


def test_the_mannequins_children_lie_along_x_and_its_right_side_is_reversed():
    places = dict(zip(MANNEQUIN.names, MANNEQUIN.at_rest()[1], strict=True))
    signs = {"spine_04": 1, "head": 1, "lowerarm_l": 1, "hand_l": 1, "index_02_l": 1, "calf_l": -1}
    for name, sign in signs.items():
        assert sign * places[name][0] > 0.9 * np.linalg.norm(places[name]), name
    for name in ("lowerarm", "hand", "index_02", "thumb_03", "calf", "ball"):
        np.testing.assert_allclose(places[f"{name}_r"], -places[f"{name}_l"], atol=1e-4)
    assert places["pelvis"][2] == BOUND.joints[0, 1] and places["ball_l"][1] < -0.1


def test_the_root_takes_a_walks_travel_and_turn_and_leaves_the_sway():
    seconds = np.arange(121) / 30
    sway, heading = 0.02 * np.sin(2 * np.pi * seconds), seconds * np.pi / 8
    poses = np.zeros((121, 55, 3))
    poses[:, 0, 1] = heading + 5 * sway
    heads, axes = in_world(GODOT, Motion(poses, np.column_stack([sway, 1 + sway, seconds]), 30))
    np.testing.assert_allclose(heads[0], np.outer(seconds, (0, 0, 1)), atol=3e-3)
    np.testing.assert_allclose(Rotation.from_matrix(axes[0]).as_rotvec()[:, 1], heading, atol=0.01)
    heads, _ = in_world(GODOT, Motion(poses, np.column_stack([sway, 1 + sway, sway]), 30))
    assert not heads[0].any()


@pytest.mark.parametrize(("joint", "bone"), [("head", "head"), ("spine2", "upperChest")])
def test_hair_swings_from_the_head_unless_it_lies_on_the_body(joint, bone):
    points = T_POSE.joints[JOINT["head"]] + np.linspace(
        (0.0621, 0, -0.15), (0.0621, -0.4, -0.15), 20
    )
    hair = BoundMesh("hair", "hair", points, np.zeros((0, 20, 3)), np.eye(55)[[JOINT[joint]] * 20])
    options = ExportOptions()
    rig = ExportRig.build(T_POSE, T_POSE.rotations, [hair], options, preset_for(options, ".vrm"))
    (chain,), weights = rig.chains, rig.weights_of(hair)
    assert chain.bones[0].parent == bone
    assert weights[-1, rig.skeleton.names.index(chain.bones[-2].name)] > 0.99


@given(st.lists(st.text(max_size=4) | st.sampled_from(["a", "a_2", "a.001"]), max_size=6))
def test_names_come_out_clean_and_distinct(texts):
    names = distinct([clean_name(text) for text in texts])
    assert len(set(names)) == len(texts)
    assert all(each == "_" or category(each)[0] in "LMN" for each in "".join(names))


@pytest.mark.parametrize("name", ["नमस्ते", "สวัสดี", "Zoe\u0308"])
def test_a_clean_name_keeps_its_vowel_signs_and_accents(name):
    assert clean_name(f"{name} (2).001") == f"{name}_2"


@given(st.text(st.characters(categories="L"), max_size=90))
def test_a_materials_name_fits_blender_and_ends_in_its_take_and_part(stem):
    name = asset_name(Path(f"{stem} take 2.fbx"), "hair")
    assert len(name.encode()) <= 60 and name.endswith("take_2_hair")
