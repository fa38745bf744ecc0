"""Adding many keys to an F-curve at once."""

import numpy as np
from bpy.types import FCurve

from bodycast_core.arrays import Array

_LINEAR = 1  # the number of that interpolation


def add_keys(curve: FCurve, frames: Array, values: Array) -> None:
    """Add (N,) linear keys to those that the curve has."""
    keys = curve.keyframe_points
    keys.add(len(frames))
    points, kinds = np.empty((len(keys), 2), np.float32), np.empty(len(keys), np.int32)
    keys.foreach_get("co", points.ravel())
    keys.foreach_get("interpolation", kinds)
    points[-len(frames) :], kinds[-len(frames) :] = np.column_stack([frames, values]), _LINEAR
    keys.foreach_set("co", points.ravel())
    keys.foreach_set("interpolation", kinds)
    curve.update()
