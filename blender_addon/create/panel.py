"""The Bodycast tab of the 3D view's sidebar."""

from pathlib import Path
from typing import ClassVar

from bpy.types import Context, Panel, UILayout

from bodycast_core.formats import video_files

from .. import preferences
from ..backend import thumbnail
from ..backend.session import session
from ..backend.set_up_panel import draw_backend
from ..jobs import runner
from ..person.importer import ScenePerson
from ..preferences import typed_path
from ..ui.properties import REQUEST_OPTIONS
from ..ui.widgets import SidebarPanel, draw_notices, paragraph
from .tasks import OPTIONAL_NUMBERS, PANEL_OPTIONS, VIDEO_OPTIONS

_THUMBNAIL_ROWS = 4
_MOST_BUTTONS = 5  # more people than this are chosen from a menu
_FIRST = ("gender", "height")
_FIRST_FOR_SCAN = ("detail_mm", "surface")
_RESEARCH = ("completion",)
_MORE = [name for name in PANEL_OPTIONS if name not in (*_FIRST, *_FIRST_FOR_SCAN, *_RESEARCH)]
_HEADINGS = {"completion": "Partial Photo", "auto_rotate": "Photo"}


class BODYCAST_PT_main(SidebarPanel, Panel):
    bl_label = "Create"

    def draw_header_preset(self, _: Context) -> None:
        """Show a job's progress or failure in the header, which stays when the panel is folded."""
        if session.job is not None:
            self.layout.label(text=f"{session.status.fraction:.0%} ")
        elif session.notice and (session.notice.is_error or session.notice.is_warning):
            self.layout.label(icon="ERROR")

    def draw(self, context: Context) -> None:
        if draw_backend(self.layout, context):
            _draw_photo(self.layout, context)
            _draw_options(self.layout, context)
            _draw_job(self.layout, context)
        else:
            self.layout.operator("bodycast.open_result", icon="IMPORT")
        if ScenePerson.of(context.active_object) is None:  # or their sub-panels show these
            runner.draw(self.layout, context, "person")


class BODYCAST_PT_research(SidebarPanel, Panel):
    bl_label = "Research"
    bl_order = 2
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        for name in _RESEARCH:
            _draw_option(_fields(self.layout), context, name)


def _draw_photo(layout: UILayout, context: Context) -> None:
    settings = context.window_manager.bodycast
    row = layout.row(align=True)
    row.prop(settings, "photo", text="", placeholder="Photo or Video")
    row.operator("bodycast.choose_photo", text="", icon="FILE_IMAGE")
    row.operator("bodycast.choose_folder", text="", icon="FILE_FOLDER")
    row.operator("bodycast.open_result", text="", icon="IMPORT")
    if icon := thumbnail.icon():
        layout.box().template_icon(icon, scale=10 if session.people > 1 else _THUMBNAIL_ROWS)
    elif session.thumbnail_job is not None:
        box = layout.box().row()
        box.scale_y, box.alignment = _THUMBNAIL_ROWS, "CENTER"
        box.label(text="Reading the photo...")
    elif not settings.photo:
        paragraph(layout, context, "Choose a photo, or drop one on the view.")
    if (typed_path(settings.photo) or Path()).suffix.lower() in video_files.SUFFIXES:
        row = layout.row(align=True)
        for name in VIDEO_OPTIONS:
            row.prop(settings, name)
    elif settings.photo_count == 1:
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
    for name in _FIRST:
        _draw_option(fields, context, name)

    header, body = layout.panel("BODYCAST_options", default_closed=True)
    known = [name for name in _MORE if getattr(settings, f"use_{name}", False)]
    header.label(text="More Options" + f" ({len(known)} set)" * bool(known))  # also when folded
    if body is not None:
        fields = _fields(body)
        for name in _MORE:
            if settings.kind.lower() in REQUEST_OPTIONS[name].kinds:
                _draw_option(fields, context, name)
        fields.prop(settings, "body")
        if settings.body == "SMPLX":
            fields.prop(preferences.get(), "smplx_path", text="File")
        fields.row(heading="Camera").prop(settings, "use_camera", text="View over Photo")


def _fields(layout: UILayout) -> UILayout:
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    return column


def _draw_option(layout: UILayout, context: Context, name: str) -> None:
    """Draw an option's field, behind its checkbox if it has one."""
    settings = context.window_manager.bodycast
    if name not in OPTIONAL_NUMBERS:
        layout.row(heading=_HEADINGS.get(name, "")).prop(settings, name)
        return
    row = layout.row(heading=REQUEST_OPTIONS[name].label, align=True)
    row.prop(settings, f"use_{name}", text="")
    size = row.row()
    size.enabled = getattr(settings, f"use_{name}")
    size.prop(settings, name, text="")


def _draw_job(layout: UILayout, context: Context) -> None:
    settings, job = context.window_manager.bodycast, session.job
    if job is None:
        row = layout.row(align=True)
        row.scale_y = 1.5
        count, kind = settings.photo_count, settings.kind.title()
        row.enabled = bool(settings.photo)
        text = f"Create from {count} Photos" if count > 1 else f"Create {kind}"
        row.operator("bodycast.create", text=text, icon="USER")
    else:
        row = runner.draw_status(layout, context, session.status)
        row.operator("bodycast.cancel", text="", icon="X")
        if (total := session.ended + len(session.queue)) > 1:
            text = f"{session.ended + 1} of {total}: {job.request.name}"
            layout.label(text=text, translate=False)
    if session.notice:
        draw_notices(layout, context, [session.notice])
