"""Which of a fitted body's measurements the photo shows, and which are guesses."""

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.camera import project, transform
from bodycast_core.measurements import ROW, dummy_of

from .fitter import Evidence, Fit
from .occlusion import detected_ankles

_LEAST_SHOWN = 0.75  # of the vertices that a tape goes round
_SLACK_METRES = 0.04  # by which a fitted body may lie outside the outline of what shows
_ANKLES = ("left_ankle", "right_ankle")


def guessed_sizes(fit: Fit, evidence: Evidence, photo_size: tuple[int, int]) -> tuple[str, ...]:
    """The measurements that were not typed, and whose part is out of frame or hidden.

    `photo_size` is the width and height in the evidence's pixels.
    """
    vertices, joints = fit.vertices_camera, transform(fit.camera_from_world, fit.body.joints)
    to_outline: Array = np.zeros(photo_size[::-1], np.float32)
    if evidence.mask is not None:
        to_outline = cv2.distanceTransform((evidence.mask <= 127).view(np.uint8), cv2.DIST_L2, 3)

    def shows(points_camera: Array) -> Array:
        pixels, depths = project(points_camera, evidence.intrinsics), points_camera[:, 2]
        in_frame = ((pixels >= 0) & (pixels < photo_size)).all(1) & (depths > 0)
        columns, rows = np.where(in_frame[:, None], pixels, 0).astype(int).T
        metres = to_outline[rows, columns] * depths / evidence.intrinsics[0, 0]
        return in_frame & (metres < _SLACK_METRES)

    seen = {
        name: shows(vertices[site]).mean() >= _LEAST_SHOWN
        for name, site in dummy_of(fit.model).sites.items()
    }
    head = shows(joints[[JOINT["head"]]])[0]
    ankles = shows(joints[[JOINT[name] for name in _ANKLES]])
    # The fit may fold hidden legs away behind what shows, so an ankle must be detected as well.
    feet = any(ankles & detected_ankles(evidence.keypoints))
    seen |= {"height": head and feet, "inseam": seen["crotch"] and feet}
    return tuple(name for name in ROW if not seen[name] and name not in evidence.sizes)
