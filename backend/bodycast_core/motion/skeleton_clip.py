"""The animation of any skeleton, as a BVH file or an armature holds it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..arrays import Array

MAX_BONES = 1000


@dataclass(frozen=True, eq=False)
class SkeletonClip:
    """N frames of B bones, parents first, in the file's own world and unit."""

    name: str  # for messages
    bones: tuple[str, ...]  # all different
    parents: tuple[int, ...]  # -1 for a root
    rest_heads: Array  # (B, 3), where all rotations are the identity
    heads: Array  # (B, N, 3)
    rotations: Array  # (B, N, 3, 3): global, from the rest pose
    fps: float

    def __len__(self) -> int:
        return self.heads.shape[1]

    def frames(self, which: slice | Array) -> "SkeletonClip":
        return replace(self, heads=self.heads[:, which], rotations=self.rotations[:, which])

    def sampled(self, count: int) -> "SkeletonClip":
        """Keep at most so many frames, evenly spread."""
        return self.frames(np.linspace(0, len(self) - 1, min(count, len(self))).astype(int))

    def save(self, path: Path) -> None:
        np.savez(path, **vars(self))

    @staticmethod
    def load(path: Path) -> "SkeletonClip":
        with np.load(path) as file:
            return SkeletonClip(
                str(file["name"]),
                tuple(file["bones"].tolist()),
                tuple(file["parents"].tolist()),
                file["rest_heads"],
                file["heads"],
                file["rotations"],
                float(file["fps"]),
            )


def unique_names(names: Iterable[str]) -> tuple[str, ...]:
    """Number the repeats of a name, as Blender does."""
    found: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for name in names:
        numbered = name
        while numbered in found:
            repeats[name] += 1
            numbered = f"{name}.{repeats[name]:03}"
        found[numbered] = None
    return tuple(found)
