"""A sample's truth, measured on the very meshes and textures that Cycles renders.

The maps hold what each pixel's centre ray meets. Nothing is averaged, so normals have unit length
at edges too, and no colour management touches them. docs/research/rendering.md lists the keys.
"""

import json
import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.keypoints import COCO_LIMB_JOINTS
from bodycast_core.body.open_body import open_body
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, JOINT, PARENTS
from bodycast_core.formats.truth import BAG, BODY_PARTS, DEPTH_STEP_METRES, PERSON
from bodycast_core.geometry.camera import Camera, project, transform
from bodycast_core.geometry.meshes import face_normals, vertex_normals
from bodycast_core.measurements import measure
from bodycast_core.records.parsing import UNLABELLED, Label

from ..body.anatomy import SKIN_COUNT
from ..body.base_body import BaseBody
from ..common.geometry import dot, normalized
from ..common.pixels import sample as sample_texture
from ..common.pixels import to_levels
from ..common.rasterizer import Fragments, nearest, rasterize
from ..common.surfaces import TexturedMesh
from ..sampling import Sample

OUTSIDE, HIDDEN, VISIBLE = 0, 1, 2  # as COCO's

_IMAGE_AXES = np.array([1, -1, -1], np.float32)  # normal images have y up and z toward the camera
_FACE_KEYPOINTS = ("nose", "left_eye", "right_eye", "left_ear", "right_ear")
_TRUNK = [
    JOINT[name] for name in ("pelvis", "spine1", "spine2", "spine3", "left_collar", "right_collar")
]
_DEEPEST_JOINT_METRES, _DEEPEST_LANDMARK_METRES = 0.35, 0.025  # behind the skin in front of it


@dataclass(frozen=True, eq=False)
class _Hits:
    """Where the pixels' rays meet the solid parts of one surface."""

    surface: TexturedMesh
    vertices_camera: Array
    fragments: Fragments


def surface_maps(groups: list[list[TexturedMesh]], camera: Camera) -> dict[str, Array]:
    """The masks, and the front and back maps of the first group, where it is in view."""
    width, height = camera.image_size
    count = width * height
    hits = [[_intersect(surface, camera) for surface in group] for group in groups]
    depths = np.full((len(groups), count), np.inf)
    for depth, group in zip(depths, hits, strict=True):
        for each in group:
            np.minimum.at(depth, each.fragments.pixel, each.fragments.depth)
    instance, least = np.zeros(count, np.uint8), np.full(count, np.inf)
    for number, depth in enumerate(depths, 1):
        instance[depth < least] = number
        least = np.minimum(least, depth)
    maps = {
        "mask": np.where(instance <= BAG, instance, 0).astype(np.uint8),
        "mask_unoccluded": np.isfinite(depths[0]).astype(np.uint8),
        "instance": instance,
    }
    pixel = np.concatenate([each.fragments.pixel for each in hits[0]])
    depth = np.concatenate([each.fragments.depth for each in hits[0]])
    starts = np.cumsum([0, *(len(each.fragments.pixel) for each in hits[0])])
    normals = [vertex_normals(each.vertices_camera, each.surface.faces) for each in hits[0]]
    for side, sign in (("front", 1), ("back", -1)):
        chosen = nearest(pixel, sign * depth, count)[instance == PERSON]
        steps = np.zeros(count, np.uint32)
        steps[pixel[chosen]] = np.rint(depth[chosen] / DEPTH_STEP_METRES)
        normal, albedo = np.zeros((2, count, 3), np.uint8)
        parsing, roughness = np.zeros((2, count), np.uint8)
        if side == "front":
            parsing[instance == BAG] = Label.BAG
        for each, at_vertices, start, end in zip(
            hits[0], normals, starts, starts[1:], strict=False
        ):
            found = each.fragments.take(chosen[(chosen >= start) & (chosen < end)] - start)
            toward = _normals_toward_camera(each, found, at_vertices)
            normal[found.pixel] = to_levels(127.5 + 127.5 * sign * toward * _IMAGE_AXES)
            albedo[found.pixel] = to_levels(_texels(each.surface, found)[:, :3])
            parsing[found.pixel] = each.surface.label
            roughness[found.pixel] = round(255 * each.surface.material.roughness)
        maps |= {f"depth_{side}": steps, f"normal_{side}": normal, f"albedo_{side}": albedo}
        maps |= {f"parsing_{side}": parsing, f"roughness_{side}": roughness}
    return {name: flat.reshape(height, width, *flat.shape[1:]) for name, flat in maps.items()}


