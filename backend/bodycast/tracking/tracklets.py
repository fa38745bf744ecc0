"""Tracklets of the people who are not being followed: looks linked by place and appearance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bodycast_core.arrays import Array

from .appearance import SAME, Appearance
from .looks import Look
from .patches import longer_side

_LINKED_SECONDS = 3.5  # someone who was missed for longer starts anew
_COST_A_SIZE = 1.5  # of a move by a person's own size, beside `Appearance.distance` squared
_MOST_KEPT = 32


@dataclass(eq=False)
class Tracklet:
    """One unbroken stay of someone in the picture."""

    views: Appearance
    box: Array  # the last, and its time
    time: float
    first_box: Array
    first_time: float
    is_stranger: bool = False  # for certain
    is_rival: bool = False  # a stranger, or one of two who suited the person alike
    # Counts of looks: like the followed person, unlike them, and like them but for one limb.
    matches: int = 0
    misses: int = 0
    conflicts: int = 0

    @staticmethod
    def of(look: Look, time: float) -> "Tracklet":
        return Tracklet(look.appearance, look.box, time, look.box, time)

    def extend(self, look: Look, time: float) -> None:
        self.views, self.box, self.time = self.views.with_view(look.appearance), look.box, time

    def rule_out(self) -> None:
        self.is_stranger = self.is_rival = True

    def sizes_to(self, box: Array) -> float:
        """Measure the way from the last box's centre to another's, in the larger one's sides."""
        way = np.linalg.norm((box - self.box).reshape(2, 2).mean(0))
        return float(way / max(longer_side(box), longer_side(self.box)))

    def cost(self, look: Look) -> float:
        """Give the cost of linking a look to this: infinite if it is of someone else."""
        unlike = self.views.distance(look.appearance)
        return unlike**2 + _COST_A_SIZE * self.sizes_to(look.box) if unlike < SAME else np.inf


class Tracklets:
    """Everyone seen lately, and the last rivals."""

    def __init__(self) -> None:
        self.kept: list[Tracklet] = []

    def forget_places(self) -> None:
        """End every tracklet, so that only their looks still count."""
        for each in self.kept:
            each.time = -np.inf

    def linked(
        self, looks: Sequence[Look], time: float, missing: Tracklet | None = None
    ) -> list[Tracklet]:
        """Give each of one frame's looks its tracklet, the cheapest link first, or a new one.

        No stranger's takes a look that suits the `missing` person better.
        """
        live = [each for each in self.kept if time - each.time < _LINKED_SECONDS]
        costs = np.array([[each.cost(look) for each in live] for look in looks])
        if missing and costs.size:
            is_worse = costs > [[missing.cost(look)] for look in looks]
            costs[is_worse & [each.is_stranger for each in live]] = np.inf
        found = [Tracklet.of(look, time) for look in looks]
        while np.isfinite(costs).any():
            row, column = divmod(int(costs.argmin()), len(live))
            found[row], costs[row], costs[:, column] = live[column], np.inf, np.inf
            found[row].extend(looks[row], time)
        earlier = [each for each in self.kept if each.is_rival or each in live]
        self.kept = ([each for each in earlier if each not in found] + found)[-_MOST_KEPT:]
        return found
