"""Mapping a whole humanoid: its limbs first, then its sides, trunk, head, toes and fingers."""

import numpy as np

from ...arrays import Array
from ...body.skeleton import SIDES
from ...errors import BodycastError
from ...geometry.rotations import unit
from ..cmu import CMU_WRISTS, is_cmu
from ..skeleton_clip import SkeletonClip
from .bone_map import ARM, LEG, BoneMap
from .bone_tree import BoneTree, candidate_trees, drifts
from .fingers import find_fingers
from .limbs import Limbs, find_limbs, ratio_cost

_MOST_COST = 16.0  # of the limbs; at half of it, a mapping is doubtful
_CLEAR_MARGIN = 2.0
_CLEAR_BEND = 0.1  # a sine that tells front from back
# In leg lengths, with the spread of the logarithm.
_HEAD_ABOVE_SHOULDERS, _TOES_FROM_ANKLE = (0.21, 0.3), (0.17, 0.3)
_HEAD_COST_BY_CHILDREN = (0.6, 1.2, 0.0, -1.0)  # a neck has one; a face has many
_SPINE_SHARES = {"spine1": 0.3, "spine2": 0.6}  # mid-bone, of the way from hips to shoulders


class NoHumanoidError(BodycastError):
    """A skeleton in which no person was found."""


def map_bones(clip: SkeletonClip) -> BoneMap:
    """Find the person in a skeleton by its structure and proportions, with names as hints."""
    found = [(tree, limbs) for tree in candidate_trees(clip) if (limbs := find_limbs(tree))]
    if not found:
        raise _no_humanoid(clip, "it has no two legs and two arms on a spine")
    # A mended hierarchy must be clearly better than the file's own.
    tree, limbs = found[-1] if found[-1][1].cost < found[0][1].cost - 1 else found[0]
    if _is_on_all_fours(tree, limbs):
        raise _no_humanoid(clip, "it stands on four legs")
    if limbs.cost > _MOST_COST:
        raise _no_humanoid(clip, "nothing in it has a person's proportions")

    legs, arms, side_confidence = _left_first(tree, limbs)
    bones = _trunk(tree, limbs)
    for side, sign, leg, arm in zip(SIDES, (1, -1), legs, arms, strict=True):
        own = dict(zip(LEG + ARM, [*leg, *arm], strict=True))
        if collars := tree.path(tree.fork(*arms[:, 0]), arm[0])[:-1]:
            own["collar"] = min(collars, key=lambda bone: tree.hints[bone].cost("collar"))
        if (toes := _toes(tree, leg[2], limbs.leg_length)) is not None:
            own["foot"] = toes
        if not is_cmu(clip):  # its fingers were never captured
            own |= find_fingers(tree, arm[2])
        for bone in tree.below(bones["head"]) if "head" in bones else ():
            if tree.hints[bone].suggests("eye") and tree.hints[bone].side == sign:
                own.setdefault("eye_smplhf", bone)
            elif tree.hints[bone].suggests("jaw") and not tree.hints[bone].side:
                bones.setdefault("jaw", bone)
        bones |= {f"{side}_{joint}": bone for joint, bone in own.items()}
    names = {joint: tree.names[bone] for joint, bone in bones.items()}
    if is_cmu(clip):
        names |= {joint: b for joint, end in CMU_WRISTS.items() for b in clip.bones if end in b}
    confidence, weakest_point = min(
        (1 - limbs.cost / _MOST_COST, "Its proportions are unusual for a person."),
        (limbs.margin / _CLEAR_MARGIN, "Other bones would make limbs nearly as well."),
        (side_confidence, "Its left and right may be the other way round."),
        (1.0 if "head" in bones else 0.4, "No head was found."),
    )
    return BoneMap(names, float(max(confidence, 0)), weakest_point if confidence < 1 else "")


def _no_humanoid(clip: SkeletonClip, reason: str) -> NoHumanoidError:
    return NoHumanoidError(
        f"The skeleton of {clip.name} is no humanoid: {reason}. "
        "If it is one after all, give a bone mapping."
    )


def _is_on_all_fours(tree: BoneTree, limbs: Limbs) -> bool:
    """Tell whether all limbs point one way, across the trunk, at rest and in most frames."""
    heads = np.concatenate([tree.rest_heads[:, None], tree.heads], 1)
    legs, arms = heads[limbs.legs].mean(0), heads[limbs.arms].mean(0)
    trunk, leg, arm = unit(np.stack([arms[0] - legs[0], legs[2] - legs[0], arms[2] - arms[0]]))
    stands = (abs((trunk * leg).sum(1)) < 0.6) & ((leg * arm).sum(1) > 0.7)
    return bool(stands[0] and stands[1:].mean() > 0.5)


def _left_first(tree: BoneTree, limbs: Limbs) -> tuple[Array, Array, float]:
    """Order the (2, 3) legs and arms by the way that knees bend and feet point; and how surely."""
    legs, arms = limbs.legs, limbs.arms
    across, shoulders = (unit(tree.heads[a[0]] - tree.heads[b[0]]) for a, b in (legs, arms))
    if (across * shoulders).sum() < 0:
        arms = arms[::-1]
    bend = 0.0
    for leg in legs:
        thigh, shin = unit(np.diff(tree.heads[leg], axis=0))
        foot = unit((tree.heads[tree.contains[leg[2]]] - tree.heads[leg[2]]).sum(0))
        bend += ((np.cross(thigh, shin) + np.cross(foot, shin)) * across).sum(1).mean() / 2
    sides = np.array([hint.side for hint in tree.hints])[np.hstack([legs, arms])]
    named = (sides[0] - sides[1]).mean() / 2
    seen = np.clip(bend / _CLEAR_BEND, -2, 2)
    vote = seen + 1.6 * named  # so that clear geometry wins over the names, but with a doubt
    return (legs, arms, abs(vote)) if vote >= 0 else (legs[::-1], arms[::-1], abs(vote))


