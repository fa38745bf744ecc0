"""Where a portrait's eyes look."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ...perception.face_mesh import SKIN_POINTS
from ..registration.portrait import PIXEL_METRES, SIDE
from .face_fitting import Sitting
from .face_space import mean_head

_IRIS_METRES = 0.0135  # from an eyeball's centre
_RESTING_METRES = np.array([0, 0.0013])  # a pupil at rest lies a little below its ball's middle
_EYE_CONTACT_METRES = (0.002, 0.004)  # an iris that is nearer to that faces the lens
_MOST_RADIANS = np.array([0.2, 0.4, 0])  # up or down, and sideways, as the lids do not follow


def gaze_of(sitting: Sitting, points: Array) -> Array:
    """(3,) the rotation vector that puts both irises of an (H, 3) fitted head on the photo's.

    An iris is found to about a millimetre, or five degrees, which is the difference between a
    look at the viewer and one past them. So a gaze that is near the lens is taken to meet it.
    """
    assert sitting.portrait.landmarks is not None
    irises = sitting.portrait.landmarks[SKIN_POINTS::5, :2].mean(0)
    balls = sitting.in_picture(points[~mean_head().is_skin])[:, :2].mean(0)
    off = PIXEL_METRES * (irises - SIDE / 2) - balls - _RESTING_METRES
    off *= smoothstep(*_EYE_CONTACT_METRES, np.hypot(*off))
    toward = np.sqrt(max(_IRIS_METRES**2 - off @ off, 0))
    x, y, z = np.append(off, -toward) @ sitting.camera_from_head
    turn = np.array([-np.arctan2(y, np.hypot(x, z)), np.arctan2(x, z), 0])
    return turn.clip(-_MOST_RADIANS, _MOST_RADIANS)
