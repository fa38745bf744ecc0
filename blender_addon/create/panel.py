"""The Bodycast tab of the 3D view's sidebar."""

from pathlib import Path

import bpy
from bpy.types import Context, Panel, UILayout

from bodycast_core.options import SIZE_METRES

from .. import preferences
from ..backend import thumbnail
from ..backend.session import session
from ..backend.set_up import draw_backend
from ..jobs import runner as errands
from ..person.importer import ScenePerson
from ..ui import viewport
from ..ui.widgets import paragraph

_THUMBNAIL_ROWS = 6
_MOST_BUTTONS = 5  # more people than this are chosen from a menu
_MORE_KNOWN = (*(name for name in SIZE_METRES if name != "height"), "focal_mm")


class SidebarPanel:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = viewport.TAB


class BODYCAST_PT_main(SidebarPanel, Panel):
    bl_label = "Bodycast"

    def draw_header_preset(self, _: Context) -> None:
        """So that a job and its failure show while the panel is folded."""
        if session.job is not None:
            self.layout.label(text=f"{_share_done():.0%} ")
        elif session.notice and (session.notice.is_error or session.notice.is_warning):
            self.layout.label(icon="ERROR")

    def draw(self, context: Context) -> None:
        if draw_backend(self.layout, context):
            _draw_photo(self.layout, context)
            _draw_options(self.layout, context)
            _draw_job(self.layout, context)
        self.layout.operator("bodycast.open_result", icon="IMPORT")
        if not BODYCAST_PT_avatar.poll(context):  # whose sub-panels show them
            errands.draw(self.layout, context)


class BODYCAST_PT_avatar(SidebarPanel, Panel):
    bl_label = "Selected Person"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return ScenePerson.of(context.active_object) is not None

    def draw(self, context: Context) -> None:
        avatar, layout = ScenePerson.of(context.active_object), self.layout
        assert avatar is not None
        layout.label(text=avatar.rig.name, icon="OUTLINER_OB_ARMATURE", translate=False)
        column = layout.column(align=True)
        column.operator("bodycast.view_photo", icon="VIEW_CAMERA")
        column.operator("bodycast.forget_photo", icon="TRASH")
        if correctives := avatar.correctives():
            muted = correctives[0].mute
            icon = "CHECKBOX_DEHLT" if muted else "CHECKBOX_HLT"
            layout.operator("bodycast.use_correctives", icon=icon).enable = muted


def _draw_photo(layout: UILayout, context: Context) -> None:
    settings = context.window_manager.bodycast
    row = layout.row(align=True)
    row.prop(settings, "photo", text="", placeholder="Photo")
    row.operator("bodycast.choose_photo", text="", icon="FILE_IMAGE")
    row.operator("bodycast.choose_folder", text="", icon="FILE_FOLDER")
    if icon := thumbnail.icon():
        layout.box().template_icon(icon, scale=10 if session.people > 1 else _THUMBNAIL_ROWS)
    elif session.thumbnail_job is not None:
        box = layout.box().row()
        box.scale_y, box.alignment = _THUMBNAIL_ROWS, "CENTER"
        box.label(text="Reading the photo...")
    elif not settings.photo:
        paragraph(layout, context, "Choose a photo, or drop one on the view.")
    if settings.photo_count == 1:
        _draw_more_photos(layout.column(align=True), context)


def _draw_more_photos(layout: UILayout, context: Context) -> None:
    for index, photo in enumerate(context.window_manager.bodycast.more_photos):
        row = layout.row()
        row.label(text=f"Photo {index + 2}: {Path(photo.name).name}", translate=False)
        row.operator("bodycast.remove_photo", text="", icon="X", emboss=False).index = index
    layout.operator("bodycast.add_photos", text="More Photos of This Person", icon="ADD")


def _draw_options(layout: UILayout, context: Context) -> None:
    settings = context.window_manager.bodycast
    fields = _fields(layout)
    if session.people > 1 or settings.photo_count > 1:
        fields.row().prop(settings, "person", expand=session.people <= _MOST_BUTTONS)
    fields.row().prop(settings, "kind", expand=True)
    if settings.kind == "SCAN":
        fields.prop(settings, "detail_mm")
        fields.row().prop(settings, "surface", expand=True)
    fields.prop(settings, "gender")
    _draw_known(fields, context, "height")

    header, body = layout.panel("BODYCAST_options", default_closed=True)
    known = [name for name in _MORE_KNOWN if getattr(settings, f"use_{name}")]
    header.label(text="More Options" + f" ({len(known)} set)" * bool(known))  # also when folded
    if body is not None:
        fields = _fields(body)
        for name in _MORE_KNOWN:
            _draw_known(fields, context, name)
        if settings.kind == "AVATAR":
            fields.prop(settings, "atlas")
        fields.row(heading="Partial Photo").prop(settings, "completion")
        fields.prop(settings, "body")
        if settings.body == "SMPLX":
            fields.prop(preferences.get(), "smplx_path", text="File")
        fields.row(heading="Camera").prop(settings, "use_camera", text="View over Photo")


def _fields(layout: UILayout) -> UILayout:
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    return column


def _draw_known(layout: UILayout, context: Context, name: str) -> None:
    """A value that the user may know, behind its checkbox."""
    settings = context.window_manager.bodycast
    row = layout.row(heading=settings.bl_rna.properties[name].name, align=True)
    row.prop(settings, f"use_{name}", text="")
    size = row.row()
    size.enabled = getattr(settings, f"use_{name}")
    size.prop(settings, name, text="")


def _share_done() -> float:
    assert session.job is not None
    return (session.ended + session.job.progress.fraction) / (session.ended + len(session.queue))


def _draw_job(layout: UILayout, context: Context) -> None:
    settings, job = context.window_manager.bodycast, session.job
    row = layout.row(align=True)
    row.scale_y = 1.5
    if job is None:
        count, kind = settings.photo_count, settings.kind.title()
        row.enabled = bool(settings.photo)
        text = f"Create from {count} Photos" if count > 1 else f"Create {kind}"
        row.operator("bodycast.create", text=text, icon="USER")
    else:
        row.progress(factor=_share_done(), text=job.progress.stage)
        row.operator("bodycast.cancel", text="", icon="X")
        if (total := session.ended + len(session.queue)) > 1:
            text = f"{session.ended + 1} of {total}: {job.request.name}"
            layout.label(text=text, translate=False)
    if notice := session.notice:
        icon = "ERROR" if notice.is_error or notice.is_warning else "INFO"
        paragraph(layout.box(), context, notice.text, icon)


register, unregister = bpy.utils.register_classes_factory([BODYCAST_PT_main, BODYCAST_PT_avatar])
