"""The teeth: two arches behind the lips, one on the skull and one on the jaw."""

import numpy as np

from bodycast_core.body.model import BodyModel, PosedBody
from bodycast_core.body.skeleton import JOINT, JOINT_COUNT
from bodycast_core.records.parsing import Label

from ...perception.keypoints import FACE_NAMES
from ..template.lofts import Binding, Loft, lofted_part
from ..template.part_mesh import PartMesh

_ANGLES = np.linspace(-1.4, 1.4, 11)
# Each arch's two rows, from where the lips meet.
_ROWS = {
    "upper_teeth": ((0, 0.008, -0.011), (0, -0.003, -0.01)),
    "lower_teeth": ((0, -0.002, -0.014), (0, -0.011, -0.015)),
}
_INNER_LIPS, _NOSE_AND_CHIN = [62, 66], [29, 8]  # among the face's landmarks


def make_teeth(model: BodyModel, rest: PosedBody, landmarks: dict[str, int]) -> PartMesh:
    """Make the teeth of a body without an expression."""
    face = np.array([landmarks[name] for name in FACE_NAMES])
    lips = rest.bind_vertices[face[_INNER_LIPS]].mean(0)
    arch = np.column_stack([0.025 * np.sin(_ANGLES), 0 * _ANGLES, 0.026 * (np.cos(_ANGLES) - 1)])
    turn = model.bind_rotations[JOINT["head"]]
    lofts = [
        Loft(name, lips + (np.array(rows)[:, None] + arch) @ turn.T, is_closed=False, lining=True)
        for name, rows in _ROWS.items()
    ]
    arches = np.eye(2, dtype=np.float32).repeat(2 * len(arch), 0)
    bones = np.eye(JOINT_COUNT, dtype=np.float32)[[JOINT["head"], JOINT["jaw"]]]
    binding = Binding(arches @ bones, face[_NOSE_AND_CHIN], arches)
    return lofted_part("teeth", Label.SKIN, "", lofts, binding, np.zeros(len(model.faces), bool))
