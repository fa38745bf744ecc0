"""Baking a clip to or from the control rig in a background Blender, while the user works."""

from bpy.types import Object

from bodycast_core.errors import BodycastError

from ..jobs import edits
from ..jobs.scene_copy import can_copy, write_copy
from ..jobs.subprocess_job import background_blender, in_child, job_folder
from ..person.rigify import baking
from ..person.rigify.controls import controls_of, drive, is_driven, posing_ahead
from ..scene.actions import Channels, played_frames
from ..scene.rigs import rest_joints
from .bake_child import read_baked

_MOST_FRAMES_AT_ONCE = {True: 0, False: 20}  # to the controls, and from them


def is_worthwhile(rig: Object, enable: bool) -> bool:
    """Whether handing the person over needs a bake that is slow, and that a child can do."""
    controls = controls_of(rig)
    return (
        controls is not None
        and enable != is_driven(rig)
        and baking.needs_baking(rig, controls, enable)
        and len(played_frames(rig if enable else controls)) > _MOST_FRAMES_AT_ONCE[enable]
        and can_copy([rig, controls])
    )


def handing_over(rig: Object, enable: bool) -> edits.Work[None]:
    """Hand the person over as `drive` does. A child bakes, if that is worthwhile."""
    number, baked, posed = rig.session_uid, None, None
    if is_worthwhile(rig, enable):
        baked = yield from _baking(rig)
    elif enable and (posed := (yield from posing_ahead(rig))):
        yield edits.WHEN_FREE
    drive(edits.find_object(number), enable, baked, posed)


def _baking(rig: Object) -> edits.Work[Channels]:
    number, before = rig.session_uid, _state(rig)
    with job_folder() as folder:
        write_copy(folder, [rig, controls_of(rig)])
        yield from in_child("Baking", background_blender(), "animation.bake_child", folder)
        baked = read_baked(folder)
    yield edits.WHEN_FREE
    if _state(edits.find_object(number)) != before:
        raise BodycastError("The person or their keys changed meanwhile. Press the button again.")
    return baked


def _state(rig: Object) -> tuple[object, ...]:
    """All that a bake depends on, and the keys that it would put aside."""
    armatures = filter(None, (rig, controls_of(rig)))
    return is_driven(rig), rest_joints(rig).tobytes(), *map(baking.fingerprint, armatures)
