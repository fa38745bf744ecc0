"""The part of a bake that a background Blender does. It has none of the add-on's wheels."""

from pathlib import Path

import bpy
import numpy as np

from ..jobs.scene_copy import append_copy
from ..person.rigify.baking import bake
from ..person.rigify.controls import controls_of, is_driven
from ..scene.actions import Channels

_BAKED = "baked.npz"


def run(folder: Path) -> None:
    """Bake the person in a folder's `scene_copy`, for whichever armature is not in charge."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    rig = append_copy(folder)
    channels = bake(rig, controls_of(rig), not is_driven(rig))
    np.savez(folder / _BAKED, **{"/".join(key): rows for key, rows in channels.items()})


def read_baked(folder: Path) -> Channels:
    with np.load(folder / _BAKED) as stored:
        return {key.partition("/")[::2]: rows for key, rows in stored.items()}
