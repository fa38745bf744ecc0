"""Compiled walks over the edges of a closed triangle mesh."""

from typing import NamedTuple

import numba
import numpy as np

from bodycast_core.arrays import Array

_TAUBIN_STEPS = (0.55, -0.58)  # the second undoes the shrinking of the first


class Neighbours(NamedTuple):
    """Those of vertex v are `others[starts[v] : starts[v + 1]]`."""

    starts: Array
    others: Array


@numba.njit(cache=True, nogil=True)
def find_neighbours(faces: Array, vertex_count: int) -> tuple[Array, Array]:
    """The fields of `Neighbours`. In a closed mesh each edge runs once in each direction."""
    starts = np.zeros(vertex_count + 2, np.uint32)
    for vertex in faces.ravel():
        starts[vertex + 2] += 1
    for vertex in range(vertex_count):
        starts[vertex + 2] += starts[vertex + 1]
    others = np.empty(faces.size, np.uint32)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        for vertex, other in ((a, b), (b, c), (c, a)):
            others[starts[vertex + 1]] = other
            starts[vertex + 1] += 1
    return starts[:-1], others


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def relax(positions: Array, neighbours: Neighbours, free: Array, rounds: int) -> None:
    """Smooth the (N,) free vertices of (V, 3) positions in place, by Taubin's method."""
    starts, others = neighbours
    moves = np.empty((len(free), 3), np.float32)
    for step in range(2 * rounds):
        for k in range(len(free)):
            vertex = free[k]
            x = y = z = np.float32(0)
            for slot in range(starts[vertex], starts[vertex + 1]):
                other = others[slot]
                x += positions[other, 0] - positions[vertex, 0]
                y += positions[other, 1] - positions[vertex, 1]
                z += positions[other, 2] - positions[vertex, 2]
            share = _TAUBIN_STEPS[step % 2] / (starts[vertex + 1] - starts[vertex])
            moves[k, 0], moves[k, 1], moves[k, 2] = share * x, share * y, share * z
        for k in range(len(free)):
            for axis in range(3):
                positions[free[k], axis] += moves[k, axis]


def nearest_seeds(positions: Array, cell: float, neighbours: Neighbours, is_seed: Array) -> Array:
    """(V,) each vertex's nearest seed along the surface; itself if none is joined to it.

    Seeds spread edge by edge, and a vertex changes to a nearer one that reaches it later.
    """
    seeds, distances = np.arange(len(is_seed), dtype=np.int32), np.where(is_seed, 0, np.inf)
    _spread_seeds(positions, cell, neighbours, seeds, distances, np.zeros_like(is_seed))
    return seeds


@numba.njit(cache=True, nogil=True)
def _spread_seeds(
    positions: Array,
    cell: float,
    neighbours: Neighbours,
    seeds: Array,
    distances: Array,
    is_queued: Array,
) -> None:
    starts, others = neighbours
    queue, head, end = np.empty(len(seeds) + 1, np.uint32), 0, 0
    for vertex in range(len(seeds)):
        for slot in range(starts[vertex], starts[vertex + 1]):
            other = others[slot]
            if distances[vertex] > distances[other] and not is_queued[other]:
                queue[end], is_queued[other] = other, True
                end += 1
    while head != end:
        vertex, head = queue[head], (head + 1) % len(queue)
        seed, is_queued[vertex] = seeds[vertex], False
        for slot in range(starts[vertex], starts[vertex + 1]):
            other = others[slot]
            distance = ((positions[other, 2] - positions[seed, 2]) / cell) ** 2
            for axis in range(2):
                distance += (positions[other, axis] - positions[seed, axis]) ** 2
            if distance < 0.97 * distances[other]:
                seeds[other], distances[other] = seed, distance
                if not is_queued[other]:
                    queue[end], is_queued[other], end = other, True, (end + 1) % len(queue)


@numba.njit(cache=True, nogil=True)
def without_specks(positions: Array, faces: Array, least_share: float) -> tuple[Array, Array]:
    """The mesh less its cavities, and its pieces under a share of the largest one's volume."""
    pieces = np.empty(len(positions), np.int32)
    for vertex in range(len(pieces)):
        pieces[vertex] = vertex
    for face in range(len(faces)):
        for corner in (1, 2):
            a, b = _root(pieces, faces[face, 0]), _root(pieces, faces[face, corner])
            pieces[max(a, b)] = min(a, b)
    for vertex in range(len(pieces)):
        pieces[vertex] = pieces[pieces[vertex]]
    volumes = np.zeros(len(positions))
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        x, y = positions[a, 0], positions[a, 1]
        area = (positions[b, 0] - x) * (positions[c, 1] - y)
        area -= (positions[c, 0] - x) * (positions[b, 1] - y)
        depth = positions[a, 2] + positions[b, 2] + positions[c, 2] - 3 * positions[pieces[a], 2]
        volumes[pieces[a]] += area * depth

    least, numbers, vertex_count, face_count = least_share * max(volumes), pieces, 0, 0
    for vertex in range(len(positions)):
        if volumes[pieces[vertex]] > least:
            for axis in range(3):
                positions[vertex_count, axis] = positions[vertex, axis]
            numbers[vertex] = vertex_count
            vertex_count += 1
        else:
            numbers[vertex] = -1
    for face in range(len(faces)):
        if numbers[faces[face, 0]] >= 0:
            for corner in range(3):
                faces[face_count, corner] = numbers[faces[face, corner]]
            face_count += 1
    return positions[:vertex_count], faces[:face_count]


@numba.njit(cache=True, nogil=True, inline="always")
def _root(parents: Array, vertex: int) -> int:
    while parents[vertex] != vertex:
        parents[vertex] = parents[parents[vertex]]
        vertex = parents[vertex]
    return vertex
