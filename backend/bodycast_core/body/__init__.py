"""The parametric body: its skeleton, its forward pass, the open body and SMPL-X."""

from .model import BodyModel, BodyParams, PosedBody, pose_body

__all__ = ["BodyModel", "BodyParams", "PosedBody", "pose_body"]
