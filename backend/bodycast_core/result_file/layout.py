"""The name, type and shape of each array in result.npz, for its writer and its reader."""

from dataclasses import fields

import numpy as np

from ..body.skeleton import JOINT_COUNT
from ..measurements import Measurements
from ..records import scan

FORMAT_VERSION = 1
FILE_NAME = "result.npz"  # in a photo's output folder

# A letter is a length on which the arrays must agree.
Layout = dict[str, tuple[type, tuple[int | str, ...]]]
MODEL: Layout = {
    "kind": (np.str_, ()),
    "gender": (np.str_, ()),
    "digest": (np.str_, ()),
    "template": (np.float32, ("V", 3)),
    "faces": (np.int32, ("F", 3)),
    "expression_names": (np.str_, ("E",)),
    "expression_range": (np.float64, (2,)),
    "joint_template": (np.float32, (JOINT_COUNT, 3)),
    "joint_shape_basis": (np.float32, ("S", JOINT_COUNT, 3)),
    "joint_expression_basis": (np.float32, ("E", JOINT_COUNT, 3)),
    "bind_rotations": (np.float32, (JOINT_COUNT, 3, 3)),
    "uv": (np.float32, ("T", 2)),
    "uv_faces": (np.int32, ("F", 3)),
    "relaxed_hands": (np.float32, (30, 3)),
}
BASES = {"shape_basis": "S", "expression_basis": "E", "corrective_basis": "C"}
PARAMS: Layout = {
    "pose_rotvecs": (np.float64, (JOINT_COUNT, 3)),
    "shape": (np.float64, ("s",)),
    "expression": (np.float64, ("e",)),
    "translation": (np.float64, (3,)),
}
CAMERA: Layout = {
    "intrinsics": (np.float64, (3, 3)),
    "image_size": (np.int32, (2,)),
    "camera_from_world": (np.float64, (4, 4)),
}
MEASUREMENTS: Layout = {field.name: (np.float64, ()) for field in fields(Measurements)}
RESULT: Layout = {
    "name": (np.str_, ()),
    "focal_source": (np.str_, ()),
    "scale_is_guess": (np.bool_, ()),
    "keypoints": (np.float64, (17, 2)),
    "people_boxes": (np.float64, ("people", 4)),
    "person": (np.int32, ()),
    "found_keypoints": (np.float64, ("found", 3)),
    "warnings": (np.str_, ("warnings",)),
}
GUESSES: Layout = {"guessed_sizes": (np.str_, ("guessed",))}  # format 1 may lack it
TUPLES = ("expression_names", "expression_range", "image_size", "warnings", "guessed_sizes")
PICTURES = ("photo_jpeg", "mask_png", "completed_png", "parsing_png")
AVATAR_PICTURES = ("albedo_png", "normal_png", "roughness_png")
PARTS: Layout = {
    "name": (np.str_, ("P",)),
    "label": (np.uint8, ("P",)),
    "kind": (np.str_, ("P",)),
    "roughness": (np.float64, ("P",)),
    "sheen": (np.float64, ("P",)),
}
FINISHES: Layout = {  # a file may lack them
    "specular": (np.float64, ("P",)),
    "subsurface": (np.float64, ("P",)),
    "cards": (np.int32, ("P",)),
}
SCAN: Layout = {
    "depth_front": (np.float32, ("rows", "columns")),
    "depth_back": (np.float32, ("rows", "columns")),
}
SCAN_PICTURES = tuple(f"{name}_png" for name in scan.PICTURES)
SCAN_MESH: Layout = {
    "faces": (np.int32, ("scan F", 3)),
    "uv": (np.float32, ("scan V", 2)),
    "uv_faces": (np.int32, ("scan F", 3)),
}
