"""Searching a skeleton for the two legs and two arms that best make a person.

A limb is three joints with straight bones between them. Costs are robust squared deviations
from human proportions, plus the names' hints.
"""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from .bone_map import ARM, LEG
from .bone_tree import BoneTree

# Ratios of lengths: the usual one, and the spread of its logarithm.
_UPPER_TO_LOWER = {LEG: (1.0, 0.14), ARM: (1.13, 0.16)}
_WIDTH_TO_LENGTH = {LEG: (0.23, 0.3), ARM: (0.68, 0.25)}
_ARM_TO_LEG, _TRUNK_TO_LEG, _LEFT_TO_RIGHT = (0.62, 0.13), (0.6, 0.2), (1.0, 0.04)
_SLACK_SPREAD, _MOST_SLACK = 0.02, 0.25  # by how much the way along bones exceeds the straight one
_MOST_LIMBS, _MOST_PAIRS = 600, 250
# In leg lengths. A limb that starts or ends on a twist bone still points the same way.
_SAME_JOINT = np.array([0.15, 0.03, 0.15])
_SMALLNESS_COST = 2.0  # of two figures in one skeleton, the larger is the person


@dataclass(frozen=True, eq=False)
class Limbs:
    legs: Array  # (2, 3) bones, in no order of sides
    arms: Array
    leg_length: float
    cost: float
    margin: float  # how much more the best other choice of joints costs


@dataclass(frozen=True, eq=False)
class _Pairs:
    bones: Array  # (P, 2, 3)
    lengths: Array  # (P,)
    costs: Array
    forks: Array


def ratio_cost(ratio: Array | float, usual: float, spread: float) -> Array:
    """Score a ratio of lengths by a Cauchy loss on its logarithm."""
    return _cauchy(np.log(np.maximum(ratio, 1e-6) / usual) / spread)


def find_limbs(tree: BoneTree) -> Limbs | None:
    chains = _straight_chains(tree)
    legs, arms = _pairs(tree, chains, LEG), _pairs(tree, chains, ARM)
    if not len(legs.costs) or not len(arms.costs):
        return None
    hips, shoulders = (tree.heads[pairs.bones[:, :, 0]].mean(1) for pairs in (legs, arms))
    trunks = np.median(np.linalg.norm(hips[:, None] - shoulders, axis=3), axis=2)
    lengths = legs.lengths[:, None]
    costs = legs.costs[:, None] + arms.costs
    costs += ratio_cost(arms.lengths / lengths, *_ARM_TO_LEG)
    costs += ratio_cost(trunks / lengths, *_TRUNK_TO_LEG)
    # The arms fork from a spine that is no part of a leg, and that does not carry the legs.
    costs[tree.contains[arms.forks, legs.forks[:, None]]] = np.inf
    costs[tree.contains[legs.bones[:, :, :1], arms.forks].any(1)] = np.inf
    roots = tree.contains.argmax(0)
    costs[roots[legs.forks, None] != roots[arms.forks]] = np.inf
    ranks = costs - _SMALLNESS_COST * np.log(lengths)
    leg, arm = np.unravel_index(ranks.argmin(), ranks.shape)
    if not np.isfinite(ranks[leg, arm]):
        return None
    other_legs, other_arms = (
        _apart(tree, pairs.bones, pairs.bones[best]) > legs.lengths[leg]
        for pairs, best in ((legs, leg), (arms, arm))
    )
    margin = ranks[other_legs[:, None] | other_arms].min(initial=np.inf) - ranks[leg, arm]
    length = float(legs.lengths[leg])
    return Limbs(legs.bones[leg], arms.bones[arm], length, costs[leg, arm], margin)


def _apart(tree: BoneTree, pairs: Array, pair: Array) -> Array:
    """Measure how far the joints of (P, 2, 3) pairs lie from one pair's, over their tolerance."""
    gaps = (tree.distances[pairs, each] / _SAME_JOINT for each in (pair, pair[::-1]))
    return np.minimum(*(each.max((1, 2)) for each in gaps))


