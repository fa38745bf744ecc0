"""The teeth, gums and tongue, placed in a person's mouth and moved by their jaw."""

from functools import cache

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.body.open_body import basemesh, landmark_vertices
from bodycast_core.body.skeleton import JOINT, JOINT_COUNT
from bodycast_core.geometry.easing import smoothstep

from ...geometry.colours import mix
from ..template.features import Feature, tubes_part
from ..template.lofts import Binding
from . import dentition

CAVITY = np.array([70.0, 24, 26])
_ENAMEL, _NECK, _GUMS, _TONGUE = np.array(
    [(240.0, 232, 215), (232, 216, 188), (186, 102, 100), (170, 88, 88)]
)
# The landmarks that place the mouth, and how much each counts: inner lips, nose and jaw line.
_ANCHORS = {f"face_{n}": 1.0 for n in range(60, 68)} | {f"face_{n}": 0.4 for n in (31, 33, 35)}
_ANCHORS |= {f"face_{n}": 0.25 for n in range(2, 15)}
_LIPS = np.array([0, 0.6194, 0.1385])  # where they meet on the mean open body
_JAW_HELPER = slice(14992, 15060)  # MakeHuman's lower teeth, which its jaw shapes move


def make_mouth(model: BodyModel, vertices: Array, landmarks: dict[str, int]) -> list[Feature]:
    """Make the teeth with their gums, and the tongue, for the (V, 3) bind vertices of a person.

    The average mouth is carried over by the affine map that best fits the landmarks round it.
    """
    sources = np.array([landmarks[name] for name in _ANCHORS])
    placing = _anchor_shares() @ vertices[sources]

    def part(name: str, islands: dict[str, Array], on_jaw: Array, colours: Array) -> Feature:
        points = np.vstack([_homogeneous(each).reshape(-1, 4) for each in islands.values()])
        weights = np.zeros((len(points), JOINT_COUNT), np.float32)
        weights[:, JOINT["jaw"]], weights[:, JOINT["head"]] = on_jaw, ~on_jaw
        binding = Binding(weights, sources, points @ _anchor_shares())
        basis = np.zeros((len(model.expression_names), len(points), 3), np.float32)
        for row, shape in enumerate(model.expression_names):
            if shape in _jaw_moves():
                basis[row, on_jaw] = points[on_jaw] @ _jaw_moves()[shape]
            elif model.kind != "open":  # whose components are faces, not actions
                basis[row, on_jaw] = model.expression_basis[row, landmarks["face_8"]]
        # The mouth's shadow is painted on what lies behind, as no game engine would cast it.
        colours = mix(colours, 0.7 * CAVITY, 0.85 * smoothstep(-8, -50, points[:, 2]))
        placed = {island: _homogeneous(each) @ placing for island, each in islands.items()}
        return tubes_part(name, placed, binding, basis, colours)

    arches = _arches()
    counts = [each.size // 3 for each in arches.values()]
    on_jaw = np.repeat([name.startswith("lower") for name in arches], counts)
    colours = np.vstack([_colours(name, each) for name, each in arches.items()])
    tongue = dentition.tongue("rest")
    parts = [
        part("teeth", arches, on_jaw, colours),
        part("tongue", {"tongue": tongue}, np.ones(tongue.size // 3, bool), _TONGUE),
    ]
    if "tongueOut" in model.expression_names:
        parts[1].expression_basis[model.expression_names.index("tongueOut")] = tongue_move("out")
    return parts


def tongue_move(pose: str) -> Array:
    """(N, 3) metres from the tongue at rest to one of `dentition.TONGUE_PATHS`."""
    return (dentition.tongue(pose) - dentition.tongue("rest")).reshape(-1, 3) / 1000


@cache
def _arches() -> dict[str, Array]:
    return {
        f"{jaw}_{make.__name__}": make(arch)
        for jaw, arch in (("upper", dentition.UPPER), ("lower", dentition.LOWER))
        for make in (dentition.teeth, dentition.gums)
    }


def _colours(island: str, points: Array) -> Array:
    """(N, 3) gums, or enamel that is yellower toward them."""
    heights = np.abs(points[..., 1].ravel())
    if island.endswith("gums"):
        return np.tile(_GUMS, (len(heights), 1))
    enamel = mix(_ENAMEL, _NECK, smoothstep(2, 12, heights))
    return enamel * (0.88 if island.startswith("lower") else 1)  # in the upper ones' shadow


@cache
def _anchor_shares() -> Array:
    """(4, S) that give an affine map of the average mouth from a person's S anchors."""
    anchors = basemesh().template[[landmark_vertices()[name] for name in _ANCHORS]]
    weights = np.array([*_ANCHORS.values()])
    return np.linalg.pinv(weights[:, None] * _homogeneous(1000 * (anchors - _LIPS))) * weights


@cache
def _jaw_moves() -> dict[str, Array]:
    """The (4, 3) affine move of the lower jaw in each shape that moves it."""
    mean = basemesh()
    fitting = np.linalg.pinv(_homogeneous(1000 * (mean.template[_JAW_HELPER] - _LIPS)))
    shapes = zip(mean.expression_names, mean.expression_basis[:, _JAW_HELPER], strict=True)
    return {name: fitting @ moves for name, moves in shapes if name.startswith("jaw")}


def _homogeneous(points: Array) -> Array:
    return np.concatenate([points, np.ones((*points.shape[:-1], 1))], -1)
