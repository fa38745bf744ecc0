"""The operator that rebuilds a person from their corrected fit, and the base of its kin."""

from typing import ClassVar

from bpy.types import Context, Event, Operator

from bodycast_core.errors import BodycastError
from bodycast_core.options import WORN

from ..backend.session import session
from ..backend.tasks import BackendTask
from ..ui.properties import KIND, REQUEST_OPTIONS, option_values, scan_detail
from .operators import OnFit, active_record
from .rebuilding import rebuilding


class Rebuilding(OnFit):
    """An operator that rebuilds the person. In the interface it only starts that."""

    bl_options: ClassVar = {"UNDO"}

    def task(self, context: Context) -> BackendTask:
        raise NotImplementedError

    @staticmethod
    def rebuilding(
        context: Context, kind: str, chosen: dict[str, str] | None = None, **more: str
    ) -> BackendTask:
        """Make the task, with the panel's detail, surface and texture size."""
        after_fit = [name for name, each in REQUEST_OPTIONS.items() if "fit" not in each.kinds]
        panel = context.window_manager.bodycast
        options = option_values(panel, {*after_fit} - {*WORN})
        options["detail_mm"] = scan_detail(panel, kind)
        return rebuilding(active_record(context), kind, chosen, **options, **more)

    def execute(self, context: Context) -> set[str]:
        try:
            for warning in session.run(self.task(context)):
                self.report({"WARNING"}, warning)  # type: ignore[attr-defined]
        except BodycastError as error:
            self.report({"ERROR"}, str(error))  # type: ignore[attr-defined]
            return {"CANCELLED"}
        return {"FINISHED"}

    def invoke(self, context: Context, _: Event) -> set[str]:
        try:
            session.start(self.task(context))
        except BodycastError as error:
            session.fail(error)
            return {"CANCELLED"}
        context.window_manager.bodycast.show_pins = False
        return {"INTERFACE"}


class BODYCAST_OT_rebuild(Rebuilding, Operator):
    """Make the person again from the corrected fit. Paint and an edited mesh are kept"""

    bl_idname = "bodycast.rebuild"
    bl_label = "Rebuild"

    kind: KIND

    def task(self, context: Context) -> BackendTask:
        return self.rebuilding(context, self.kind.lower())