def truth(sample: Sample, base_body: BaseBody) -> dict[str, Array]:
    camera, person, model = sample.view.camera, sample.person, base_body.model
    labels = surface_maps(sample.groups, camera)
    vertices = transform(camera.camera_from_world, person.vertices)
    cover = np.zeros(SKIN_COUNT, np.uint16) if person.cover is None else person.cover
    labels |= _body_maps(vertices, base_body, camera, cover)
    if person.cover is None:
        for side in ("front", "back"):
            labels[f"parsing_{side}"][labels["mask"] == PERSON] = UNLABELLED
    joints = transform(camera.camera_from_world, person.joints)
    joints_pixels = _with_visibility(
        joints, labels, camera, _DEEPEST_JOINT_METRES, _adjacent_parts()
    )
    face = vertices[[base_body.landmarks[name] for name in _FACE_KEYPOINTS]]
    face_pixels = _with_visibility(face, labels, camera, _DEEPEST_LANDMARK_METRES)
    measurements = asdict(measure(model, person.params.shape))
    right, down, forward = camera.camera_from_world[:3, 1]  # the world's up
    others = np.array([each.joints for each in sample.bystanders]).reshape(-1, *joints.shape)
    values: dict[str, Any] = {
        "intrinsics": camera.intrinsics,
        "camera_from_world": camera.camera_from_world,
        "pitch": -math.asin(forward),
        "roll": math.atan2(right, -down),
        "joints": joints,
        "joints_pixels": joints_pixels,
        "limb_joints": joints[COCO_LIMB_JOINTS],
        "keypoints": np.concatenate([face_pixels, joints_pixels[COCO_LIMB_JOINTS]]),
        "person_height": np.ptp(project(vertices, camera.intrinsics)[:, 1]),
        "bystander_joints": transform(camera.camera_from_world, others),
        **asdict(person.params),
        **measurements,
        **asdict(person.traits),
        "body_kind": model.kind,
        "body_gender": model.gender,
        "body_digest": model.digest,
        "framing": sample.view.framing,
        "pose_kind": person.pose_kind,
        "clothes_style": person.style,
        "outfit": json.dumps(person.attributes),
        "garment_cover": cover,
        "lights": json.dumps(_lights(sample), default=np.ndarray.tolist),
        "assets": np.array(sample.assets, str),
    }
    return labels | {name: np.asarray(value) for name, value in values.items()}


def _intersect(surface: TexturedMesh, camera: Camera) -> _Hits:
    vertices = transform(camera.camera_from_world, surface.vertices)
    fragments = rasterize(vertices, surface.faces, camera.intrinsics, camera.image_size)
    if surface.material.cut_out:
        u, v = fragments.at_corners(surface.corner_uv).T
        alpha = sample_texture(surface.material.texture[..., 3:], u, v)[:, 0]
        fragments = fragments.take(np.flatnonzero(alpha > 127.5))
    return _Hits(surface, vertices, fragments)


def _texels(surface: TexturedMesh, fragments: Fragments) -> Array:
    return sample_texture(surface.material.texture, *fragments.at_corners(surface.corner_uv).T)


