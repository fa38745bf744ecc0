"""Deforming the open body onto another body's template: first its bones and shape, then freely."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..body.model import BodyModel, BodyParams, pose_body, pose_of
from ..body.open_body import SURFACE_VERTICES, basemesh, landmark_vertices, open_body
from ..body.skeleton import FINGERS, JOINT, JOINT_COUNT, MOVES, PARENTS, SIDES
from ..geometry.rotations import unit
from .surface import LabelledMesh, faces_around, nearest, sum_by_index

_SHAPE_COUNT, _SAMPLE_COUNT = 32, 1600
# Each round's tolerance: how far, in metres, a match is still believed.
_BONE_ROUNDS = (0.04, 0.025, 0.015, 0.01, 0.007, 0.005)
_FREE_ROUNDS = ((0.012, 40), (0.008, 20), (0.006, 10), (0.004, 4), (0.003, 2))  # and its smoothing
_LANDMARK_VOTES = 2  # for each pass of smoothing

# How far, in metres, two models' joints may lie apart in the same flesh. Each model has its own
# idea of the hips, spine and collars, so those say little.
_LIMB_SPREADS = {"knee": 0.02, "ankle": 0.02, "foot": 0.01, "elbow": 0.02, "wrist": 0.01}
_JOINT_SPREADS = np.array(
    [
        _LIMB_SPREADS.get(name.partition("_")[2], 0.1 if joint <= JOINT["jaw"] else 0.003)
        for name, joint in JOINT.items()
    ]
)
_LANDMARK_SPREAD, _GAP_SPREAD = 0.004, 0.002
_STRETCH_SPREAD, _BEND_SPREAD = 0.3, 0.06


def part_labels(weights: Array) -> Array:
    """(V, 8) labels that tell apart what touches: legs, lips, fingers, eyeballs and their lids."""

    def part(name: str) -> Array:
        return MOVES[[JOINT[f"{side}_{name}"] for side in SIDES]].any(0)

    legs = MOVES[JOINT["left_hip"]].astype(float) - MOVES[JOINT["right_hip"]]
    fingers = [0.008 * part(f"{finger}2") for finger in FINGERS]
    labels = weights @ np.column_stack([0.01 * legs, 0.004 * MOVES[JOINT["jaw"]], *fingers])
    return np.column_stack([labels, 0.1 * (weights @ part("eye_smplhf") > 0.9)])


def surface_of(model: BodyModel) -> LabelledMesh:
    return LabelledMesh(model.template.astype(float), model.faces, part_labels(model.weights))


def face_vertices() -> Array:
    """The open body's vertices at the 51 inner face landmarks."""
    return np.array([landmark_vertices()[f"face_{number}"] for number in range(17, 68)])


@dataclass(frozen=True, eq=False)
class _Points:
    """N points that are linear in the unknowns: an affine map for each bone, and shape."""

    start: Array  # (N, 3)
    by_bones: Array  # (N, 220), the same for each axis
    by_shape: Array  # (S, N, 3)

    def __getitem__(self, rows: Array) -> "_Points":
        return _Points(self.start[rows], self.by_bones[rows], self.by_shape[:, rows])

    def at(self, unknowns: Array) -> Array:
        bones, shape = np.split(unknowns.astype(np.float32), [-_SHAPE_COUNT])
        return (
            self.start
            + self.by_bones @ bones.reshape(3, -1).T
            + np.tensordot(shape, self.by_shape, 1)
        )

    def equations(self, goals: Array, directions: Array) -> Array:
        """Rows [A | b] that bring each point to its goal along (N, 3) weighted directions."""
        directions = directions.astype(np.float32)
        bones = (directions[:, :, None] * self.by_bones[:, None]).reshape(len(goals), -1)
        shape = np.einsum("snd,nd->ns", self.by_shape, directions)
        gaps = ((goals - self.start) * directions).sum(1, dtype=np.float32)
        return np.column_stack([bones, shape, gaps])

    def pinned(self, goals: Array, spreads: Array | float) -> Array:
        axes = np.eye(3)[:, None] / np.broadcast_to(spreads, len(goals))[:, None]
        return np.concatenate([self.equations(goals, axis) for axis in axes])


def fit_bones(model: BodyModel, target: LabelledMesh) -> Array:
    """Fit the (19158, 3) basemesh to the model's template, by its bones and its shape."""
    points, joints = _open_body_in_bind_pose(model)
    source, skin = surface_of(open_body()), points[SURFACE_VERTICES]
    anchors = [joints.pinned(model.joint_template, _JOINT_SPREADS), _stiffness(joints.start)]
    if len(model.face_landmarks):
        anchors.append(skin[face_vertices()].pinned(model.face_landmarks, _LANDMARK_SPREAD))
    prior = _normal_equations(np.concatenate(anchors))
    unknowns = _solve(prior)
    ours, theirs = _samples(source), _samples(target)
    for tolerance in _BONE_ROUNDS:
        source = replace(source, vertices=skin.at(unknowns))
        here, there, normals, votes = _matches(source, target, ours, theirs, tolerance)
        directions = normals * np.sqrt(votes)[:, None] / tolerance
        rows = skin[here].equations(target.vertices[there], directions)
        unknowns = _solve(prior + _normal_equations(rows))
    return points.at(unknowns)


