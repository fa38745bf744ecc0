"""Articulated point-to-plane ICP (iterative closest point) of a body to a scan: FACSIMILE §3.3.

Gauss-Newton steps on the scan-to-mesh distance, the landmarks and the pose and shape priors.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, PosedBody, pose_body
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, JOINT, JOINT_COUNT, PARENTS
from bodycast_core.geometry.rotations import matrices_to_rotvecs, rotvecs_to_matrices, unit

from ...geometry.raster import vertex_normals
from ...geometry.skinning_jacobian import SkinningJacobian
from .depth_maps import DepthMaps

POSE_COLUMNS = 3 * BODY_JOINT_COUNT
_HEAD_COLUMNS = [3 * JOINT[name] + axis for name in ("neck", "head") for axis in range(3)]
_HEAD_RADIANS = 0.15  # where a face's landmarks say how it is turned
_LANDMARK_METRES = 0.003
_NORMAL_METRES = 0.04  # opposite normals keep a point and a vertex twice this apart
_CELL_METRES = 0.012  # the search keeps one vertex in each
_HELD = 1e15


@dataclass(frozen=True)
class IcpConfig:
    """What may change, and how hard it is looked for."""

    pose_radians: float  # the prior's spread about the fit's pose
    shape_spread: float  # the same of each coefficient; 0 holds the shape
    points: int  # of each side of the scan
    worth: float  # of a point against the priors, as its neighbours share its error
    noise_metres: float  # at least, of a point's distance
    steps: int
    back_scale: bool = False  # the back's distance from the camera: the paper's "opt back"


@dataclass(frozen=True, eq=False)
class Landmarks:
    """N vertices that belong on rays from the camera."""

    vertices: Array  # (N,)
    rays: Array  # (N, 3) unit, in the world
    weights: Array  # (N,)


def vertices_at(body: PosedBody, names: Iterable[str]) -> Array:
    """The vertex nearest each of some joints or pins. The head's pins have none."""
    joints = (name.replace("heel", "ankle").replace("big_toe", "foot") for name in sorted(names))
    places = body.bind_joints[[JOINT[name] for name in joints if name in JOINT]]
    return cdist(places, body.bind_vertices).argmin(1)


