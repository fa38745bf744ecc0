"""Spring bones: chains that hang in hair and skirts, and the capsules that they collide with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..body.skeleton import JOINT, MOVES
from ..geometry.easing import tent_weights
from .skeleton import Bone, RestPose, Skeleton
from .skinning import BoundMesh

_LINKS = 3  # swinging bones in a chain
_LEAST_CARRIED = 1 / 3  # of a chain's skin, for it to hang from a carrier
_CORE_METRES = 0.02  # the length of each capsule of a chain's core
HIT_RADIUS_METRES = 0.01


@dataclass(frozen=True)
class Hanging:
    """A kind of thing that swings. Its parts share chains, so a coat cannot cross a skirt.

    Lengths are the mean body's metres.
    """

    name: str
    shortest: dict[str, float]  # by label, the least length that swings
    anchor: str  # the joint that it hangs round,
    drop: float  # from so far below it
    sectors: int  # how many chains there may be
    stiffness: float
    carriers: tuple[str, ...]  # joints that it may lie on, and follow instead
    capsules: tuple[tuple[str, str, float], ...]  # two joints and the largest radius

    def top(self, rest: RestPose) -> float:
        return rest.joints[JOINT[self.anchor], 1] - self.drop * rest.size

    def swings(self, rest: RestPose, mesh: BoundMesh) -> bool:
        length = (self.top(rest) - mesh.vertices[:, 1].min()) / rest.size
        return mesh.weights is not None and length >= self.shortest.get(mesh.label, np.inf)

    def sector_weights(self, rest: RestPose, points: Array) -> Array:
        """(V, K) the points' shares in the chains round the anchor. None is in the middle."""
        x, _, z = (points - rest.joints[JOINT[self.anchor]]).T
        count = self.sectors
        steps = np.arctan2(x, z)[:, None] * count / (2 * np.pi) - np.arange(count) - 0.5
        return (1 - abs((steps + count / 2) % count - count / 2)).clip(0)

    def carrier(self, weights: Array) -> int:
        """Choose the joint that a chain hangs from, by the (55,) mean weights of its skin."""
        own = MOVES[JOINT[self.anchor]]
        carried = {
            joint: weights[MOVES[joint] if own[joint] else ~own].sum()
            for joint in map(JOINT.__getitem__, self.carriers)
        }
        best = max(carried, key=carried.__getitem__)
        return best if carried[best] > _LEAST_CARRIED else JOINT[self.anchor]


