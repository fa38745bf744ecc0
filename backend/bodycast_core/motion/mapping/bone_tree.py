"""A skeleton's hierarchy and distances, which are the same in any rest pose, unit and axes."""

import re
from collections.abc import Container, Iterator

import numpy as np

from ...arrays import Array
from ...body.skeleton import FINGERS
from ..skeleton_clip import SkeletonClip
from .name_hints import name_hints

_SAMPLED_FRAMES = 24
_DEFORM_PREFIX = re.compile(r"(^|:)DEF[-_]")  # Rigify's, beside its controls and mechanisms
_FEWEST_DEFORM_BONES = 13
# Shares of the skeleton's size: a head that drifts so far from its parent's, or lies so far from
# a root, is not jointed to it.
_LOOSE_DRIFT, _LOOSE_LENGTH = 0.02, 0.35
_DRIFT_WEIGHT = 20


class BoneTree:
    """B bones, parents first, seen in F frames."""

    def __init__(
        self, clip: SkeletonClip, parents: dict[int, int], loose: Container[int] = ()
    ) -> None:
        """`parents` are those of the clip's bones that take part, parents first.

        The `loose` ones have another parent in the file.
        """
        order = list(parents)
        index = {bone: number for number, bone in enumerate(order)} | {-1: -1}
        self.names = [clip.bones[bone] for bone in order]
        self.hints = name_hints(self.names)
        self.parents = [index[parent] for parent in parents.values()]
        self.is_loose = [bone in loose for bone in order]
        self.rest_heads = clip.rest_heads[order]
        self.heads = clip.heads[order].astype(float)  # (B, F, 3)
        self.rotations = clip.rotations[order]
        gaps = np.array([np.linalg.norm(self.heads - head, axis=2) for head in self.heads], "f4")
        self.distances = np.median(gaps, axis=2).astype(float)  # (B, B)
        self.least_distances = np.quantile(gaps, 0.1, axis=2)
        self.children: list[list[int]] = [[] for _ in order]
        self.contains = np.eye(len(order), dtype=bool)  # whether the column is under the row
        self.depths = np.zeros(len(order))  # lengths along the bones, from the root
        for bone, parent in enumerate(self.parents):
            if parent >= 0:
                self.children[parent].append(bone)
                self.contains[:, bone] |= self.contains[:, parent]
                self.depths[bone] = self.depths[parent] + self.distances[parent, bone]
        self.reaches = (self.contains * self.depths).max(1) - self.depths  # to the farthest tip

    def path(self, top: int, bone: int) -> list[int]:
        """List the bones after `top`, down to and with `bone`."""
        return np.flatnonzero(self.contains[:, bone] & ~self.contains[:, top]).tolist()

    def below(self, bone: int) -> list[int]:
        return np.flatnonzero(self.contains[bone])[1:].tolist()

    def fork(self, first: int, second: int) -> int:
        """Find two bones' lowest common ancestor, or -1."""
        shared = np.flatnonzero(self.contains[:, first] & self.contains[:, second])
        return int(shared[-1]) if len(shared) else -1

    def name_costs(self, role: str) -> Array:
        return np.array([hint.cost(role) for hint in self.hints])


def candidate_trees(clip: SkeletonClip) -> Iterator[BoneTree]:
    """Yield the file's own hierarchy and then, if parts of it are loose, a mended one."""
    clip = clip.sampled(_SAMPLED_FRAMES)
    kept = [bone for bone, name in enumerate(clip.bones) if _DEFORM_PREFIX.search(name)]
    if len(kept) < _FEWEST_DEFORM_BONES:
        kept = list(range(len(clip.bones)))
    parents: dict[int, int] = {}
    for bone in kept:
        parent = clip.parents[bone]
        while parent >= 0 and parent not in parents:
            parent = clip.parents[parent]
        parents[bone] = parent
    yield BoneTree(clip, parents)
    mended = _reparent_loose_parts(clip, parents)
    if loose := {bone for bone, parent in mended.items() if parent != parents[bone]}:
        yield BoneTree(clip, mended, loose)


def drifts(heads: Array, rotations: Array, point: Array) -> Array:
    """Measure how far a (F, 3) point wanders in the frames of (..., F) bones."""
    local = np.einsum("...fji,...fj->...fi", rotations, point - heads)
    return np.linalg.norm(local.std(-2), axis=-1)


def _segment_distances(heads: Array, tails: Array, point: Array) -> Array:
    along, offset = tails - heads, point - heads
    shares = ((along * offset).sum(-1) / ((along**2).sum(-1) + 1e-20)).clip(0, 1)
    return np.linalg.norm(offset - shares[..., None] * along, axis=-1)


def _reparent_loose_parts(clip: SkeletonClip, parents: dict[int, int]) -> dict[int, int]:
    """Hang each loose part on the near bone that it moves with, starting from the trunk.

    Control rigs leave limbs and feet without a parent, or on a root that stays behind.
    """
    heads, rotations = clip.heads, clip.rotations
    first = heads[list(parents), 0]
    size = 2 * np.quantile(np.linalg.norm(first - np.median(first, axis=0), axis=1), 0.9)
    parts: dict[int, list[int]] = {}
    top_of: dict[int, int] = {}
    at_root: set[int] = set()
    for bone, parent in parents.items():
        length = np.linalg.norm(heads[bone, 0] - heads[parent, 0])
        loose = (
            parent < 0
            or drifts(heads[parent], rotations[parent], heads[bone]) > _LOOSE_DRIFT * size
            or (parent in at_root and length > _LOOSE_LENGTH * size)
        )
        if parent < 0 or (parent in at_root and length < _LOOSE_DRIFT * size):
            at_root.add(bone)
        top_of[bone] = bone if loose else top_of[parent]
        parts.setdefault(top_of[bone], []).append(bone)
    # A root that only carries the parts is none of them.
    carriers = {top_of[parents[top]] for top in parts if parents[top] in at_root}
    parts = {top: b for top, b in parts.items() if top not in carriers or not {*b} <= at_root}

    hints = name_hints(clip.bones)
    helpers = np.array([hint.is_helper or hint.is_end for hint in hints])
    sides = np.array([hint.side for hint in hints])
    tails = heads.copy()
    for bone in reversed(parents):
        if top_of[bone] != bone:
            tails[parents[bone]] = heads[bone]
    costs = {
        top: _segment_distances(heads, tails, heads[top]).mean(1)
        + _DRIFT_WEIGHT * drifts(heads, rotations, heads[top])
        + size * (helpers | (sides * sides[top] < 0))
        for top in parts
    }
    # A collarbone without children has no segment that would show where it ends.
    collars = np.array([hint.suggests("collar") for hint in hints])
    fingers = np.array([not hint.roles.isdisjoint(FINGERS) for hint in hints])
    for top in parts:
        # A finger lies nearer to its neighbour than to the wrist, but does not hang on it.
        costs[top] += size * (fingers & [hint.roles != hints[top].roles for hint in hints])
        if hints[top].roles == {"shoulder"}:
            costs[top][collars] /= 2
    # The trunk is the part that suits the others best as a parent.
    top = min(parts, key=lambda top: sum(each[parts[top]].min() for each in costs.values()))
    mended: dict[int, int] = {}
    parent = -1
    while True:
        mended |= {bone: parents[bone] for bone in parts.pop(top)} | {top: parent}
        if not parts:
            return mended
        placed = np.array(list(mended))
        top = min(parts, key=lambda top: costs[top][placed].min())
        parent = int(placed[costs[top][placed].argmin()])
