"""Deciding whether someone is the followed person. In doubt, they are not.

Appearance alone cannot tell people who are dressed alike. So whoever was seen beside the person,
or came too soon from too far, stays a stranger for as long as their tracklet lasts.
"""

from collections.abc import Sequence

import numpy as np

from bodycast_core.arrays import Array

from ..perception.person_detection import box_iou
from .appearance import SAME, Appearance
from .looks import Look
from .patches import box_round
from .tracklets import Tracklet, Tracklets

NEARBY_SECONDS = 1.5  # for which someone who is lost is sought where they were
# Of `Appearance.distance`. With nobody else about, a change is the light's or the pose's.
_SAME_ALONE = 2.0
_SAME_LATER = 1.25  # after an absence anyone may come, and has many frames in which to match
_NEW_LOOKS, _SAME_NEW = 2, 3.5  # the first looks are often of someone half in, or unturned
_CLEARLY_NEARER = 0.25  # than to a rival, or than the next person is
_PROOF = 2  # looks: one may be misread
_NEAR_EDGE = 0.1  # of a person's size: they walk on between two looks
_WALKING = 1.0  # a person's own sizes a second


class Identity:
    """What is known of the followed person, and of everyone else."""

    def __init__(self, first: Look, time: float, size: tuple[int, int]) -> None:
        self.person, self.looks = Tracklet.of(first, time), 0
        self._size = np.array(size)
        self._whole_views: Appearance | None = None  # those that the frame's edge did not cut
        self._others, self._company_time = Tracklets(), -np.inf
        self._has_crossed = False  # since the last look
        self._strangers_come = False  # someone else has entered while the person was away

    @property
    def is_glimpse(self) -> bool:
        """Whether only a part was seen, and briefly: too little to know anyone again by."""
        return self.looks <= _NEW_LOOKS and self._whole_views is None

    def remember(self, look: Look, time: float) -> None:
        """Keep a view. Dark hair at the frame's edge can be read as a whole body, in black."""
        view, is_whole = look.appearance, not self._cut_by(look.box).any()
        self.person.extend(look, time)
        if is_whole and self._whole_views is None and self.looks:
            self.person.views = view
        if is_whole:
            self._whole_views = self._whole_views.with_view(view) if self._whole_views else view
        self._company_time = time if look.has_company else self._company_time
        self.looks, self._has_crossed = self.looks + 1, False

    def remember_bystanders(self, looks: Sequence[Look], time: float) -> None:
        """Keep the people who are seen at the same time as the person."""
        for tracklet in self._others.linked(looks, time):
            tracklet.rule_out()

    def lose_in_crossing(self) -> None:
        """Note that two people part who were read as one. Their places do not say who is who."""
        self._has_crossed = True
        self._others.forget_places()

    def continues(self, look: Look, time: float, is_held: bool = True) -> bool:
        """Whether a look, soon after the last, is of the person. Alone, they may change more."""
        is_alone = time - self._company_time > NEARBY_SECONDS and not look.has_company
        most = SAME
        if (is_alone or is_held) and self.looks <= _NEW_LOOKS:
            most = _SAME_NEW
        elif is_alone and (is_held or not self._edges_near.any()):
            most = _SAME_ALONE
        return self.person.views.distance(look.appearance) < most

    def found_among(self, looks: Sequence[Look], time: float) -> Look | None:
        """Choose the lost person among one frame's people, if one of them surely is."""
        tracklets = self._others.linked(looks, time, self.person)
        rivals = [each for each in self._others.kept if each.is_rival and each not in tracklets]
        suited = {
            tracklet: look
            for look, tracklet in zip(looks, tracklets, strict=True)
            if not tracklet.is_stranger and self._is_person(look, tracklet, rivals)
        }
        unlike = {each: self.person.views.distance(suited[each].appearance) for each in suited}
        best = [each for each in suited if unlike[each] < _clear_of(min(unlike.values()))]
        if len(best) == 1:
            self._others.kept.remove(best[0])
            return suited[best[0]]
        for each in best:
            each.is_rival = True
        return None

    def _is_person(self, look: Look, tracklet: Tracklet, rivals: list[Tracklet]) -> bool:
        """Judge a tracklet by its newest look. `rivals` are those who are out of sight."""
        person = self.person
        is_elsewhere = self._came_another_way(tracklet.first_box)
        away_seconds = tracklet.first_time - person.time
        if is_elsewhere and person.sizes_to(tracklet.first_box) > _WALKING * away_seconds:
            tracklet.rule_out()
            return False
        is_recent = tracklet.time - person.time < NEARBY_SECONDS
        if is_recent and not (is_elsewhere or self._has_crossed):
            return self.continues(look, tracklet.time, is_held=False)
        unlike = self._tally(look.appearance, tracklet)
        return (
            unlike < _SAME_LATER
            and tracklet.matches - tracklet.conflicts >= (_PROOF if is_elsewhere else 1)
            and not (tracklet.is_stranger or (is_elsewhere and self._strangers_come))
            and all(e.views.distance(look.appearance) > _clear_of(unlike) for e in rivals)
        )

    def _tally(self, view: Appearance, tracklet: Tracklet) -> float:
        """Count a view for or against a tracklet, and give its distance from the person's."""
        unlike = (self._whole_views or self.person.views).distance(view)
        if self.person.views.differs_in_a_limb(view):
            tracklet.conflicts += 1
        elif unlike > _SAME_ALONE:  # which may be the light's doing, so it condemns nobody
            tracklet.misses += 1
        elif unlike < _SAME_LATER:
            tracklet.matches += 1
        if tracklet.conflicts >= _PROOF:
            tracklet.rule_out()
        self._strangers_come |= tracklet.misses + tracklet.conflicts >= _PROOF
        return unlike

    def _came_another_way(self, box: Array) -> bool:
        """Whether the person left by an edge, and a box lies neither there nor on their last."""
        last = self.person.box
        exits = self._edges_near & self._halves(last)
        is_there = (exits & self._halves(box)).any() or box_iou(last[None], box[None]) > 0
        return bool(exits.any() and not is_there)

    @property
    def _edges_near(self) -> Array:
        """(4,) the frame's edges by which the person may have left since their last look."""
        return self._cut_by(box_round(self.person.box.reshape(2, 2), _NEAR_EDGE))

    def _cut_by(self, box: Array) -> Array:
        """(4,) whether a box passes the frame's left, top, right and bottom."""
        return np.concatenate([box[:2] < 0, box[2:] >= self._size])

    def _halves(self, box: Array) -> Array:
        """(4,) whether a box lies wholly in the frame's left, top, right and bottom half."""
        return np.concatenate([box[2:] < self._size / 2, box[:2] > self._size / 2])


def _clear_of(distance: float) -> float:
    """Give the distance that the second-best match must pass, for the best one to be sure."""
    return max(distance + _CLEARLY_NEARER, _SAME_LATER)
