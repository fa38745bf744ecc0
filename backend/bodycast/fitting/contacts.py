"""Where the body meets itself: no arm through the trunk, no leg through the other, and hands
that seem to lie on the body do lie on it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial import KDTree

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT, JOINT_COUNT, SIDES
from bodycast_core.geometry.rotations import unit

from ..geometry.raster import vertex_normals
from .anatomy import Anatomy
from .problem import Placement
from .terms import Anchors, Penalty, SpaceTerm, Term

SEARCH_METRES = 0.15
NEAR_METRES = 0.02  # pairs farther apart than this cannot meet within a round
GIVE_METRES = 0.006  # flesh gives this much
_PROBE_SPACING, _TRUNK_SPACING = 0.045, 0.03
# A leg as a chain of spheres: from and to which points, over what part of the way, and its radii.
_LEG_BONES = (
    ("hip", "knee", (0.55, 1.0), (0.06, 0.048)),
    ("knee", "ankle", (0.0, 1.0), (0.052, 0.034)),
    ("heel", "big_toe", (0.15, 0.85), (0.032, 0.026)),
)
_SPHERES = 16
_RESTING_GAP, _RESTING_BESIDE, _RESTING_REACH = 0.04, 0.07, 0.4


@dataclass(frozen=True, eq=False)
class Samples:
    arms: Array  # vertices that must stay out of
    trunk: Array  # the surface through these, which takes in the legs and the skull


@lru_cache(maxsize=4)
def samples_of(anatomy: Anatomy) -> Samples:
    vertices, joints = anatomy.t_pose[JOINT_COUNT:], anatomy.t_pose[:JOINT_COUNT]

    def thinned(chosen: Array, spacing: float) -> Array:
        cells = np.floor(vertices[chosen] / spacing)
        return np.flatnonzero(chosen)[np.unique(cells, axis=0, return_index=True)[1]]

    arms = np.any([anatomy.below(f"{side}_shoulder") for side in SIDES], 0)
    free_arms = arms & (np.abs(vertices[:, 0]) > joints[JOINT["left_shoulder"], 0] + 0.2)
    # The face's cavities point inward, so only the skull above the eyes counts.
    face = anatomy.below("head") & (vertices[:, 1] < joints[JOINT["left_eye_smplhf"], 1] + 0.03)
    return Samples(thinned(free_arms, _PROBE_SPACING), thinned(~arms & ~face, _TRUNK_SPACING))


def arm_contacts(anatomy: Anatomy, points: Array, faces: Array) -> tuple[Anchors, Array, Array]:
    """Each arm vertex near the trunk, less its nearest point there; directions; least gaps."""
    samples, vertices = samples_of(anatomy), points[JOINT_COUNT:]
    tree = KDTree(vertices[samples.trunk], balanced_tree=False)
    distances, nearest = tree.query(vertices[samples.arms], distance_upper_bound=SEARCH_METRES)
    found = np.isfinite(distances)
    probes, touched = samples.arms[found], samples.trunk[nearest[found]]
    normals, apart = vertex_normals(vertices, faces)[touched], vertices[probes] - vertices[touched]
    gaps = (apart * normals).sum(1)
    # Beside an open rim of the trunk, a probe can be behind the surface without being inside.
    sideways = np.linalg.norm(apart - gaps[:, None] * normals, axis=1)
    near = (gaps < NEAR_METRES) & (sideways < _TRUNK_SPACING + 0.3 * np.abs(gaps))
    anchors = Anchors.at(JOINT_COUNT + probes[near]) - Anchors.at(JOINT_COUNT + touched[near])
    return anchors, normals[near], np.zeros(near.sum())


@lru_cache(maxsize=4)
def _leg_spheres(anatomy: Anatomy) -> tuple[Anchors, Anchors, Array]:
    """Give the centres of the left leg's spheres, those of the right leg's, and their radii."""
    along = np.concatenate([np.linspace(*part, _SPHERES) for _, _, part, _ in _LEG_BONES])

    def centres(side: str) -> Anchors:
        ends = [anatomy.at(f"{side}_{a}", f"{side}_{b}").points.T for a, b, *_ in _LEG_BONES]
        return Anchors(np.vstack(ends).repeat(_SPHERES, 0), np.column_stack([1 - along, along]))

    left, right = map(centres, SIDES)
    return left, right, np.concatenate([np.linspace(*bone[-1], _SPHERES) for bone in _LEG_BONES])


def leg_contacts(anatomy: Anatomy, points: Array) -> tuple[Anchors, Array, Array]:
    """Find the contacts of each two bones' nearest spheres. Crossed legs thus part in depth."""

    left, right, radii = _leg_spheres(anatomy)
    apart, least = left.locate(points)[:, None] - right.locate(points), radii[:, None] + radii
    gaps, count = np.linalg.norm(apart, axis=2) - least, len(_LEG_BONES)
    by_bones = gaps.reshape(count, _SPHERES, count, _SPHERES).swapaxes(1, 2).reshape(count**2, -1)
    bones = np.array(np.divmod(np.arange(count**2), count))
    a, b = bones * _SPHERES + np.divmod(by_bones.argmin(1), _SPHERES)
    a, b = np.array([a, b])[:, gaps[a, b] < 2 * NEAR_METRES]
    return left[a] - right[b], unit(apart[a, b]), least[a, b]


def collision_terms(
    anatomy: Anatomy, points_body: Array, faces: Array, weight: float
) -> list[Term]:
    # An arm touches at many probes and two bones at one, which must weigh as much.
    found = (arm_contacts(anatomy, points_body, faces), 1), (leg_contacts(anatomy, points_body), 2)
    return [
        SpaceTerm(
            anchors,
            directions,
            least - GIVE_METRES,
            False,
            Penalty(np.full(len(least), weight * factor), "l1", NEAR_METRES, side=-1),
        )
        for (anchors, directions, least), factor in found
    ]


def resting_hands_term(anatomy: Anatomy, placement: Placement, weight: float) -> Term:
    """Hold a low hand that is seen against the trunk to it: on a hip, a pocket or the belly.

    Detectors put such hands too far forward. The term acts along the line of sight only.
    """
    points, trunk = placement.points_camera, JOINT_COUNT + samples_of(anatomy).trunk
    pairs = []
    for hand in anatomy.at("left_middle1", "right_middle1").points[:, 0]:
        if placement.points_body[hand, 1] >= placement.points_body[JOINT["spine2"], 1]:
            continue
        ray, apart = unit(points[hand]), points.take(trunk, 0) - points[hand]
        behind = apart @ ray
        beside = np.sqrt((np.einsum("ij,ij->i", apart, apart) - behind**2).clip(0))
        nearest = np.where(beside < _RESTING_BESIDE, behind + 2 * beside, np.inf).argmin()
        if beside[nearest] < _RESTING_BESIDE and 0 < behind[nearest] < _RESTING_REACH:
            pairs.append((trunk[nearest], hand))
    touched, hands = np.array(pairs, np.intp).reshape(-1, 2).T
    penalty = Penalty(np.full(len(hands), weight), "cauchy", 0.15, side=1)
    gaps = np.full(len(hands), _RESTING_GAP)
    return SpaceTerm(
        Anchors.at(touched) - Anchors.at(hands), unit(points[hands]), gaps, True, penalty
    )
