"""The steps from a scan's maps to its mesh."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, PARENTS
from bodycast_core.errors import BodycastError
from bodycast_core.records.scan import PICTURES, Scan, ScanMaps, ScanMesh

from ..photo import encode_png
from .atlas import make_atlas
from .colouring import borrow_colours, locate_on_maps
from .gaps import find_gaps
from .graph import Neighbours, find_neighbours, relax, without_specks
from .grid import Grid, sample_grid
from .implicit_field import build_field
from .marching_cubes import marching_cubes
from .sheets import triangulate

_LEAST_PIECE = 0.002  # of the largest one's volume. A hand is about 0.005
_HIDDEN_ROUNDS = 8
_BONES = np.array([(joint, PARENTS[joint]) for joint in range(1, BODY_JOINT_COUNT)])


def make_scan(maps: ScanMaps, intrinsics: Array, detail_metres: float, **choices: Any) -> Scan:
    """Mesh the maps, and encode them as a result keeps them. See `mesh_maps` for arguments."""
    with ThreadPoolExecutor(1) as beside:
        encoded = beside.map(encode_png, [getattr(maps, name) for name in PICTURES])
        mesh = mesh_maps(maps, intrinsics, detail_metres, **choices)
    pictures = {f"{name}_png": png for name, png in zip(PICTURES, encoded, strict=True)}
    return Scan(maps.depth_front, maps.depth_back, mesh=mesh, **pictures)


def mesh_maps(
    maps: ScanMaps,
    intrinsics: Array,
    detail_metres: float,
    *,
    closed: bool = True,
    joints_camera: Array | None = None,
    photo: Array | None = None,
) -> ScanMesh:
    """One closed surface, or two open sheets, with vertices about `detail_metres` apart.

    The intrinsics are the maps'. A fit's (55, 3) joints say how hidden limbs join up, and
    the RGB photo keeps its background out of the texture.
    """
    grid = sample_grid(maps, intrinsics, detail_metres)
    _check(grid.is_surface.any())
    if closed:
        bones = np.zeros((0, 2, 3)) if joints_camera is None else joints_camera[_BONES]
        positions, faces, sides, uv_faces = _closed_surface(grid, bones)
    else:
        positions, faces, sides = triangulate(grid)
        uv_faces = faces
    _check(len(faces) > 0)
    atlas = make_atlas(maps, grid, photo)
    uv = atlas.uv(grid, positions, sides)
    return ScanMesh(grid.to_camera(positions), faces, uv, uv_faces, encode_png(atlas.rgb))


def _closed_surface(grid: Grid, bones_camera: Array) -> tuple[Array, Array, Array, Array]:
    positions, faces = marching_cubes(build_field(grid, find_gaps(grid, bones_camera)))
    _check(len(faces) > 0)
    positions, faces = without_specks(positions, faces, _LEAST_PIECE)
    neighbours = Neighbours(*find_neighbours(faces, len(positions)))
    # One round evens out marching cubes' slivers. More smooth the seam and what no map shows.
    relax(positions, neighbours, np.arange(len(positions)), 1)
    located = locate_on_maps(grid, positions)
    relax(positions, neighbours, np.flatnonzero(~located.is_seen), _HIDDEN_ROUNDS)
    uv_faces = borrow_colours(grid, positions, faces, neighbours, located)
    return positions, faces, located.sides, uv_faces


def _check(has_surface: bool | np.bool_) -> None:
    if not has_surface:
        raise BodycastError("The person's mask is too small or too thin to make a scan of.")
