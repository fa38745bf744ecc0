"""One edit of a video frame's pins. The frames round it follow once the pin is let go."""

import json

from bpy.types import Context

from bodycast_core.formats import wire

from ..backend.client import BackendJob
from ..backend.session import SLICE_SECONDS, session
from ..video.keying import replace_track
from ..video.record import VideoRecord


class FrameRefitter:
    """A `Refitter` for the current frame of a video."""

    def __init__(self, record: VideoRecord) -> None:
        self.record, self.edits = record, record.correction.edits
        self.is_dragging = False
        self._row = record.row
        self._job: BackendJob | None = None

    @property
    def stage(self) -> str:
        return self._job.progress.stage if self._job else ""

    def advance(self, _: Context) -> bool:
        """Work for a moment, and say whether the keys have caught up with `edits`."""
        if self.is_dragging:
            return False
        fields = self.record.fields
        if self._job is None:
            edits, body = (
                json.dumps(vars(self.edits), default=sorted),
                json.loads(fields["options"]),
            )
            request = wire.Request("pin", "video", frame=self._row, edits=edits, **body)
            self._job = session.new_job(request, [fields["track"]])
        if answer := self._job.advance(SLICE_SECONDS):
            self.close()
            replace_track(self.record, answer[0].read())
        return bool(answer)

    def finish(self) -> None:
        """Do nothing: the keys are in place."""

    def abandon(self, _: Context) -> None:
        self.close()

    def close(self) -> None:
        if self._job is not None:
            self._job.close()
            self._job = None
