"""The sub-panel of a person who plays a video's motion."""

from bpy.types import Context, Panel

from ..ui.widgets import SidebarPanel, paragraph
from ..video.record import VideoRecord
from . import overlay
from .panel import draw_pin_tools, draw_warnings

_HINT = "Go to a frame that is wrong, and drag a pin where it belongs: the frames round it follow."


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
            draw_pin_tools(layout, context, _HINT)
        if pinned := sorted(record.frame_of(each) for each in record.track.edits):
            paragraph(layout, context, f"Pinned frames: {', '.join(map(str, pinned))}", "PINNED")
        draw_warnings(layout, context, record.track.warnings)
