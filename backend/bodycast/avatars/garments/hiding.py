"""Which faces a garment hides, so that nothing under it can show through in any pose."""

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.geometry.meshes import whole_quads
from bodycast_core.records.parsing import Label

from ..template.forms import ANKLE, CROTCH, KNEE, reach_of
from ..template.part_mesh import PartMesh
from .sewing import Garment

_MARGIN_METRES = 0.035  # what is this near a garment's edge can be seen from some side
_LONG_SKIRT_METRES = 0.08  # more, at its hem


def hidden_skin(garment: Garment, places: Array, faces: Array) -> Array:
    """(F,) which of the body's faces lie well inside a garment."""
    cut, y = garment.cut, places[:, 1]
    edges = cut.edges(places)
    if garment.label != Label.TROUSERS:
        # One can see the whole of the legs up a short skirt, and between a coat's sides.
        is_long = cut.hem < KNEE - 0.1 and "front" not in edges
        edges["legs"] = (cut.hem + _LONG_SKIRT_METRES if is_long else CROTCH + 0.02) - y
        if cut.gap is not None:
            edges["front"] += 0.02
    if garment.kind == "cape":
        edges["sleeve"] = reach_of(places) - 0.15
    is_covered = (np.max(list(edges.values()), 0) < -_MARGIN_METRES) & (y > ANKLE)
    return whole_quads(faces, is_covered[faces].all(1))


def hidden_faces(inner: PartMesh, outer: PartMesh, body_faces: Array) -> Array:
    """The faces of a garment that lie on skin which another, over it, hides. Not a hood's."""
    is_hidden = np.zeros(body_faces.max() + 1)
    is_hidden[body_faces[outer.hides]] = 1
    is_under = inner.shares @ is_hidden[inner.sources] > 0.9
    is_over = np.array([name.startswith("hood") for name in inner.island_names])[inner.islands]
    return np.flatnonzero(whole_quads(inner.faces, is_under[inner.faces].all(1) & ~is_over))
