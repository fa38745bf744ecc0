"""Correcting a fit by hand: pins over the photo, the painted mask, and rebuilding.

Importing this package loads nothing else, since new people need `record` alone.
"""

from importlib import import_module

_MODULES = ("operators", "painting", "overlay", "panel")


def register() -> None:
    for name in _MODULES:
        import_module(f".{name}", __package__).register()


def unregister() -> None:
    for name in reversed(_MODULES):
        import_module(f".{name}", __package__).unregister()
