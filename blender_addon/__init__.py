"""Bodycast's Blender extension.

Importing this package loads nothing else, so that the renderer can use `scene` by itself.
"""

from importlib import import_module
from types import ModuleType

# The Blender classes that these define are registered in order, so a sub-panel comes after its
# parent. A module that needs more than that has a `register` or an `unregister` too.
_MODULES = (
    "backend.set_up",
    "backend.set_up_panel",
    "backend.thumbnail",
    "person.parts",
    "person.outfit",
    "backend.session",
    "jobs.runner",
    "create.settings",
    "create.operators",
    "create.opening",
    "create.panel",
    "person.bones",
    "person.panel",
    "wardrobe.operators",
    "wardrobe.parsing",
    "wardrobe.panel",
    "pins.operators",
    "pins.rebuild_operators",
    "pins.painting",
    "pins.photo",
    "pins.overlay",
    "pins.panel",
    "animation.operators",
    "animation.mapping_state",
    "animation.clip_operators",
    "animation.face_operators",
    "animation.panels",
    "animation.rig_operators",
    "video.operators",
    "video.dropping",
    "pins.video_panel",
    "lighting.panel",
    "exporting.operators",
    "reshape.panel",
    "dataset.panel",
)


def _classes(module: ModuleType) -> list[type]:
    from bpy.types import bpy_struct

    classes = [each for each in vars(module).values() if isinstance(each, type)]
    return [c for c in classes if c.__module__ == module.__name__ and issubclass(c, bpy_struct)]


def register() -> None:
    from bpy.utils import register_class

    for module in (import_module(f".{name}", __package__) for name in _MODULES):
        for each in _classes(module):
            register_class(each)
        if hasattr(module, "register"):
            module.register()


def unregister() -> None:
    from bpy.utils import unregister_class

    for module in (import_module(f".{name}", __package__) for name in reversed(_MODULES)):
        if hasattr(module, "unregister"):
            module.unregister()
        for each in reversed(_classes(module)):
            unregister_class(each)
