"""Builds a sample in a Blender scene, with the add-on's scene builders."""

from dataclasses import dataclass

import numpy as np
from bpy.types import Collection, Material, Object, Scene

from blender_addon.scene.cameras import build_camera, look_through
from blender_addon.scene.lights import build_lamp, build_world, show_behind
from blender_addon.scene.materials import build_material
from blender_addon.scene.meshes import add_object, build_mesh
from blender_addon.scene.textures import build_image, cut_out
from bodycast_core.arrays import Array
from bodycast_core.geometry.rotations import rotation_between

from ..common.geometry import turn
from ..common.pixels import decode, shrink
from ..common.surfaces import PbrMaterial, TexturedMesh
from ..sampling import Sample
from ..stage.backdrop import Panel
from ..stage.lighting import SKY_WIDTH, Lamp

_QUAD = np.array([[0, 1, 2, 3]])
_QUAD_UV = np.array([[(0, 0), (1, 0), (1, 1), (0, 1)]])


@dataclass(frozen=True)
class BuiltScene:
    foreground: list[Object]
    backdrop: list[Object]


def stage(sample: Sample, scene: Scene, collection: Collection, detailed: bool) -> BuiltScene:
    """Build a sample in a scene. Without detail, plain panels and a small sky only light it."""
    camera = build_camera("Sample camera", sample.view.camera, collection)
    camera.data.clip_start, camera.data.clip_end = 0.02, 2000
    look_through(scene, camera)
    lighting = sample.lighting
    sky = shrink(lighting.panorama, 1 if detailed else lighting.panorama.shape[1] // SKY_WIDTH)
    scene.world = build_world("Sample sky", build_image("Sample sky", sky), lighting.strength)
    if detailed and lighting.photo is not None:
        show_behind(scene.world, build_image("Sample background", lighting.photo))
    for lamp in lighting.lamps:
        if lamp.watts:
            build_lamp(
                lamp.kind, _lamp_from_world(lamp), lamp.watts, lamp.colour, lamp.size, collection
            )
    foreground = [_surface(surface, collection) for group in sample.groups for surface in group]
    materials: dict[int, Material] = {}  # panels share tiles
    for panel in sample.backdrop:
        if id(panel.tile) not in materials:
            materials[id(panel.tile)] = _panel_material(panel, detailed)
    backdrop = [_panel(each, materials[id(each.tile)], collection) for each in sample.backdrop]
    return BuiltScene(foreground, backdrop)


def mean_colour(tile: Array) -> Array:
    """(3,) linear."""
    return decode(tile[::5, ::5]).mean((0, 1)).clip(1e-3)


def _material(name: str, source: PbrMaterial) -> Material:
    image = build_image(name, source.texture)
    material = build_material(
        name, texture=image, roughness=source.roughness, specular=source.specular
    )
    if source.cut_out:
        cut_out(material)
    return material


def _surface(surface: TexturedMesh, collection: Collection) -> Object:
    name = surface.name.title()
    mesh = build_mesh(name, surface.vertices, surface.faces, surface.corner_uv)
    mesh.materials.append(_material(name, surface.material))
    return add_object(name, mesh, collection)


def _panel_material(panel: Panel, detailed: bool) -> Material:
    if detailed:
        return _material("Panel", PbrMaterial(panel.tile, 1, 0))
    return build_material("Panel", tuple(mean_colour(panel.tile)), roughness=1, specular=0)


def _panel(panel: Panel, material: Material, collection: Collection) -> Object:
    mesh = build_mesh("Panel", panel.corners, _QUAD, _QUAD_UV * panel.repeats, smooth=False)
    mesh.materials.append(material)
    return add_object("Panel", mesh, collection)


def _lamp_from_world(lamp: Lamp) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3] = turn(2, lamp.roll) @ rotation_between(
        lamp.target - lamp.position, np.eye(3)[2]
    )
    matrix[:3, 3] = -matrix[:3, :3] @ lamp.position
    return matrix
