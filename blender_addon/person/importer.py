"""A result becomes a collection: the armature, the skinned meshes, any scan, and the camera."""

from dataclasses import dataclass, replace
from typing import TypeVar

import bpy
import numpy as np
from bpy.types import Collection, Context, Image, Object, ShapeKey

from bodycast_core.arrays import Array
from bodycast_core.body.expressions import weights_of
from bodycast_core.measurements import Measurements
from bodycast_core.records.avatar import Avatar, Part
from bodycast_core.records.parsing import Label
from bodycast_core.records.result import Result

from ..scene import cameras, materials, meshes, rigs
from ..scene.axes import metres_per_unit
from ..scene.bodies import CARDS, ROLE, RiggedBody, add_skinned_mesh, build_body, build_rig
from ..scene.correctives import corrective_keys
from ..scene.faces import follow_expressions
from . import outfit, parts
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


def rigs_in(context: Context) -> list[Object]:
    """The armature of every person in the scene."""
    armatures = (each for each in context.scene.objects if each.type == "ARMATURE")
    return [each for each in armatures if (avatar := ScenePerson.of(each)) and avatar.rig == each]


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

    if result.avatar is None:
        body = build_body(name, result.model, result.params, collection, on_floor)
        body.mesh.data.materials.append(materials.build_material(name))
    else:
        body = _add_avatar(name, result.avatar, collection, on_floor)
    body.rig.data.display_type = "STICK"
    rigs.show_bones(body.rig, False)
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


def _add_avatar(name: str, avatar: Avatar, collection: Collection, on_floor: bool) -> RiggedBody:
    """Add an armature, and a mesh for each part, whose covered faces are masked."""
    rig = build_rig(name, avatar.model, avatar.params, collection, on_floor)
    textures = {
        role: _texture(f"{name} {'texture' if role == 'albedo' else role}", png, role)
        for role, png in avatar.maps.items()
    }
    added: list[Object] = []
    values = dict(zip(avatar.model.expression_names, avatar.params.expression, strict=False))
    for part in avatar.all_parts:
        title, model = f"{name} {part.name}", avatar.model_of(part)
        params = replace(avatar.params, expression=weights_of(values, model.expression_names))
        mesh = add_skinned_mesh(title, model, params, rig, collection, bool(avatar.parts))
        material = materials.build_part_material(title if added else name, part, textures)
        mesh.data.materials.append(material)
        if added and part.label == Label.SKIN:
            mesh[ROLE] = f"face {part.name}"
            follow_expressions(mesh, added[0])
        elif added:
            mesh[ROLE] = f"worn {part.name}"
            outfit.mark_worn(mesh, part.name, part.label, part.kind)
        if part.cards:
            is_card = np.isin(np.arange(len(model.template)), model.faces[-part.cards :])
            mesh.data.attributes.new(CARDS, "BOOLEAN", "POINT").data.foreach_set("value", is_card)
        for over in avatar.parts:
            if (is_covered := _covered_vertices(model.faces, part, over)).any():
                outfit.add_cover(mesh, over.name, is_covered)
        added.append(mesh)
    rig.data[outfit.BUILT] = {mesh[ROLE]: 1 for mesh in added if outfit.WORN in mesh}
    return RiggedBody(rig, added[0])


def _covered_vertices(faces: Array, part: Part, over: Part) -> Array:
    """(V,) which vertices of a part's (F, 3) faces have only faces that the other part hides."""
    is_covered = np.ones(faces.max() + 1, bool)
    is_covered[faces[~np.isin(np.arange(part.faces.start, part.faces.stop), over.hides)]] = False
    return is_covered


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


def _camera(name: str, result: Result, collection: Collection, unit: float) -> Object:
    camera = cameras.build_camera(f"{name} camera", result.camera, collection)
    cameras.fit_to_units(camera, unit)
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
