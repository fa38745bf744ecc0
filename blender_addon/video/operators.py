"""The operators that move a person as a video's, and look through the video's camera."""

from pathlib import Path
from typing import BinaryIO, ClassVar

from bpy.props import IntProperty, StringProperty
from bpy.types import Context, Event, Object, Operator

from bodycast_core.formats.video_files import SUFFIXES
from bodycast_core.options import FOLDER_FPS, Footage, Playback

from ..backend.session import session
from ..backend.tasks import BackendTask, video_at, video_request
from ..jobs.edits import find_object
from ..person.operators import PersonFileOperator
from ..ui import viewport
from ..ui.properties import FORGET, HIDDEN, option_property, option_values, with_properties
from .background import view_over_video
from .keying import play_track
from .record import VideoRecord

_OPTIONS = ("start", "end", "in_place", "adapt", "focal_mm")


@with_properties({name: option_property(name) for name in _OPTIONS})
class BODYCAST_OT_follow_video(PersonFileOperator, Operator):
    """Move the selected person as someone moves in a video"""

    bl_idname = "bodycast.follow_video"
    bl_label = "Motion from Video"

    filepath: StringProperty(
        name="Video", description="Or a folder of frames", subtype="FILE_PATH", options=FORGET
    )
    filter_glob: StringProperty(
        default=";".join(f"*{suffix}" for suffix in sorted(SUFFIXES)), options=HIDDEN
    )
    person: IntProperty(
        name="Person",
        description="Whom to follow, counting from the most prominent",
        default=1,
        min=1,
        options=FORGET,
    )
    fps: IntProperty(
        name="Folder's Frame Rate",
        description="The rate of a folder of frames; a video has its own",
        default=round(FOLDER_FPS),
        min=1,
        options=FORGET,
    )

    def invoke(self, context: Context, event: Event) -> set[str]:
        return self.execute(context) if self.filepath else super().invoke(context, event)

    def act(self, context: Context, rig: Object) -> bool:
        chosen = option_values(self, _OPTIONS)
        footage = Footage(chosen.pop("start"), chosen.pop("end"), self.fps)
        fields = vars(footage) | {"person": self.person, "focal_mm": chosen.pop("focal_mm")}
        task = following(rig, video_at(self.filepath), fields, Playback(**chosen))
        if not self.is_pressed:
            for warning in session.run(task):
                self.report({"WARNING"}, warning)
            return False
        if view := viewport.own_view(context):
            viewport.open_sidebar(view)  # for the progress, and its Cancel
        session.start(task)
        return True


def following(rig: Object, video: Path, fields: dict, playback: Playback) -> BackendTask:
    (request, files), number = video_request("track", video, **fields), rig.session_uid

    def apply(context: Context, answer: list[BinaryIO]) -> list[str]:
        return play_track(context, find_object(number), answer[0].read(), video, request, playback)

    return BackendTask(request, files, apply, "Motion from Video")


class BODYCAST_OT_view_video(Operator):
    """Look through the video's camera. It becomes the scene's, and its size the render's"""

    bl_idname = "bodycast.view_video"
    bl_label = "View over Video"
    bl_options: ClassVar = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        record = VideoRecord.of(context.active_object)
        return record is not None and record.camera is not None

    def execute(self, context: Context) -> set[str]:
        record = VideoRecord.of(context.active_object)
        assert record is not None
        view_over_video(context, record.camera)
        return {"FINISHED"}
