"""Where a photo has the head, for what lies on it to be measured and painted there."""

from dataclasses import replace

import numpy as np

from bodycast_core.body.model import PosedBody
from bodycast_core.body.skeleton import JOINT, MOVES
from bodycast_core.geometry.camera import transform
from bodycast_core.geometry.rotations import best_rotation

from ..registration.stance import Stance
from .face_space import head_of, mean_head

_RIGID_METRES = -0.04  # from the eyes: the jaw and the neck are below


def with_head_on_portrait(stance: Stance, body: PosedBody) -> PosedBody:
    """Move the bones of a stance's head onto the face that was fitted to its portrait.

    The body's own head is often a centimetre off, which is much for a hairline or a hat. The
    head keeps its distance, and the vertices stay.
    """
    portrait, head = stance.portrait, mean_head()
    if portrait is None or portrait.points is None:
        return body
    camera = portrait.camera.camera_from_world
    own, found = transform(camera, head_of(stance.view.model, body.vertices)), portrait.points
    eyes, aim = (each[~head.is_skin].mean(0) for each in (own, found))
    is_rigid = head.places[:, 1] > _RIGID_METRES
    move = np.eye(4)
    move[:3, :3] = best_rotation(own[is_rigid] - eyes, found[is_rigid] - aim)
    move[:3, 3] = aim * eyes[2] / aim[2] - move[:3, :3] @ eyes
    move, bones = np.linalg.solve(camera, move @ camera), MOVES[JOINT["head"]] > 0
    rotations, offsets = body.bone_rotations.copy(), body.bone_offsets.copy()
    rotations[bones] = move[:3, :3] @ rotations[bones]
    offsets[bones] = transform(move, offsets[bones])
    return replace(body, bone_rotations=rotations, bone_offsets=offsets)
