"""Files in SMPL-X's exact layout, made from the open body, since the real ones may not be shared.

    write_stand_in(folder / "SMPLX_NEUTRAL.npz")

Like the real body it has 10,475 vertices, an open mouth without a cavity, dense eyeballs, an
origin in the chest, and joints that lie elsewhere in the flesh than the open body's.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import ConvexHull, KDTree

from bodycast_core.body.hands import relaxed_hands
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import SKIN_VERTICES, landmark_vertices, open_body
from bodycast_core.body.skeleton import JOINT, JOINT_NAMES, MIRRORED, MOVES, PARENTS
from bodycast_core.geometry.rotations import unit
from bodycast_core.motion import mirror

VERTEX_COUNT, EYEBALL_VERTEX_COUNT, MOUTH_EDGE_COUNT = 10475, 546, 32
SMPLX_KEYPOINT_VERTICES = {
    **{"nose": 9120, "right_eye": 9929, "left_eye": 9448, "right_ear": 616, "left_ear": 6},
    **{"left_big_toe": 5770, "left_small_toe": 5780, "left_heel": 8846},
    **{"right_big_toe": 8463, "right_small_toe": 8474, "right_heel": 8635},
    **{"left_thumb_tip": 5361, "left_index_tip": 4933, "left_middle_tip": 5058},
    **{"left_ring_tip": 5169, "left_pinky_tip": 5286},
    **{"right_thumb_tip": 8079, "right_index_tip": 7669, "right_middle_tip": 7794},
    **{"right_ring_tip": 7905, "right_pinky_tip": 8022},
}
# How the zero pose (radians) and the joints (metres) differ from the open body's, on both sides.
POSTURE = {
    "left_hip": (0.03, 0, 0.04),
    "left_knee": (0, 0, -0.1),
    "left_ankle": (-0.03, 0.12, 0.06),
    "left_shoulder": (0, 0.1, -0.12),
    "left_elbow": (0.1, -0.1, 0.16),
    "left_wrist": (0, 0.08, -0.08),
    "left_thumb1": (0.25, -0.2, 0),
    "left_index1": (0, -0.1, 0.05),
    "left_pinky1": (0, 0.25, -0.1),
    "neck": (0.04, 0, 0),
    "head": (-0.06, 0, 0),
    "jaw": (0.015, 0, 0),
}
JOINT_SHIFTS = {
    "pelvis": (0, 0.06, 0.01),
    "left_hip": (-0.045, -0.02, 0),
    "spine1": (0, 0.08, 0.02),
    "spine2": (0, 0.06, 0.01),
    "spine3": (0, -0.01, 0.04),
    "neck": (0, -0.03, -0.01),
    "head": (0, 0.02, -0.01),
    "left_collar": (0.025, -0.03, 0),
    "left_shoulder": (-0.015, 0.015, 0),
    "left_knee": (0, 0, -0.015),
    "left_ankle": (0, 0, -0.01),
    "left_foot": (0.008, -0.005, -0.012),
    "left_thumb1": (0.004, 0, -0.004),
    "left_middle1": (0.003, 0.004, 0),
}
ATLAS_PARTS = ("neck", "left_hip", "right_hip", "left_shoulder", "right_shoulder")


@dataclass(frozen=True)
class Mesh:
    """The stand-in's topology, and the truth that a registration should find."""

    faces: np.ndarray
    from_open: sparse.csr_array  # (10475, open body's vertices): each vertex as a mix of those


def write_stand_in(path, *, columns=20, uvs=True, hand_pca=True, gender="neutral", **changes):
    """Write the file and return its path. `changes` replace arrays; None leaves a key out."""
    arrays = dict(stand_in_arrays(columns, gender))
    left_out = ("vt", "ft") * (not uvs) + ("hands_",) * (not hand_pca)
    arrays = {key: value for key, value in arrays.items() if not key.startswith(left_out)}
    arrays = {key: value for key, value in (arrays | changes).items() if value is not None}
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        np.savez(file, **arrays)
    return path


