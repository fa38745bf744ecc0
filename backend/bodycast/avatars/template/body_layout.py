"""What texturing needs to know of a body model: its UV islands and its mouth."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import sparse

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, PosedBody, pose_body
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import face_normals
from bodycast_core.geometry.rotations import rotvecs_to_matrices, unit
from bodycast_core.registration import SurfacePoints, landmark_vertices_of, on_open_body

from ...geometry.raster import rasterize
from .body_parts import PART, head_centre, part_shares
from .cache import for_each_surface

_FACE_METRES = 0.1  # from the nose, beyond which the head's island is squeezed
EYE_DISC_METRES = 0.04  # its radius


@dataclass(frozen=True, eq=False)
class BodyLayout:
    """The islands are the model's own, turned upright and in metres, and a disc for each eye.

    The head's is squeezed toward its edges, which leaves its texels to the face.
    """

    places: Array  # (V, 3) the mean body in the T-pose, from the middle of the skull
    shares: Array  # (V, parts), as in `body_parts`
    mouth: Array  # (V,) from 0 to 1: inside the mouth
    uv: Array  # (T, 2)
    uv_faces: Array  # (F, 3)
    islands: Array  # (F,) into `island_names`
    island_names: tuple[str, ...]  # "face", "left_eye", "right_eye", "inside" or "skin"
    on_open: SurfacePoints  # where each vertex lies on the open body


@for_each_surface
def body_layout(model: BodyModel) -> BodyLayout:
    rest, landmarks = pose_body(model, BodyParams.t_pose()), landmark_vertices_of(model)
    shares, places = part_shares(model, rest), rest.vertices - head_centre(rest.joints)
    lips = rest.vertices[[landmarks["face_62"], landmarks["face_66"]]].mean(0)
    mouth = _inside_of_mouth(rest.vertices - lips, model.faces, shares)
    ends = model.uv_faces.ravel(), np.roll(model.uv_faces, 1, 1).ravel()
    edges = sparse.coo_array((np.ones(len(ends[0])), ends), (len(model.uv),) * 2)
    count, of_uv = sparse.csgraph.connected_components(edges, directed=False)
    uv, uv_faces = model.uv.astype(float), model.uv_faces.copy()
    islands, names = of_uv[uv_faces[:, 0]], []
    for island in range(count):
        faces, own = model.faces[islands == island], of_uv == island
        if len(faces):
            uv[own] = uv[own] @ _to_upright_metres(places, faces, uv[uv_faces[islands == island]])
        is_inside = len(faces) and (np.abs(places[faces]) < (0.06, 0.13, 0.15)).all()
        names.append("inside" if is_inside else "skin")
    nose = model.uv_faces[model.faces == landmarks["face_29"]][0]
    names[of_uv[nose]], own = "face", of_uv == of_uv[nose]
    uv[own] = _FACE_METRES * np.arcsinh((uv[own] - uv[nose]) / _FACE_METRES)
    for side in SIDES:  # a model's own islands give an iris few texels
        is_eye = shares[:, PART[f"{side}_eye"]] > 0.99
        is_own = is_eye[model.faces].all(1)
        uv_faces[is_own] = len(uv) + is_eye.cumsum()[model.faces[is_own]] - 1
        uv, islands[is_own] = np.vstack([uv, _eye_disc(rest, side, is_eye)]), len(names)
        names.append(f"{side}_eye")
    used, islands = np.unique(islands, return_inverse=True)
    named = tuple(names[each] for each in used)
    return BodyLayout(places, shares, mouth, uv, uv_faces, islands, named, on_open_body(model))


def _to_upright_metres(places: Array, faces: Array, corners_uv: Array) -> Array:
    """(2, 2) to multiply an island's UVs by: its scale, and the quarter turns that stand it up."""
    steps = corners_uv[:, 1:] - corners_uv[:, :1]
    area = np.linalg.norm(face_normals(places, faces), axis=1).sum()
    rises = places[faces[:, 1:], 1] - places[faces[:, :1], 1]
    upward = np.einsum("fek,fe->k", steps, rises)
    up = np.eye(2)[np.abs(upward).argmax()] * np.copysign(1, upward)
    scale = np.sqrt(area / (np.abs(np.linalg.det(steps)).sum() + 1e-12))
    return scale * np.column_stack([(up[1], -up[0]), up])


def _eye_disc(rest: PosedBody, side: str, is_eye: Array) -> Array:
    """(N, 2) an eyeball in Lambert's azimuthal projection about its gaze."""
    directions = unit(rest.vertices[is_eye] - rest.joints[JOINT[f"{side}_eye_smplhf"]])
    return EYE_DISC_METRES * unit(directions[:, :2]) * np.sqrt((1 - directions[:, 2:]) / 2)


def _inside_of_mouth(from_lips: Array, faces: Array, shares: Array) -> Array:
    """(V,) what lies behind the lips and shows from no side."""
    is_near = (np.abs(from_lips - (0, -0.025, -0.06)) < (0.05, 0.055, 0.065)).all(1)
    is_near &= shares[:, [PART["head"], PART["trunk"]]].sum(1) > 0.5
    faces = faces[(np.abs(from_lips[faces[:, 0]]) < 0.2).all(1)]
    buried = np.full(is_near.sum(), np.inf)
    for turn in ((0.3, 0, 0), (-0.3, 0, 0), (-1.1, 0, 0), (0, 1.2, 0), (0, -1.2, 0), (0, 3.1, 0)):
        turned = from_lips @ rotvecs_to_matrices(np.array(turn, float)).T
        pixels, depths = 1000 * turned[:, :2] + 128, 100 - turned[:, 2]
        columns, rows = pixels[is_near].astype(int).clip(0, 255).T
        drawn = rasterize(pixels, depths, faces, (256, 256)).depth
        nearest = cv2.erode(drawn, np.ones((7, 1), np.uint8))[rows, columns]  # lips shut
        buried = np.minimum(buried, depths[is_near] - nearest)
    inside = np.zeros(len(from_lips), np.float32)
    inside[is_near] = smoothstep(0.006, 0.011, buried.clip(0, 1))
    return inside
