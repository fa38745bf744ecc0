"""How a dataset's truth files encode their maps. docs/research/rendering.md lists the keys."""

import numpy as np

from ..body.skeleton import BODY_JOINT_COUNT, PARENTS

PERSON, BAG, OCCLUDER, FIRST_BYSTANDER = 1, 2, 3, 4  # of `instance`; `mask` has the first two
DEPTH_STEP_METRES = 1e-4


def _part_of(joint: int) -> int:
    return joint if joint < BODY_JOINT_COUNT else _part_of(PARENTS[joint])


BODY_PARTS = np.array([_part_of(joint) for joint in range(len(PARENTS))])
"""Each joint's `body_part`, less 1: fingers are the hand, and the jaw and eyes the head."""
