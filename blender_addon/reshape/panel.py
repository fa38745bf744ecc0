"""The Measurements sub-panel, and the skeleton that follows the shape keys' sliders."""

from typing import Any, ClassVar

import bpy
from bpy.app.handlers import persistent
from bpy.props import BoolProperty, FloatProperty, PointerProperty, StringProperty
from bpy.types import Context, Depsgraph, Object, Operator, Panel, PropertyGroup, Scene

from bodycast_core.errors import BodycastError
from bodycast_core.options import OPTIONS, SIZE_METRES
from bodycast_core.reshaping import check_sizes

from ..animation import rig_jobs
from ..jobs import runner
from ..person.importer import ScenePerson
from ..person.operators import PersonOperator, selected_rig
from ..person.parts import shows_scan
from ..person.shape import PersonShape
from ..scene.axes import metres_per_unit
from ..scene.rigs import meshes_paused
from ..ui.properties import FORGET, with_properties
from ..ui.widgets import SidebarPanel, paragraph

_MODES = ("OBJECT", "POSE")  # moving bones takes Edit Mode, which would end any other
_FOLLOW_SECONDS = 0.1


def _can_change(rig: Object) -> bool:
    context = bpy.context
    in_view = context.view_layer.objects.get(rig.name) == rig and not rig.hide_viewport
    return context.mode in _MODES and in_view and not (rig.library or rig.data.library)


def _length_text(units: float) -> str:
    system = bpy.context.scene.unit_settings.system
    return bpy.utils.units.to_string(
        system, "LENGTH", units * metres_per_unit(bpy.context), precision=4
    )


def _size_field(name: str) -> Any:
    def get(self: PropertyGroup) -> float:
        if not PersonShape.is_on(self.id_data):
            return 0.0
        body = PersonShape(self.id_data)
        return vars(body.measurements)[name] * body.units_per_metre

    def set_(self: PropertyGroup, units: float) -> None:
        body, (low, high) = PersonShape(self.id_data), SIZE_METRES[name]
        scale = body.units_per_metre
        sizes = {name: min(max(units / scale, low), high)}
        try:
            body.follow_sliders()
            wanted, tailored = body.typed | {name: units / scale}, body.tailored(sizes)
            body.become(tailored, sizes)
            self.notice = tailored.complaint(wanted, lambda size: _length_text(scale * size))
        except BodycastError as error:
            self.notice = str(error)

    return FloatProperty(
        name=name.title(),
        description=OPTIONS[name].help,
        unit="LENGTH",
        step=1,
        precision=3,
        options=set(),  # not animatable
        get=get,
        set=set_,
    )


def _lock_field(name: str) -> Any:
    def set_(self: PropertyGroup, held: bool) -> None:
        body = PersonShape(self.id_data)
        body.hold(*({*body.typed, name} if held else {*body.typed} - {name}))

    return BoolProperty(
        name=f"Keep {name.title()}",
        description="Keep this size while the others are changed",
        options=set(),
        get=lambda self: (
            PersonShape.is_on(self.id_data) and name in PersonShape(self.id_data).typed
        ),
        set=set_,
    )


def _argument(name: str) -> Any:
    return FloatProperty(
        name=name.title(),
        description=f"{OPTIONS[name].help}. Zero leaves it open",
        unit="LENGTH",
        min=0,
        options=FORGET,
    )


@with_properties({f"keep_{name}": _lock_field(name) for name in SIZE_METRES})
@with_properties({name: _size_field(name) for name in SIZE_METRES})
class BodycastSizes(PropertyGroup):
    notice: StringProperty(options={"HIDDEN"})


class ShapeOperator(PersonOperator):
    bl_options: ClassVar = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return super().poll(context) and _can_change(selected_rig(context))

    def change(self, body: PersonShape) -> None:
        raise NotImplementedError

    def act(self, _: Context, rig: Object) -> None:
        body = PersonShape(rig)
        body.follow_sliders()
        self.change(body)
        if body.controls_lag and self.is_pressed:
            rig_jobs.start_refitting(rig)
        elif body.controls_lag:
            with meshes_paused(rig):
                body.refit_controls()
        rig.bodycast_sizes.notice = ""


