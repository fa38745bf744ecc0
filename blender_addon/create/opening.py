"""Files that come from outside the panel: saved results, and whatever is dropped on a 3D view."""

from pathlib import Path
from typing import ClassVar

import bpy
from bpy.props import BoolProperty, CollectionProperty, StringProperty
from bpy.types import Context, Event, FileHandler, Menu, Operator, OperatorFileListElement

from bodycast_core.errors import BodycastError
from bodycast_core.formats import photo_files, video_files

from ..backend.session import session
from ..preferences import typed_path
from ..ui import viewport
from ..ui.properties import FORGET, HIDDEN, USE_CAMERA
from .placement import add_people, warnings_of
from .tasks import tasks_of_panel


class BODYCAST_OT_open_result(Operator):
    """Add a person from a result.npz that the bodycast command wrote. It needs no backend"""

    bl_idname = "bodycast.open_result"
    bl_label = "Open Saved Result"
    bl_options: ClassVar = {"UNDO"}

    filepath: StringProperty(
        description="A result.npz, or its folder", subtype="FILE_PATH", options=FORGET
    )
    filter_folder: BoolProperty(default=True, options=HIDDEN)
    filter_glob: StringProperty(default="*.npz", options=HIDDEN)
    use_camera: USE_CAMERA

    def invoke(self, context: Context, _: Event) -> set[str]:
        if self.filepath:  # it was dropped
            return self.execute(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> set[str]:
        try:
            if (path := typed_path(self.filepath)) is None:
                raise BodycastError("Choose a result.npz first.")
            for warning in warnings_of(add_people(context, [path], self.use_camera)):
                self.report({"WARNING"}, warning)
        except BodycastError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class BODYCAST_OT_drop_photos(Operator):
    """Make a person from each photo or video, with the settings in the Bodycast tab"""

    bl_idname = "bodycast.drop_photos"
    bl_label = "Create Person (Bodycast)"
    bl_options: ClassVar = {"INTERNAL"}

    directory: StringProperty(subtype="DIR_PATH", options=HIDDEN)
    files: CollectionProperty(type=OperatorFileListElement, options=HIDDEN)

    def execute(self, context: Context) -> set[str]:
        photos = [Path(self.directory, file.name) for file in self.files]
        if view := viewport.own_view(context):
            viewport.open_sidebar(view)
        try:
            if not photos:
                raise BodycastError("Choose a photo first.")
            context.window_manager.bodycast.photo = str(photos[0])
            session.start(*tasks_of_panel(context, photos))
        except BodycastError as error:
            session.fail(error)
            return {"CANCELLED"}
        return {"FINISHED"}


class _DropOnView:
    @classmethod
    def poll_drop(cls, context: Context) -> bool:
        return context.area is not None and context.area.type == "VIEW_3D"


class BODYCAST_FH_photos(_DropOnView, FileHandler):
    bl_label = "Create Person (Bodycast)"
    bl_import_operator = BODYCAST_OT_drop_photos.bl_idname
    bl_file_extensions = ";".join(sorted(photo_files.SUFFIXES | video_files.SUFFIXES))


class BODYCAST_FH_result(_DropOnView, FileHandler):
    bl_label = "Open Saved Result (Bodycast)"
    bl_import_operator = BODYCAST_OT_open_result.bl_idname
    bl_file_extensions = ".npz"


def _draw_import_entry(menu: Menu, _: Context) -> None:
    menu.layout.operator(BODYCAST_OT_open_result.bl_idname, text="Bodycast Result (.npz)")


def register() -> None:
    bpy.types.TOPBAR_MT_file_import.append(_draw_import_entry)


def unregister() -> None:
    bpy.types.TOPBAR_MT_file_import.remove(_draw_import_entry)
