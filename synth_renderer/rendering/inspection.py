"""One sample in a scene that a person is looking at, whole and with its textures."""

import bpy
from bpy.types import Collection, Scene

from ..plan import Plan
from ..sampling import Sampler
from .cycles import set_up_cycles
from .scene_builder import stage


def show_sample(plan: Plan, split: str, index: int, scene: Scene) -> tuple[Collection, list[str]]:
    """Add the sample in a new collection, and give the scene its camera, world and paths.

    Returns the collection, and a line for each asset that was found broken.
    """
    sampler = Sampler(plan)
    sample = sampler.draw(split, index)
    images = set(bpy.data.images)
    collection = bpy.data.collections.new(f"Sample {index:06}")
    scene.collection.children.link(collection)
    stage(sample, scene, collection, detailed=True)
    set_up_cycles(scene, plan.settings.photo.samples)
    scene.cycles.seed = sample.noise_seed
    for image in set(bpy.data.images) - images:
        image.pack()  # or undo and saving would lose it
    return collection, [f"Skipping {name}: {why}" for name, why in sampler.broken.items()]