@with_properties({name: _argument(name) for name in SIZE_METRES})
class BODYCAST_OT_reshape(ShapeOperator, Operator):
    """Give the selected person these sizes, and fit the skeleton and any control rig to them"""

    bl_idname = "bodycast.reshape"
    bl_label = "Reshape"

    def change(self, body: PersonShape) -> None:
        given = {name: getattr(self, name) for name in SIZE_METRES}
        sizes = {name: units / body.units_per_metre for name, units in given.items() if units}
        check_sizes(sizes)
        if sizes:
            body.become(body.tailored(sizes).require(body.typed | sizes), sizes)


class BODYCAST_OT_reset_shape(ShapeOperator, Operator):
    """Go back to the shape and size that the photo gave"""

    bl_idname = "bodycast.reset_shape"
    bl_label = "Reset Shape"

    def change(self, body: PersonShape) -> None:
        body.reset()


class BODYCAST_PT_reshape(SidebarPanel, Panel):
    bl_label = "Measurements"
    bl_parent_id = "BODYCAST_PT_avatar"
    bl_order = 20
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return ScenePerson.of(context.active_object) is not None

    def draw(self, context: Context) -> None:
        body, layout = PersonShape(selected_rig(context)), self.layout
        sizes, column = body.rig.bodycast_sizes, layout.column(align=True)
        column.enabled = _can_change(body.rig)
        for name in SIZE_METRES:
            row = column.row(align=True)
            row.prop(sizes, name, text=name.title() + " (guess)" * (name in body.guessed))
            icon = "LOCKED" if name in body.typed else "UNLOCKED"
            row.prop(sizes, f"keep_{name}", text="", icon=icon)
        if sizes.notice:
            paragraph(layout.box(), context, sizes.notice, "ERROR")
        if shows_scan(body.rig):
            paragraph(layout, context, "A scan follows only the height. An avatar follows all.")
        if body.guessed:
            paragraph(layout, context, "A guess is of a part that the photo does not show.")
        if context.mode not in _MODES:
            paragraph(layout, context, "Sizes can be changed in Object Mode and Pose Mode.")
        elif body.scale_is_guess:
            paragraph(layout, context, "Scale is a guess. Type the height for true sizes.")
        if body.controls_lag:
            layout.operator("bodycast.reshape", text="Refit Control Rig", icon="ARMATURE_DATA")
        runner.draw(layout, context, rig_jobs.TOPIC)
        if body.was_reshaped:
            layout.operator("bodycast.reset_shape", icon="LOOP_BACK")


@persistent
def _watch_sliders(scene: Scene, depsgraph: Depsgraph) -> None:
    """Bones cannot be edited during an update, nor while an exporter borrows the sliders."""
    moved = depsgraph.id_type_updated("KEY") or depsgraph.id_type_updated("MESH")
    if moved and not bpy.app.timers.is_registered(follow_sliders):
        bpy.app.timers.register(follow_sliders, first_interval=_FOLLOW_SECONDS)


def follow_sliders() -> None:
    for rig in [each for each in bpy.context.scene.objects if PersonShape.is_on(each)]:
        if _can_change(rig) and PersonShape(rig).slider_change() is not None:
            try:
                PersonShape(rig).follow_sliders()
                rig.bodycast_sizes.notice = ""
            except BodycastError as error:
                rig.bodycast_sizes.notice = str(error)


def register() -> None:
    Object.bodycast_sizes = PointerProperty(type=BodycastSizes)
    bpy.app.handlers.depsgraph_update_post.append(_watch_sliders)


def unregister() -> None:
    bpy.app.handlers.depsgraph_update_post.remove(_watch_sliders)
    if bpy.app.timers.is_registered(follow_sliders):
        bpy.app.timers.unregister(follow_sliders)
    del Object.bodycast_sizes
