"""What is known of heads in general, on the open body: their shapes, colours and landmarks.

Places are in metres from the head's centre, in the bind pose. Three scripts make the files, in
this order: `bake_face_space.py`, `calibrate_face_mesh.py` and `calibrate_smiles.py`.
"""

from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.body.open_body import BASIS_STEP_METRES, SKIN_VERTICES, open_body
from bodycast_core.geometry.easing import smoothstep, tent_weights
from bodycast_core.registration import open_body_on

from ..template.body_parts import head_centre

SPACE_FILE = Path(__file__).parent / "data" / "face_space.npz"
MESH_FILE = SPACE_FILE.with_name("face_mesh.npz")
SMILES_FILE = SPACE_FILE.with_name("smiles.npy")
YAW_KNOTS = np.radians([-80, -50, -25, 0, 25, 50, 80])
_NECK_METRES = (-0.19, -0.125)  # the levels between which the head's shape fades in


@dataclass(frozen=True, eq=False)
class Head:
    """The open body's mean head and neck: H vertices, the eyeballs' last."""

    vertices: Array  # (H,) of the open body
    faces: Array  # (F, 3) into those
    places: Array  # (H, 3)
    expressions: Array  # (52, H, 3)

    @cached_property
    def is_skin(self) -> Array:
        return self.vertices < len(SKIN_VERTICES)

    @cached_property
    def eyeballs(self) -> list[Array]:
        """The left one's vertices, and the right one's."""
        return [np.flatnonzero(~self.is_skin & (sign * self.places[:, 0] > 0)) for sign in (1, -1)]

    @cached_property
    def freedom(self) -> Array:
        """(H,) from 1 on the head to 0 on the shoulders and the chest, which stay the body's."""
        x, y, _ = self.places.T
        return smoothstep(*_NECK_METRES, y - 1.5 * (np.abs(x) - 0.065).clip(0))

    def centre_of(self, points: Array) -> Array:
        """(..., 3) where the centre is in a head of (..., H, 3) points, going by its eyeballs."""
        return (points - self.places)[..., ~self.is_skin, :].mean(-2)


@dataclass(frozen=True, eq=False)
class FaceSpace:
    """Heads as a linear model, with their usual colouring and self-shadowing."""

    identity: Array  # (K, H, 3); coefficients are standard normal over people
    mirror: Array  # (H,) the vertex on the other side
    complexions: Array  # (2, H, 3) log albedo beside the tone, of light and of dark skin
    lips: Array  # (H,) from 0 to 1
    lights: Array  # (L, 3) directions all round
    visibility: Array  # (H, L) from 0 to 1: how much of the sky round each a vertex sees


@dataclass(frozen=True, eq=False)
class FaceMeshModel:
    """Where MediaPipe puts its 468 points on a known head, and how it errs.

    Lengths are metres in the frame of a camera that looks at the upright head.
    """

    vertices: Array  # (468,) of the head, that each follows
    offsets: Array  # (len(YAW_KNOTS) + 1, 468, 3) from there, for each of `view_weights`
    spreads: Array  # (len(YAW_KNOTS), 468, 3) of each point's own error
    error_modes: Array  # (M, 468, 3) the errors that points share, with standard normal weights
    mirror: Array  # (478,) the point on the other side


def view_weights(camera_from_head: Array) -> Array:
    """How near a view is to each of `YAW_KNOTS`, and then the sine of its pitch."""
    x, y, z = -camera_from_head[2]
    return np.append(tent_weights(np.arctan2(x, z), YAW_KNOTS), y)


@cache
def mean_head() -> Head:
    body = open_body()
    places = body.template - head_centre(body.joint_template)
    is_near = (places[:, 1] > _NECK_METRES[0] - 0.015) & (np.abs(places[:, 0]) < 0.14)
    vertices, faces = np.unique(body.faces[is_near[body.faces].all(1)], return_inverse=True)
    faces = faces.reshape(-1, 3).astype(np.int32)
    return Head(vertices, faces, places[vertices], body.expression_basis.take(vertices, 1))


@cache
def face_space() -> FaceSpace:
    with np.load(SPACE_FILE) as stored:
        return FaceSpace(
            identity=stored["identity"] * np.float32(BASIS_STEP_METRES),
            mirror=stored["mirror"],
            complexions=stored["complexions"].astype(np.float32),
            lips=stored["lips"].astype(np.float32),
            lights=stored["lights"],
            visibility=stored["visibility"] / np.float32(255),
        )


@cache
def smile_corrections() -> Array:
    """(2, K) identity coefficients that real smiles and grins add to the open body's shapes."""
    return np.load(SMILES_FILE)


@cache
def face_mesh_model() -> FaceMeshModel:
    with np.load(MESH_FILE) as stored:
        return FaceMeshModel(*(stored[field.name] for field in fields(FaceMeshModel)))


def head_of(model: BodyModel, vertices: Array) -> Array:
    """(H, 3) the face space's vertices on a model's (V, 3)."""
    return open_body_on(model).interpolate(vertices)[mean_head().vertices].astype(float)


def mirrored(vertices: Array) -> Array:
    """The open body's vertices that lie opposite some of its head's."""
    head = mean_head().vertices
    return head[face_space().mirror[np.searchsorted(head, vertices)]]