def fit_freely(model: BodyModel, source: LabelledMesh, target: LabelledMesh) -> LabelledMesh:
    """The open body's surface moved onto the target, by ever less smooth displacements."""
    count = len(source.vertices)
    corners = source.faces[faces_around(source.faces, count, most=6)]
    own = (corners == np.arange(count)[:, None, None]).argmax(2)[..., None]
    neighbours = np.take_along_axis(corners, (own + 1) % 3, 2)[..., 0].T
    landmarks = face_vertices()[: len(model.face_landmarks)]
    ours, theirs = np.arange(count), np.unique(target.faces)
    for tolerance, smoothing in _FREE_ROUNDS:
        here, there, normals, votes = _matches(source, target, ours, theirs, tolerance)
        gaps = ((target.vertices[there] - source.vertices[here]) * normals).sum(1, keepdims=True)
        pulls = sum_by_index(
            here, np.column_stack([gaps * normals * votes[:, None], votes]), count
        )
        slips = model.face_landmarks - source.vertices[landmarks]
        pulls[landmarks] += (
            _LANDMARK_VOTES * smoothing * np.column_stack([slips, np.ones(len(slips))])
        )
        pulls = pulls.astype(np.float32)
        for _ in range(smoothing):
            pulls = (pulls + pulls.take(neighbours, 0).sum(0)) / (1 + len(neighbours))
        source = replace(source, vertices=source.vertices + pulls[:, :3] / (pulls[:, 3:] + 0.02))
    return source


def _open_body_in_bind_pose(model: BodyModel) -> tuple[_Points, _Points]:
    """The basemesh and its joints, in the model's bind pose and box."""
    whole, turns = basemesh(), model.bind_rotations.astype(float)
    params = replace(BodyParams.t_pose(), pose_rotvecs=pose_of(turns))
    body = pose_body(whole, params)
    shaped = [pose_body(whole, replace(params, shape=step)) for step in np.eye(_SHAPE_COUNT)]
    skin = body.vertices[SURFACE_VERTICES]
    scale = np.ptp(model.template[:, 1]) / np.ptp(skin[:, 1])
    shift = (
        model.template.max(0) + model.template.min(0) - scale * (skin.max(0) + skin.min(0))
    ) / 2
    placed = replace(
        body, vertices=scale * body.vertices + shift, joints=scale * body.joints + shift
    )
    vertex_basis = np.array([each.vertices - body.vertices for each in shaped])
    joint_basis = np.array([each.joints - body.joints for each in shaped], np.float32)
    return (
        _Points(
            placed.vertices, _by_bones(placed.vertices, whole.weights, placed.joints), vertex_basis
        ),
        _Points(
            placed.joints,
            _by_bones(placed.joints, np.eye(JOINT_COUNT), placed.joints),
            joint_basis,
        ),
    )


def _by_bones(points: Array, weights: Array, joints: Array) -> Array:
    """(N, 220): how points follow each bone's linear map about its joint, and its shift."""
    rows, bones = np.nonzero(weights)
    levers = np.column_stack([points[rows] - joints[bones], np.ones(len(rows))])
    table = np.zeros((len(points), JOINT_COUNT, 4), np.float32)
    table[rows, bones] = levers * weights[rows, bones, None]
    return table.reshape(len(points), -1)


def _stiffness(joints: Array) -> Array:
    """Rows that keep bones joined, unstretched and like their parents, and the shape likely."""
    own, parents = np.eye(JOINT_COUNT), np.eye(JOINT_COUNT)[list(PARENTS[1:])]
    gaps = _by_bones(joints[1:], own[1:] - parents, joints) / _GAP_SPREAD
    bend_spreads = np.where(
        np.arange(1, JOINT_COUNT) <= JOINT["jaw"], _BEND_SPREAD, 3 * _BEND_SPREAD
    )
    limits = np.concatenate([own / _STRETCH_SPREAD, (own[1:] - parents) / bend_spreads[:, None]])
    bones = np.kron(np.eye(3), np.concatenate([gaps, np.kron(limits, np.eye(4)[:3])]))
    rows = np.zeros((len(bones) + _SHAPE_COUNT, bones.shape[1] + _SHAPE_COUNT + 1), np.float32)
    rows[: len(bones), : bones.shape[1]] = bones
    rows[len(bones) :, bones.shape[1] : -1] = np.eye(_SHAPE_COUNT)
    return rows


def _normal_equations(rows: Array) -> Array:
    return (rows.T @ rows).astype(float)


def _solve(equations: Array) -> Array:
    return np.linalg.solve(equations[:-1, :-1], equations[:-1, -1])


def _samples(surface: LabelledMesh) -> Array:
    """Vertices spread by area, with a lean toward the small and dense parts."""
    shares = np.linalg.norm(surface.area_normals, axis=1) ** 0.5
    marks = (np.arange(_SAMPLE_COUNT) + 0.5) / _SAMPLE_COUNT * shares.sum()
    return np.searchsorted(shares.cumsum(), marks)


def _matches(
    source: LabelledMesh, target: LabelledMesh, ours: Array, theirs: Array, tolerance: float
) -> tuple[Array, Array, Array, Array]:
    """Pairs of vertices, sought from both sides, with their common normal and a vote from 0 to 1.

    What only one body has, such as the inside of a mouth, finds no good pair and gets no vote.
    """
    mine, other = source.features(tolerance), target.features(tolerance)
    here = np.concatenate([ours, nearest(other[theirs], mine, 2 * tolerance)[:, 0]])
    there = np.concatenate([nearest(mine[ours], other, 2 * tolerance)[:, 0], theirs])
    normals = unit(source.normals[here] + target.normals[there])
    agreement = (source.normals[here] * target.normals[there]).sum(1).clip(0)
    offsets = target.vertices[there] - source.vertices[here]
    misfit = (offsets * normals).sum(1) ** 2 + 0.05 * (offsets**2).sum(1)
    return here, there, normals, agreement**2 / (1 + misfit / tolerance**2) ** 2
