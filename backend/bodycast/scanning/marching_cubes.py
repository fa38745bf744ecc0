"""Marching cubes over a `ImplicitField`. Its surface is closed, and every edge has two triangles.

A cube's corner is numbered by its bits: 1 is the next column, 2 the next row, 4 the next level.
"""

import itertools
from functools import cache

import numba
import numpy as np

from bodycast_core.arrays import Array

from .implicit_field import ImplicitField

_Edge = tuple[int, int]  # its two corners, the lower first
_CLEARANCE = 0.02  # of an edge. It keeps vertices apart where the surface meets a corner


def marching_cubes(field: ImplicitField) -> tuple[Array, Array]:
    """Extract the field's surface: (V, 3) float32 positions on the grid, (F, 3) int32 faces."""
    rays, table = (field.first_levels, field.starts, field.values), _triangle_table()
    cubes, counts = _crossed_cubes(*rays), (table >= 0).sum(1)
    corners = np.empty(counts[cubes[:, 3]].sum(), np.int32)
    # The vertex on each edge, for two rows of rays. Numbers from earlier rows are known as lower.
    shape = 2, field.first_levels.shape[1], cubes[:, 2].max(initial=0) + 2, 3
    positions = _march(*rays, cubes, table, counts, np.full(shape, -1, np.int32), corners)
    positions[:, 2] *= field.level_metres
    positions[:, 2] += field.first_depth
    return positions, corners.reshape(-1, 3)


@cache
def _triangle_table() -> Array:
    """(256, 16): for each set of inside corners, its triangles' edges, then -1.

    An edge is 3 * its lower corner + its axis.
    """
    table = np.full((256, 16), -1, np.int8)
    for case in range(256):
        edges = [edge for loop in _loops(case) for edge in _fan(loop)]
        table[case, : len(edges)] = [3 * low + (high - low) // 2 for low, high in edges]
    return table


def _loops(case: int) -> list[list[_Edge]]:
    """The surface's outlines on the cube. On each face they cut off each run of inside corners."""
    following: dict[_Edge, _Edge] = {}
    for (across, along, up), is_far in itertools.product(
        ((1, 2, 4), (2, 4, 1), (4, 1, 2)), (0, 1)
    ):
        ring = [is_far * across + step for step in (0, along, along + up, up)][:: 2 * is_far - 1]
        crossings = [
            (case >> b & 1, (min(a, b), max(a, b)))
            for a, b in zip(ring, ring[1:] + ring[:1], strict=True)
            if (case >> a ^ case >> b) & 1
        ]
        for number, (enters, edge) in enumerate(crossings):
            if enters:
                following[edge] = crossings[(number + 1) % len(crossings)][1]
    loops = []
    while following:
        loop = [next(iter(following))]
        while (edge := following.pop(loop[-1])) != loop[0]:
            loop.append(edge)
        loops.append(loop)
    return loops


def _fan(loop: list[_Edge]) -> list[_Edge]:
    """Triangles with no diagonal in a face of the cube, where the next cube might put one too."""

    def share_face(first: _Edge, second: _Edge) -> bool:
        return any(len({corner & bit for corner in first + second}) == 1 for bit in (1, 2, 4))

    turns = (loop[start:] + loop[:start] for start in range(len(loop)))
    apex, *rest = next(t for t in turns if not any(share_face(t[0], e) for e in t[2:-1]))
    return [edge for pair in itertools.pairwise(rest) for edge in (apex, *pair)]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _march(
    first_levels: Array,
    starts: Array,
    values: Array,
    cubes: Array,
    table: Array,
    corner_counts: Array,
    numbers: Array,
    corners: Array,
) -> Array:
    """Place the vertices, and fill in the triangles' `corners`."""
    height, width = first_levels.shape
    positions = np.empty((len(corners) // 3 + 8, 3), np.float32)
    first_numbers = np.zeros(height + 1, np.int32)
    vertex_count = corner_count = last_row = 0
    for cube in range(len(cubes)):
        cube_row, case = cubes[cube, 0], cubes[cube, 3]
        while last_row < cube_row:
            last_row += 1
            first_numbers[last_row + 1] = vertex_count
        for slot in range(corner_counts[case]):
            corner, axis = divmod(table[case, slot], 3)
            row, column = cube_row + (corner >> 1 & 1), cubes[cube, 1] + (corner & 1)
            level = cubes[cube, 2] + (corner >> 2)
            if numbers[row & 1, column, level, axis] < first_numbers[row]:
                here = values[starts[row * width + column] + level - first_levels[row, column]]
                y, x, z = row + (axis == 1), column + (axis == 0), level + (axis == 2)
                there = values[starts[y * width + x] + z - first_levels[y, x]]
                share = here / (here - there)
                if axis == 2 and abs(there - here) > 1:  # a Newton step to the parabola's root
                    share += share * (1 - share) / (there - here + 2 * share - 1)
                positions[vertex_count, 0], positions[vertex_count, 1] = column, row
                positions[vertex_count, 2] = level
                positions[vertex_count, axis] += min(max(share, _CLEARANCE), 1 - _CLEARANCE)
                numbers[row & 1, column, level, axis] = vertex_count
                vertex_count += 1
            corners[corner_count] = numbers[row & 1, column, level, axis]
            corner_count += 1
    return positions[:vertex_count]


@numba.njit(cache=True, nogil=True)
def _crossed_cubes(first_levels: Array, starts: Array, values: Array) -> Array:
    """(N, 4): the row, column, level and case of each cube that the surface crosses, in order."""
    height, width = first_levels.shape
    cubes, count = np.empty((len(values), 4), np.int16), 0
    origins = np.empty(4, np.int64)
    for row in range(height - 1):
        for column in range(width - 1):
            low, high = 0, 1 << 30
            for corner in range(4):
                y, x = row + (corner >> 1), column + (corner & 1)
                origins[corner] = starts[y * width + x] - first_levels[y, x]
                low = max(low, first_levels[y, x])
                high = min(high, starts[y * width + x + 1] - origins[corner])
            case = 0
            for level in range(low, high):
                case >>= 4
                for corner in range(4):
                    case |= (values[np.uint64(origins[corner] + level)] < 0) << (4 + corner)
                if level > low and case != 0 and case != 255:
                    cubes[count, 0], cubes[count, 1] = row, column
                    cubes[count, 2], cubes[count, 3] = level - 1, case
                    count += 1
    return cubes[:count]
