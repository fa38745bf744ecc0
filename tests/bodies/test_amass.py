import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bodycast_core.body.hands import relaxed_hands
from bodycast_core.errors import BodycastError
from bodycast_core.motion import amass, read_motion

POSES = np.random.default_rng(0).normal(0, 0.2, (6, 55, 3))
STEPS = np.outer(range(6), (0.01, 0.002, 0.03))


def in_world(degrees_about_x):
    turn, poses = Rotation.from_euler("x", degrees_about_x, degrees=True), POSES.copy()
    poses[:, 0] = (turn * Rotation.from_rotvec(poses[:, 0])).as_rotvec()
    return poses.reshape(6, 165), turn.apply(STEPS)


@pytest.fixture
def read(tmp_path):
    def read_arrays(**arrays):
        np.savez(tmp_path / "clip.npz", **arrays)
        return read_motion(tmp_path / "clip.npz")

    return read_arrays


@pytest.mark.parametrize("degrees", [90, 0, 180], ids=["z_up", "y_up", "camera"])
@pytest.mark.parametrize("rate", ["mocap_frame_rate", "mocap_framerate", "fps", "frameRate"])
def test_smplx_clips_come_out_y_up(read, degrees, rate):
    poses, trans = in_world(degrees)
    motion = read(poses=poses, trans=trans, gender=b"male", notes=np.array({}), **{rate: 100})
    assert motion.fps == 100
    np.testing.assert_allclose(motion.pose_rotvecs, POSES, atol=1e-5)
    np.testing.assert_allclose(motion.translation - motion.translation[0], STEPS, atol=1e-6)
    assert 0.75 < motion.translation[:, 1].mean() < 1


def test_smplh_clips_have_no_face_and_may_lack_a_rate(read):
    poses, trans = in_world(90)
    motion = read(poses=np.delete(poses, slice(66, 75), 1), trans=trans, dmpls=np.zeros((6, 8)))
    expected = POSES.copy()
    expected[:, 22:25] = 0
    np.testing.assert_allclose(motion.pose_rotvecs, expected, atol=1e-5)
    assert motion.fps == 30


@pytest.mark.parametrize(
    "arrays",
    [
        {"poses": np.zeros((3, 156)), "dmpls": np.zeros((3, 8))},
        {"poses": np.zeros((3, 165)), "markers_latent": np.zeros((1, 3)), "latent_labels": ["C7"]},
    ],
    ids=["smplh", "stageii"],
)
def test_a_clip_of_amass_itself_may_lie_down_throughout(read, arrays):
    motion = read(**arrays)
    np.testing.assert_allclose(motion.pose_rotvecs[0, 0], (-np.pi / 2, 0, 0), atol=1e-5)
    assert motion.translation[0, 1] < 0.2


@pytest.mark.parametrize(
    ("keys", "splits"),
    [
        ("root_orient pose_body pose_jaw pose_eye pose_hand", [3, 66, 69, 75]),
        (
            "global_orient body_pose jaw_pose leye_pose reye_pose left_hand_pose right_hand_pose",
            [3, 66, 69, 72, 75, 120],
        ),
    ],
)
def test_poses_in_parts(read, keys, splits):
    parts = dict(zip(keys.split(), np.split(in_world(90)[0], splits, axis=1), strict=True))
    np.testing.assert_allclose(read(**parts).pose_rotvecs, POSES, atol=1e-5)


@pytest.mark.parametrize("poses", [POSES, POSES[0], POSES[0].ravel()])
def test_single_poses_and_other_array_shapes(read, poses):
    np.testing.assert_allclose(read(poses=poses).pose_rotvecs[0], POSES[0], atol=1e-5)


@pytest.mark.parametrize("joints", [22, 24])
def test_clips_without_fingers_get_relaxed_hands(read, joints):
    found = read(poses=POSES[:, :joints].reshape(6, -1)).pose_rotvecs
    np.testing.assert_allclose(found[:, :22], POSES[:, :22], atol=1e-5)
    np.testing.assert_allclose(found[3, 25:], relaxed_hands())
    assert not found[:, 22:25].any()


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"betas": np.zeros(16)}, "without 'poses'"),
        ({"v_template": np.zeros((9, 3))}, "a body model"),
        ({"poses": np.zeros((2, 100))}, "100 numbers a frame"),
        ({"body_pose": np.zeros((1, 32))}, "32 numbers a frame"),
        ({"poses": np.zeros((0, 165))}, "no frames"),
        ({"poses": np.zeros((100_001, 66), np.int8)}, "limit is 100,000"),
        ({"poses": POSES * np.nan}, "not finite"),
        ({"poses": np.array([{}])}, "pickle"),
        ({"poses": POSES, "trans": np.zeros((4, 3))}, "do not match"),
        ({"poses": POSES, "fps": -1}, "frame rate"),
        ({"pose_body": np.zeros((5, 63)), "root_orient": np.zeros((4, 3))}, "differ in length"),
    ],
)
def test_wrong_contents_name_the_cause(read, arrays, message):
    with pytest.raises(BodycastError, match=message):
        read(**arrays)


def test_broken_and_oversized_files(read, tmp_path, monkeypatch):
    (tmp_path / "text.NPZ").write_text("hello")
    with pytest.raises(BodycastError, match=r"not an \.npz file"):
        read_motion(tmp_path / "text.NPZ")
    monkeypatch.setattr(amass, "MAX_FILE_BYTES", 1000)
    with pytest.raises(BodycastError, match="holds more than"):
        read(poses=POSES)
