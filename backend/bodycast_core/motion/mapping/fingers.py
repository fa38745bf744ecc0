"""Finding the fingers under a wrist."""

from ...body.skeleton import FINGERS
from .bone_tree import BoneTree

_KNUCKLE_SHARE = 0.42  # of the way from the wrist to the last joint; a metacarpal starts before it


def find_fingers(tree: BoneTree, wrist: int) -> dict[str, int]:
    """Give bones by names such as `index1`. Without names, only a hand of five is read."""
    chains = [_unbranched(tree, wrist, tip) for tip in tree.below(wrist) if not tree.children[tip]]
    chains = [chain for chain in chains if len(_jointed(tree, chain)) > 1]
    fingers = {
        finger: chain
        for chain in sorted(chains, key=len)
        for finger in FINGERS
        if tree.hints[_jointed(tree, chain)[-1]].suggests(finger)
    }
    if not fingers and len(chains) == len(FINGERS):
        # Counted from the tip, as only some rigs have metacarpals.
        thumb = min(chains, key=lambda chain: tree.depths[chain[-3:][0]])
        others = [chain for chain in chains if chain is not thumb]
        others.sort(key=lambda chain: tree.distances[thumb[1], _links(tree, wrist, chain)[0]])
        fingers = dict(zip(("index", "middle", "ring", "pinky"), others, strict=True))
        fingers["thumb"] = thumb
    return {
        f"{finger}{link}": bone
        for finger, chain in fingers.items()
        for link, bone in enumerate(
            _jointed(tree, chain if finger == "thumb" else _links(tree, wrist, chain))[:3], 1
        )
    }


def _unbranched(tree: BoneTree, wrist: int, tip: int) -> list[int]:
    """List the bones that lead to this tip and to no other."""
    chain = [tip]
    while (parent := tree.parents[chain[0]]) != wrist and len(tree.children[parent]) == 1:
        chain.insert(0, parent)
    return chain


def _jointed(tree: BoneTree, chain: list[int]) -> list[int]:
    return [bone for bone in chain if not tree.hints[bone].is_end]


def _links(tree: BoneTree, wrist: int, chain: list[int]) -> list[int]:
    """Drop a finger's metacarpal."""
    shortest = _KNUCKLE_SHARE * (tree.depths[_jointed(tree, chain)[-1]] - tree.depths[wrist])
    return [bone for bone in chain if tree.depths[bone] - tree.depths[wrist] >= shortest]
