"""The one place where Bodycast's frames become Blender's: (x, y, z) is (x, -z, y) there."""

import numpy as np
from bpy.types import Context, Object
from mathutils import Matrix

from bodycast_core.arrays import Array

BLENDER_FROM_WORLD = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]], np.float32)

# Blender's cameras and lamps look along -z with y up; OpenCV's look along +z with y down.
_OPENCV_FROM_BLENDER_CAMERA = np.diag([1.0, -1.0, -1.0, 1.0])


def to_blender(vectors: Array) -> Array:
    """(..., 3) points or directions in Blender's axes, as float32, which it copies fastest."""
    return np.asarray(vectors, np.float32) @ BLENDER_FROM_WORLD.T


def from_blender(vectors: Array) -> Array:
    """(..., 3) points or directions of Blender's in the Y-up world."""
    return np.asarray(vectors) @ BLENDER_FROM_WORLD


def place_viewer(viewer: Object, camera_from_world: Array) -> None:
    """Put a camera or a lamp where a (4, 4) OpenCV view matrix says, looking the same way."""
    matrix = np.linalg.inv(camera_from_world) @ _OPENCV_FROM_BLENDER_CAMERA
    matrix[:3] = BLENDER_FROM_WORLD @ matrix[:3]
    viewer.matrix_world = Matrix(matrix.tolist())


def metres_per_unit(context: Context) -> float:
    units = context.scene.unit_settings
    return 1.0 if units.system == "NONE" else units.scale_length
