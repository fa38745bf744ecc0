"""The mask's edge round a head, in which a hat's brim or a bun stands out."""

from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import PosedBody
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.rotations import unit

from ..registration.depth_maps import DepthMaps
from ..template.charts import head_centre

ANGLES = np.radians(np.arange(-150, 151, 3))  # from straight above the head
NORMALS = np.column_stack([f(np.linspace(0, 2 * np.pi, 72, False)) for f in (np.sin, np.cos)])
_RADII = np.arange(0.04, 0.3, 0.002)


@dataclass(frozen=True, eq=False)
class HeadOutline:
    """On the plane through the middle of the skull that faces the camera."""

    points: Array  # (K, 2) metres to the right and up, at each of `ANGLES`
    in_frame: Array  # (K,) bool; the frame's edge is no outline
    plane: Array  # (2, 3) right and up, in the bind pose

    @staticmethod
    def of(body: PosedBody, scan: DepthMaps) -> "HeadOutline":
        turn = body.bone_rotations[JOINT["head"]]
        centre = turn @ head_centre(body.bind_joints) + body.bone_offsets[JOINT["head"]]
        ray = scan.rays_to(centre)
        across = unit(np.cross(ray, turn[:, 1]))
        plane = np.array([across, np.cross(across, ray)])
        directions = np.column_stack([np.sin(ANGLES), np.cos(ANGLES)])
        rows, columns, in_frame = scan.under(centre + _RADII[:, None, None] * directions @ plane)
        steps = (scan.mask[rows, columns] & in_frame)[:-1].cumprod(0).sum(0)
        points = (_RADII[steps, None] - 0.001) * directions
        return HeadOutline(points, in_frame[steps, np.arange(len(steps))], plane @ turn)


def hollows(points: Array) -> Array:
    """(K,) how far each of (K, 2) points lies inside the hull of them all."""
    reaches = points @ NORMALS.T
    return (reaches.max(0) - reaches).min(1)
