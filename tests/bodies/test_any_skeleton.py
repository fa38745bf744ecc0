"""Mapping and retargeting skeletons of every family, and refusing what is no person."""

import json
from dataclasses import replace

import numpy as np
import pytest

from bodycast_core.body.model import global_rotations
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.rotations import matrices_to_rotvecs, rotvecs_to_matrices
from bodycast_core.motion import Motion, read_motion
from bodycast_core.motion.anatomy import LIMB_BONES, bone_from
from bodycast_core.motion.bvh import read_bvh
from bodycast_core.motion.mapping import NoHumanoidError, map_bones, read_bone_map, write_bone_map
from bodycast_core.motion.retarget import retarget
from bodycast_core.motion.skeleton_clip import SkeletonClip
from made_skeletons import FAMILIES, known_motion, skeleton_bvh

RESTS = ("t", "a", "along x", "rolled")


def rotations_of(motion):
    return global_rotations(rotvecs_to_matrices(motion.pose_rotvecs.swapaxes(0, 1)))


def degrees_apart(first, second):
    """(55,): each joint's worst difference of global rotation."""
    differences = rotations_of(first).swapaxes(2, 3) @ rotations_of(second)
    return np.degrees(np.linalg.norm(matrices_to_rotvecs(differences), axis=2)).max(1)


def limb_degrees_apart(first, second):
    """The worst difference of direction of a limb's bone."""
    bones = np.array([bone_from(joint) for joint in LIMB_BONES])[:, None, :, None]
    ours, theirs = (rotations_of(each)[list(LIMB_BONES)] @ bones for each in (first, second))
    return np.degrees(np.arccos((ours * theirs).sum(2).min().clip(-1, 1)))


def both(*parts):
    return [JOINT[f"{side}_{part}"] for side in SIDES for part in parts]


@pytest.fixture
def made(tmp_path):
    def make(family, seed=0, motion=None, **style):
        random = np.random.default_rng(seed)
        motion = motion or known_motion(random)
        text, truth = skeleton_bvh(FAMILIES[family], motion, random, **style)
        (tmp_path / "clip.bvh").write_text(text)
        return read_bvh(tmp_path / "clip.bvh"), motion, truth

    return make


@pytest.mark.parametrize("nameless", [False, True], ids=["named", "nameless"])
@pytest.mark.parametrize("rest", RESTS)
@pytest.mark.parametrize("family", FAMILIES)
def test_a_known_motion_comes_back(made, family, rest, nameless):
    seed = [list(FAMILIES).index(family), RESTS.index(rest), nameless]
    clip, motion, truth = made(family, seed, rest=rest, nameless=nameless)
    bone_map = map_bones(clip)
    del truth["pelvis"]  # where two bones move as one, either will do
    assert truth.items() <= bone_map.bones.items() and not bone_map.doubt

    found = retarget(clip, bone_map)
    assert limb_degrees_apart(motion, found) < 0.5
    errors = degrees_apart(motion, found)
    assert errors[both("hip", "knee", "ankle", "shoulder")].max() < 6
    assert errors[both("elbow", "wrist")].max() < 15  # the forearm shares the hand's twist
    # Bones with any roll do not tell how far a neutral spine leans.
    assert errors[[0, JOINT["spine3"], JOINT["head"]]].max() < (16 if rest == "rolled" else 5)
    if FAMILIES[family].finger:
        assert errors[25:].reshape(10, 3)[:, :2].max() < 20  # no joint shows a last link's rest
    steps, found_steps = (each.translation - each.translation[0] for each in (motion, found))
    np.testing.assert_allclose(found_steps, steps, rtol=0.09, atol=0.02)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_single_t_pose_is_mapped_without_names(made, family):
    pose = Motion.still(np.zeros((55, 3)), np.array([0, 0.9, 0]))
    clip, _, truth = made(family, motion=pose, nameless=family != "rigify")
    del truth["pelvis"]
    assert truth.items() <= map_bones(clip).bones.items()
    assert degrees_apart(pose, retarget(clip))[both("hip", "knee", "elbow")].max() < 1


@pytest.mark.parametrize("rename", ["Take 1:{}", "Armature_IK_{}_bind", "{}.001", "舞|{}"])
def test_prefixes_and_suffixes_change_nothing(made, rename):
    clip, _, _ = made("daz")
    renamed = map_bones(replace(clip, bones=tuple(map(rename.format, clip.bones))))
    assert renamed.bones == {joint: rename.format(b) for joint, b in map_bones(clip).bones.items()}


@pytest.mark.parametrize("loose", [("Foot",), ("_C_", "Arm", "Leg", "Foot", "Shoulder", "Hand")])
def test_bones_that_hang_on_the_root_are_joined_to_those_they_move_with(made, loose):
    clip, motion, _ = made("vrm")
    parents = [
        0 if any(word in bone for word in loose) and not bone.endswith("_end") else parent
        for bone, parent in zip(clip.bones, clip.parents, strict=True)
    ]
    found = retarget(replace(clip, parents=tuple(parents)))
    assert limb_degrees_apart(motion, found) < 0.5
    assert degrees_apart(motion, found)[both("ankle", "wrist")].max() < 1


