"""The base of the operators that act on the selected person."""

from typing import ClassVar

from bpy.types import Context, Event, Object

from bodycast_core.errors import BodycastError

from ..jobs import edits
from .importer import ScenePerson


class PersonOperator:
    """An operator on the selected person. A BodycastError from its `act` cancels it.

    `act` gives true if it has only started the work, which is then an undo step of its own.
    """

    bl_options: ClassVar = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return (
            context.mode in ("OBJECT", "POSE")
            and ScenePerson.of(context.active_object) is not None
        )

    def act(self, context: Context, rig: Object) -> bool | None:
        raise NotImplementedError

    @property
    def is_pressed(self) -> bool:
        """Whether a user called it, and not a script."""
        return self.options.is_invoke  # type: ignore[attr-defined]

    def do(self, topic: str, target: Object, work: edits.Work[None]) -> bool:
        """Do an edit: in the background if a user asked, which gives true, or else at once."""
        if not self.is_pressed:
            edits.complete(work)
            return False
        name = self.bl_label  # type: ignore[attr-defined]
        edits.start(topic, f"{name} of {target.session_uid}", work, name)
        return True

    def invoke(self, context: Context, _: Event) -> set[str]:
        return self.execute(context)  # whose `is_invoke` then tells a user from a script

    def execute(self, context: Context) -> set[str]:
        try:
            goes_on = self.act(context, selected_rig(context))
        except BodycastError as error:
            self.report({"ERROR"}, str(error))  # type: ignore[attr-defined]
            return {"CANCELLED"}
        return {"INTERFACE" if goes_on else "FINISHED"}


class PersonFileOperator(PersonOperator):
    """A `PersonOperator` that first asks for its `filepath`, when run from the interface."""

    def invoke(self, context: Context, _: Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


def selected_rig(context: Context) -> Object:
    avatar = ScenePerson.of(context.active_object)
    if avatar is None:
        raise BodycastError("Select a person first.")
    return avatar.rig
