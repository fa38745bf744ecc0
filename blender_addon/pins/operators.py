"""The pins' operators. Each is one undo step; from a script it blocks until the body has moved."""

import time
from typing import ClassVar

import bpy
from bpy.props import EnumProperty, FloatVectorProperty
from bpy.types import Context, Event, Operator

from bodycast_core.errors import BodycastError
from bodycast_core.records.pins import PARTS, PINS, Edits

from ..backend.session import session
from ..backend.tasks import BackendTask
from ..scene import cameras
from ..ui import viewport
from ..ui.properties import FORGET
from ..video.background import show_in_front
from ..video.record import VideoRecord
from . import overlay
from .frame_refitter import FrameRefitter
from .record import FitRecord
from .refitter import Refitter

_POLL_SECONDS = 0.005
_LEAST_DRAG_PIXELS = 3
_CANCELLING = ("ESC", "RIGHTMOUSE")
_NAVIGATION = ("MIDDLEMOUSE", "WHEEL", "TRACKPAD", "NDOF")

_PIN = EnumProperty(
    name="Pin",
    description="The keypoint, by the person's own left and right",
    items=[(name, overlay.label(name), f"The {overlay.label(name).lower()}") for name in PINS],
    options=FORGET,
)


class OnFit:
    """An operator on the active person's fit."""

    takes_video = False  # or on the current frame of the video that they play

    @classmethod
    def poll(cls, context: Context) -> bool:
        record = (
            overlay.pinned(context) if cls.takes_video else FitRecord.of(context.active_object)
        )
        if record is None or context.mode not in ("OBJECT", "POSE"):
            return False
        if obstacle := record.obstacle():
            cls.poll_message_set(obstacle)  # type: ignore[attr-defined]
        return not obstacle


def active_record(context: Context) -> FitRecord:
    record = FitRecord.of(context.active_object)
    assert record is not None
    return record


def _pinned(context: Context) -> overlay.Pinned:
    return VideoRecord.of(context.active_object) or active_record(context)