_KINDS = (
    Hanging(
        "hair", {"hair": 0.1}, "head", -0.02, 8, 1.5, ("spine3",),
        (("spine3", "neck", 0.11), ("spine2", "spine3", 0.11),
         ("left_collar", "left_shoulder", 0.06), ("right_collar", "right_shoulder", 0.06)),
    ),
    Hanging(
        "skirt", {"skirt": 0.06, "dress": 0.06, "outerwear": 0.2}, "pelvis", 0.03, 12, 4.0,
        ("left_hip", "right_hip"),
        (("left_hip", "left_knee", 0.09), ("left_knee", "left_ankle", 0.07),
         ("right_hip", "right_knee", 0.09), ("right_knee", "right_ankle", 0.07)),
    ),
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Capsule:
    bone: str
    ends: Array  # (2, 3) from that bone's head
    radius: float


@dataclass(frozen=True, eq=False)
class Chain:
    kind: Hanging
    sector: int
    bones: list[Bone]  # the last only marks the tip
    capsules: list[Capsule]


def find_chains(skeleton: Skeleton, meshes: Sequence[BoundMesh]) -> list[Chain]:
    """Lay chains into whatever hangs on a body in the T-pose."""
    chains = []
    for kind in _KINDS:
        if hanging := [mesh for mesh in meshes if kind.swings(skeleton.rest, mesh)]:
            chains += _chains(skeleton, kind, hanging)
    return chains


def with_chain_weights(
    skeleton: Skeleton, chains: Sequence[Chain], mesh: BoundMesh, weights: Array
) -> Array:
    """Hand a mesh's (V, B) weights over to its chains, wholly from their second link on.

    A chain on a carrier leaves the anchor its share, so that a leg lifts a skirt as it did.
    """
    swinging, taken = np.zeros_like(weights), np.zeros_like(weights)
    for chain in (each for each in chains if mesh.label in each.kind.shortest):
        top, bottom = chain.bones[0].head[1], chain.bones[-1].head[1]
        links = _LINKS * (top - mesh.vertices[:, 1]) / (top - bottom)
        shares = chain.kind.sector_weights(skeleton.rest, mesh.vertices)[:, chain.sector]
        own = weights * (shares * links.clip(0, 1)).astype(weights.dtype)[:, None]
        if chain.bones[0].joint != JOINT[chain.kind.anchor]:
            own[:, skeleton.names.index(skeleton.joint_names[JOINT[chain.kind.anchor]])] = 0
        taken += own
        columns = [skeleton.names.index(bone.name) for bone in chain.bones[:-1]]
        swinging[:, columns] = own.sum(1)[:, None] * tent_weights(links, np.arange(_LINKS) + 0.5)
    return (weights - taken) * (taken < (1 - 1e-4) * weights) + swinging


def _chains(skeleton: Skeleton, kind: Hanging, meshes: list[BoundMesh]) -> list[Chain]:
    rest, chains = skeleton.rest, []
    points = np.vstack([mesh.vertices for mesh in meshes])
    weights = np.vstack([mesh.weights for mesh in meshes if mesh.weights is not None])
    drops = kind.top(rest) - points[:, 1]
    for sector, shares in enumerate(kind.sector_weights(rest, points).T):
        length = drops[shares > 0.5].max(initial=0)
        if length < min(kind.shortest.values()) * rest.size:
            continue
        levels = np.linspace(0, length, _LINKS + 1)
        nearness = shares * np.exp(-((2 * _LINKS * (drops - levels[:, None]) / length) ** 2))
        heads = nearness @ points / nearness.sum(1, keepdims=True)
        heads[:, 1] = kind.top(rest) - levels
        joint = kind.carrier(nearness[-2] @ weights / nearness[-2].sum())
        names = [f"{kind.name}_{sector}_{link}" for link in range(_LINKS + 1)]
        links = zip(names, [skeleton.joint_names[joint], *names], heads, strict=False)
        bones = [Bone(name, parent, joint, head, np.eye(3)) for name, parent, head in links]
        chains.append(Chain(kind, sector, bones, _capsules(skeleton, kind, joint, heads[1:])))
    return chains


def _capsules(skeleton: Skeleton, kind: Hanging, joint: int, tails: Array) -> list[Capsule]:
    """Fit what a chain with these (3, 3) tails collides with. At rest it touches, but no more.

    Beside the body's capsules, a core on the chain's own joint keeps it from swinging inward:
    there the covered skin is left out, and a gap would show.
    """
    rest, capsules = skeleton.rest, []
    axis = rest.joints[JOINT[kind.anchor]] * (1, 0, 1) + tails * (0, 1, 0)
    shapes = [
        (joint, ends, np.inf)
        for ends in np.stack([axis, axis - (0, _CORE_METRES * rest.size, 0)], 1)
    ]
    shapes += [(JOINT[a], rest.joints[[JOINT[a], JOINT[b]]], most) for a, b, most in kind.capsules]
    for holder, (start, end), most in shapes:
        along = ((tails - start) @ (end - start) / np.square(end - start).sum()).clip(0, 1)
        clearance = np.linalg.norm(tails - start - np.outer(along, end - start), axis=1).min()
        radius = rest.size * np.clip(clearance / rest.size - HIT_RADIUS_METRES, 0, most)
        ends = np.array([start, end]) - rest.joints[holder]
        capsules.append(Capsule(skeleton.joint_names[holder], ends, float(radius)))
    return capsules
