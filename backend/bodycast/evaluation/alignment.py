"""A body model brought onto a scan's points (FACSIMILE §3.3), as the paper's distance needs."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg
from scipy.spatial import cKDTree

from bodycast_core.arrays import Array
from bodycast_core.body import BodyModel, BodyParams, PosedBody, chain_joints, pose_body
from bodycast_core.rotations import matrices_to_rotvecs, rotvecs_to_matrices
from bodycast_core.skeleton import BODY_JOINT_COUNT, MOVES, PARENTS

from ..raster import vertex_normals

POSE_COLUMNS = 3 * BODY_JOINT_COUNT
_STEPS = 8
_NOISE_METRES = 0.01  # of a point's distance; farther ones count less
_INDEPENDENT_POINTS = 6000  # that the scan is worth against the priors
_POSE_RADIANS = 0.1  # how far a joint is expected to turn in one step
_NORMAL_METRES = 0.04  # opposite normals keep a point and a vertex twice this apart
_COUPLING, _STIFFNESS = 0.02, 3.0  # of the free vertices, against one point's pull


@dataclass(frozen=True, eq=False)
class Cloud:
    """N points of a scan, in the frame of the body that is aligned to them."""

    points: Array  # (N, 3)
    normals: Array  # (N, 3)
    back_rays: Array  # (N, 3): from the camera to each point of the back; 0 on the front


def align(model: BodyModel, start: BodyParams, cloud: Cloud, scale_back: bool) -> BodyModel:
    """The model whose template is the aligned mesh, unposed. It has no shape components left.

    With `scale_back` the back's distance from the camera is one more unknown: "opt back".
    """
    params = replace(
        start, shape=np.pad(start.shape, (0, len(model.shape_basis) - len(start.shape)))
    )
    count, points = len(params.shape), cloud.points
    prior = np.concatenate(
        [np.full(POSE_COLUMNS, _POSE_RADIANS**-2), np.ones(count + 3), [1 if scale_back else 1e15]]
    )
    for _ in range(_STEPS):
        body = pose_body(model, params)
        nearest, normals, distances, weights = _matches(body, model.faces, points, cloud.normals)
        rows = np.column_stack(
            [
                pose_rows(model, body, nearest, normals),
                _shape_rows(model, body, nearest, normals),
                normals,
                -np.einsum("ij,ij->i", cloud.back_rays, normals),
            ]
        )
        weighted = rows.T * (weights * _INDEPENDENT_POINTS / len(points) / _NOISE_METRES**2)
        pull = weighted @ distances
        pull[POSE_COLUMNS : POSE_COLUMNS + count] -= params.shape
        step = np.linalg.solve(weighted @ rows + np.diag(prior), pull)
        turns, shape, translation, back = np.split(step, np.cumsum([POSE_COLUMNS, count, 3]))
        params = replace(
            turned(model, params, body, turns),
            shape=params.shape + shape,
            translation=params.translation + translation,
        )
        points = points + back * cloud.back_rays

    body = pose_body(model, params)
    nearest, _, distances, weights = _matches(body, model.faces, points, cloud.normals)
    offsets = _free_offsets(model, nearest, distances, weights)
    bind = pose_body(model, BodyParams.t_pose(params.shape))
    template = bind.bind_vertices + offsets[:, None] * vertex_normals(
        bind.bind_vertices, model.faces
    )
    unshaped = model.with_components(0, len(model.expression_basis))
    return replace(unshaped, template=template.astype(np.float32), joint_template=bind.bind_joints)


def pose_rows(model: BodyModel, body: PosedBody, vertices: Array, directions: Array) -> Array:
    """(N, 66): how far N vertices move along directions as each joint turns about the axes."""
    shares = model.weights[vertices] @ MOVES[:BODY_JOINT_COUNT].T.astype(np.float32)
    arms = body.vertices[vertices, None] - body.joints[:BODY_JOINT_COUNT]
    return (shares[..., None] * np.cross(arms, directions[:, None])).reshape(-1, POSE_COLUMNS)


def turned(model: BodyModel, params: BodyParams, body: PosedBody, turns: Array) -> BodyParams:
    """The parameters after the (66,) turns of `pose_rows`."""
    parents = (body.bone_rotations @ model.bind_rotations)[list(PARENTS[:BODY_JOINT_COUNT])]
    parents[0] = np.eye(3)
    local_turns = rotvecs_to_matrices(np.einsum("jab,ja->jb", parents, turns.reshape(-1, 3)))
    rotvecs = params.pose_rotvecs.copy()
    rotvecs[:BODY_JOINT_COUNT] = matrices_to_rotvecs(
        local_turns @ rotvecs_to_matrices(rotvecs[:BODY_JOINT_COUNT])
    )
    return replace(params, pose_rotvecs=rotvecs)


def _matches(
    body: PosedBody, faces: Array, points: Array, point_normals: Array
) -> tuple[Array, Array, Array, Array]:
    """Each point's vertex, that vertex's normal, the distance along it, and a robust weight."""
    normals = vertex_normals(body.vertices, faces)
    tree = cKDTree(np.hstack([body.vertices, _NORMAL_METRES * normals]), balanced_tree=False)
    _, nearest = tree.query(np.hstack([points, _NORMAL_METRES * point_normals]), eps=0.1)
    distances = np.einsum("ij,ij->i", points - body.vertices[nearest], normals[nearest])
    return nearest, normals[nearest], distances, 1 / (1 + (distances / (2 * _NOISE_METRES)) ** 2)


def _shape_rows(model: BodyModel, body: PosedBody, vertices: Array, directions: Array) -> Array:
    """(N, S): how far N vertices move along directions with each shape coefficient."""
    rotations, joint_basis = body.bone_rotations, model.joint_shape_basis
    offsets = chain_joints(rotations, joint_basis) + joint_basis[:, :1]
    offsets -= np.einsum("jab,sjb->sja", rotations, joint_basis)
    weights = model.weights[vertices]
    blended = (weights @ rotations.reshape(-1, 9)).reshape(-1, 3, 3)
    in_bind_pose = np.einsum("nab,na->nb", blended, directions)
    by_bone = (weights[:, :, None] * directions[:, None]).reshape(len(vertices), -1)
    own = np.einsum("snb,nb->ns", model.shape_basis.take(vertices, 1), in_bind_pose)
    return own + by_bone @ offsets.reshape(len(offsets), -1).T


def _free_offsets(model: BodyModel, nearest: Array, distances: Array, weights: Array) -> Array:
    """(V,) offsets along the normals that reach the points, and are smooth and small elsewhere."""
    count = len(model.template)
    ends = model.faces.ravel(), np.roll(model.faces, 1, 1).ravel()
    edges = sparse.csr_array((np.ones(model.faces.size), ends), (count, count))
    laplacian = sparse.csgraph.laplacian(edges.maximum(edges.T))
    system = _STIFFNESS / 6 * laplacian + sparse.diags(
        np.bincount(nearest, weights, count) + _COUPLING
    )
    return cg(system.tocsr(), np.bincount(nearest, weights * distances, count), maxiter=300)[0]
