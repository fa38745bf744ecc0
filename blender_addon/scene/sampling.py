"""A scene in which a few objects are evaluated alone, so that no mesh is deformed for them."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
from bpy.types import Object, Scene


@contextmanager
def scene_of(*objects: Object) -> Iterator[Scene]:
    scene = bpy.data.scenes.new("Sampling")
    try:
        for each in objects:
            scene.collection.objects.link(each)
        yield scene
    finally:
        bpy.data.scenes.remove(scene)
