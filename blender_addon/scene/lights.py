"""Lamps, and a world lit by a panorama."""

import bpy
from bpy.types import Collection, Image, Object, World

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
    """Let the camera see a photo fill its frame, while the panorama still gives the light."""
    tree = node_tree(world)
    nodes, link = tree.nodes, tree.links.new
    output = next(node for node in nodes if node.type == "OUTPUT_WORLD").inputs["Surface"]
    texture, mix = nodes.new("ShaderNodeTexImage"), nodes.new("ShaderNodeMixShader")
    texture.image = photo
    link(nodes.new("ShaderNodeTexCoord").outputs["Window"], texture.inputs["Vector"])
    seen = nodes.new("ShaderNodeLightPath").outputs["Is Camera Ray"]
    sources = (seen, output.links[0].from_socket, texture.outputs["Color"])
    for source, target in zip(sources, mix.inputs, strict=True):
        link(source, target)
    link(mix.outputs[0], output)