@cache
def stand_in_arrays(columns=20, gender="neutral"):
    random, mesh, body = np.random.default_rng(1), stand_in_mesh(), open_body(gender)
    shape = 0.7 * random.standard_normal(len(body.shape_basis))

    def posed(shape, expression=()):
        params = BodyParams(_both_sides(POSTURE), shape, np.array(expression), np.zeros(3))
        return pose_body(body, params)

    mean = posed(shape)
    chest = mean.joints[JOINT["spine3"]] + (0, 0.05, 0.03)
    template = _unlike_any_open_body(mesh.from_open @ mean.vertices - chest)
    joints = _unlike_any_open_body(mean.joints + _both_sides(JOINT_SHIFTS, joints=True) - chest)
    shape_count, expression_count = (10, 10) if columns == 20 else (300, 100)
    steps = np.eye(len(shape))[:shape_count]
    shapes = np.array([posed(shape + step).vertices for step in steps]) - mean.vertices
    mixes = 0.01 * random.standard_normal((shape_count - len(shapes), len(shapes)))
    expressions = 0.08 * random.standard_normal((expression_count, len(body.expression_basis)))
    directions = np.concatenate(
        [
            shapes,
            np.tensordot(mixes, shapes, 1),
            np.tensordot(expressions, body.expression_basis, 1),
        ]
    ).astype(np.float32)
    directions = mesh.from_open @ directions.transpose(1, 2, 0).reshape(len(mean.vertices), -1)
    weights = mesh.from_open @ body.weights.astype(float)
    # Each joint swells the flesh that it shares with its parent.
    shared = (4 * weights[:, 1:] * weights[:, PARENTS[1:]]).astype(np.float32)
    sizes = np.where(np.arange(1, 55) < 22, 0.003, 0.0005)[:, None]
    swellings = (sizes * random.standard_normal((3, 54, 9))).astype(np.float32)
    face_points = [mean.vertices[landmark_vertices()[f"face_{n}"]] for n in range(68)]
    on_faces, shares = _on_faces(_unlike_any_open_body(face_points - chest), template, mesh.faces)
    uv, uv_faces = _atlas(template, mesh.faces, weights)
    arrays = {
        "v_template": template,
        "f": mesh.faces.astype(np.uint32),
        "shapedirs": directions.reshape(VERTEX_COUNT, 3, columns).astype(np.float32),
        "posedirs": (shared[:, None, :, None] * swellings).reshape(VERTEX_COUNT, 3, 486),
        "J_regressor": _regressor(template, joints, weights),
        "weights": weights / weights.sum(1, keepdims=True),
        "kintree_table": np.array([PARENTS, range(55)]).astype(np.uint32),
        "lmk_faces_idx": on_faces[17:],
        "lmk_bary_coords": shares[17:],
        "dynamic_lmk_faces_idx": np.tile(on_faces[:17], (79, 1)),
        "dynamic_lmk_bary_coords": np.tile(shares[:17], (79, 1, 1)),
        "vt": uv,
        "ft": uv_faces.astype(np.uint32),
        "joint2num": np.array(dict(zip(JOINT_NAMES, range(55), strict=True))),
        "part2num": np.array({"Global": 0, "Head": 15}),
    }
    for side, hand in zip("lr", 0.9 * relaxed_hands().reshape(2, 45), strict=True):
        arrays[f"hands_mean{side}"] = hand
        arrays[f"hands_components{side}"] = np.linalg.qr(random.standard_normal((45, 45)))[0]
        arrays[f"hands_coeffs{side}"] = random.standard_normal((1554, 45))
    return arrays


