"""Spring bones: chains that hang in hair and skirts, and the capsules that they collide with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..body.skeleton import JOINT, MOVES
from .skeleton import Bone, RestPose, Skeleton
from .skinning import BoundMesh, tent_weights

_SECTORS, _LINKS = 8, 3  # chains round the body, and swinging bones in each
_LEAST_CARRIED = 1 / 3  # of a chain's skin, for it to hang from a carrier
HIT_RADIUS_METRES = 0.01


@dataclass(frozen=True)
class _Kind:
    """What hangs. Lengths are the mean body's metres."""

    shortest: dict[str, float]  # by label, the least length that swings
    anchor: str  # the joint that it hangs round,
    drop: float  # from so far below it
    stiffness: float
    carriers: tuple[str, ...]  # joints that it may lie on, and follow instead
    capsules: tuple[tuple[str, str, float], ...]  # two joints and the largest radius


_KINDS = {
    "hair": _Kind(
        {"hair": 0.1}, "head", -0.02, 1.5, ("spine3",),
        (("neck", "head", 0.06), ("spine3", "neck", 0.11), ("spine2", "spine3", 0.11),
         ("left_collar", "left_shoulder", 0.06), ("right_collar", "right_shoulder", 0.06)),
    ),
    "skirt": _Kind(
        {"skirt": 0.06, "dress": 0.06, "outerwear": 0.2}, "pelvis", 0.03, 2.5,
        ("left_hip", "right_hip"),
        (("left_hip", "left_knee", 0.08), ("left_knee", "left_ankle", 0.06),
         ("right_hip", "right_knee", 0.08), ("right_knee", "right_ankle", 0.06)),
    ),
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Capsule:
    bone: str  # from whose head it starts
    tail: Array  # (3,) from there
    radius: float


@dataclass(frozen=True, eq=False)
class SpringGroup:
    """The chains of the hair, or of all skirts and coats, which thus cannot cross each other."""

    name: str
    chains: list[list[Bone]]  # each ends in a bone that only marks its tip
    capsules: list[Capsule]
    stiffness: float


def find_springs(skeleton: Skeleton, meshes: Sequence[BoundMesh]) -> list[SpringGroup]:
    """Lay chains into whatever hangs on a body in the T-pose."""
    groups = []
    for name, kind in _KINDS.items():
        hanging = [mesh for mesh in meshes if _hangs(skeleton.rest, kind, mesh)]
        if hanging and (chains := _chains(skeleton, name, hanging)):
            capsules = _capsules(skeleton, kind, chains)
            groups.append(SpringGroup(name, chains, capsules, kind.stiffness))
    return groups


def with_spring_weights(
    skeleton: Skeleton, groups: Sequence[SpringGroup], mesh: BoundMesh, weights: Array
) -> Array:
    """Hand a mesh's (V, B) weights over to its chains, wholly from their second link on."""
    swinging = np.zeros_like(weights)
    for group in (each for each in groups if mesh.label in _KINDS[each.name].shortest):
        sectors = _sector_weights(skeleton.rest, _KINDS[group.name], mesh.vertices)
        for chain in group.chains:
            top, bottom = chain[0].head[1], chain[-1].head[1]
            links = _LINKS * (top - mesh.vertices[:, 1]) / (top - bottom)
            shares = sectors[:, _sector_of(chain)] * links.clip(0, 1)
            columns = [skeleton.names.index(bone.name) for bone in chain[:-1]]
            swinging[:, columns] = shares[:, None] * tent_weights(links, np.arange(_LINKS) + 0.5)
    return (1 - swinging.sum(1, keepdims=True)).clip(0) * weights + swinging


def _top(rest: RestPose, kind: _Kind) -> float:
    return rest.joints[JOINT[kind.anchor], 1] - kind.drop * rest.size


def _hangs(rest: RestPose, kind: _Kind, mesh: BoundMesh) -> bool:
    length = (_top(rest, kind) - mesh.vertices[:, 1].min()) / rest.size
    return mesh.weights is not None and length >= kind.shortest.get(mesh.label, np.inf)


def _chains(skeleton: Skeleton, name: str, meshes: list[BoundMesh]) -> list[list[Bone]]:
    kind, rest = _KINDS[name], skeleton.rest
    points = np.vstack([mesh.vertices for mesh in meshes])
    weights = np.vstack([mesh.weights for mesh in meshes if mesh.weights is not None])
    top = _top(rest, kind)
    drops, chains = top - points[:, 1], []
    for sector, shares in enumerate(_sector_weights(rest, kind, points).T):
        length = drops[shares > 0.5].max(initial=0)
        if length < min(kind.shortest.values()) * rest.size:
            continue
        levels = np.linspace(0, length, _LINKS + 1)
        nearness = shares * np.exp(-((2 * _LINKS * (drops - levels[:, None]) / length) ** 2))
        heads = nearness @ points / nearness.sum(1, keepdims=True)
        heads[:, 1] = top - levels
        joint = _carrier(kind, nearness[-2] @ weights / nearness[-2].sum())
        names = [f"{name}_{sector}_{link}" for link in range(_LINKS + 1)]
        links = zip(names, [skeleton.joint_names[joint], *names], heads, strict=False)
        chains.append([Bone(own, parent, joint, head, np.eye(3)) for own, parent, head in links])
    return chains


def _sector_of(chain: list[Bone]) -> int:
    return int(chain[0].name.split("_")[1])


def _carrier(kind: _Kind, weights: Array) -> int:
    """Choose the joint that a chain hangs from, by the (55,) mean weights of its skin."""
    own = MOVES[JOINT[kind.anchor]]
    carried = {
        joint: weights[MOVES[joint] if own[joint] else MOVES[joint] & ~own].sum()
        for joint in map(JOINT.__getitem__, kind.carriers)
    }
    best = max(carried, key=carried.__getitem__)
    return best if carried[best] > _LEAST_CARRIED else JOINT[kind.anchor]


def _sector_weights(rest: RestPose, kind: _Kind, points: Array) -> Array:
    """(V, 8) each point's share in the chains round the anchor. None hangs in the middle plane."""
    x, _, z = (points - rest.joints[JOINT[kind.anchor]]).T
    steps = np.arctan2(x, z)[:, None] * _SECTORS / (2 * np.pi) - np.arange(_SECTORS) - 0.5
    return (1 - abs((steps + _SECTORS / 2) % _SECTORS - _SECTORS / 2)).clip(0)


def _capsules(skeleton: Skeleton, kind: _Kind, chains: list[list[Bone]]) -> list[Capsule]:
    """Fit capsules that touch no chain at rest, or they would lift it off the body."""
    rest, capsules = skeleton.rest, []
    tails = np.array([bone.head for chain in chains for bone in chain[1:]])
    for first, second, largest in kind.capsules:
        start, end = rest.joints[[JOINT[first], JOINT[second]]]
        axis = end - start
        along = ((tails - start) @ axis / (axis @ axis)).clip(0, 1)
        clearance = np.linalg.norm(tails - start - np.outer(along, axis), axis=1).min()
        radius = np.clip(clearance - HIT_RADIUS_METRES * rest.size, 0, largest * rest.size)
        capsules.append(Capsule(skeleton.joint_names[JOINT[first]], axis, float(radius)))
    return capsules
