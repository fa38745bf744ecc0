"""The operators that create people, and choose their photos."""

from pathlib import Path
from typing import ClassVar

from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    IntProperty,
    StringProperty,
)
from bpy.types import Context, Event, Operator, OperatorFileListElement

from bodycast_core.errors import BodycastError
from bodycast_core.formats import photo_files, video_files

from ..backend.session import session
from ..ui.properties import (
    FORGET,
    HIDDEN,
    KIND,
    PHOTO_FILTER,
    REQUEST_OPTIONS,
    USE_CAMERA,
    option_property,
    with_properties,
)
from .tasks import EVERYONE, VIDEO_OPTIONS, tasks_of_operator, tasks_of_panel


@with_properties({name: option_property(name) for name in (*REQUEST_OPTIONS, *VIDEO_OPTIONS)})
class BODYCAST_OT_create(Operator):
    """Make a rigged person from the photo, and add them to the scene"""

    bl_idname = "bodycast.create"
    bl_label = "Create Person from Photo"
    bl_options: ClassVar = {"UNDO"}

    filepath: StringProperty(
        name="Photo", description="A photo, a folder of photos, or a video", options=FORGET
    )
    more_photos: CollectionProperty(
        type=OperatorFileListElement,
        description="More photos of the same person, each with its path as its name",
        options=FORGET,
    )
    kind: KIND
    person: IntProperty(
        name="Person",
        description="Whom to make, counting from the most prominent; 0 for everyone",
        default=1,
        min=EVERYONE,
        options=FORGET,
    )
    use_camera: USE_CAMERA

    def execute(self, _: Context) -> set[str]:
        """Create the people and block until they are in the scene, as a script needs."""
        try:
            tasks = tasks_of_operator(self)
        except BodycastError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        made = 0
        for task in tasks:
            name = f"{task.request.name}: " if len(tasks) > 1 else ""
            try:
                for warning in session.run(task):
                    self.report({"WARNING"}, f"{name}{warning}")
                made += 1
            except BodycastError as error:
                self.report({"ERROR"}, f"{name}{error}")
        return {"FINISHED"} if made else {"CANCELLED"}

    def invoke(self, context: Context, _: Event) -> set[str]:
        """Queue the job and return, as the interface needs. Its import will be the undo step."""
        try:
            session.start(*tasks_of_operator(self) if self.filepath else tasks_of_panel(context))
        except BodycastError as error:
            session.fail(error)
            return {"CANCELLED"}
        return {"INTERFACE"}


class _PhotoBrowser:
    bl_options: ClassVar = {"INTERNAL"}

    filter_folder: BoolProperty(default=True, options=HIDDEN)
    filter_glob: PHOTO_FILTER
    display_type: EnumProperty(items=[("THUMBNAIL", "Thumbnails", "", 3)], options=HIDDEN)

    def invoke(self, context: Context, _: Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class BODYCAST_OT_choose_photo(_PhotoBrowser, Operator):
    """Browse for a photo or a video"""

    bl_idname = "bodycast.choose_photo"
    bl_label = "Choose Photo"

    filepath: StringProperty(subtype="FILE_PATH", options={"HIDDEN"})
    filter_glob: StringProperty(
        default=";".join(f"*{each}" for each in photo_files.SUFFIXES | video_files.SUFFIXES),
        options=HIDDEN,
    )

    def execute(self, context: Context) -> set[str]:
        context.window_manager.bodycast.photo = self.filepath
        return {"FINISHED"}


class BODYCAST_OT_choose_folder(_PhotoBrowser, Operator):
    """Browse for a folder. Each of its photos becomes a person"""

    bl_idname = "bodycast.choose_folder"
    bl_label = "Choose Folder"

    directory: StringProperty(subtype="DIR_PATH", options={"HIDDEN"})

    def execute(self, context: Context) -> set[str]:
        context.window_manager.bodycast.photo = self.directory
        return {"FINISHED"}


class BODYCAST_OT_add_photos(_PhotoBrowser, Operator):
    """Add photos of the same person, in the same clothes: from the side, the back or close up"""

    bl_idname = "bodycast.add_photos"
    bl_label = "Add Photos"

    directory: StringProperty(subtype="DIR_PATH", options={"HIDDEN"})
    files: CollectionProperty(type=OperatorFileListElement, options=HIDDEN)

    def execute(self, context: Context) -> set[str]:
        panel = context.window_manager.bodycast
        for path in (str(Path(self.directory, file.name)) for file in self.files if file.name):
            if path != panel.photo and path not in panel.more_photos:
                panel.more_photos.add().name = path
        return {"FINISHED"}


class BODYCAST_OT_remove_photo(Operator):
    """Take this photo off the list"""

    bl_idname = "bodycast.remove_photo"
    bl_label = "Remove Photo"
    bl_options: ClassVar = {"INTERNAL"}

    index: IntProperty(options=HIDDEN)

    def execute(self, context: Context) -> set[str]:
        context.window_manager.bodycast.more_photos.remove(self.index)
        return {"FINISHED"}


class BODYCAST_OT_cancel(Operator):
    """Stop the job, and those that wait. People who are finished stay"""

    bl_idname = "bodycast.cancel"
    bl_label = "Cancel"
    bl_options: ClassVar = {"INTERNAL"}

    @classmethod
    def poll(cls, _: Context) -> bool:
        return session.job is not None

    def execute(self, _: Context) -> set[str]:
        session.cancel("Cancelled.")
        return {"FINISHED"}


class BODYCAST_OT_stop_backend(Operator):
    """End the backend and free its memory. The next job starts it again"""

    bl_idname = "bodycast.stop_backend"
    bl_label = "Stop Backend"

    @classmethod
    def poll(cls, _: Context) -> bool:
        return session.backend is not None

    def execute(self, _: Context) -> set[str]:
        session.stop_backend()
        return {"FINISHED"}