@cache
def stand_in_mesh():
    body, landmarks = open_body(), landmark_vertices()
    skin = _without_mouth_cavity(body.faces[body.faces.max(1) < len(SKIN_VERTICES)], body.template)
    skin = _decimate(skin, body.template, set(landmarks.values()))
    sources, faces = np.unique(skin, return_inverse=True)
    faces = [faces.reshape(-1, 3)]
    # Slide the vertices off the open body's, but not the landmarks.
    around = _edges(skin, len(body.template))[sources]
    slide = np.where(np.isin(sources, list(landmarks.values())), 0, 0.2)
    towards = around.indices[around.indptr[:-1]]
    fine = _edges(body.faces, len(body.template))
    towards = np.where(fine[sources, towards] > 0, towards, sources)
    identity = sparse.eye_array(len(body.template), format="csr")
    mixes = [identity[sources] * (1 - slide[:, None]) + identity[towards] * slide[:, None]]
    for side in ("left", "right"):
        eye = np.flatnonzero(body.weights[:, JOINT[f"{side}_eye_smplhf"]] > 0.9)
        mix, ball = _eyeball(body.template[eye])
        faces.append(ball + sum(each.shape[0] for each in mixes))
        mixes.append(sparse.csr_array(mix) @ identity[eye])
    from_open = sparse.vstack(mixes, format="csr")

    order = np.random.default_rng(0).permutation(VERTEX_COUNT)
    points = KDTree(from_open @ body.template)
    for name, number in SMPLX_KEYPOINT_VERTICES.items():
        now = np.flatnonzero(order == points.query(body.template[landmarks[name]])[1])[0]
        order[[number, now]] = order[[now, number]]
    return Mesh(np.argsort(order)[np.concatenate(faces)], from_open[order])


def _both_sides(table, joints=False):
    values = np.zeros((55, 3))
    values[[JOINT[name] for name in table]] = list(table.values())
    other = values[list(MIRRORED)] * (-1, 1, 1) if joints else mirror(values)
    return np.where(values.any(1, keepdims=True), values, other)


def _unlike_any_open_body(points):
    """A smooth, lopsided warp of up to 1.5 cm."""
    return points + 0.008 * np.sin(points @ [[3, 2, 5], [2, 6, 7], [4, 5, 0]] + (0.3, 1, 2))


def _edges(faces, count):
    starts, ends = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
    graph = sparse.csr_array((np.ones(len(starts)), (starts, ends)), (count, count))
    return graph + graph.T


def _without_mouth_cavity(faces, vertices):
    graph = _edges(faces, len(vertices)).tocoo()
    graph.data = np.linalg.norm(vertices[graph.row] - vertices[graph.col], axis=1).astype(float)
    graph = graph.tocsr()
    lips = [landmark_vertices()[f"face_{n}"] for n in range(60, 68)]
    previous = csgraph.dijkstra(graph, indices=lips, return_predecessors=True, limit=0.1)[1]
    rim = np.zeros(len(vertices), bool)
    for row, vertex in enumerate(np.roll(lips, 1)):
        while vertex >= 0:
            rim[vertex], vertex = True, previous[row, vertex]
    rim |= graph @ rim > 0
    pieces = csgraph.connected_components(_edges(faces[~rim[faces].any(1)], len(vertices)))[1]
    cavity = pieces == np.argsort(np.bincount(pieces[SKIN_VERTICES]))[-2]
    return faces[~cavity[faces].any(1)]