def articulated_icp(
    model: BodyModel,
    start: BodyParams,
    scan: DepthMaps,
    landmarks: Landmarks,
    data_weights: Array,
    config: IcpConfig,
) -> tuple[BodyParams, DepthMaps]:
    """Fit the parameters to a scan by ICP, and rescale its back. Data weights are (V,)."""
    count = len(model.shape_basis) if config.shape_spread else 0
    params = replace(start, shape=np.pad(start.shape, (0, max(count - len(start.shape), 0))))
    points, point_normals, back_rays = _cloud(scan, config.points)
    searched = np.unique(model.template // _CELL_METRES @ (1, 2**10, 2**20), return_index=True)[1]
    # The unknowns: turns, shape, translation, the back's scale and the clothes' thickness.
    parts = np.cumsum([POSE_COLUMNS, count, 3, 1])
    prior = np.ones(parts[-1] + 1)
    prior[:POSE_COLUMNS] = config.pose_radians**-2
    prior[_HEAD_COLUMNS] = (
        min(_HEAD_RADIANS**-2, prior[0]) if len(landmarks.vertices) > 20 else prior[0]
    )
    prior[parts[0] : parts[1]] = (config.shape_spread or 1) ** -2
    prior[-2] = 1 if config.back_scale else _HELD
    total = np.zeros(len(prior))
    for _ in range(config.steps):
        body = pose_body(model, params)
        moved = points + total[-2] * back_rays
        vertices, normals = _matches(body, model.faces, searched, moved, point_normals)
        gaps = np.einsum("ij,ij->i", moved - body.vertices[vertices], normals) - total[-1]
        # The better the model explains the scan, the more the scan counts. Far points count less.
        noise = max(2 * np.median(np.abs(gaps - np.median(gaps))), config.noise_metres)
        weights = config.worth * data_weights[vertices] / (noise**2 + (gaps / 2) ** 2)
        of_scan = np.column_stack([-np.einsum("ij,ij->i", back_rays, normals), np.ones(len(gaps))])
        vertices, directions, gaps, weights = (
            np.concatenate(both)
            for both in zip(
                (vertices, normals, gaps, weights), _off_rays(body, scan, landmarks), strict=True
            )
        )
        rows = np.column_stack(
            [
                model_rows(model, body, vertices, directions, count),
                directions,
                np.pad(of_scan, ((0, len(gaps) - len(of_scan)), (0, 0))),
            ]
        )
        weighted = rows.T * weights
        step = np.linalg.solve(weighted @ rows + np.diag(prior), weighted @ gaps - prior * total)
        total += step
        turns, shape, translation, *_ = np.split(step, parts)
        params = replace(
            turned(model, params, body, turns),
            shape=params.shape + (shape if count else 0),
            translation=params.translation + translation,
        )
    scales = np.array([1, 1 + total[-2]], np.float32)[:, None, None]
    return params, replace(scan, depths=scan.depths * scales) if config.back_scale else scan


def model_rows(
    model: BodyModel, body: PosedBody, vertices: Array, directions: Array, shapes: int = 0
) -> Array:
    """(N, 66 + shapes): how far N vertices move along directions with each unknown.

    Those are each joint's turns about the world's axes, then the leading shape coefficients.
    """
    places = np.where(np.arange(3 * JOINT_COUNT) < POSE_COLUMNS, np.arange(3 * JOINT_COUNT), -1)
    jacobian = SkinningJacobian(model.with_components(shapes, 0), places, np.arange(shapes))
    rows, points = (
        np.zeros((len(vertices), POSE_COLUMNS + shapes)),
        JOINT_COUNT + vertices[:, None],
    )
    axes = np.tile(np.eye(3), (JOINT_COUNT, 1, 1))
    jacobian.add_rows(
        rows, body, points.astype(int), np.ones(points.shape), directions.astype(float), axes
    )
    rows[:, POSE_COLUMNS:] += directions @ model.joint_shape_basis[:shapes, 0].T
    return rows


def turned(model: BodyModel, params: BodyParams, body: PosedBody, turns: Array) -> BodyParams:
    """Apply the (66,) joint rotations of `model_rows` to the parameters."""
    parents = (body.bone_rotations @ model.bind_rotations)[list(PARENTS[:BODY_JOINT_COUNT])]
    parents[0] = np.eye(3)
    local_turns = rotvecs_to_matrices(np.einsum("jab,ja->jb", parents, turns.reshape(-1, 3)))
    rotvecs = params.pose_rotvecs.copy()
    rotvecs[:BODY_JOINT_COUNT] = matrices_to_rotvecs(
        local_turns @ rotvecs_to_matrices(rotvecs[:BODY_JOINT_COUNT])
    )
    return replace(params, pose_rotvecs=rotvecs)


def blended_rotations(weights: Array, body: PosedBody) -> Array:
    """(N, 3, 3): what skinning with (N, 55) weights does to a small step in the bind pose."""
    return (weights @ body.bone_rotations.reshape(-1, 9).astype(weights.dtype)).reshape(-1, 3, 3)


def _cloud(scan: DepthMaps, count: int) -> tuple[Array, Array, Array]:
    """Points spread evenly over both maps, their normals, and the back's from the camera."""
    pixels = np.flatnonzero(scan.mask)
    chosen = np.random.default_rng(0).choice(pixels, min(count, len(pixels)), replace=False)
    rows, columns = np.divmod(np.tile(chosen, 2), scan.mask.shape[1])
    sides = np.arange(2).repeat(len(chosen))
    points = scan.points_at(sides, rows, columns)
    back_rays = sides[:, None] * scan.to_camera(points) @ scan.rotation
    return points, scan.normals_at(sides, rows, columns), back_rays


def _matches(
    body: PosedBody, faces: Array, searched: Array, points: Array, point_normals: Array
) -> tuple[Array, Array]:
    """Each point's vertex, and that vertex's normal."""
    normals = vertex_normals(body.vertices, faces)
    features = np.hstack([body.vertices[searched], _NORMAL_METRES * normals[searched]])
    tree = cKDTree(features, balanced_tree=False)
    nearest = searched[tree.query(np.hstack([points, _NORMAL_METRES * point_normals]), eps=0.2)[1]]
    return nearest, normals[nearest]


def _off_rays(body: PosedBody, scan: DepthMaps, landmarks: Landmarks) -> tuple[Array, ...]:
    """Two rows for each landmark: its vertex, a direction across its ray, the gap and a weight."""
    across = unit(np.cross(landmarks.rays, scan.rotation[1]))
    directions = np.vstack([across, np.cross(landmarks.rays, across)])
    vertices = np.tile(landmarks.vertices, 2)
    from_camera = scan.to_camera(body.vertices[vertices]) @ scan.rotation
    gaps = -np.einsum("ij,ij->i", from_camera, directions)
    return vertices, directions, gaps, np.tile(landmarks.weights, 2) / _LANDMARK_METRES**2
