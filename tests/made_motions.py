"""A walk that needs no capture."""

import numpy as np

from bodycast_core.body.model import global_rotations
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.rotations import rotvecs_to_matrices
from bodycast_core.motion import Motion, mirror
from bodycast_core.motion.clip import joint_paths


def made_walk(seconds=1.2, fps=100, slide=0.15, wobble=0.015):
    """Along +Z. The standing foot slides by so many metres a second, and the floor is uneven."""
    time = np.arange(round(seconds * fps) + 1) / fps
    sides = []
    for phase in (2 * np.pi * time / 1.2, 2 * np.pi * time / 1.2 + np.pi):
        pose = np.zeros((len(time), 55, 3))
        hip, knee = -0.15 - 0.35 * np.cos(phase), 0.3 + 0.8 * np.sin(phase).clip(max=0) ** 2
        hip = hip - 0.3 * (knee - 0.3)
        for name, angle in (("hip", hip), ("knee", knee), ("ankle", -hip - knee)):
            pose[:, JOINT[f"left_{name}"], 0] = angle
        pose[:, JOINT["left_shoulder"]] = np.array([0, 0, -1.1]) + np.outer(
            np.cos(phase), (0.2, 0.2, 0)
        )
        pose[:, JOINT["left_elbow"], 1] = -0.5
        sides.append(pose)
    poses = sides[0] + mirror(sides[1])
    turns = global_rotations(rotvecs_to_matrices(poses.swapaxes(0, 1)))
    ankles = joint_paths(np.zeros((len(time), 3)), turns)[[7, 8]]
    standing = ankles[..., 1].argmin(0)
    steps = -np.diff(ankles[..., 2])[standing[1:], np.arange(len(time) - 1)] + slide / fps
    height = wobble * np.sin(5 * time) - ankles[..., 1].min(0) + 0.076
    return Motion(poses, np.column_stack([0 * time, height, np.append(0, steps.cumsum())]), fps)


def write_walk(path, **changes):
    walk = made_walk(**changes)
    np.savez(path, poses=walk.pose_rotvecs, trans=walk.translation, mocap_frame_rate=walk.fps)
    return path
