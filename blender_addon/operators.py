"""The operators, as `bpy.ops.bodycast.*`."""

from pathlib import Path
from typing import ClassVar

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty
from bpy.types import Context, Event, Operator

from bodycast_core import wire
from bodycast_core.errors import BodycastError

from . import preferences, viewport
from .importer import Avatar, import_result
from .preferences import typed_path
from .scene import cameras
from .session import session
from .settings import DETAIL_MM, FORGET, GENDER, KIND, SURFACE, USE_CAMERA


class BODYCAST_OT_create(Operator):
    """Make a rigged person from the photo, and add them to the scene"""

    bl_idname = "bodycast.create"
    bl_label = "Create Person from Photo"
    bl_options: ClassVar = {"UNDO"}

    filepath: StringProperty(name="Photo", options=FORGET)
    kind: KIND
    body: StringProperty(
        name="Body",
        description="An SMPL-X file or folder; if empty, the open body",
        options=FORGET,
    )
    gender: GENDER
    height: FloatProperty(name="Height", description="In metres; 0 if unknown", options=FORGET)
    focal_mm: FloatProperty(
        name="Focal Length",
        description="The 35 mm equivalent; 0 to take it from the photo",
        options=FORGET,
    )
    detail_mm: DETAIL_MM
    surface: SURFACE
    use_camera: USE_CAMERA

    def execute(self, context: Context) -> set[str]:
        """From a script: block until the person is in the scene."""
        try:
            import_result(context, session.run(*self._request()), self.use_camera)
        except BodycastError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}

    def invoke(self, context: Context, _: Event) -> set[str]:
        """From the interface: start the job and return. Its import will be the undo step."""
        try:
            if not self.filepath:
                self._copy_panel(context)
            session.start(*self._request(), self.use_camera)
        except BodycastError as error:
            session.fail(error)
            return {"CANCELLED"}
        return {"INTERFACE"}

    def _copy_panel(self, context: Context) -> None:
        panel = context.window_manager.bodycast
        self.filepath, self.kind, self.gender = panel.photo, panel.kind, panel.gender
        self.height = panel.height_metres if panel.use_height else 0
        self.detail_mm, self.surface = panel.detail_mm, panel.surface
        self.use_camera = panel.use_camera
        self.body = preferences.get().smplx_path if panel.body == "SMPLX" else ""
        if panel.body == "SMPLX" and not typed_path(self.body):
            raise BodycastError("Choose your SMPL-X file, or use the open body.")

    def _request(self) -> tuple[wire.Request, Path]:
        photo, body = typed_path(self.filepath), typed_path(self.body)
        if photo is None:
            raise BodycastError("Choose a photo first.")
        request = wire.Request(
            kind=self.kind.lower(),
            name=photo.stem,
            body=str(body) if body else None,
            gender=self.gender.lower(),
            height=self.height or None,
            focal_mm=self.focal_mm or None,
            detail_mm=self.detail_mm,
            surface=self.surface.lower(),
        )
        return request, photo


class BODYCAST_OT_choose_photo(Operator):
    """Browse for a photo of one person"""

    bl_idname = "bodycast.choose_photo"
    bl_label = "Choose Photo"
    bl_options: ClassVar = {"INTERNAL"}

    filepath: StringProperty(subtype="FILE_PATH")
    filter_folder: BoolProperty(default=True, options={"HIDDEN"})
    filter_glob: StringProperty(
        default="*.jpg;*.jpeg;*.jfif;*.png;*.webp;*.heic;*.heif;*.hif;*.avif;*.tif;*.tiff",
        options={"HIDDEN"},
    )
    display_type: EnumProperty(items=[("THUMBNAIL", "Thumbnails", "", 3)], options={"HIDDEN"})

    def invoke(self, context: Context, _: Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> set[str]:
        context.window_manager.bodycast.photo = self.filepath
        return {"FINISHED"}


class BODYCAST_OT_cancel(Operator):
    """Stop the job. Nothing is added to the scene"""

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


class BODYCAST_OT_view_photo(Operator):
    """Look through the photo's camera. It becomes the scene's, and its size the render's"""

    bl_idname = "bodycast.view_photo"
    bl_label = "View over Photo"
    bl_options: ClassVar = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        avatar = Avatar.of(context.active_object)
        return avatar is not None and avatar.camera is not None

    def execute(self, context: Context) -> set[str]:
        avatar = Avatar.of(context.active_object)
        assert avatar is not None
        cameras.look_through(context.scene, avatar.camera)
        if context.area and context.area.type == "VIEW_3D":
            viewport.enter_camera(context.area)
        return {"FINISHED"}


class BODYCAST_OT_use_correctives(Operator):
    """SMPL-X's pose correctives improve bent joints, but slow playback down"""

    bl_idname = "bodycast.use_correctives"
    bl_label = "Pose Correctives"
    bl_options: ClassVar = {"UNDO", "INTERNAL"}

    enable: BoolProperty(name="Enable", default=True)

    @classmethod
    def poll(cls, context: Context) -> bool:
        return Avatar.of(context.active_object) is not None

    def execute(self, context: Context) -> set[str]:
        avatar = Avatar.of(context.active_object)
        assert avatar is not None
        for key in avatar.correctives():
            key.mute = not self.enable
        return {"FINISHED"}


register, unregister = bpy.utils.register_classes_factory(
    [
        BODYCAST_OT_create,
        BODYCAST_OT_choose_photo,
        BODYCAST_OT_cancel,
        BODYCAST_OT_stop_backend,
        BODYCAST_OT_view_photo,
        BODYCAST_OT_use_correctives,
    ]
)
