"""Following one person from frame to frame, and finding the same one again when they are lost.

The network looks every few frames, and says whether it is still the same person. In between,
optical flow carries what it found, and MediaPipe's keypoints count if they agree with that.
"""

from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import JOINTS

from ..perception.dense import SHARED_JOINTS
from ..perception.keypoints import BODY, NAMES, indices
from ..perception.person_detection import tiles
from .appearance import Appearance
from .cues import twins_of
from .landmarks import LandmarkModels, Pose, region_round
from .looks import Look
from .optical_flow import Flow
from .patches import Pyramid, box_round, longer_side
from .search import Searcher

# Of `Appearance.distance`. With nobody else about, a change is the light's or the pose's.
_SAME, _SAME_ALONE = 1.5, 2.0
_SAME_LATER = 1.25  # after an absence anyone may come, and has many frames in which to match
_NEW_LOOKS, _SAME_NEW = 2, 3.5  # the first looks are often of someone half in, or unturned
_COAST_SECONDS = 0.4  # for which MediaPipe alone may hold someone whom the network misses
_NEARBY_SECONDS = 1.5
_FASTEST = 2.5  # a person's own sizes a second
_SEARCH_SECONDS = 0.4  # at least, between searches after that
_MOST_CANDIDATES = 4
_AGREEMENT = 0.07  # of the person's size: between MediaPipe's keypoints and the carried ones
_SMALL = 0.3  # of the frame's longer side: a search of the whole frame may miss such a person
_LEANING = np.radians(75)  # past which the network is shown the frame turned
_TILE, _TILE_STRIDE = 0.45, 0.7  # of the frame's longer side, and of a tile's
_AS_JOINTS, _AS_KEYPOINTS = [JOINTS.index(n) for n in SHARED_JOINTS], indices(*SHARED_JOINTS)
_TWINS = twins_of(tuple(SHARED_JOINTS))


@dataclass(frozen=True, eq=False)
class Sighting:
    """The person in one frame."""

    box: Array
    look: Look | None
    pose: Pose | None
    # (22, 5, 5) of each cell of the look before: its pixel in the frame before, its move since,
    # and that move's confidence. None if the person was not in that frame.
    flow: Array | None


@dataclass(frozen=True, eq=False)
class _Held:
    """The last look's findings, carried to a frame."""

    frame: Pyramid
    outline: Array  # (N, 2)
    joints: Array  # (27, 2)
    cells: Array  # (22, 5, 2)
    shown: Array  # (27,) which joints the look saw
    pose: Pose | None = None

    @staticmethod
    def of(frame: Pyramid, look: Look) -> "_Held":
        cues = look.cues
        shown = cues.joint_confidence[0] > 0.2
        return _Held(frame, look.outline, cues.joints[0], cues.cell_pixels[0], shown)

    @property
    def box(self) -> Array:
        """Box the carried cells, and the limbs that moved too fast for the flow."""
        pixels = self.outline
        if self.pose:
            body = self.pose.detection
            pixels = np.vstack([pixels, body.pixels[BODY][body.visibility[BODY] > 0.5]])
        return box_round(pixels, 0.025).clip(0, self.frame.size * 2)

    @property
    def region(self) -> Array:
        if self.pose:
            return self.pose.region
        keypoints = np.zeros((len(NAMES), 2))
        keypoints[_AS_KEYPOINTS] = self.joints[_AS_JOINTS]
        return region_round(keypoints)

    def carried(self, frame: Pyramid) -> tuple["_Held", Array]:
        """Move to the next frame. Also gives `Sighting.flow`."""
        flow = Flow.between(self.frame, frame, self.box)
        moves, confidence = flow.at(self.cells.reshape(-1, 2))
        confidence *= frame.shows(self.cells.reshape(-1, 2) + moves)
        record = np.column_stack([self.cells.reshape(-1, 2), moves, confidence])
        along = flow.at(self.outline)[0]
        shift = np.median(along, 0)
        moved = replace(
            self,
            frame=frame,
            outline=self.outline + along,
            joints=self.joints + np.where(self.shown[:, None], flow.at(self.joints)[0], shift),
            cells=self.cells + moves.reshape(self.cells.shape),
            pose=self.pose and replace(self.pose, region=self.pose.region + shift),
        )
        return moved, record.reshape(*self.cells.shape[:2], -1).astype(np.float32)

    def agrees_with(self, pose: Pose) -> bool:
        """Whether MediaPipe found this person, if perhaps with left and right exchanged."""
        found, shown = pose.detection.pixels[_AS_KEYPOINTS], self.shown[_AS_JOINTS]
        misses = np.linalg.norm([found, found[_TWINS]] - self.joints[_AS_JOINTS], axis=2).min(0)
        size = 2 * np.linalg.norm(self.region[1] - self.region[0])
        return bool(shown.any() and np.median(misses[shown]) < _AGREEMENT * size)