class Refitting(OnFit):
    """An operator that refits. In the interface it is modal until the answer is in."""

    bl_options: ClassVar = {"UNDO"}
    effort = "nudge"

    def edited(self, edits: Edits) -> Edits:
        return edits

    def begin(self, context: Context) -> Refitter | FrameRefitter:
        video = VideoRecord.of(context.active_object)
        refitter = FrameRefitter(video) if video else Refitter(active_record(context), self.effort)
        refitter.edits = self.edited(refitter.edits)
        return refitter

    def end(self, context: Context) -> None:
        self._refitter.finish()

    def execute(self, context: Context) -> set[str]:
        self._refitter = self.begin(context)
        while (status := self._advance(context)) == {"RUNNING_MODAL"}:
            time.sleep(0.001)
        return status

    def invoke(self, context: Context, _: Event) -> set[str]:
        overlay.live = self._refitter = self.begin(context)
        self._timer = context.window_manager.event_timer_add(_POLL_SECONDS, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        if event.type in _CANCELLING:
            self._refitter.abandon(context)
            self.cancel(context)
            return {"CANCELLED"}
        if event.type.startswith(_NAVIGATION) and not self._refitter.is_dragging:
            return {"PASS_THROUGH"}
        if event.type != "TIMER":
            return {"RUNNING_MODAL"}
        status = {"CANCELLED"}
        try:
            status = self._advance(context)
        finally:
            if status == {"RUNNING_MODAL"}:
                stage = self._refitter.stage or "Fitting"
                context.workspace.status_text_set(f"Bodycast: {stage}. Esc cancels.")
            else:
                self.cancel(context)
        return status

    def cancel(self, context: Context) -> None:
        """Leave the modal state. Blender calls this too, when a file is opened."""
        self._refitter.close()
        overlay.live = None
        context.window_manager.event_timer_remove(self._timer)
        if context.area:
            context.workspace.status_text_set(None)
            context.area.tag_redraw()

    def _advance(self, context: Context) -> set[str]:
        try:
            if not self._refitter.advance(context):
                return {"RUNNING_MODAL"}
        except BodycastError as error:
            self._refitter.abandon(context)
            self.report({"ERROR"}, str(error))  # type: ignore[attr-defined]
            return {"CANCELLED"}
        self.end(context)
        return {"FINISHED"}


class BODYCAST_OT_move_pin(Refitting, Operator):
    """Put a pin where it belongs in the photo, and fit the body to it"""

    bl_idname = "bodycast.move_pin"
    bl_label = "Move Pin"
    takes_video = True

    pin: _PIN
    pixel: FloatVectorProperty(
        name="Pixel", description="From the photo's top left corner", size=2, options=FORGET
    )

    @classmethod
    def description(cls, _: Context, properties: "BODYCAST_OT_move_pin") -> str:
        return f"{overlay.label(properties.pin)}. Drag it, or Ctrl-click to switch it off or on"

    def edited(self, edits: Edits) -> Edits:
        return edits.drag(self.pin, tuple(self.pixel))

    def invoke(self, context: Context, event: Event) -> set[str]:
        if event.ctrl or event.oskey:
            bpy.ops.bodycast.switch_pin("INVOKE_DEFAULT", True, pin=self.pin)
            return {"CANCELLED"}
        self._press, self._has_moved = (event.mouse_region_x, event.mouse_region_y), False
        self._start = self.pixel = overlay.places(_pinned(context))[self.pin].pixel
        status = super().invoke(context, event)
        self._refitter.is_dragging = True
        return status

    def modal(self, context: Context, event: Event) -> set[str]:
        refitter = self._refitter
        if refitter.is_dragging and event.type == "MOUSEMOVE":
            shift = event.mouse_region_x - self._press[0], event.mouse_region_y - self._press[1]
            self._has_moved |= max(map(abs, shift)) >= _LEAST_DRAG_PIXELS
            self.pixel = overlay.PhotoFrame.of(context, refitter.record).moved(self._start, shift)
            refitter.edits = self.edited(refitter.edits)
            context.region.tag_redraw()
        if (event.type, event.value) == ("LEFTMOUSE", "RELEASE"):
            refitter.is_dragging = False
        if self._has_moved or event.type in _CANCELLING:
            return super().modal(context, event)
        if refitter.is_dragging:
            return {"RUNNING_MODAL"}
        self.cancel(context)  # a mere click changes nothing
        return {"CANCELLED"}


class BODYCAST_OT_switch_pin(Refitting, Operator):
    """Have the fit ignore a pin that is wrong, or heed it again"""

    bl_idname = "bodycast.switch_pin"
    bl_label = "Switch Pin"
    takes_video = True
    effort = "settle"

    pin: _PIN

    def edited(self, edits: Edits) -> Edits:
        return edits.switch(self.pin)


class BODYCAST_OT_swap_sides(Refitting, Operator):
    """Exchange left and right, and fit the body anew"""

    bl_idname = "bodycast.swap_sides"
    bl_label = "Swap Left and Right"
    takes_video = True
    effort = "restart"

    part: EnumProperty(
        name="Part",
        description="Whose sides were mistaken",
        items=[
            ("ALL", "All", "The person faces the other way"),
            ("ARMS", "Arms", "Elbows, wrists and hands"),
            ("LEGS", "Legs", "Knees, ankles and feet"),
        ],
        options=FORGET,
    )

    def edited(self, edits: Edits) -> Edits:
        return edits.swap(PARTS if self.part == "ALL" else [self.part.lower()])


class BODYCAST_OT_reset_pins(Refitting, Operator):
    """Put every pin back where it was found, and fit the body anew. The mask stays"""

    bl_idname = "bodycast.reset_pins"
    bl_label = "Reset Pins"
    takes_video = True
    effort = "restart"

    def edited(self, _: Edits) -> Edits:
        return Edits()


class BODYCAST_OT_show_pins(OnFit, Operator):
    """Show the pins over the photo, to drag them where they belong; or hide them"""

    bl_idname = "bodycast.show_pins"
    bl_label = "Edit Pins"
    takes_video = True

    def execute(self, context: Context) -> set[str]:
        record, settings = _pinned(context), context.window_manager.bodycast
        settings.show_pins = not overlay.is_shown(context)
        if view := viewport.own_view(context):
            view.tag_redraw()
        if isinstance(record, VideoRecord):
            show_in_front(record.camera, settings.show_pins)
        if not settings.show_pins:
            return {"FINISHED"}
        if context.scene.camera != record.camera:
            cameras.look_through(context.scene, record.camera)
            bpy.ops.ed.undo_push(message="View over Photo")
        if view:
            view.spaces.active.show_gizmo = True
            viewport.enter_camera(view)
        if isinstance(record, VideoRecord):
            return {"FINISHED"}
        try:  # so that the first drag finds the backend ready
            request = record.request("refit", record.as_it_stands())
            session.start(BackendTask(request, record.files(), lambda *_: None, None))
        except BodycastError as error:
            session.fail(error)
        return {"FINISHED"}
