"""Bodycast's Blender extension.

Importing this package loads nothing else, so that the renderer can use `scene` by itself.
"""

from importlib import import_module

# Each has a `register` and an `unregister`. A sub-panel's module comes after "create.panel".
_MODULES = (
    "preferences",
    "backend.thumbnail",
    "person.parts",
    "backend.session",
    "jobs.runner",
    "create.settings",
    "create.operators",
    "create.opening",
    "backend.set_up",
    "create.panel",
    "pins.operators",
    "pins.painting",
    "pins.photo",
    "pins.overlay",
    "pins.panel",
    "animation.operators",
    "animation.panels",
    "animation.rig_operators",
    "exporting.operators",
    "reshape.panel",
    "dataset.panel",
)


def register() -> None:
    for name in _MODULES:
        import_module(f".{name}", __package__).register()


def unregister() -> None:
    for name in reversed(_MODULES):
        import_module(f".{name}", __package__).unregister()
