"""A Rigify control rig that drives a person's own armature, which stays as it is."""

from .controls import add_controls, controls_of, drive, is_driven, refit_controls
from .matching import pose_controls

__all__ = ["add_controls", "controls_of", "drive", "is_driven", "pose_controls", "refit_controls"]
