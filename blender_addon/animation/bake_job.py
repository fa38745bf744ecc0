"""Baking a clip to or from the control rig in a background Blender, while the user works."""

import bpy
from bpy.types import Object

from bodycast_core.errors import BodycastError

from ..backend.tasks import find_object, obstacle_to_import
from ..jobs import runner
from ..jobs.scene_copy import can_copy, write_copy
from ..jobs.subprocess_job import background_blender, in_child, job_folder
from ..person.rigify import baking
from ..person.rigify.controls import controls_of, drive, is_driven
from ..scene.actions import played_frames
from ..scene.rigs import rest_joints
from .bake_child import read_baked

_MOST_FRAMES_AT_ONCE = {True: 3, False: 50}  # to the controls, and from them: about 0.1 s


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


def start(rig: Object, enable: bool) -> None:
    """Start a job that bakes, and then hands the person over as `drive` does."""
    runner.start("person/controls", f"controls of {rig.session_uid}", _steps(rig, enable))


def _steps(rig: Object, enable: bool) -> runner.Steps:
    number, before = rig.session_uid, _state(rig)
    with job_folder() as folder:
        write_copy(folder, [rig, controls_of(rig)])
        yield from in_child("Baking", background_blender(), "animation.bake_child", folder)
        baked = read_baked(folder)
    while obstacle := obstacle_to_import():
        yield runner.Status(obstacle)
    if _state(rig := find_object(number)) != before:
        raise BodycastError("The person or their keys changed meanwhile. Press the button again.")
    drive(rig, enable, baked)
    bpy.ops.ed.undo_push(message="Use Control Rig")
    return []


def _state(rig: Object) -> tuple[object, ...]:
    """All that a bake depends on, and the keys that it would put aside."""
    armatures = filter(None, (rig, controls_of(rig)))
    return is_driven(rig), rest_joints(rig).tobytes(), *map(baking.fingerprint, armatures)