def test_a_body_that_stands_on_another_axis_than_its_rest_pose_is_stood_up(made):
    clip, motion, _ = made("xsens")
    turn = rotvecs_to_matrices(np.array([np.pi / 2, 0, 0]))
    turned = replace(clip, heads=clip.heads @ turn.T, rotations=turn @ clip.rotations)
    assert degrees_apart(motion, retarget(turned))[0] < 1


def test_someone_who_lies_throughout_stays_lying(made):
    poses = np.zeros((5, 55, 3))
    poses[:, 0, 0] = np.pi / 2
    clip, motion, _ = made("xsens", motion=Motion(poses, np.tile([0, 0.12, 0], (5, 1)), 30.0))
    assert degrees_apart(motion, retarget(clip))[0] < 1


def test_elbows_may_bend_any_way_from_the_rest_pose(made):
    clip, motion, truth = made("xsens")
    upper, lower = (clip.bones.index(truth[joint]) for joint in ("left_shoulder", "left_elbow"))
    clip.rotations[[upper, lower]] @= rotvecs_to_matrices(np.array([2.5, 0, 0]))
    assert degrees_apart(motion, retarget(clip))[both("shoulder")].max() < 6


def test_names_that_contradict_the_knees_raise_a_doubt(made):
    clip, _, truth = made("xsens")
    swapped = [b.replace("Left", "?").replace("Right", "Left") for b in clip.bones]
    bone_map = map_bones(replace(clip, bones=tuple(b.replace("?", "Right") for b in swapped)))
    assert bone_map.bones["left_knee"] == truth["right_knee"]
    assert "left and right" in bone_map.doubt


def creature(*chains):
    """A still skeleton, from chains of a parent's index, a first head, a step and a count."""
    parents, heads = [-1], [np.zeros(3)]
    for parent, start, step, count in chains:
        for link in range(count):
            parents.append(len(heads) - 1 if link else parent)
            heads.append(np.array(start) + link * np.array(step))
    names, rest = tuple(f"b{n}" for n in range(len(heads))), np.array(heads)
    still = np.tile(np.eye(3), (len(rest), 1, 1, 1))
    return SkeletonClip("beast.bvh", names, tuple(parents), rest, rest[:, None], still, 30.0)


ROUND = [np.array([np.cos(angle), 0, np.sin(angle)]) for angle in np.arange(8) * np.pi / 4]
CREATURES = {
    "bone": [],
    "snake": [(0, (0, 0, 0.1), (0, 0, 0.1), 30)],
    "spider": [(0, way, way, 4) for way in ROUND],
    "hand": [(0, (x, 1, 0), (0, 0.3, 0), 4) for x in (-0.4, -0.2, 0, 0.2, 0.4)],
    "dog": [(0, (0, 0, 0.2), (0, 0, 0.2), 5)]
    + [
        (parent, (x, 0, z), (0, -0.22, 0), 4)
        for parent, z in ((0, 0), (3, 0.6))
        for x in (-0.08, 0.08)
    ],
}


@pytest.mark.parametrize("name", CREATURES)
def test_what_is_no_humanoid_is_told_so(name):
    with pytest.raises(NoHumanoidError, match=r"beast\.bvh is no humanoid"):
        retarget(creature(*CREATURES[name]))


def test_a_saved_mapping_is_followed_and_can_be_corrected(made, tmp_path):
    clip, _, _ = made("vrm")
    path, bone_map = tmp_path / "bones.json", map_bones(clip)
    write_bone_map(path, bone_map)
    assert read_bone_map(path).bones == bone_map.bones
    path.write_text(json.dumps(json.loads(path.read_text()) | {"head": None, "neck": None}))
    motion = read_motion(tmp_path / "clip.bvh", path)
    assert abs(motion.pose_rotvecs[:, JOINT["head"]]).max() < 1e-6
    assert degrees_apart(motion, retarget(clip))[both("hip", "wrist")].max() < 1e-3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"left_knee": None}, "no bone for left_knee"),
        ({"left_knee": "Wing"}, "no bone 'Wing'"),
        ({"left_knee": "RightKnee"}, "'RightKnee' for two joints"),
        ({"tail": "Hips"}, "'tail', which is not a joint"),
        ({"head": 3}, "not a bone mapping"),
        ({"head": "\ud800"}, "not a bone mapping"),
        ({"Left_Knee ": "Wing"}, "no bone 'Wing', which the mapping gives for left_knee"),
    ],
)
def test_a_wrong_mapping_names_the_cause(made, tmp_path, change, message):
    clip, _, _ = made("xsens")
    (tmp_path / "bones.json").write_text(json.dumps(map_bones(clip).bones | change))
    with pytest.raises(BodycastError, match=message):
        retarget(clip, read_bone_map(tmp_path / "bones.json"))


@pytest.mark.parametrize("seed", range(20))
def test_any_complete_mapping_gives_finite_poses(made, seed):
    clip, _, _ = made("daz", rest=RESTS[seed % 4])
    random, bone_map = np.random.default_rng(seed), map_bones(clip)
    joints = [j for j in bone_map.bones if j == "pelvis" or random.random() < 0.7 or "t_" in j]
    bones = dict(zip(joints, random.permutation(clip.bones).tolist(), strict=False))
    assert np.isfinite(retarget(clip, replace(bone_map, bones=bones)).pose_rotvecs).all()
