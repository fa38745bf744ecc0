"""The collision term: no arm through the trunk or the head, and no leg through the other."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial import KDTree

from bodycast_core.arrays import Array
from bodycast_core.skeleton import JOINT, JOINT_COUNT, SIDES

from ..raster import vertex_normals
from .anatomy import Anatomy
from .terms import Anchors, Penalty, SpaceTerm, Term

SEARCH_METRES = 0.15
NEAR_METRES = 0.02  # pairs farther apart than this cannot meet within a round
GIVE_METRES = 0.006  # flesh gives this much
_PROBE_SPACING, _OBSTACLE_SPACING = 0.045, 0.03


@dataclass(frozen=True, eq=False)
class Pairing:
    probes: Array  # vertices that must stay out of
    obstacle: Array  # the surface through these


@lru_cache(maxsize=4)
def pairings(anatomy: Anatomy) -> list[Pairing]:
    vertices, joints = anatomy.t_pose[JOINT_COUNT:], anatomy.t_pose[:JOINT_COUNT]

    def thinned(chosen: Array, spacing: float) -> Array:
        cells = np.floor(vertices[chosen] / spacing)
        return np.flatnonzero(chosen)[np.unique(cells, axis=0, return_index=True)[1]]

    def far_from(joint: str, metres: float) -> Array:
        return np.linalg.norm(vertices - joints[JOINT[joint]], axis=1) > metres

    arms = np.any([anatomy.below(f"{side}_shoulder") for side in SIDES], 0)
    free_arms = arms & far_from("left_shoulder", 0.2) & far_from("right_shoulder", 0.2)
    # The face's cavities point inward, so only the skull above the eyes counts.
    face = anatomy.below("head") & (vertices[:, 1] < joints[JOINT["left_eye_smplhf"], 1] + 0.03)
    left, right = (anatomy.below(f"{side}_hip") & far_from("pelvis", 0.3) for side in SIDES)
    return [
        Pairing(thinned(free_arms, _PROBE_SPACING), thinned(~arms & ~face, _OBSTACLE_SPACING)),
        Pairing(thinned(left, _PROBE_SPACING), thinned(right, _OBSTACLE_SPACING)),
    ]


def contacts(anatomy: Anatomy, vertices: Array, faces: Array) -> tuple[Anchors, Array, Array]:
    """Each probe near an obstacle, less its nearest point there; the normals; the signed gaps."""
    pairs = []
    for pairing in pairings(anatomy):
        tree = KDTree(vertices[pairing.obstacle], balanced_tree=False)
        distances, nearest = tree.query(vertices[pairing.probes], 1, 0, 2, SEARCH_METRES)
        found = np.isfinite(distances)
        pairs.append((pairing.probes[found], pairing.obstacle[nearest[found]]))
    probes, touched = np.hstack(pairs)
    normals, apart = vertex_normals(vertices, faces)[touched], vertices[probes] - vertices[touched]
    gaps = (apart * normals).sum(1)
    # Beside an obstacle's open rim, a probe can be behind the surface without being inside.
    sideways = np.linalg.norm(apart - gaps[:, None] * normals, axis=1)
    near = (gaps < NEAR_METRES) & (sideways < _OBSTACLE_SPACING + 0.3 * np.abs(gaps))
    anchors = Anchors.at(JOINT_COUNT + probes[near]) - Anchors.at(JOINT_COUNT + touched[near])
    return anchors, normals[near], gaps[near]


def collision_term(anatomy: Anatomy, vertices_body: Array, faces: Array, weight: float) -> Term:
    anchors, normals, gaps = contacts(anatomy, vertices_body, faces)
    penalty = Penalty(np.full(len(gaps), weight), "l1", NEAR_METRES, side=-1)
    return SpaceTerm(anchors, normals, np.full(len(gaps), -GIVE_METRES), False, penalty)