def _normals_toward_camera(hits: _Hits, fragments: Fragments, at_vertices: Array) -> Array:
    """(N, 3) smooth unit normals, on the side of the surface that the camera sees."""
    faces = hits.surface.faces.take(fragments.face, 0)
    rays = normalized(fragments.at_vertices(hits.vertices_camera, hits.surface.faces))
    flat = normalized(face_normals(hits.vertices_camera, faces))
    # Where opposed faces share a vertex its normal may vanish, and the face's own is all there is.
    smooth = normalized(fragments.at_vertices(at_vertices, hits.surface.faces) + 1e-3 * flat)
    smooth *= -np.sign(dot(flat, rays))[:, None]
    # At a silhouette, smoothing can turn a normal a little past the ray.
    return normalized(smooth - (dot(smooth, rays) + 0.01).clip(0)[:, None] * rays)


def _body_maps(
    vertices_camera: Array, base_body: BaseBody, camera: Camera, cover: Array
) -> dict[str, Array]:
    """The nearest point of the bare body on each ray, whatever lies in front of it."""
    (width, height), model = camera.image_size, base_body.model
    fragments = rasterize(vertices_camera, model.faces, camera.intrinsics, camera.image_size)
    chosen = nearest(fragments.pixel, fragments.depth, width * height)
    found = fragments.take(chosen[chosen >= 0])
    on_open = base_body.on_open.interpolate(open_body().template)
    coordinates = np.zeros((height * width, 3), np.int16)
    coordinates[found.pixel] = np.rint(1000 * found.at_vertices(on_open, model.faces))
    corner = model.faces[found.face, found.barycentric.argmax(1)]
    part = np.zeros(height * width, np.uint8)
    part[found.pixel] = 1 + BODY_PARTS[model.weights.argmax(1)][corner]
    depth = np.zeros(height * width, np.uint32)
    depth[found.pixel] = np.rint(found.depth / DEPTH_STEP_METRES)
    covers = np.zeros(height * width, np.uint16)
    covers[found.pixel] = np.append(cover, 0).take(base_body.open_vertices[corner], mode="clip")
    return {
        "body_cover": covers.reshape(height, width),
        "body_coordinates": coordinates.reshape(height, width, 3),
        "body_part": part.reshape(height, width),
        "body_depth": depth.reshape(height, width),
    }


def _adjacent_parts() -> Array:
    """(55, 23): the values of `body_part` through which each joint counts as seen."""
    touching = np.eye(BODY_JOINT_COUNT, dtype=bool)
    touching[range(1, BODY_JOINT_COUNT), PARENTS[1:BODY_JOINT_COUNT]] = True
    touching[np.ix_(_TRUNK, _TRUNK)] = True
    touching |= touching.T
    return np.pad(touching[BODY_PARTS], ((0, 0), (1, 0)), constant_values=True)


def _with_visibility(
    points_camera: Array,
    labels: dict[str, Array],
    camera: Camera,
    deepest: float,
    parts: Array | None = None,
) -> Array:
    """(N, 3): pixels, and whether each is outside the frame, hidden, or visible."""
    pixels = project(points_camera, camera.intrinsics)
    inside = ((pixels >= 0) & (pixels < camera.image_size)).all(1) & (points_camera[:, 2] > 0)
    column, row = (pixels * inside[:, None]).astype(int).T
    skin_depth = labels["body_depth"][row, column] * DEPTH_STEP_METRES
    seen = (skin_depth == 0) | (points_camera[:, 2] - skin_depth < deepest)
    seen &= (labels["instance"][row, column] == PERSON) | (
        labels["mask_unoccluded"][row, column] == 0
    )
    if parts is not None:
        seen &= parts[np.arange(len(parts)), labels["body_part"][row, column]]
    return np.column_stack([pixels, np.where(inside, np.where(seen, VISIBLE, HIDDEN), OUTSIDE)])


def _lights(sample: Sample) -> dict[str, Any]:
    lighting = sample.lighting
    return {
        "environment": {"strength": lighting.strength, "turns": lighting.turns},
        **{lamp.kind: asdict(lamp) for lamp in lighting.lamps},
        "look": asdict(sample.look),
    }
