"""FACSIMILE's scan: the clothed surface, as maps over the photo and as a mesh."""

from dataclasses import dataclass

from ..arrays import Array

SIDES = ("front", "back")
PICTURES = ("normal_front", "normal_back", "albedo_front", "albedo_back")


@dataclass(frozen=True, eq=False)
class ScanMaps:
    """The nearest and the farthest surface on each pixel's ray. Back maps are not mirrored."""

    mask: Array  # (H, W) uint8, 255 on the person
    depth_front: Array  # (H, W) float32 camera z in metres, 0 outside the mask
    depth_back: Array  # never before the front
    normal_front: Array  # (H, W, 3) uint8 of (n + 1) / 2: x right, y up, z toward the camera
    normal_back: Array
    albedo_front: Array  # (H, W, 3) uint8 sRGB. All four pictures are padded past the mask
    albedo_back: Array


@dataclass(frozen=True, eq=False)
class ScanMesh:
    vertices_camera: Array  # (V, 3) float32
    faces: Array  # (F, 3) int32, counter-clockwise seen from outside
    uv: Array  # (V, 2) float32, v upward: where each vertex is in the texture
    uv_faces: Array  # (F, 3) int32, into uv. A corner that no map shows borrows another's
    texture_png: bytes  # the front albedo beside the back's


@dataclass(frozen=True, eq=False)
class Scan:
    """A scan as a result keeps it. The maps have the size of the result's photo."""

    depth_front: Array  # as in `ScanMaps`
    depth_back: Array
    normal_front_png: bytes
    normal_back_png: bytes
    albedo_front_png: bytes
    albedo_back_png: bytes
    mesh: ScanMesh
