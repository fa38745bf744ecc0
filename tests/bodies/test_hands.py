import numpy as np
import pytest

from bodycast_core.body.hands import preset_hands
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import open_body
from bodycast_core.body.skeleton import JOINT


@pytest.mark.parametrize("preset", ["grip", "fist"])
def test_curled_fingers_come_together(preset):
    params = BodyParams.t_pose()
    params.pose_rotvecs[-30:] = preset_hands(preset)
    joints = pose_body(open_body(), params).joints
    for side in ("left", "right"):
        knuckles, ends = (
            np.ptp([joints[JOINT[f"{side}_{finger}{link}"], 2] for finger in ("index", "pinky")])
            for link in (1, 3)
        )
        assert 0.6 * knuckles < ends < knuckles
