"""Lamps, and worlds lit by a panorama or by a gradient."""

import math

import bpy
from bpy.types import Collection, Image, Object, World
from mathutils import Vector

from bodycast_core.arrays import Array

from .axes import place_viewer
from .compat import node_tree
from .meshes import add_object


def build_lamp(
    kind: str,
    lamp_from_world: Array,
    watts: float,
    color: Array,
    size: tuple[float, float],
    collection: Collection,
) -> Object:
    """A "point" lamp of diameter size[0], or an "area" that shines where a (4, 4) view looks."""
    data = bpy.data.lights.new(f"{kind.title()} light", kind.upper())
    data.color, data.energy = color / color.max(), watts * color.max()
    if kind == "area":
        data.shape = "RECTANGLE"
        data.size, data.size_y = size
    else:
        data.shadow_soft_size = size[0] / 2
    lamp = add_object(data.name, data, collection)
    lamp.visible_camera = False
    place_viewer(lamp, lamp_from_world)
    return lamp


def build_sun(name: str, toward: Vector, radiance: float, collection: Collection) -> Object:
    """A sun in this direction of Blender's, which gives white that faces it that radiance."""
    data = bpy.data.lights.new(name, "SUN")
    data.energy = math.pi * radiance
    sun = add_object(name, data, collection)
    sun.rotation_euler = toward.to_track_quat("Z", "Y").to_euler()
    return sun


def build_sky(name: str, radiance: Array, gradient: float) -> World:
    """A world that gives white the (3,) radiance × (1 + gradient × its normal's upward part)."""
    world = bpy.data.worlds.new(name)
    tree = node_tree(world)
    background = next(node for node in tree.nodes if node.type == "BACKGROUND")
    background.inputs["Color"].default_value = (*radiance, 1)
    kinds = ("TexCoord", "SeparateXYZ", "Math")
    direction, axes, strength = nodes = [tree.nodes.new(f"ShaderNode{kind}") for kind in kinds]
    for step, node in enumerate(nodes, -len(nodes)):
        node.location = (background.location.x + 200 * step, background.location.y)
    strength.operation = "MULTIPLY_ADD"
    strength.inputs[1].default_value = 1.5 * gradient  # a diffuse surface keeps two thirds of it
    strength.inputs[2].default_value = 1
    tree.links.new(direction.outputs["Generated"], axes.inputs[0])
    tree.links.new(axes.outputs["Z"], strength.inputs[0])
    tree.links.new(strength.outputs[0], background.inputs["Strength"])
    return world


def build_world(name: str, panorama: Image, strength: float) -> World:
    world = bpy.data.worlds.new(name)
    tree = node_tree(world)
    background = next(node for node in tree.nodes if node.type == "BACKGROUND")
    background.inputs["Strength"].default_value = strength
    texture = tree.nodes.new("ShaderNodeTexEnvironment")
    texture.image = panorama
    texture.location = (background.location.x - 320, background.location.y)
    tree.links.new(texture.outputs["Color"], background.inputs["Color"])
    return world


def show_behind(world: World, photo: Image) -> None:
    """Let the camera see a photo fill its frame, while the world's own shader gives the light."""
    tree = node_tree(world)
    output = next(node for node in tree.nodes if node.type == "OUTPUT_WORLD")
    kinds = ("LightPath", "TexCoord", "TexImage", "MixShader")
    rays, screen, texture, mix = nodes = [tree.nodes.new(f"ShaderNode{kind}") for kind in kinds]
    offsets = ((-290, 400), (-600, -300), (-390, -200), (0, 0))
    for node, offset in zip(nodes, offsets, strict=True):
        node.location = output.location + Vector(offset)
    output.location.x += 200
    texture.image, texture.extension = photo, "EXTEND"
    tree.links.new(screen.outputs["Window"], texture.inputs["Vector"])
    light = output.inputs["Surface"].links[0].from_socket
    sources = (rays.outputs["Is Camera Ray"], light, texture.outputs["Color"])
    for source, target in zip(sources, mix.inputs, strict=True):
        tree.links.new(source, target)
    tree.links.new(mix.outputs[0], output.inputs["Surface"])
