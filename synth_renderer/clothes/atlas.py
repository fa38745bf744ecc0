"""One UV layout for any garment, in which fabric keeps its scale and hangs straight.

The trunk, a leg and an arm are unrolled side by side. Left and right limbs share their charts.
"""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.open_body import basemesh

from ..body.anatomy import CROTCH, along_body, limb_joints, nearest_on_limb, on_left

ATLAS_METRES = 2.0  # across and up; the pelvis joint's height is at v = 0.5
TRUNK, LEG, ARM = (0.0, 0.5), (0.5, 0.8), (0.8, 1.0)  # in u; the front is each chart's middle
_MARGIN = 0.94  # faces that straddle the seam at the back stay inside their chart


def atlas_uv(rest: Array, faces: Array, arm: Array, skirted: bool) -> Array:
    """(F, 3, 2) for a mesh on the mean body, whose (V,) `arm` shares mark the sleeves."""
    joints, left = basemesh().joint_template, on_left(rest)
    from_leg = left - nearest_on_limb(left, joints[limb_joints("leg", "left")])
    from_arm = left - nearest_on_limb(left, joints[limb_joints("arm", "left")])
    angles = np.stack(
        [
            np.arctan2(0.8 * rest[:, 0], rest[:, 2] - 0.02),
            np.arctan2(from_leg[:, 0], from_leg[:, 2]),
            np.arctan2(from_arm @ (0.7, 0.7, 0), from_arm @ (-0.3, 0.3, 0.9)),
        ]
    )
    on_legs = (rest[faces[:, 0], 1] < CROTCH) & (not skirted)
    chart = np.where(arm[faces].sum(1) > 1.5, 2, on_legs)[:, None]
    turns = angles[chart, faces] / (2 * np.pi)
    turns -= np.round(turns - turns[:, :1])
    start, end = np.moveaxis(np.array([TRUNK, LEG, ARM])[chart], -1, 0)
    u = start + (end - start) * (0.5 + _MARGIN * turns).clip(0, 1)
    heights = np.where(chart == 2, along_body(rest, np.ones(len(rest)))[faces], rest[faces, 1])
    return np.stack([u, 0.5 + heights / ATLAS_METRES], -1).astype(np.float32)
