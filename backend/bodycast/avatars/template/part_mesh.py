"""The mesh of one thing that is worn, as every part's builder returns it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from bodycast_core.arrays import Array
from bodycast_core.body.model import PosedBody, skin
from bodycast_core.records.parsing import Label


@dataclass(frozen=True, eq=False)
class PartMesh:
    """N vertices and F triangles, which follow S of the body's vertices when it is reshaped."""

    name: str  # in lower case: "top", "shoes", "teeth"
    label: Label
    kind: str  # among `parsing.KINDS`, or empty
    vertices: Array  # (N, 3) in the bind pose, at the person's shape
    faces: Array  # (F, 3) counter-clockwise from outside; a quad is two in a row
    weights: Array  # (N, 55), at most four a vertex
    sources: Array  # (S,)
    shares: Array | sparse.csr_array  # (N, S), whose rows sum to one
    uv: Array  # (T, 2) in metres, with v up the garment. Each island has its own origin
    uv_faces: Array  # (F, 3) into `uv`; no UV vertex is in two islands
    islands: Array  # (F,) into `island_names`
    island_names: tuple[str, ...]
    lining: Array  # (F,) bool: a lining or a rim, which takes no colour from a photo
    hides: Array  # bool for each of the body's faces: it need not be drawn under this part
    cards: int = 0  # how many of the last faces are alpha cards, of which many may share UVs
    dyes: Mapping[str, Array] = field(default_factory=dict)  # islands that have one (3,) colour

    def without_cards(self) -> "PartMesh":
        """The solid faces alone. All vertices and UVs stay."""
        return self._with_cards(np.zeros(0, int))

    def without_repeats(self) -> "PartMesh":
        """The solid faces, and one of all the cards that share their UVs."""
        uv_faces = self.uv_faces[len(self.faces) - self.cards :].astype(np.int64)
        keys = uv_faces @ len(self.uv) ** np.arange(3)
        return self._with_cards(np.unique(keys, return_index=True)[1])

    def _with_cards(self, cards: Array) -> "PartMesh":
        solid = len(self.faces) - self.cards
        kept = np.append(np.arange(solid), solid + cards)
        names = "faces", "uv_faces", "islands", "lining"
        return replace(self, cards=len(cards), **{n: getattr(self, n)[kept] for n in names})

    def posed(self, body: PosedBody) -> Array:
        """(N, 3) vertices, moved by a body's bones."""
        return skin(self.vertices, self.weights, body.bone_rotations, body.bone_offsets)
