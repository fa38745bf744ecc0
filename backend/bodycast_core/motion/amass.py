"""AMASS clips, and the files that other tools write for SMPL, SMPL-H and SMPL-X."""

import json
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..body.hands import relaxed_hands
from ..body.model import global_rotations
from ..body.skeleton import JOINT_COUNT
from ..errors import BodycastError
from ..formats.numeric_file import is_moderate, read_numeric
from ..formats.textfile import read_text
from ..geometry.rotations import matrices_to_rotvecs, rotvecs_to_matrices
from .clip import DEFAULT_FPS, MAX_FILE_BYTES, Motion, check_timing, on_floor
from .track import VERSION_KEY, Track

_BODY, _FACE, _HANDS = list(range(22)), [22, 23, 24], list(range(25, 55))
_JOINTS_BY_WIDTH = {66: _BODY, 72: _BODY, 156: _BODY + _HANDS, 165: _BODY + _FACE + _HANDS}
SMPLX_PACKAGE_JOINTS = {
    "global_orient": _BODY[:1],
    "body_pose": _BODY[1:],
    "jaw_pose": _FACE[:1],
    "leye_pose": _FACE[1:2],
    "reye_pose": _FACE[2:],
    "left_hand_pose": _HANDS[:15],
    "right_hand_pose": _HANDS[15:],
}
_JOINTS_BY_KEY = {
    "root_orient": _BODY[:1],
    "pose_body": _BODY[1:],
    "pose_jaw": _FACE[:1],
    "pose_eye": _FACE[1:],
    "pose_hand": _HANDS,
    **SMPLX_PACKAGE_JOINTS,
    "bodyPose": _BODY,  # SMPLCodec's
    "headPose": _FACE,
    "leftHandPose": _HANDS[:15],
    "rightHandPose": _HANDS[15:],
}
_RATE_KEYS = ("mocap_framerate", "mocap_frame_rate", "fps", "frameRate")
_TRANSLATION_KEYS = ("trans", "transl", "bodyTranslation")
_KEYS = ("poses", "pose_rotvecs", *_JOINTS_BY_KEY, *_RATE_KEYS, *_TRANSLATION_KEYS)
_MAX_JSON_BYTES = 10**6
# Any of these marks a clip of AMASS itself: the first two its SMPL-H files, and the rest, from
# MoSh++, its SMPL-X *_stageii.npz.
_KEYS_OF_AMASS_ITSELF = {"dmpls", "marker_data", "markers", "markers_latent", "latent_labels"}
# Exactly these mark a file that `parameters` wrote, in AMASS's layout or the smplx package's.
_OUR_AMASS_KEYS = {"poses", "trans", "betas", "expressions", "gender", "mocap_frame_rate"}
_OUR_AMASS_KEYS |= {"surface_model_type"}
_OUR_PACKAGE_KEYS = {*SMPLX_PACKAGE_JOINTS, "transl", "betas", "expression", "gender", "fps"}
Y_UP_FROM_Z_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])


def read_amass(path: Path) -> Motion:
    """Read an .npz or SMPLCodec file. A result gives its photo's pose, and a track its clip."""
    arrays, keys = read_numeric(path, _KEYS, MAX_FILE_BYTES)
    if VERSION_KEY in keys:
        return Track.load(path, with_evidence=False).motion
    if "pose_rotvecs" in arrays:
        return _motion({"poses": arrays["pose_rotvecs"]}, path.name, np.eye(3))
    if not arrays.keys() & {"poses", "pose_body", "body_pose", "bodyPose"}:
        what = "a body model" if "v_template" in keys else "an .npz file without 'poses'"
        raise BodycastError(f"{path.name} is {what}, not a motion.")
    if keys & _KEYS_OF_AMASS_ITSELF or keys == _OUR_AMASS_KEYS:
        return _motion(arrays, path.name, Y_UP_FROM_Z_UP)
    return _motion(arrays, path.name, np.eye(3) if keys == _OUR_PACKAGE_KEYS else None)


def read_json_pose(path: Path) -> Motion:
    """Read Meshcapade's single pose: {"pose": [165 numbers]}."""
    content = read_text(path, _MAX_JSON_BYTES)
    try:
        pose = np.array(json.loads(content)["pose"], float)
        if not is_moderate(pose):
            raise ValueError
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise BodycastError(f"{path.name} is not JSON with numbers under 'pose'.") from error
    return _motion({"poses": pose}, path.name, None)


def _motion(arrays: dict[str, Array], name: str, upright: Array | None) -> Motion:
    """Build a motion. `upright` is the rotation into a Y-up world, if that is known."""
    rate = next((arrays[key] for key in _RATE_KEYS if key in arrays), np.array(DEFAULT_FPS))
    fps = float(rate.flat[0]) if rate.size else 0.0
    poses = _poses(arrays, name, fps)
    if not poses[:, _HANDS].any():
        poses[:, _HANDS] = relaxed_hands()
    pelvis = next((arrays[key] for key in _TRANSLATION_KEYS if key in arrays), np.zeros(3))
    if pelvis.size not in (3, 3 * len(poses)):
        raise BodycastError(f"The translations of {name} do not match its poses.")
    pelvis = np.broadcast_to(pelvis.reshape(-1, 3), (len(poses), 3))

    rotations = rotvecs_to_matrices(poses.swapaxes(0, 1).astype(np.float32))
    upright = _upright(rotations[0]) if upright is None else upright
    rotations[0] = upright @ rotations[0]
    poses[:, 0] = matrices_to_rotvecs(rotations[0])
    return Motion(poses, on_floor(pelvis @ upright.T, global_rotations(rotations)), fps)


def _poses(arrays: dict[str, Array], name: str, fps: float) -> Array:
    """Gather (N, 55, 3) rotation vectors from the one array or else from its parts."""
    layouts = {key: {3 * len(joints): joints} for key, joints in _JOINTS_BY_KEY.items()}
    layouts["body_pose"][69] = _BODY[1:]  # SMPL's ends with two hand joints
    if "poses" in arrays:
        layouts = {"poses": _JOINTS_BY_WIDTH}
    parts = []
    for key in (key for key in layouts if key in arrays):
        rows = np.atleast_2d(arrays[key])
        if rows.ndim == 2 and rows.shape[1] == 3 and rows.size in layouts[key]:
            rows = rows[None]  # a single pose, a joint to a row
        check_timing(name, len(rows), fps)
        rows = rows.reshape(len(rows), -1)
        if rows.shape[1] not in layouts[key]:
            widths = " or ".join(map(str, layouts[key]))
            raise BodycastError(
                f"'{key}' in {name} has {rows.shape[1]} numbers a frame; "
                f"rotation vectors would be {widths}."
            )
        parts.append((layouts[key][rows.shape[1]], rows.reshape(len(rows), -1, 3)))
    poses = np.zeros((max(len(rows) for _, rows in parts), JOINT_COUNT, 3))
    for joints, rows in parts:
        if len(rows) not in (1, len(poses)):
            raise BodycastError(f"The parts of the pose in {name} differ in length.")
        poses[:, joints] = rows[:, : len(joints)]
    return poses


def _upright(root_rotations: Array) -> Array:
    """Guess the rotation into a Y-up world from the trunk, as no key names the up axis."""
    trunk = root_rotations[:, :, 1]
    along_y, along_z = (trunk[:, 1] ** 2).mean(), (trunk[:, 2].clip(0) ** 2).mean()
    if along_y < 2 * along_z:
        return Y_UP_FROM_Z_UP
    return np.eye(3) if trunk[:, 1].mean() >= 0 else np.diag([1.0, -1, -1])  # a camera's frame