class Follower:
    """Takes a video's frames in order. `stride` frames pay for one pass of the network."""

    def __init__(
        self, searcher: Searcher, models: LandmarkModels, number: int, stride: float
    ) -> None:
        self._searcher, self._models, self._number, self._stride = searcher, models, number, stride
        self._held: _Held | None = None
        self._gallery: Appearance | None = None
        self._whole_views: Appearance | None = None  # those that the frame's edge did not cut
        self._last_box, self._last_time = np.zeros(4), -np.inf  # the time of the last good look
        self._company_time, self._may_have_left = -np.inf, False
        self._frames = self._looks = self._searches = 0
        self._next_pass, self._next_search = 0.0, -np.inf  # a frame's number, and a time
        self.most_people = 0  # that one frame showed, until the person was found

    def step(self, time: float, frame: Pyramid) -> Sighting | None:
        """Find the person in the next frame."""
        held, flow, look = None, None, None
        if self._held:
            held, flow = self._held.carried(frame)
        if self._frames >= self._next_pass:
            before = self._searcher.passes
            if held:
                held, look = self._confirmed(held, time)
            elif time >= self._next_search:
                look = self._searched(frame, time)
                held = _Held.of(frame, look) if look else None
            # The first frame's close search is free, or someone who then enters would be missed.
            passes = 1 if held or not self._frames else self._searcher.passes - before
            self._next_pass = max(self._next_pass, self._frames - 0.5) + passes * self._stride
        self._frames += 1
        if held is None or (held.box[2:] - held.box[:2]).min() < 8:
            self._held = None
            return None
        if look:
            self._remember(look, frame)
            self._company_time = time if look.has_company else self._company_time
            self._last_time, self._looks = time, self._looks + 1
        self._held = held = self._with_landmarks(held)
        self._last_box = held.box
        self._may_have_left = not frame.shows(box_round(held.outline, 0.05).reshape(2, 2)).all()
        return Sighting(held.box, look, held.pose, flow)

    def _remember(self, look: Look, frame: Pyramid) -> None:
        """Keep a view. Dark hair at the frame's edge can be read as a whole body, in black."""
        assert self._gallery
        view, is_whole = look.appearance, frame.shows(look.box.reshape(2, 2)).all()
        has_come_in = is_whole and self._whole_views is None and self._looks > 0
        self._gallery = view if has_come_in else self._gallery.with_view(view)
        if is_whole:
            self._whole_views = self._whole_views.with_view(view) if self._whole_views else view

    def _with_landmarks(self, held: _Held) -> _Held:
        pose = self._models.pose(held.frame, held.region, mirrored=self._frames % 2 == 1)
        return replace(held, pose=pose if pose and held.agrees_with(pose) else None)

    def _confirmed(self, held: _Held, time: float) -> tuple[_Held | None, Look | None]:
        """Look at whoever is held. They are let go if that is nobody, or someone else."""
        across, down = held.region[1] - held.region[0]
        lean = np.arctan2(across, -down)
        turns = round(lean / (np.pi / 2)) if abs(lean) > _LEANING else 0
        look = self._searcher.look(held.frame.rgb, held.box, self._looks % 2 == 1, turns)
        if look is None:
            coasts = held.pose and time - self._last_time < _COAST_SECONDS
            return held if coasts else None, None
        if not self._is_same(look, time):
            return None, None
        return replace(_Held.of(held.frame, look), pose=held.pose), look

    def _searched(self, frame: Pyramid, time: float) -> Look | None:
        self._searches += 1
        is_recent = time - self._last_time < _NEARBY_SECONDS
        self._next_search = time + (0 if is_recent else _SEARCH_SECONDS)
        if self._gallery is None:
            return self._first_sight(frame)
        region, side = np.array([0, 0, *frame.size]), longer_side(self._last_box)
        if is_recent:
            reach = 0.5 + _FASTEST * (time - self._last_time)
            region = box_round(self._last_box.reshape(2, 2), reach).clip(0, frame.size * 2)
        elif side < _SMALL * max(frame.size) and self._searches % 2:
            region = next(
                islice(cycle(tiles(frame.size, _TILE, _TILE_STRIDE)), self._searches // 2, None)
            )
        people = self._searcher.people(frame.rgb, region.astype(int), self._last_box)
        candidates = islice(people, _MOST_CANDIDATES)
        return next((look for look in candidates if self._is_same(look, time)), None)

    def _is_same(self, look: Look, time: float) -> bool:
        """Whether a look is of the person. The bar is lower where nobody else could be there."""
        assert self._gallery
        if self._held is None and time - self._last_time >= _NEARBY_SECONDS:
            return (self._whole_views or self._gallery).distance(look.appearance) < _SAME_LATER
        is_alone = time - self._company_time > _NEARBY_SECONDS and not look.has_company
        most = _SAME
        if (is_alone or self._held) and self._looks <= _NEW_LOOKS:
            most = _SAME_NEW
        elif is_alone and (self._held is not None or not self._may_have_left):
            most = _SAME_ALONE
        return self._gallery.distance(look.appearance) < most

    def _first_sight(self, frame: Pyramid) -> Look | None:
        """Take the person by their number. The first frame is searched closely too."""
        found: list[Look] = []
        every = tiles(frame.size, _TILE, _TILE_STRIDE)
        closer = every if self._searches == 1 else [every[self._searches % len(every)]]
        for region in (np.array([0, 0, *frame.size]), *closer):
            for look in self._searcher.people(frame.rgb, region):
                if not any(look.overlaps(other) for other in found):
                    found.append(look)
                if len(found) == self._number:
                    other = self._searcher.look(frame.rgb, look.box, mirrored=True)
                    self._gallery = (other or look).appearance  # the next look is mirrored too
                    return look
            self.most_people = max(self.most_people, len(found))
        return None
