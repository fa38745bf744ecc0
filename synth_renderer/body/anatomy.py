"""Facts about the mean basemesh in its A-pose, on which every garment is prepared once."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from mathutils.kdtree import KDTree

from bodycast_core.arrays import Array
from bodycast_core.body.open_body import SKIN_VERTICES, basemesh
from bodycast_core.body.skeleton import JOINT, MOVES
from bodycast_core.geometry.meshes import vertex_normals

from ..common.geometry import diffuse, lengths, neighbour_table

SKIN_COUNT = len(SKIN_VERTICES)
SKIRT_HELPER = np.arange(18002, 18722)  # basemesh vertices around both legs, for skirts to bind to

_NIPPLE = 8453

# Heights on the mean body, in metres above its pelvis joint.
ANKLE, KNEE, CROTCH, WAIST, BUST, SHOULDER, CHIN = -0.817, -0.387, -0.1, 0.12, 0.33, 0.451, 0.585
EYES = 0.69
ELBOW_REACH, WRIST_REACH = 0.26, 0.462  # from the shoulder joint
SKULL_CENTRE = np.array([0, 0.725, 0.038])  # at the height of a hat's band


class Nearest:
    """Finds the nearest of some fixed points."""

    def __init__(self, points: Array) -> None:
        self._tree = KDTree(len(points))
        for index, point in enumerate(points.tolist()):
            self._tree.insert(point, index)
        self._tree.balance()

    def one(self, points: Array) -> Array:
        find = self._tree.find
        return np.array([find(point)[1] for point in points.tolist()], np.int32)

    def blend(self, points: Array, count: int) -> tuple[Array, Array]:
        """(N, count) indices, and shares that fade to nothing at the farthest of them."""
        hits = (hit for point in points.tolist() for hit in self._tree.find_n(point, count))
        found = np.array([number for hit in hits for number in hit[1:]]).reshape(-1, count, 2)
        shares = (found[:, -1:, 1] - found[..., 1]) ** 2 + 1e-12
        shares /= shares.sum(1, keepdims=True)
        return found[..., 0].astype(np.int32), shares.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Skin:
    vertices: Array  # (13380, 3)
    faces: Array
    normals: Array  # smoothed, so that they pass over the navel and the like
    neighbours: Array
    nearest: Nearest
    arm: Array  # (13380,) the share of each vertex that the arms move
    head: Array


@cache
def mean_skin() -> Skin:
    model = basemesh()
    vertices, weights = model.template[:SKIN_COUNT], model.weights[:SKIN_COUNT]
    faces = model.faces[(model.faces < SKIN_COUNT).all(1)]
    neighbours = neighbour_table(faces, SKIN_COUNT)
    normals = diffuse(vertex_normals(vertices, faces), neighbours, 2)
    arm, head = limb_share(weights, "shoulder"), weights @ MOVES[JOINT["head"]].astype(np.float32)
    return Skin(vertices, faces, normals, neighbours, Nearest(vertices), arm, head)


def skull() -> Array:
    """(N, 3) the mean body's skin where hair grows, and its forehead."""
    points = mean_skin().vertices
    return points[(points[:, 1] > 0.715) | ((points[:, 1] > 0.63) & (points[:, 2] < 0.0))]


def smooth_chested(vertices: Array) -> Array:
    """Basemesh or skin vertices without the nipples, which cloth does not follow."""
    inner, rim, shares = _chest_patches()
    vertices = vertices.copy()
    vertices[inner] = shares @ vertices[rim]
    return vertices


@cache
def nipple_distances() -> Array:
    """(13380,) on the mean body."""
    vertices = mean_skin().vertices
    return lengths(on_left(vertices) - on_left(vertices[[_NIPPLE]]))


@cache
def _chest_patches() -> tuple[Array, Array, Array]:
    """Vertices to replace, those around them, and the quadratic fit from these to those."""
    points, distances = mean_skin().vertices, nipple_distances()
    inner = np.flatnonzero(distances < 0.026)
    rim = np.flatnonzero((distances >= 0.026) & (distances < 0.05))
    x, y, _ = on_left(points).T
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], 1).astype(float)
    terms = np.hstack([terms * (points[:, :1] > 0), terms * (points[:, :1] <= 0)])
    return inner, rim, (terms[inner] @ np.linalg.pinv(terms[rim])).astype(np.float32)


def limb_share(weights: Array, joint: str) -> Array:
    """(N,): how much of (N, 55) skinning weights lies at or below a joint of either side."""
    moved = MOVES[JOINT[f"left_{joint}"]] | MOVES[JOINT[f"right_{joint}"]]
    return weights @ moved.astype(np.float32)


def on_left(points: Array) -> Array:
    """The points, with those on the body's right mirrored."""
    return np.column_stack([np.abs(points[:, 0]), points[:, 1:]])


def arm_reach(points: Array) -> Array:
    """(N,) distances from the nearer shoulder joint."""
    return lengths(on_left(points) - basemesh().joint_template[JOINT["left_shoulder"]])


def along_body(points: Array, arm: Array) -> Array:
    """(N,) heights, as they would be if the arms hung straight down."""
    return points[:, 1] + arm * (SHOULDER - arm_reach(points) - points[:, 1])


def nearest_on_limb(points: Array, joints: Array) -> Array:
    """The (N, 3) nearest points on the two bones between (3, 3) joints, lengthened at the end."""
    options = []
    for start, end, limit in ((joints[0], joints[1], 1), (joints[1], joints[2], 2)):
        bone = end - start
        options.append(
            start + ((points - start) @ bone / (bone @ bone)).clip(0, limit)[:, None] * bone
        )
    first = lengths(points - options[0]) < lengths(points - options[1])
    return np.where(first[:, None], options[0], options[1])


def limb_joints(limb: str, side: str) -> list[int]:
    names = ("shoulder", "elbow", "wrist") if limb == "arm" else ("hip", "knee", "ankle")
    return [JOINT[f"{side}_{name}"] for name in names]
