import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from bodycast_core.body.hands import relaxed_hands
from bodycast_core.body.model import BodyParams, global_rotations, pose_body
from bodycast_core.body.open_body import open_body
from bodycast_core.body.skeleton import JOINT, JOINT_NAMES, MIRRORED, PARENTS
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.rotations import matrices_to_rotvecs, rotvecs_to_matrices, unit
from bodycast_core.motion import bvh, mirror, read_motion
from bodycast_core.motion.clip import joint_paths, t_posed_body

MIXAMO = {
    **{"pelvis": "Hips", "spine1": "Spine", "spine2": "Spine1", "spine3": "Spine2"},
    **{"hip": "UpLeg", "knee": "Leg", "ankle": "Foot", "foot": "ToeBase", "collar": "Shoulder"},
    **{"shoulder": "Arm", "elbow": "ForeArm", "wrist": "Hand", "neck": "Neck", "head": "Head"},
}
Z_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])


def posed(pose):
    return pose_body(open_body(), BodyParams(pose, np.zeros(0), np.zeros(0), np.zeros(3)))


def random_poses(count, seed=0):
    """Poses with hinged knees and elbows, and straight fingertips."""
    random = np.random.default_rng(seed)
    poses = random.normal(0, 0.25, (count, 55, 3))
    poses[:, [4, 5]] = random.uniform(0.3, 1.5, (count, 2, 1)) * [1, 0, 0]
    poses[:, [18, 19]] = random.uniform(0.3, 1.5, (count, 2, 1)) * [[0, -1, 0], [0, 1, 0]]
    poses[:, 22:25] = 0
    return poses


def mixamo_text(poses, *, a_pose=False, axes=None, order="ZXY", scale=100, steps=0.02):
    """The open body in these poses, as a BVH file with Mixamo's names."""
    body, axes = open_body(), np.eye(3) if axes is None else axes
    rest = (body.joint_template if a_pose else t_posed_body().joints) @ axes.T * scale
    turns = global_rotations(rotvecs_to_matrices(poses.swapaxes(0, 1)))
    turns = (
        axes @ (turns @ body.bind_rotations.swapaxes(1, 2)[:, None] if a_pose else turns) @ axes.T
    )
    lines, columns = ["HIERARCHY"], [np.outer(range(len(poses)), axes[:, 2]) * steps * scale]

    def describe(joint):
        side, _, part = JOINT_NAMES[joint].rpartition("_")
        name = f"mixamorig:{side.title()}{MIXAMO.get(part, 'Hand' + part.title())}"
        offset = rest[joint] - rest[PARENTS[joint]] * (joint > 0)
        channels = [f"{axis}position" for axis in "XYZ" if not joint]
        channels += [f"{axis}rotation" for axis in order]
        lines.extend([f"{'JOINT' if joint else 'ROOT'} {name}", "{"])
        lines.append("OFFSET {:f} {:f} {:f}".format(*offset))
        lines.append(f"CHANNELS {len(channels)} {' '.join(channels)}")
        local = turns[PARENTS[joint]].swapaxes(1, 2) @ turns[joint] if joint else turns[0]
        columns.append(Rotation.from_matrix(local).as_euler(order, degrees=True))
        children = [n for n in range(55) if PARENTS[n] == joint and n not in (22, 23, 24)]
        for child in children:
            describe(child)
        lines.extend(["}"] if children else ["End Site", "{", "OFFSET 0 1 0", "}", "}"])

    describe(0)
    lines += ["MOTION", f"Frames: {len(poses)}", "Frame Time: 0.0333333"]
    lines += [" ".join(f"{value:f}" for value in row) for row in np.hstack(columns)]
    return "\n".join(lines) + "\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read_text(text, name="clip.bvh"):
        path = tmp_path_factory.mktemp("bvh") / name
        path.write_bytes(text.encode())
        return read_motion(path)

    return read_text


@pytest.mark.parametrize(
    "style",
    [
        {},
        {"order": "XYZ", "scale": 1},
        {"axes": Z_UP},
        {"a_pose": True, "order": "YZX"},
    ],
    ids=["plain", "metres", "z_up", "a_pose"],
)
def test_any_rest_pose_axes_and_unit_give_the_same_body(read, style):
    poses = random_poses(5)
    motion = read(mixamo_text(poses, **style))
    assert motion.fps == 30
    np.testing.assert_allclose(np.diff(motion.translation, axis=0), [[0, 0, 0.02]] * 4, atol=1e-4)
    for written, found in zip(poses, motion.pose_rotvecs, strict=True):
        errors = np.linalg.norm(posed(written).joints - posed(found).joints, axis=1)
        assert errors.max() < 0.003