def _decimate(faces, vertices, kept):
    """Collapse short edges, keeping the surface a manifold, down to SMPL-X's counts."""
    count = len(np.unique(faces)) - (VERTEX_COUNT - 2 * EYEBALL_VERTEX_COUNT)
    edges = sparse.triu(_edges(faces, len(vertices))).tocoo()
    rim = {*edges.row[edges.data == 1].tolist(), *edges.col[edges.data == 1].tolist()}
    lengths = np.linalg.norm(vertices[edges.row] - vertices[edges.col], axis=1)
    ranks = np.log(lengths) + np.random.default_rng(0).normal(0, 1.5, len(lengths))
    order = np.lexsort([ranks, edges.data])
    faces = faces.tolist()
    touching = [set() for _ in vertices]
    for number, face in enumerate(faces):
        for vertex in face:
            touching[vertex].add(number)

    def normals(corners):
        a, b, c = vertices[corners].swapaxes(0, 1)
        return unit(np.cross(b - a, c - a))

    for gone, stays in zip(edges.row[order].tolist(), edges.col[order].tolist(), strict=True):
        shared = touching[gone] & touching[stays]
        along_rim = len(shared) == 1 and len(rim) > MOUTH_EDGE_COUNT
        if not count or not shared or gone in kept or (gone in rim and not along_rim):
            continue
        rings = [{v for face in touching[end] for v in faces[face]} for end in (gone, stays)]
        moved = list(touching[gone] - shared)
        before = np.array([faces[face] for face in moved])
        after = np.where(before == gone, stays, before)
        if len(rings[0] & rings[1]) != 2 + len(shared) or not moved:
            continue
        if (normals(before) * normals(after)).sum(1).min() < 0.8:
            continue
        for face in shared:
            for vertex in faces[face]:
                touching[vertex].discard(face)
        for face, corners in zip(moved, after.tolist(), strict=True):
            faces[face] = corners
        touching[stays].update(moved)
        touching[gone], count = set(), count - 1
        rim.discard(gone)
        kept.add(stays)
    return np.array([faces[face] for face in sorted(set().union(*touching))])


def _eyeball(coarse):
    """A dense ball as (546, 72) mixes of the open body's eye, and its faces."""
    heights = np.linspace(-1, 1, EYEBALL_VERTEX_COUNT)
    angles, radii = np.arange(EYEBALL_VERTEX_COUNT) * 2.39996, np.sqrt(1 - heights**2)
    ball = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])
    faces = ConvexHull(ball).simplices
    faces = np.where(np.linalg.det(ball[faces])[:, None] > 0, faces, faces[:, ::-1])
    directions = unit(coarse - (coarse.max(0) + coarse.min(0)) / 2)
    affine = np.linalg.pinv(np.column_stack([directions, np.ones(len(coarse))]))
    return np.column_stack([ball, np.ones(len(ball))]) @ affine, faces


def _regressor(vertices, joints, weights):
    """Each joint as an affine mix of the flesh around it."""
    regressor = np.zeros((55, len(vertices)))
    for number, joint in enumerate(joints):
        is_eye = "eye" in JOINT_NAMES[number]
        own = weights[:, number] + (0 if is_eye else weights[:, max(PARENTS[number], 0)])
        distances = np.linalg.norm(vertices - joint, axis=1) + (own < 0.5)
        near = np.argsort(distances)[: 300 if number < 15 else 80]
        offsets = np.column_stack([vertices[near] - joint, np.ones(len(near))])
        regressor[number, near] = np.linalg.pinv(offsets)[3]
    return regressor


def _on_faces(points, vertices, faces):
    """A face at each point's nearest vertex, and barycentric shares near that vertex."""
    nearest = KDTree(vertices).query(points)[1]
    numbers = np.array([np.flatnonzero((faces == vertex).any(1))[0] for vertex in nearest])
    return numbers, np.where(faces[numbers] == nearest[:, None], 0.9, 0.05)


def _atlas(vertices, faces, weights):
    """Flat projections of the trunk, head and limbs from six sides, in a grid."""
    a, b, c = vertices[faces].swapaxes(0, 1)
    normals = np.cross(b - a, c - a)
    axis = np.abs(normals).argmax(1)
    groups = np.array([MOVES[JOINT[name]] for name in ATLAS_PARTS])
    part = (weights[faces].mean(1) @ groups.T > 0.5) @ np.arange(1, 6)
    chart = 6 * part + 2 * axis + (normals[np.arange(len(faces)), axis] > 0)
    corners, uv_faces = np.unique(chart[:, None] * len(vertices) + faces, return_inverse=True)
    charts, points = corners // len(vertices), vertices[corners % len(vertices)]
    uv = np.zeros((len(corners), 2))
    for number in np.unique(charts):
        flat = np.delete(points[charts == number], number % 6 // 2, axis=1)
        flat = (flat - flat.min(0)) / np.ptp(flat, axis=0)
        uv[charts == number] = (0.04 + 0.92 * flat + divmod(number, 6)) / 6
    return uv, uv_faces.reshape(-1, 3)
