"""What a bone's name suggests about its role. Geometry decides; names only tip the balance."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# The first pattern that matches counts. Rigs disagree on "foot", "leg" and "shoulder".
_ROLES = {
    "thumb": "thumb",
    "index": "index",
    "middle|mid$": "middle",
    "ring": "ring",
    "pinky|little|small": "pinky",
    "finger|carpal|palm": "finger",
    "toe|ball$": "foot",
    "ankle": "ankle",
    "foot": "ankle foot",
    "thigh|up(per)?leg|femur": "hip",
    "knee|shin|calf|low(er)?leg|tibia": "knee",
    "leg": "hip knee",
    "hip": "hip pelvis",
    "forearm|low(er)?arm|elbow|radius": "elbow",
    "clav|collar": "collar",
    "shoulder|shldr": "collar shoulder",
    "arm(?!ature|or)|humerus": "shoulder",
    "hand|wrist": "wrist",
    "neck": "neck",
    "(?<!fore)head": "head",
    "^(lower)?jaw$": "jaw",
    "^(face)?eye(smplhf)?$": "eye",
    "pelvis|butt": "pelvis",
}
_HELPER_WORDS = {"twist", "roll", "ik", "pole", "target", "share", "breast", "heel"}
_HELPER_WORDS |= {"hair", "skirt", "tail", "cape", "sec", "weapon", "prop"}
_END_WORDS = {"end", "nub", "site", "top"}
_SIDE_WORDS = {"l": 1, "left": 1, "r": -1, "right": -1}
_HINT_COST = 1.5


@dataclass(frozen=True)
class NameHint:
    roles: frozenset[str]  # joint names without a side, or a finger's name
    side: int  # +1 for left, -1 for right, 0 if it is not said
    is_helper: bool
    is_end: bool  # it only marks where its parent ends

    def cost(self, role: str) -> float:
        """Score the bone for a role: negative if its name suits it, positive if not."""
        if self.is_helper or self.is_end:
            return _HINT_COST
        return 0.0 if not self.roles else -_HINT_COST if role in self.roles else _HINT_COST

    def suggests(self, role: str) -> bool:
        return self.cost(role) < 0


def name_hints(bones: Sequence[str]) -> list[NameHint]:
    """Read each name, without its namespace and the words that nearly all of them share."""
    names = [[word.lower() for word in _WORD.findall(bone.rpartition(":")[2])] for bone in bones]
    counts = Counter(word for words in names for word in set(words))
    return [_hint([word for word in words if counts[word] < 0.8 * len(bones)]) for words in names]


def _hint(words: list[str]) -> NameHint:
    stem = "".join(word for word in words if word not in _SIDE_WORDS)
    roles = next((roles for pattern, roles in _ROLES.items() if re.search(pattern, stem)), "")
    return NameHint(
        frozenset(roles.split()),
        next((_SIDE_WORDS[word] for word in reversed(words) if word in _SIDE_WORDS), 0),
        not _HELPER_WORDS.isdisjoint(words),
        not _END_WORDS.isdisjoint(words),
    )
