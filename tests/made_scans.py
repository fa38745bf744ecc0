"""Exact scan maps of capsules and of meshes, which no network made."""

from dataclasses import replace

import numpy as np

from bodycast.evaluation.figures import depth_range
from bodycast.geometry.raster import rasterize_mesh, vertex_normals
from bodycast.photo import encode_png
from bodycast.scanning import make_scan
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.scan import ScanMaps

INTRINSICS = np.array([[800.0, 0, 150], [0, 800, 200], [0, 0, 1]])  # 2.5 mm a pixel at 2 m
SHAPE = (400, 300)
RED, BLUE, GREEN = (200, 30, 30), (30, 30, 200), (30, 200, 30)


def maps_of(front, back, albedo_front=RED, albedo_back=BLUE, normals=(128, 128)):
    def picture(colours):
        return np.ascontiguousarray(np.broadcast_to(colours, (*front.shape, 3)), np.uint8)

    depths = front.astype(np.float32), back.astype(np.float32)
    pictures = map(picture, (*normals, albedo_front, albedo_back))
    return ScanMaps((front > 0) * np.uint8(255), *depths, *pictures)


def capsule_depths(start, end, radius):
    """Front and back depths of the balls along a segment, 0 outside."""
    rows, columns = np.indices(SHAPE) + 0.5
    rays = np.dstack([columns, rows, np.ones(SHAPE)]) @ np.linalg.inv(INTRINSICS).T
    squares, front, back = (rays**2).sum(2), np.full(SHAPE, np.inf), np.zeros(SHAPE)
    for centre in np.linspace(start, end, 1 if start == end else 100):
        middle = rays @ centre / squares
        half = middle**2 - (centre @ centre - radius**2) / squares
        hit = half > 0
        front[hit] = np.minimum(front[hit], middle[hit] - np.sqrt(half[hit]))
        back[hit] = np.maximum(back[hit], middle[hit] + np.sqrt(half[hit]))
    return np.where(back > 0, front, 0), back


def capsule_distances(points, start, end, radius):
    """Signed, from the surface."""
    axis = np.subtract(end, start)
    along = np.clip((points - start) @ axis / max(axis @ axis, 1e-12), 0, 1)
    return np.linalg.norm(points - start - along[:, None] * axis, axis=1) - radius


def body_maps(result):
    """The maps of a result's own body."""
    vertices, faces, camera = result.vertices_camera, result.model.faces, result.camera
    depths = depth_range(vertices, faces, camera.intrinsics, camera.image_size[::-1])
    normals, pictures = vertex_normals(vertices, faces), []
    for is_back in (False, True):
        facing = np.einsum("ij,ij->i", normals, vertices)[faces].sum(1) > 0
        shown = faces[facing == is_back]
        raster = rasterize_mesh(vertices, shown, camera.intrinsics, camera.image_size)
        pictures.append(
            np.rint(127.5 + 127.5 * unit(raster.interpolate(normals, shown)) * (1, -1, -1))
        )
    return maps_of(*depths, normals=pictures)


def with_scan(result, detail_metres=0.01):
    """The result with an exact scan of its body, red in front and blue behind."""
    maps = body_maps(result)
    scan = make_scan(
        maps, result.camera.intrinsics, detail_metres, joints_camera=result.joints_camera
    )
    return replace(result, scan=scan, mask_png=encode_png(maps.mask))
