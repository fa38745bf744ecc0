"""A Rigify control rig that drives a person's own armature, which stays as it is."""

from .controls import add_controls, controls_of, drive, is_driven, refit_controls, switch
from .matching import finger_controls, pose_controls

__all__ = [
    "add_controls",
    "controls_of",
    "drive",
    "finger_controls",
    "is_driven",
    "pose_controls",
    "refit_controls",
    "switch",
]
