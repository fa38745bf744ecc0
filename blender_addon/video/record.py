"""What an action keeps of the video that it came from, so that any frame can be pinned later."""

import hashlib
import io
import json
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from bodycast_core.errors import BodycastError
from bodycast_core.motion.track import Track
from bodycast_core.options import Playback
from bodycast_core.records.pins import Correction, Edits

from ..person import rigify
from ..person.importer import ScenePerson

VIDEO = "_bodycast_video"  # of the action; and of its camera, where it holds the record's "id"

_tracks: dict[str, Track] = {}  # the last one read, by its digest: every redraw asks


@dataclass(frozen=True)
class VideoRecord:
    """The track behind the action that a person plays. Undo and saving cover it."""

    rig: Object

    @staticmethod
    def of(member: Object | None) -> "VideoRecord | None":
        person = ScenePerson.of(member)
        playing = person and person.rig.animation_data
        if person and playing and playing.action and VIDEO in playing.action:
            return VideoRecord(person.rig)
        return None

    @property
    def fields(self) -> Any:
        """Its "id", "first_frame" and "fps", and as JSON its "playback" and "options"."""
        return self.rig.animation_data.action[VIDEO]

    @property
    def playback(self) -> Playback:
        return Playback(**json.loads(self.fields["playback"]))

    @property
    def track(self) -> Track:
        if (digest := self.fields["digest"]) not in _tracks:
            _tracks.clear()
            _tracks[digest] = Track.load(io.BytesIO(self.fields["track"]), with_evidence=False)
        return _tracks[digest]

    def keep_track(self, content: bytes) -> None:
        self.fields.pop("track", None)  # bytes that replace others are cut at their first zero
        self.fields.update({"track": content, "digest": hashlib.sha256(content).hexdigest()})

    @property
    def camera(self) -> Object | None:
        own = (each for each in self.rig.children if each.get(VIDEO) == self.fields["id"])
        return next((each for each in own if each.users_collection), None)

    def time_at(self, frame: float) -> float:
        """The video's time at a frame of the scene."""
        elapsed = (frame - self.fields["first_frame"]) / self.fields["fps"]
        return float(self.track.times[0] + elapsed)

    def frame_of(self, row: int) -> int:
        """The scene's frame that is nearest to a row of the track."""
        elapsed = self.track.times[row] - self.track.times[0]
        return round(self.fields["first_frame"] + elapsed * self.fields["fps"])

    @property
    def row(self) -> int:
        """The track's row at the current frame. One with pins is preferred to its neighbours."""
        track, frame = self.track, bpy.context.scene.frame_current
        nearest = int(np.abs(track.times - self.time_at(frame)).argmin())
        return next((row for row in track.edits if self.frame_of(row) == frame), nearest)

    @property
    def correction(self) -> Correction:
        """The current frame, as a photo's fit. What was found is the body as it was solved."""
        track, row = self.track, self.row
        edits = track.edits.get(row, Edits())
        found = Edits(swapped=edits.swapped).applied_to(track.keypoints(row))  # showing undoes it
        body = track.params(row), track.model_digest, track.scale
        return Correction(track.camera, *body, found, track.warnings, edits)

    def obstacle(self) -> str | None:
        """Why frames cannot be pinned now."""
        try:
            times = self.track.times
        except BodycastError as error:
            return str(error)
        if self.camera is None:
            return "Pins need the video's camera, parented to the person's armature."
        if not (self.rig.is_editable and self.rig.animation_data.action.is_editable):
            return "Pins cannot change a linked person."
        if rigify.is_driven(self.rig):
            return "Pins cannot pose a control rig. Untick Use Control Rig first."
        first, last = self.frame_of(0), self.frame_of(len(times) - 1)
        if not first <= bpy.context.scene.frame_current <= last:
            return f"The video plays from frame {first} to {last}."
        return None
