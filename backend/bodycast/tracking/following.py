"""Following one person from frame to frame, and finding the same one again when they are lost.

The network looks every few frames, and says whether it is still the same person. In between,
optical flow carries what it found, and MediaPipe's keypoints count if they agree with that.
While it looks, those two go on ahead, so that neither waits for the other.
"""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from bodycast_core.arrays import Array

from ..perception.person_detection import box_iou, tiles
from .held import Held
from .identity import NEARBY_SECONDS, Identity
from .landmarks import LandmarkModels, Pose
from .looks import Look
from .optical_flow import Flow
from .patches import Pyramid, box_round, longer_side
from .search import Searcher

_COAST_SECONDS = 0.4  # for which MediaPipe alone may hold someone whom the network misses
_FASTEST = 2.5  # a person's own sizes a second
_SEARCH_SECONDS = 0.4  # at least, between searches of the whole frame
_CENSUS_SECONDS, _CENSUS_SIZES = 1.5, 2.0  # how often, and how far round, bystanders are sought
_MOST_CANDIDATES = 4
_SMALL = 0.3  # of the frame's longer side: a search of the whole frame may miss such a person
_TILE, _TILE_STRIDE = 0.45, 0.7  # of the frame's longer side, and of a tile's
_AS_EXPECTED = 0.7  # the overlap of a look's box with the carried one, for the work ahead to hold


@dataclass(frozen=True, eq=False)
class Sighting:
    """The person in one frame."""

    box: Array
    look: Look | None
    pose: Pose | None
    # (22, 5, 5) of each cell of the look before: its pixel in the frame before, its move since,
    # and that move's confidence. None if the person was not in that frame.
    flow: Array | None


