"""Markers: the places on a body at which a detector puts its keypoints.

A detector's habits differ from the rig's joints by centimetres. On the torso, the paper's virtual
joints (§3.1.2) take that up within their triangles. Elsewhere, and across those triangles, a
marker stands off its joint or vertex as `scripts/measure_detector.py` found on renders.
"""

import json
from dataclasses import replace
from functools import lru_cache

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.body.skeleton import (
    BODY_JOINT_COUNT,
    JOINT,
    JOINT_COUNT,
    PARENTS,
    SIDES,
    other_side,
)

from ..perception.dense import BONE_AXES
from ..perception.keypoints import KEYPOINT, NAMES
from .anatomy import anatomy_of
from .config import DATA, VirtualJoints
from .terms import Anchors

OFFSET_FILE = DATA / "marker_offsets.json"  # by detector and keypoint: mm in the T-pose's axes
TORSO = tuple(f"{side}_{name}" for side in SIDES for name in ("shoulder", "hip"))
_AXIS_BONES, _AXIS_METRES = np.arange(BODY_JOINT_COUNT).repeat(2), 0.2


def marker_bones(model: BodyModel) -> Array:
    """(135,) the bone that carries each marker's offset."""
    anatomy = anatomy_of(model)
    bones = np.append(np.arange(JOINT_COUNT), anatomy.bones)[anatomy.at(*NAMES).points[:, 0]]
    for name in TORSO:
        bones[KEYPOINT[name]] = PARENTS[JOINT[name]]
    return bones


@lru_cache(maxsize=2)
def with_markers(
    model: BodyModel, detector: str | None, shape_count: int, expression_count: int
) -> BodyModel:
    """The model's leading components, with a vertex for each bone's axis, then each keypoint."""
    points = np.append(_AXIS_BONES, anatomy_of(model).at(*NAMES).points[:, 0])
    bones = np.append(_AXIS_BONES, marker_bones(model))
    known = json.loads(OFFSET_FILE.read_bytes()).get(detector, {})
    offsets = np.array([known.get(name, (0, 0, 0)) for name in NAMES]) / 1000
    offsets = np.vstack([_AXIS_METRES * BONE_AXES.reshape(-1, 3), offsets]).astype(np.float32)
    model = model.with_components(shape_count, expression_count)

    def extended(of_joints: Array, of_vertices: Array) -> Array:
        markers = np.concatenate([of_joints, of_vertices], -2).take(points, -2)
        return np.concatenate([of_vertices, markers], -2)

    template = extended(model.joint_template, model.template)
    template[-len(points) :] += (model.bind_rotations[bones] @ offsets[..., None])[..., 0]
    own_bone = np.eye(JOINT_COUNT, dtype=np.float32)
    weights = extended(own_bone, model.weights)
    weights[-len(points) :][points < JOINT_COUNT] = own_bone[bones[points < JOINT_COUNT]]
    no_correctives = np.zeros((len(model.corrective_basis), JOINT_COUNT, 3), np.float32)
    return replace(
        model,
        template=template,
        weights=weights,
        shape_basis=extended(model.joint_shape_basis, model.shape_basis),
        expression_basis=extended(model.joint_expression_basis, model.expression_basis),
        corrective_basis=extended(no_correctives, model.corrective_basis),
    )


def axis_anchors(marked: BodyModel) -> Anchors:
    """The 44 unit vectors of `BONE_AXES` on a model `with_markers`."""
    end = JOINT_COUNT + len(marked.template) - len(NAMES)
    tips = np.arange(end - len(_AXIS_BONES), end)
    shares = np.tile([1 / _AXIS_METRES, -1 / _AXIS_METRES], (len(tips), 1))
    return Anchors(np.column_stack([tips, _AXIS_BONES]), shares)


def keypoint_anchors(marked: BodyModel, virtual: VirtualJoints) -> Anchors:
    """Each keypoint's counterpart on a model `with_markers`."""
    first = JOINT_COUNT + len(marked.template) - len(NAMES)
    points = np.tile(first + np.arange(len(NAMES))[:, None], 3)
    shares = np.tile([1.0, 0, 0], (len(NAMES), 1))
    for pair, middle in (("shoulder", "neck"), ("hip", "pelvis")):
        places = {f"{side}_{pair}": getattr(virtual, pair) for side in SIDES}
        along_altitude = getattr(virtual, middle)
        places[middle] = ((1 - along_altitude) / 2, along_altitude)
        for name, (twin_share, spine_share) in places.items():
            own = f"left_{pair}" if name == middle else name
            corners = first + KEYPOINT[own], first + KEYPOINT[other_side(own)], JOINT["spine2"]
            points[KEYPOINT[name]] = corners
            shares[KEYPOINT[name]] = 1 - twin_share - spine_share, twin_share, spine_share
    return Anchors(points, shares)