def test_a_world_that_leans_is_stood_up(read):
    poses, leaning = random_poses(2), Rotation.from_euler("z", 45, degrees=True).as_matrix()
    found = read(mixamo_text(poses, axes=leaning)).pose_rotvecs[0]
    assert np.linalg.norm(posed(poses[0]).joints - posed(found).joints, axis=1).max() < 0.02


def test_a_file_as_editors_save_it_reads_the_same(read):
    text = mixamo_text(random_poses(3))
    messy = (
        "\ufeff" + text.replace("\n{", " {").replace(" ", "\t ").replace("\n", " \r\n") + "\r\n"
    )
    np.testing.assert_array_equal(read(messy, "舞 1.BVH").pose_rotvecs, read(text).pose_rotvecs)


def test_rows_beyond_the_stated_frames_are_read(read):
    text = mixamo_text(random_poses(6))
    found = read(text.replace("Frames: 6", "Frames: 3"))
    np.testing.assert_array_equal(found.pose_rotvecs, read(text).pose_rotvecs)


def test_a_standing_person_is_on_the_floor(read):
    motion = read(mixamo_text(np.zeros((1, 55, 3))))
    soles = posed(motion.pose_rotvecs[0]).vertices[:, 1].min() + motion.translation[0, 1]
    assert abs(soles) < 0.002


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "", "not a BVH file"),
        (lambda text: text[:500], "no MOTION section"),
        (lambda text: text[:-200], "cut short"),
        (lambda text: text.replace("Frames: 3", "Frames: 9"), "ends after 3 of its 9"),
        (lambda text: text.replace("Frames: 3", "Frames: 0"), "no frames"),
        (lambda text: text.replace("Frames: 3", "Frames: 999999999"), "limit is 100,000"),
        (lambda text: text.replace("0.0333333", "0"), "frame rate"),
        (lambda text: text.replace("}\n", "", 1), "incomplete"),
        (lambda text: text.replace("Xrotation", "Wscale", 1), "channels other than"),
        (lambda text: text.replace(" Xrotation", "", 1), "values a frame"),
        (lambda text: text.replace("\n0.000000", "\nnan"), "not finite"),
    ],
)
def test_a_damaged_file_names_the_cause(read, damage, message):
    with pytest.raises(BodycastError, match=message):
        read(damage(mixamo_text(random_poses(3))))


@given(st.integers(0, 10**6), st.sampled_from(["", "}", "{", "OFFSET 0 0 0", "JOINT Hips", "x"]))
def test_a_changed_line_gives_a_motion_or_a_message(read, position, replacement):
    lines = mixamo_text(random_poses(2)).splitlines()
    lines[position % len(lines)] = replacement
    try:
        assert np.isfinite(read("\n".join(lines)).pose_rotvecs).all()
    except BodycastError as error:
        assert "clip.bvh" in str(error)


def test_a_mistyped_folder_is_said_to_be_missing(tmp_path):
    with pytest.raises(BodycastError, match=r"no file or folder .*dance, .* idle and walk"):
        read_motion(tmp_path / "dance")


def test_wrong_files_are_refused(read, tmp_path, monkeypatch):
    with pytest.raises(BodycastError, match="not a motion file"):
        read("", "clip.c3d")
    with pytest.raises(BodycastError, match="Cannot read"):
        read_motion(tmp_path / "absent.bvh")
    monkeypatch.setattr(bvh, "MAX_FILE_BYTES", 1000)
    with pytest.raises(BodycastError, match="larger than"):
        read(mixamo_text(random_poses(2)))


def test_a_mirrored_pose_gives_the_mirrored_body():
    pose = random_poses(1)[0]
    seen_in_mirror = posed(pose).joints[list(MIRRORED)] * (-1, 1, 1)
    np.testing.assert_allclose(posed(mirror(pose)).joints, seen_in_mirror, atol=1e-3)


@pytest.fixture(scope="module")
def walks(shared):
    """The captured walks of several people, each facing +Z: poses, turns and joints."""
    folder = shared / "assets" / "motion"
    with (folder / "index.csv").open() as index:
        rows = [row for row in csv.DictReader(index) if row["description"] == "walk"]
    motions = [read_motion(folder / row["file"]) for row in rows if row["file"].startswith("cmu/")]
    poses = np.concatenate([motion.pose_rotvecs for motion in motions])
    turns = global_rotations(rotvecs_to_matrices(poses.swapaxes(0, 1)))
    headings = np.arctan2(turns[0, :, 2, 0], turns[0, :, 0, 0])
    turns = rotvecs_to_matrices(np.outer(headings, (0, 1, 0))) @ turns
    pelvis = np.concatenate([motion.translation for motion in motions])
    return np.degrees(poses), np.degrees(matrices_to_rotvecs(turns)), joint_paths(pelvis, turns)