def _cauchy(deviations: Array) -> Array:
    return 2 * np.log1p(deviations**2 / 4)


def _slacks(tree: BoneTree, upper: Array, lower: Array) -> Array:
    """Measure how far from straight the bones between two joints get; zero for a single bone."""
    slacks = (tree.depths[lower] - tree.depths[upper]) / (
        tree.least_distances[upper, lower] + 1e-12
    )
    return np.where(np.array(tree.parents)[lower] == upper, 0, slacks - 1)


def _straight_chains(tree: BoneTree) -> Array:
    """List the (C, 3) joints that have two straight segments of like length between them."""
    upper, lower = np.nonzero(tree.contains & (tree.distances > 1e-9))
    straight = np.zeros_like(tree.contains)
    straight[upper, lower] = _slacks(tree, upper, lower) < _MOST_SLACK
    straight[np.array(tree.parents) < 0] = False
    chains = [np.zeros((0, 3), int)]
    for middle, distances in enumerate(tree.distances):
        above, below = np.flatnonzero(straight[:, middle]), np.flatnonzero(straight[middle])
        # The longest few: between two joints of a limb there are never many bones.
        above, below = above[-8:], below[tree.contains[middle:, below].sum(0).argsort()[:40]]
        first, last = np.nonzero(abs(np.log(distances[above, None] / distances[below])) < 0.7)
        chains.append(np.column_stack([above[first], np.full(len(first), middle), below[last]]))
    return np.concatenate(chains)


def _pairs(tree: BoneTree, chains: Array, roles: tuple[str, str, str]) -> _Pairs:
    """Find the best pairs of like chains on separate branches, as legs or as arms."""
    segments = tree.distances[chains[:, :2], chains[:, 1:]]
    lengths = segments.sum(1)
    costs = ratio_cost(segments[:, 0] / segments[:, 1], *_UPPER_TO_LOWER[roles])
    costs += _cauchy(_slacks(tree, chains[:, :2], chains[:, 1:]) / _SLACK_SPREAD).sum(1)
    # A hand or a foot is shorter than the bone before it, but has some length.
    beyond = tree.reaches[chains[:, 2]] / segments[:, 1]
    costs += _cauchy((beyond - 0.9).clip(0, 0.6) / 0.2) + 0.7 * (beyond == 0)
    for role, bones in zip(roles, chains.T, strict=True):
        costs += tree.name_costs(role)[bones]
    # A hand is where the fingers fork. Of bones in one place, the last has the rotations of all.
    tips = (tree.contains & (tree.reaches == 0)).sum(1).clip(1, 5)
    costs += 0.3 * np.log(5 / tips[chains[:, 2]]) - 1e-4 * tree.contains.sum(0)[chains].sum(1)
    costs -= 0.01 * tree.contains.sum(1).clip(0, 3)[chains[:, 2]]  # a foot, not its IK target
    best = (costs - _SMALLNESS_COST * np.log(lengths)).argsort()[:_MOST_LIMBS]
    chains, segments, lengths, costs = chains[best], segments[best], lengths[best], costs[best]

    related = tree.contains[np.ix_(chains[:, 0], chains[:, 0])]
    first, second = np.nonzero(np.triu(~related & ~related.T))
    lengths = (lengths[first] + lengths[second]) / 2
    widths = tree.distances[chains[first, 0], chains[second, 0]]
    costs = costs[first] + costs[second] + ratio_cost(widths / lengths, *_WIDTH_TO_LENGTH[roles])
    costs += ratio_cost(segments[first] / segments[second], *_LEFT_TO_RIGHT).sum(1)
    best = (costs - 2 * _SMALLNESS_COST * np.log(lengths)).argsort()[:_MOST_PAIRS]
    bones = np.stack([chains[first[best]], chains[second[best]]], 1)
    forks = np.array([tree.fork(*pair) for pair in bones[:, :, 0]], int)
    joined = forks >= 0
    return _Pairs(bones[joined], lengths[best][joined], costs[best][joined], forks[joined])
