"""Bodycast's Blender extension.

Importing this package loads nothing else, so that the renderer can use `scene` by itself.
"""

from importlib import import_module

# Each has a `register` and an `unregister`. A sub-panel's module comes after "panels".
_MODULES = (
    "preferences",
    "thumbnail",
    "parts",
    "session",
    "errands",
    "settings",
    "operators",
    "opening",
    "install.ui",
    "panels",
    "pins.operators",
    "pins.painting",
    "pins.photo",
    "pins.overlay",
    "pins.panel",
    "animation.operators",
    "animation.panels",
    "rigify.operators",
    "exporting.operators",
    "reshape",
    "dataset",
)


def register() -> None:
    for name in _MODULES:
        import_module(f".{name}", __package__).register()


def unregister() -> None:
    for name in reversed(_MODULES):
        import_module(f".{name}", __package__).unregister()
