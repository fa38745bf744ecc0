"""Retouching the face in a front albedo, before it is projected onto the mesh."""

import cv2
import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.easing import smoothstep

from ...geometry.colours import mix
from ...geometry.distance_transforms import metres_from

_FEATURE_METRES = 0.012  # brows, eyes and lips are finer than this, and shadows are broader
_PHOTO_SHARE = 0.65
_LEAST_GAP_METRES, _LIP_MARGIN_METRES = 0.002, 0.0015


def retouched(albedo: Array, photo: Array, landmarks: Array, pixel_metres: float) -> Array:
    """Retouch the face in an (H, W, 3) uint8 albedo, given its (68, 2) landmarks' pixels.

    De-lighting takes dark features for shadows, so they get the photo's contrast back. The lips
    are continued over the teeth, which would otherwise whiten their edges.
    """
    room = 4 * _FEATURE_METRES / pixel_metres
    left, top = (landmarks.min(0) - room).astype(int).clip(0)
    right, bottom = (landmarks.max(0) + room).astype(int).clip(0)
    window = np.s_[top:bottom, left:right]
    if not albedo[window].size:
        return albedo
    landmarks = landmarks - (left, top)
    flat, lit = (each[window].astype(np.float32) + 8 for each in (albedo, photo))
    width = 2 * int(2 * _FEATURE_METRES / pixel_metres) + 1
    sharp = lit * cv2.blur(flat, (width, width)) / cv2.blur(lit, (width, width))

    def metres_from_features(points: Array) -> Array:
        region = np.zeros(flat.shape[:2], np.uint8)
        cv2.fillConvexPoly(region, cv2.convexHull(points.astype(np.int32)), (1,))
        return metres_from(region > 0, pixel_metres)

    shares = _PHOTO_SHARE * smoothstep(0.025, 0.008, metres_from_features(landmarks[17:]))
    face: Array = (mix(flat, sharp, shares) - 7.5).clip(0, 255).astype(np.uint8)
    if np.linalg.norm(landmarks[62] - landmarks[66]) * pixel_metres > _LEAST_GAP_METRES:
        mouth = metres_from_features(landmarks[60:]) < _LIP_MARGIN_METRES
        face = cv2.inpaint(face, mouth.view(np.uint8), 1, cv2.INPAINT_NS)
    albedo = albedo.copy()
    albedo[window] = face
    return albedo
