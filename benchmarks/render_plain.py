"""The baseline: a fresh scene for each sample, and one whole Cycles render for each pass.

It keeps Cycles' defaults, denoising included, and takes the renderer's number of paths a pixel.
"""

from pathlib import Path

import bpy
import numpy as np
from bpy.types import Material

from blender_addon.scene.materials import build_material, principled_node
from blender_addon.scene.meshes import add_object, build_mesh
from bodycast_core.arrays import Array
from synth_renderer.assets.images import read_pixels
from synth_renderer.body.base_body import BaseBody
from synth_renderer.rendering.scene_builder import BuiltScene, stage
from synth_renderer.sampling import Sample

_SOURCES = {
    "depth": ("ShaderNodeCameraData", "View Z Depth"),
    "normal": ("ShaderNodeNewGeometry", "Normal"),
    "albedo": ("", ""),
}


def plain_photo(sample: Sample, paths: int, scratch: Path) -> Array:
    """(H, W, 4) radiance."""
    _build(sample, paths)
    return _render(scratch)


def plain_labels(
    sample: Sample, base_body: BaseBody, paths: int, scratch: Path
) -> dict[str, Array]:
    """The masks are the passes' alpha. The back is what shows with front faces left out."""
    staged, scene = _build(sample, paths), bpy.context.scene
    scene.render.film_transparent = True
    person = staged.foreground[: len(sample.person.surfaces)]
    for each in (*staged.foreground, *staged.backdrop):
        each.hide_render = each not in person
    passes = {}
    for side in ("front", "back"):
        for name, source in _SOURCES.items():
            for each in person:
                _emit(each.data.materials[0], *source, back=side == "back")
            passes[f"{name}_{side}"] = _render(scratch)
    for each in person:
        each.hide_render = True
    model = base_body.model
    mesh, material = (
        build_mesh("Body", sample.person.vertices, model.faces),
        build_material("Body"),
    )
    mesh.materials.append(material)
    add_object("Body", mesh, scene.collection)
    colours = mesh.color_attributes.new("Colour", "FLOAT_COLOR", "POINT")
    values = np.column_stack([model.template + 1, np.ones(len(model.template))])
    colours.data.foreach_set("color", values.astype(np.float32).ravel())
    _emit(material, "ShaderNodeVertexColor", "Color", back=False)
    return passes | {"body_coordinates": _render(scratch)}


def _build(sample: Sample, paths: int) -> BuiltScene:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene = bpy.context.scene
    scene.render.engine = "CYCLES"
    scene.cycles.samples = paths
    scene.render.image_settings.file_format = "OPEN_EXR"
    return stage(sample, scene, scene.collection, detailed=True)


def _render(scratch: Path) -> Array:
    path = scratch / "plain.exr"
    bpy.context.scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)
    return read_pixels(path).clip(0)


def _emit(material: Material, node_type: str, socket: str, back: bool) -> None:
    """Make a material show a node's output, or else its own texture."""
    nodes, link = material.node_tree.nodes, material.node_tree.links.new
    shader = principled_node(material)
    colour = (
        nodes.new(node_type).outputs[socket]
        if node_type
        else shader.inputs["Base Color"].links[0].from_socket
    )
    emission = nodes.new("ShaderNodeEmission")
    link(colour, emission.inputs["Color"])
    result = emission.outputs[0]
    factors = [each.from_socket for each in shader.inputs["Alpha"].links]
    factors += [nodes.new("ShaderNodeNewGeometry").outputs["Backfacing"]] * back
    for factor in factors:
        mix = nodes.new("ShaderNodeMixShader")
        clear = nodes.new("ShaderNodeBsdfTransparent").outputs[0]
        for source, target in zip((factor, clear, result), mix.inputs, strict=True):
            link(source, target)
        result = mix.outputs[0]
    material.cycles.emission_sampling = "NONE"
    link(
        result,
        next(node for node in nodes if node.type == "OUTPUT_MATERIAL").inputs["Surface"],
    )
