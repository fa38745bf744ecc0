"""A result becomes a collection: the armature, the skinned body, any scan, and the camera."""

from dataclasses import dataclass, replace
from typing import TypeVar

import bpy
from bpy.types import Collection, Context, Image, Material, Object, ShapeKey

from bodycast_core.measurements import Measurements
from bodycast_core.records.avatar import Avatar
from bodycast_core.records.result import Result

from ..scene import cameras, materials, meshes
from ..scene.axes import metres_per_unit
from ..scene.bodies import ROLE, RiggedBody, build_body
from ..scene.correctives import corrective_keys
from . import parts
from .shape import PersonShape

_Body = TypeVar("_Body", Result, Avatar)


@dataclass(frozen=True)
class ScenePerson:
    """What the panel knows of an imported person."""

    rig: Object
    measurements: Measurements
    scale_is_guess: bool

    @staticmethod
    def of(member: Object | None) -> "ScenePerson | None":
        """The avatar that an armature, or any object parented to it, belongs to."""
        while member is not None and not (parts.PERSON in member and PersonShape.is_on(member)):
            member = member.parent
        if member is None:
            return None
        figure = PersonShape(member)
        return ScenePerson(member, figure.measurements, figure.scale_is_guess)

    @property
    def camera(self) -> Object | None:
        """The photo's camera, unless the user has deleted it."""
        return parts.camera_of(self.rig)

    def correctives(self) -> list[ShapeKey]:
        meshes = [child for child in self.rig.children if child.type == "MESH"]
        return [key for mesh in meshes for key in corrective_keys(mesh)]


def add_result(
    context: Context, result: Result, use_camera: bool, on_floor: bool = True
) -> Object:
    """Add a result to the scene, and give its armature, selected and active."""
    in_metres, result = result, _in_units(result, metres_per_unit(context))
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for selected in tuple(context.view_layer.objects.selected):
        selected.select_set(False)
    collection = bpy.data.collections.new(result.name)
    context.scene.collection.children.link(collection)
    name = collection.name  # numbered, if the photo was used before

    shown = result.avatar or result
    body = build_body(name, shown.model, shown.params, collection, on_floor)
    body.mesh.data.materials.append(_material(name, result))
    body.rig.data.display_type = "STICK"
    body.rig.show_in_front = True
    body.rig.select_set(True)
    if result.scan is not None and result.avatar is None:
        _add_scan(f"{name} scan", result, body, collection)
    camera = _camera(name, result, collection, metres_per_unit(context))
    camera.parent = body.rig
    if use_camera:
        cameras.look_through(context.scene, camera)
    parts.mark_person(body.rig)
    PersonShape.attach(body.rig, in_metres, metres_per_unit(context))
    return body.rig


def _material(name: str, result: Result) -> Material:
    if result.avatar is None:
        return materials.build_material(name)
    texture = _texture(f"{name} texture", result.avatar.albedo_png, "albedo")
    material = materials.build_material(name, texture=texture)
    if (normal_png := result.avatar.normal_png) is not None:
        materials.add_normal_map(material, _texture(f"{name} normals", normal_png, "normals"))
    return material


def _texture(name: str, png: bytes, role: str) -> Image:
    image = materials.packed_image(name, png, ".png")
    image[ROLE] = role
    return image


def _add_scan(name: str, result: Result, body: RiggedBody, collection: Collection) -> None:
    """Add the scan as the armature's child, and hide the body, which would poke out."""
    assert result.scan is not None
    mesh = result.scan.mesh
    data = meshes.build_mesh(
        name, result.scan_vertices, mesh.faces, mesh.uv.take(mesh.uv_faces, 0)
    )
    texture = _texture(f"{name} texture", mesh.texture_png, "albedo")
    data.materials.append(materials.build_material(name, texture=texture))
    meshes.add_object(data.name, data, collection).parent = body.rig
    body.mesh.hide_set(True)
    body.mesh.hide_render = True
    body.rig.show_in_front = False


def _camera(name: str, result: Result, collection: Collection, unit: float) -> Object:
    camera = cameras.build_camera(f"{name} camera", result.camera, collection)
    camera.data.clip_start, camera.data.clip_end = 0.05 / unit, 1000 / unit
    camera.data.display_size = 0.3 / unit
    photo = materials.packed_image(f"{name} photo", result.photo_jpeg, ".jpg")
    cameras.set_background(camera, photo)
    return camera


def _in_units(result: Result, unit: float) -> Result:
    """The same person where one unit is not a metre, so that objects keep a scale of one."""
    if unit == 1:
        return result
    view = result.camera.camera_from_world.copy()
    view[:3, 3] /= unit
    camera = replace(result.camera, camera_from_world=view)
    if scan := result.scan:
        mesh = replace(scan.mesh, vertices_camera=scan.mesh.vertices_camera / unit)
        scan = replace(scan, mesh=mesh)
    avatar = result.avatar and _body_in_units(result.avatar, unit)
    return replace(_body_in_units(result, unit), camera=camera, scan=scan, avatar=avatar)


def _body_in_units(body: _Body, unit: float) -> _Body:
    params = replace(body.params, translation=body.params.translation / unit)
    return replace(body, model=body.model.scaled(1 / unit), params=params)
