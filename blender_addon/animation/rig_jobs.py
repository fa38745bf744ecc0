"""The control rig's buttons as background jobs. Another Blender generates the rig, and bakes."""

import bpy
from bpy.types import Object

from bodycast_core.errors import BodycastError

from ..jobs import edits
from ..jobs.edits import Work, find_object
from ..jobs.scene_copy import write_copy
from ..jobs.subprocess_job import background_blender, in_child, job_folder
from ..person.rigify import controls, generating
from ..person.rigify.matching import controls_of
from ..person.rigify.widgets import fit_widgets
from ..person.shape import PersonShape
from ..scene.rigs import meshes_paused, rest_joints
from .bake_job import handing_over, is_worthwhile

TOPIC = "person/controls"


def start_adding(rig: Object) -> None:
    controls.check_addable(rig)
    _start(rig, _using(rig, True, generates=True), "Add Control Rig")


def start_using(rig: Object, enable: bool) -> None:
    generates = enable and PersonShape(rig).controls_lag
    _start(rig, _using(rig, enable, generates), "Use Control Rig")


def start_refitting(rig: Object) -> None:
    _start(rig, _refitting(rig), "Refit Control Rig")


def start_removing(rig: Object) -> None:
    _start(rig, _removing(rig), "Remove Control Rig")


def _start(rig: Object, work: Work[None], name: str) -> None:
    edits.start(TOPIC, f"controls of {rig.session_uid}", work, name)


def _using(rig: Object, enable: bool, generates: bool) -> Work[None]:
    number = rig.session_uid
    if generates:
        was_driven = yield from _generating(rig)
        yield edits.WHEN_FREE
        if was_driven:
            return (yield from _switching_on(number))
        if is_worthwhile(find_object(number), enable):
            bpy.ops.ed.undo_push(message="Generate Control Rig")  # the bake may yet be cancelled
    yield from handing_over(find_object(number), enable)


def _refitting(rig: Object) -> Work[None]:
    number = rig.session_uid
    if (yield from _generating(rig)):
        yield edits.WHEN_FREE
        yield from _switching_on(number)


def _switching_on(number: int) -> Work[None]:
    posed = yield from controls.posing_ahead(find_object(number))
    yield edits.WHEN_FREE
    controls.switch(find_object(number), True, posed)


def _removing(rig: Object) -> Work[None]:
    number = rig.session_uid
    yield from handing_over(rig, False)
    yield edits.WHEN_FREE
    if controls_of(rig := find_object(number)):
        controls.remove_controls(rig)


def _generating(rig: Object) -> Work[bool]:
    """Add a control rig or refit it, and leave it off. Says whether it drove the person."""
    number, before = rig.session_uid, _state(rig)
    if not generating.can_generate_elsewhere(rig):
        return _generate_here(rig)
    with job_folder() as folder:
        write_copy(folder, generating.members(rig))
        yield from in_child("Generating", background_blender(), "person.rigify.generating", folder)
        yield edits.WHEN_FREE
        was_driven = controls.is_driven(rig := _unchanged(number, before))
        PersonShape(rig).release_controls()
        yield None
        rig = _unchanged(number, before)
        controls.append_controls(rig, folder)
        PersonShape(rig).controls_fit()
    yield None
    if made := controls_of(rig := find_object(number)):
        fit_widgets(rig, made)
    yield None
    if made := controls_of(find_object(number)):
        generating.register_interface(made)
    return was_driven


def _generate_here(rig: Object) -> bool:
    was_driven = controls.is_driven(rig)
    with meshes_paused(rig):
        if controls_of(rig) is None:
            controls.add_controls(rig)
        else:
            PersonShape(rig).release_controls()
            controls.refit_controls(rig)
    PersonShape(rig).controls_fit()
    return was_driven


def _unchanged(number: int, state: tuple[object, ...]) -> Object:
    if _state(rig := find_object(number)) != state:
        raise BodycastError("The person changed meanwhile. Press the button again.")
    return rig


def _state(rig: Object) -> tuple[object, ...]:
    """All that a generated rig depends on."""
    return rest_joints(rig).tobytes(), [each.session_uid for each in generating.members(rig)]