class Follower:
    """Takes a video's frames in order. `stride` frames pay for one pass of the network."""

    def __init__(
        self,
        searcher: Searcher,
        models: LandmarkModels,
        number: int,
        stride: float,
        looker: Executor,
    ) -> None:
        self._searcher, self._models, self._number, self._stride = searcher, models, number, stride
        self._looker = looker
        self._held: Held | None = None
        self._identity: Identity | None = None
        self._ahead: dict[int, tuple[Flow, Pose | None]] = {}  # by a frame's number
        self._last_box, self._searches = np.zeros(4), 0
        self._frame, self._next_pass = -1, 0.0  # frames' numbers
        self._next_search = self._next_census = -np.inf  # times
        self.first_frame = 0  # of the person: any sighting before was a glimpse, of anyone
        self.most_people = 0  # that one frame showed, until the person was found

    def step(
        self, time: float, frame: Pyramid, upcoming: Iterable[Pyramid] = ()
    ) -> Sighting | None:
        """Find the person in the next frame. `upcoming` are those after it, to work ahead on."""
        self._frame += 1
        held, flow, look = None, None, None
        if self._held:
            held, flow = self._advanced(self._held, frame, self._frame)
            del self._ahead[self._frame]
        if self._frame >= self._next_pass:
            due, before = max(self._next_pass, self._frame - 0.5), self._searcher.passes
            self._next_pass = due + self._stride
            if held:
                held, look = self._confirmed(held, time, upcoming)
            elif time >= self._next_search:
                look = self._searched(frame, time)
                held = self._posed(Held.of(frame, look)) if look else None
            # The first frame's close search is free, or someone who then enters would be missed.
            if self._frame and not (held or self._held):
                self._next_pass = due + (self._searcher.passes - before) * self._stride
        if held is None or held.is_gone:
            self._held, self._ahead = None, {}
            if self._identity and self._identity.is_glimpse:
                self._identity = None
            return None
        if look:
            assert self._identity
            self._identity.remember(look, time)
        self._held, self._last_box = held, held.box
        return Sighting(held.box, look, held.pose, flow)

    def _advanced(self, held: Held, frame: Pyramid, number: int) -> tuple[Held, Array]:
        """Carry the person into a frame, by the flow and the pose that may be there already."""
        if number in self._ahead:
            flow, pose = self._ahead[number]
            held, record = held.carried(frame, flow)
        else:
            flow = Flow.between(held.frame, frame, held.box)
            held, record = held.carried(frame, flow)
            pose = self._pose(held, number)
            self._ahead[number] = flow, pose
        return held.with_pose(pose), record

    def _pose(self, held: Held, number: int) -> Pose | None:
        return self._models.pose(held.frame, held.region, mirrored=number % 2 == 0)

    def _posed(self, held: Held) -> Held:
        return held.with_pose(self._pose(held, self._frame))

    def _confirmed(
        self, held: Held, time: float, upcoming: Iterable[Pyramid]
    ) -> tuple[Held | None, Look | None]:
        """Look at whoever is held. They are let go if that is nobody, or someone else."""
        identity, frame = self._identity, held.frame
        assert identity
        looking = self._looker.submit(
            self._searcher.look, frame.rgb, held.box, identity.looks % 2 == 1, held.turns
        )
        self._work_ahead(held, upcoming)
        others = self._bystanders(held, time)
        if (look := looking.result()) is None:
            coasts = held.pose and time - identity.person.time < _COAST_SECONDS
            return held if coasts else None, None
        if look.is_two:
            identity.lose_in_crossing()
            return None, None
        if not identity.continues(look, time):
            return None, None
        identity.remember_bystanders([e for e in others if not e.overlaps(look.outline)], time)
        seen = Held.of(frame, look).with_pose(held.pose)
        if not seen.pose or box_iou(seen.box[None], held.box[None]) < _AS_EXPECTED:
            self._ahead.clear()
        return seen if seen.pose else self._posed(seen), look

    def _work_ahead(self, held: Held, upcoming: Iterable[Pyramid]) -> None:
        """Find the flow and the pose up to the next look's frame, while the pose is to be had."""
        numbers = range(self._frame + 1, int(np.ceil(self._next_pass)) + 1)
        for number, frame in zip(numbers, upcoming, strict=False):
            if not held.pose or held.is_gone:
                break
            held = self._advanced(held, frame, number)[0]

    def _bystanders(self, held: Held, time: float) -> list[Look]:
        """Look at the people round the person, if it is time to."""
        if time < self._next_census:
            return []
        self._next_census = time + _CENSUS_SECONDS
        region = _region_round(held.box, _CENSUS_SIZES, held.frame)
        people = self._searcher.people_beside(held.frame.rgb, region, held.box)
        return [e for e in islice(people, _MOST_CANDIDATES - 1) if not e.overlaps(held.outline)]

    def _searched(self, frame: Pyramid, time: float) -> Look | None:
        self._searches += 1
        lost_seconds = time - self._identity.person.time if self._identity else np.inf
        is_recent = lost_seconds < NEARBY_SECONDS
        self._next_search = time + (0 if is_recent else _SEARCH_SECONDS)
        if self._identity is None:
            return self._first_sight(frame, time)
        region, side = np.array([0, 0, *frame.size]), longer_side(self._last_box)
        if is_recent:
            region = _region_round(self._last_box, 0.5 + _FASTEST * lost_seconds, frame)
        elif side < _SMALL * max(frame.size) and self._searches % 2:
            region = next(
                islice(cycle(tiles(frame.size, _TILE, _TILE_STRIDE)), self._searches // 2, None)
            )
        people = self._searcher.people(frame.rgb, region, self._last_box)
        return self._identity.found_among(_distinct(islice(people, _MOST_CANDIDATES)), time)

    def _first_sight(self, frame: Pyramid, time: float) -> Look | None:
        """Take the person by their number. The first frame is searched closely too."""
        found: list[Look] = []
        every = tiles(frame.size, _TILE, _TILE_STRIDE)
        closer = every if self._searches == 1 else [every[self._searches % len(every)]]
        for region in (np.array([0, 0, *frame.size]), *closer):
            for look in self._searcher.people(frame.rgb, region):
                found = _distinct([*found, look])
                if len(found) == self._number:
                    other = self._searcher.look(frame.rgb, look.box, mirrored=True)
                    self._identity = Identity(other or look, time, frame.size)  # as the next look
                    self.first_frame = self._frame
                    return look
            self.most_people = max(self.most_people, len(found))
        return None


def _region_round(box: Array, sizes: float, frame: Pyramid) -> Array:
    return box_round(box.reshape(2, 2), sizes).clip(0, frame.size * 2).astype(int)


def _distinct(looks: Iterable[Look]) -> list[Look]:
    """Keep the first look at each person of one frame."""
    kept: list[Look] = []
    for look in looks:
        if not any(look.overlaps(other.outline) for other in kept):
            kept.append(look)
    return kept
