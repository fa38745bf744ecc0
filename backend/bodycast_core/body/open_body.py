"""The open body: MakeHuman's CC0 mesh by way of Anny, as `scripts/bake_open_body.py` baked it."""

import hashlib
import io
import json
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..options import check_gender
from .hands import relaxed_hands
from .model import BodyModel, blend
from .skeleton import JOINT_COUNT

BODY_FILE = Path(__file__).parent / "data" / "open_body.npz"
LANDMARK_FILE = BODY_FILE.with_name("landmarks.json")
BASIS_STEP_METRES = 1e-5  # the bases are stored as whole numbers of this

SKIN_VERTICES = np.arange(13380)
EYE_VERTICES = np.arange(14598, 14742)
SURFACE_VERTICES = np.concatenate([SKIN_VERTICES, EYE_VERTICES])
"""The basemesh's number of each of the open body's vertices."""


@dataclass(frozen=True, eq=False)
class Population:
    """N adults, drawn as those that the shape basis was learned from. Traits are MakeHuman's."""

    shapes: Array  # (N, 64) coefficients of the neutral body
    male: Array  # (N,) bool
    age: Array  # (N,) from 2/3, a young adult, to 1, old
    weight: Array  # (N,) 0.5 is average, and above 1 is very heavy
    muscle: Array  # (N,) 0.5 is average
    african: Array  # (N,) these three sum to one
    asian: Array
    caucasian: Array


@cache
def population() -> Population:
    with np.load(BODY_FILE) as stored:
        return Population(*(stored[f"population_{field.name}"] for field in fields(Population)))


@cache
def basemesh() -> BodyModel:
    """The neutral body with all of MakeHuman's 19,158 vertices, to which garments bind."""
    content = BODY_FILE.read_bytes()
    with np.load(io.BytesIO(content)) as stored:
        step = np.float32(BASIS_STEP_METRES)
        template = stored["template"]
        weights = np.zeros((len(template), JOINT_COUNT), np.float32)
        np.put_along_axis(weights, stored["weight_joints"], stored["weight_values"], 1)
        expression_names = tuple(stored["expression_names"].tolist())
        return BodyModel(
            kind="open",
            gender="neutral",
            digest=hashlib.sha256(content).hexdigest(),
            template=template,
            faces=stored["faces"],
            shape_basis=stored["shape_basis"] * step,
            expression_basis=stored["expression_basis"] * step,
            expression_names=expression_names,
            expression_range=(0.0, 1.0),
            corrective_basis=np.zeros((0, *template.shape), np.float32),
            joint_template=stored["joint_template"],
            joint_shape_basis=stored["joint_shape_basis"],
            joint_expression_basis=np.zeros((len(expression_names), JOINT_COUNT, 3), np.float32),
            weights=weights,
            bind_rotations=stored["bind_rotations"],
            uv=stored["uv"],
            uv_faces=stored["uv_faces"],
            relaxed_hands=relaxed_hands().astype(np.float32),
        )


def open_body(gender: str = "neutral") -> BodyModel:
    """The skin and the eyeballs. Each gender has its own mean and shape components."""
    check_gender(gender)
    return _neutral_body() if gender == "neutral" else _gendered_body(gender)


@cache
def landmark_vertices() -> dict[str, int]:
    """The open body's vertex at each keypoint that lies on the surface."""
    return json.loads(LANDMARK_FILE.read_bytes())


@cache
def _neutral_body() -> BodyModel:
    whole = basemesh()
    faces = np.searchsorted(SURFACE_VERTICES, whole.faces).astype(np.int32)
    return replace(whole.with_vertices(SURFACE_VERTICES), faces=faces, uv_faces=whole.uv_faces)


@cache
def _gendered_body(gender: str) -> BodyModel:
    neutral, people = _neutral_body(), population()
    shapes = people.shapes[people.male == (gender == "male")].astype(float)
    mean = shapes.mean(0)
    # Cholesky keeps the components' order of importance, and is the same on every machine.
    mixing = np.linalg.cholesky(np.cov(shapes.T)).T.astype(np.float32)
    return replace(
        neutral,
        gender=gender,
        template=neutral.template + blend(mean, neutral.shape_basis),
        shape_basis=np.tensordot(mixing, neutral.shape_basis, 1),
        joint_template=neutral.joint_template + blend(mean, neutral.joint_shape_basis),
        joint_shape_basis=np.tensordot(mixing, neutral.joint_shape_basis, 1),
    )
