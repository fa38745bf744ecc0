"""The keypoints that a body is fitted to: OpenPose's 25 of the body, then the hands and face."""

from .skeleton import SIDES

KEYPOINT_COUNT = 135
BODY_NAMES = (
    *("nose", "neck", "right_shoulder", "right_elbow", "right_wrist"),
    *("left_shoulder", "left_elbow", "left_wrist", "pelvis"),
    *("right_hip", "right_knee", "right_ankle", "left_hip", "left_knee", "left_ankle"),
    *("right_eye", "left_eye", "right_ear", "left_ear"),
    *(f"{side}_{point}" for side in SIDES for point in ("big_toe", "small_toe", "heel")),
)
