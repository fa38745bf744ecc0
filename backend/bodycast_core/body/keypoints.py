"""The keypoints that a body is fitted to: OpenPose's 25 of the body, then the hands and face."""

from .skeleton import BODY_JOINT_COUNT, JOINT, JOINT_NAMES, SIDES

KEYPOINT_COUNT = 135
BODY_NAMES = (
    *("nose", "neck", "right_shoulder", "right_elbow", "right_wrist"),
    *("left_shoulder", "left_elbow", "left_wrist", "pelvis"),
    *("right_hip", "right_knee", "right_ankle", "left_hip", "left_knee", "left_ankle"),
    *("right_eye", "left_eye", "right_ear", "left_ear"),
    *(f"{side}_{point}" for side in SIDES for point in ("big_toe", "small_toe", "heel")),
)

SEEN_CONFIDENCE = 0.3  # above which a detector's keypoint counts as seen
COCO_LIMB_JOINTS = [  # COCO's last twelve keypoints, after the face's five
    JOINT[f"{side}_{name}"]
    for name in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
    for side in SIDES
]

# What the dense-pose head predicts: these joints, and so many of the open body's shape components.
JOINTS = (
    *("nose", "left_eye", "right_eye", "left_ear", "right_ear"),
    *JOINT_NAMES[:BODY_JOINT_COUNT],
)
BUILD_COMPONENTS = 16