def test_walkers_are_upright_with_a_level_head(walks):
    for name in ("pelvis", "spine3", "head"):
        assert np.abs(np.median(walks[1][JOINT[name]], axis=0)).max() < 6


def test_walkers_have_hinged_legs_that_straighten_and_do_not_cross(walks):
    poses, _, joints = walks
    assert np.abs(poses[:, [4, 5], 1:]).max() < 3
    assert -5 < np.percentile(poses[:, [4, 5], 0], 10) < 5
    assert 0.1 < np.median(joints[7, :, 0] - joints[8, :, 0]) < 0.25


def test_walkers_plant_their_feet_flat_on_the_floor(walks):
    _, turns, joints = walks
    rest_height = t_posed_body().joints[7, 1] - t_posed_body().vertices[:, 1].min()
    for ankle, other in ((7, 8), (8, 7)):
        passing = np.abs(joints[ankle, :, 2] - joints[other, :, 2]) < 0.15
        planted = passing & (joints[ankle, :, 1] < joints[other, :, 1])
        pitch, yaw, roll = np.abs(np.median(turns[ankle, planted], axis=0))
        assert max(pitch, roll) < 3 and yaw < 15
        assert abs(np.median(joints[ankle, planted, 1]) - rest_height) < 0.025


def test_walkers_have_dropped_shoulders_and_relaxed_hands(walks):
    poses = walks[0]
    assert -18 < np.median(poses[:, JOINT["left_collar"], 2]) < -10
    assert np.abs(np.median(poses[:, [20, 21], 1:], axis=0)).max() < 8
    np.testing.assert_allclose(poses[0, 25:], np.degrees(relaxed_hands()))


def test_the_added_t_pose_is_left_out_and_names_do_not_matter(shared):
    folder = shared / "assets" / "motion" / "full_rate"
    cmu = read_motion(folder / "walk_02_01.bvh")
    renamed = read_motion(folder / "walk_02_01_mixamo_names.bvh")
    assert (len(cmu.translation), len(renamed.translation), cmu.fps) == (343, 343, 120)
    for frame in (0, 100, 300):
        ours, theirs = (posed(each.pose_rotvecs[frame]).joints[:22] for each in (cmu, renamed))
        assert np.linalg.norm(ours - theirs, axis=1).mean() < 0.04
    np.testing.assert_allclose(cmu.translation, renamed.translation, atol=0.03)


def test_cgspeeds_own_file_moves_like_the_converted_one(shared):
    folder = shared / "assets" / "motion"
    original = read_motion(folder / "full_rate" / "cgspeed_original_14_08.bvh").pose_rotvecs[::8]
    converted = read_motion(folder / "cmu" / "14_08.bvh").pose_rotvecs
    assert np.degrees(np.abs(original - converted)[:, :22].mean()) < 1


def test_feet_captured_upside_down_are_righted(shared):
    ankles = read_motion(shared / "assets" / "motion" / "cmu" / "01_12.bvh").pose_rotvecs[:, 7]
    assert np.degrees(np.abs(ankles[:, 2]).max()) < 45


def test_makehuman_poses_point_each_limb_and_finger_as_the_file_does(shared):
    bones = {"upperleg01.L": "left_hip", "lowerleg01.L": "left_knee", "foot.L": "left_ankle"}
    bones |= {"upperarm01.R": "right_shoulder", "lowerarm01.R": "right_elbow"}
    bones |= {"wrist.R": "right_wrist", "finger2-1.L": "left_index1", "finger2-2.L": "left_index2"}
    for path in sorted((shared / "assets" / "makehuman" / "poses").glob("*.bvh"))[::3]:
        rig, heads = bvh.read_bvh(path), {}
        for bone, parent in list(enumerate(rig.parents))[1:]:  # rigid, whatever the channels say
            offset = rig.rest_heads[bone] - rig.rest_heads[parent]
            heads[bone] = heads.get(parent, 0) + rig.rotations[parent, 0] @ offset
        theirs = np.array([heads[rig.bones.index(bone)] for bone in bones]) @ Z_UP
        ours = posed(read_motion(path).pose_rotvecs[0]).joints[[JOINT[n] for n in bones.values()]]
        cosines = (unit(np.diff(theirs, axis=0)) * unit(np.diff(ours, axis=0))).sum(1)
        assert cosines[[0, 1, 3, 4, 6]].min() > np.cos(np.radians(2)), path.name
