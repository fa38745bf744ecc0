"""The sub-panel of a person who plays a video's motion."""

from bpy.types import Context, Panel

from ..backend.session import session
from ..ui.widgets import SidebarPanel, paragraph
from ..video.record import VideoRecord
from . import overlay

_HINT = (
    "Go to a frame that is wrong, and drag a pin where it belongs: the frames round it follow. "
    "Green is the person's left, and blue their right."
)


class BODYCAST_PT_video(SidebarPanel, Panel):
    bl_label = "Video"
    bl_parent_id = "BODYCAST_PT_avatar"
    bl_order = 10

    @classmethod
    def poll(cls, context: Context) -> bool:
        return VideoRecord.of(context.active_object) is not None

    def draw(self, context: Context) -> None:
        record, layout = VideoRecord.of(context.active_object), self.layout
        assert record is not None
        is_shown, row = overlay.is_shown(context), layout.row(align=True)
        row.operator("bodycast.view_video", icon="FILE_MOVIE")
        row.operator("bodycast.show_pins", icon="PINNED", depress=is_shown)
        if obstacle := record.obstacle():
            paragraph(layout, context, obstacle)
            return
        if is_shown:
            paragraph(layout, context, _HINT)
            row = layout.row(align=True)
            row.operator_menu_enum("bodycast.swap_sides", "part", text="Swap Sides")
            row.operator("bodycast.reset_pins")
        if pinned := sorted(record.frame_of(each) for each in record.track.edits):
            paragraph(layout, context, f"Pinned frames: {', '.join(map(str, pinned))}", "PINNED")
        for warning in record.track.warnings:
            if not (session.notice and warning in session.notice.text):  # which shows above
                paragraph(layout.box(), context, warning, "ERROR")
