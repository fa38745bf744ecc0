"""The face's own small parts, which expressions move and no photo colours: teeth and the like."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.meshes import grid_faces
from bodycast_core.records.parsing import Label

from .lofts import Binding
from .part_mesh import PartMesh

_ISLAND_METRES = 0.07, 0.035  # of a garment's cloth: the colours are smooth


@dataclass(frozen=True, eq=False, kw_only=True)
class Feature(PartMesh):
    expression_basis: Array  # (E, N, 3) for the body's expressions
    colours: Array  # (N, 3) sRGB


def tubes_part(
    name: str,
    islands: Mapping[str, Array],
    binding: Binding,
    expression_basis: Array,
    colours: Array,
) -> Feature:
    """Join tubes into a part. Each island's (K, R, C, 3) tubes lie side by side in the atlas.

    Seen from outside, with its first row on top, a tube's columns run to the right.
    """
    faces, uv, uv_faces = [], [], []
    first = first_uv = 0
    for points in islands.values():
        count, rows, columns, _ = points.shape
        tubes = np.arange(count)[:, None, None]
        faces.append(first + tubes * rows * columns + grid_faces(rows, columns, closed=True))
        uv_faces.append(first_uv + tubes * rows * (columns + 1) + grid_faces(rows, columns + 1))
        u, v = np.broadcast_arrays(
            (tubes + np.linspace(0, 1, columns + 1)) / count, np.linspace(1, 0, rows)[:, None]
        )
        uv.append(np.column_stack([u.ravel(), v.ravel()]) * _ISLAND_METRES)
        first, first_uv = first + count * rows * columns, first_uv + u.size
    counts = [each.size // 3 for each in faces]
    return Feature(
        name=name,
        label=Label.SKIN,
        kind="",
        vertices=np.vstack([points.reshape(-1, 3) for points in islands.values()]),
        faces=np.vstack([each.reshape(-1, 3) for each in faces]),
        weights=binding.weights,
        sources=binding.sources,
        shares=binding.shares,
        uv=np.vstack(uv),
        uv_faces=np.vstack([each.reshape(-1, 3) for each in uv_faces]),
        islands=np.arange(len(counts)).repeat(counts),
        island_names=tuple(islands),
        lining=np.zeros(sum(counts), bool),
        hides=np.zeros(0, bool),
        expression_basis=expression_basis.astype(np.float32),
        colours=colours,
    )