def _trunk(tree: BoneTree, limbs: Limbs) -> dict[str, int]:
    hips, shoulders = limbs.legs[:, 0], limbs.arms[:, 0]
    chest = tree.fork(*shoulders)
    pelvis = _pelvis(tree, limbs, chest)
    spine = tree.path(pelvis, chest) or [chest]
    bones = {"pelvis": pelvis}
    if (head := _head(tree, limbs, chest)) is not None:
        bones["head"] = head
        necks = [b for b in tree.path(pelvis, head)[:-1] if tree.hints[b].suggests("neck")]
        if necks := necks or tree.path(chest, head)[:-1]:
            bones["neck"] = necks[0]
            # Biped hangs the collarbones on the neck.
            spine = [bone for bone in spine if not tree.contains[necks[0], bone]] or spine
    bones["spine3"] = spine[-1]
    if len(spine) == 3:
        return bones | {"spine1": spine[0], "spine2": spine[1]}
    low, high = tree.heads[hips].mean(0), tree.heads[shoulders].mean(0)
    lowest = np.median(((tree.heads[spine[0]] - low) * unit(high - low)).sum(1))
    heights = lowest + tree.depths[spine] - tree.depths[spine[0]]
    shares = heights / (
        heights[-1] + np.median(np.linalg.norm(high - tree.heads[spine[-1]], axis=1))
    )
    for joint, share in _SPINE_SHARES.items():
        bones[joint] = spine[max(int((shares < share).sum()) - 1, 0)]
    return bones


def _pelvis(tree: BoneTree, limbs: Limbs, chest: int) -> int:
    """Choose the bone that the legs fork from, unless the rig has its pelvis beside that."""
    hip, near = limbs.legs[0, 0], 1e-3 * limbs.leg_length
    fork = tree.fork(*limbs.legs[:, 0])
    # MakeHuman's spine and half pelvises start in one point, on a root that lies elsewhere.
    half, spine = tree.path(fork, hip)[0], tree.path(fork, chest)[0]
    if half != hip and tree.distances[half, spine] < near < tree.distances[fork, spine]:
        return spine
    # 3ds Max's Biped hangs the thighs on the spine, and moves them with the bone before it.
    if (above := tree.parents[fork]) >= 0:
        both = [fork, above]
        own, parents = drifts(tree.heads[both], tree.rotations[both], tree.heads[hip])
        return above if parents < own - near else fork
    return fork


def _head(tree: BoneTree, limbs: Limbs, chest: int) -> int | None:
    """Choose the bone that is a neck's length above the shoulders, or that carries a face."""
    hips, shoulders = (tree.heads[pair[:, 0]].mean(0) for pair in (limbs.legs, limbs.arms))
    on_arms = tree.contains[[tree.path(chest, arm)[0] for arm in limbs.arms[:, 0]]].any(0)
    across = unit(np.subtract(*tree.heads[limbs.arms[:, 0]]))
    costs = {}
    for bone in tree.below(chest):
        hint, offsets = tree.hints[bone], (tree.heads[bone] - shoulders) / limbs.leg_length
        upward = np.median((unit(offsets) * unit(shoulders - hips)).sum(1))
        if on_arms[bone] or hint.is_end or not (upward > 0.3 or hint.suggests("head")):
            continue
        own = [child for child in tree.children[bone] if not tree.is_loose[child]]
        children = [child for child in own if not tree.hints[child].is_end]
        path = tree.path(chest, bone)
        is_on_face = any(tree.is_loose[each] for each in path[1:]) or any(
            sum(not tree.is_loose[child] for child in tree.children[each]) > 2
            for each in path[:-1]
        )
        costs[bone] = (
            ratio_cost(np.median(np.linalg.norm(offsets, axis=1)), *_HEAD_ABOVE_SHOULDERS)
            + 2 * (1 - upward)
            + 2 * abs(np.median((unit(offsets) * across).sum(1)))
            + 3 * hint.cost("head")
            + 2 * (is_on_face or hint.side != 0)
            + _HEAD_COST_BY_CHILDREN[min(len(children), 3)]
            - 0.6 * (not children and bool(own))  # it has only its end
        )
    return min(costs, key=costs.__getitem__, default=None)


def _toes(tree: BoneTree, ankle: int, leg_length: float) -> int | None:
    costs = ratio_cost(tree.distances[ankle] / leg_length, *_TOES_FROM_ANKLE)
    costs += tree.name_costs("foot") + 0.5 * (tree.reaches == 0)
    bones = [bone for bone in tree.below(ankle) if costs[bone] < 3 and not tree.hints[bone].is_end]
    bones = [bone for bone in bones if costs[bone] < costs[bones].min() + 0.5]
    return min(bones, key=lambda bone: tree.distances[bone, bones].sum(), default=None)  # mid-foot
