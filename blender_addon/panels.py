"""The Bodycast tab of the 3D view's sidebar."""

from dataclasses import asdict

import bpy
from bpy.types import Context, Panel, UILayout

from bodycast_core.errors import BodycastError

from . import preferences, thumbnail
from .importer import Avatar
from .session import session
from .widgets import paragraph

_METRES_PER_INCH = 0.0254


class SidebarPanel:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Bodycast"


class BODYCAST_PT_main(SidebarPanel, Panel):
    bl_label = "Bodycast"

    def draw(self, context: Context) -> None:
        if session.backend is None and not _draw_backend(self.layout, context):
            return
        fields = self.layout.column()
        fields.enabled = session.job is None
        _draw_photo(fields, context)
        _draw_options(fields, context)
        _draw_job(self.layout, context)


class BODYCAST_PT_avatar(SidebarPanel, Panel):
    bl_label = "Selected Person"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return Avatar.of(context.active_object) is not None

    def draw(self, context: Context) -> None:
        avatar, layout = Avatar.of(context.active_object), self.layout
        assert avatar is not None
        layout.label(text=avatar.rig.name, icon="OUTLINER_OB_ARMATURE", translate=False)
        table = layout.box().column(align=True)
        for name, metres in asdict(avatar.measurements).items():
            row = table.row()
            row.label(text=name.title())
            value = row.row()
            value.alignment = "RIGHT"
            value.label(text=length_text(metres, context.scene.unit_settings.system))
        if avatar.scale_is_guess:
            paragraph(layout, context, "Scale is a guess. Give the height for true sizes.")
        layout.operator("bodycast.view_photo", icon="VIEW_CAMERA")
        if correctives := avatar.correctives():
            muted = correctives[0].mute
            icon = "CHECKBOX_DEHLT" if muted else "CHECKBOX_HLT"
            layout.operator("bodycast.use_correctives", icon=icon).enable = muted


def length_text(metres: float, unit_system: str) -> str:
    """As a tailor writes it."""
    if unit_system == "IMPERIAL":
        return f"{metres / _METRES_PER_INCH:.1f} in"
    return f"{100 * metres:.0f} cm"


def _draw_backend(layout: UILayout, context: Context) -> bool:
    """Ask for the backend if it cannot be found, and say whether it can."""
    try:
        preferences.backend_command()
    except BodycastError as error:
        paragraph(layout, context, str(error), "ERROR")
        layout.prop(preferences.get(), "backend_path", text="", placeholder="Bodycast's folder")
        return False
    return True


def _draw_photo(layout: UILayout, context: Context) -> None:
    settings = context.window_manager.bodycast
    row = layout.row(align=True)
    row.prop(settings, "photo", text="", placeholder="Photo")
    row.operator("bodycast.choose_photo", text="", icon="FILEBROWSER")
    if icon := thumbnail.icon():
        layout.box().template_icon(icon, scale=8)
    elif session.thumbnail_job is not None:
        box = layout.box().row()
        box.scale_y, box.alignment = 8, "CENTER"
        box.label(text="Reading the photo...")
    layout.separator()


def _draw_options(layout: UILayout, context: Context) -> None:
    settings = context.window_manager.bodycast
    layout = layout.column()
    layout.use_property_split, layout.use_property_decorate = True, False
    layout.row().prop(settings, "kind", expand=True)
    if settings.kind == "SCAN":
        layout.prop(settings, "detail_mm")
        layout.row().prop(settings, "surface", expand=True)
    layout.prop(settings, "body")
    if settings.body == "SMPLX":
        layout.prop(preferences.get(), "smplx_path", text="File")
    layout.prop(settings, "gender")
    row = layout.row(heading="Height", align=True)
    row.prop(settings, "use_height", text="")
    height = row.row()
    height.enabled = settings.use_height
    height.prop(settings, "height", text="")
    layout.row(heading="Camera").prop(settings, "use_camera", text="View over Photo")


def _draw_job(layout: UILayout, context: Context) -> None:
    settings = context.window_manager.bodycast
    row = layout.row(align=True)
    row.scale_y = 1.5
    if session.job is None:
        row.enabled = bool(settings.photo)
        row.operator("bodycast.create", text=f"Create {settings.kind.title()}", icon="USER")
    else:
        row.progress(factor=session.job.progress.fraction, text=session.job.progress.stage)
        row.operator("bodycast.cancel", text="", icon="X")
    if notice := session.notice:
        paragraph(layout.box(), context, notice.text, "ERROR" if notice.is_error else "INFO")


register, unregister = bpy.utils.register_classes_factory([BODYCAST_PT_main, BODYCAST_PT_avatar])
