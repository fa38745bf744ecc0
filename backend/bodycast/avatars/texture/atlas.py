"""From a person's photos, and the parts of their avatar, to one atlas and its maps."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import sparse

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, PosedBody, pose_body
from bodycast_core.geometry.camera import project
from bodycast_core.options import ATLAS_SIZES
from bodycast_core.records.parsing import Label, Outfit

from ...geometry.colours import typical_colour
from ..head.face_space import head_of
from ..head.head_pose import with_head_on_portrait
from ..registration.stance import Stance
from ..template.body_layout import BodyLayout, body_layout
from ..template.features import Feature
from ..template.part_mesh import PartMesh
from .accessories import paint_accessory
from .canvas import FACE_DENSITY, Canvas, canvas_of, lay_out
from .cloth import paint_cloth
from .eyeballs import backs_of_eyes, paint_eyeballs
from .footwear import paint_shoes
from .hair import hair_colour, paint_hair
from .materials import Material, material_of, paint_roughness
from .projection import Painting
from .roots import roots_of
from .shots import CLOTH, Shot, matched, shots_of
from .skin import paint_body, seen_bare
from .skin_tone import skin_tone
from .underlayer import underlayer_depth

_PIXELS_A_METRE = 0.625  # of a photo, that each texel of the atlas's side is enough for
_LARGE_PHOTO_PIXELS = 2 * 10**6
_UNSEEN_CLOTH = (90, 92, 100)
_UNSEEN = {
    Label.HAIR: (58, 46, 40),
    Label.TROUSERS: (52, 58, 74),
    Label.SKIRT: (52, 58, 74),
    Label.SHOES: (40, 36, 36),
    Label.GLASSES: (96, 82, 74),
}


@dataclass(frozen=True, eq=False)
class Atlas:
    """The maps are uint8, with the first row at v = 1."""

    uv: Array  # (T, 2)
    uv_faces: Array  # (F, 3) of the body's faces, and then of each part's
    albedo: Array  # (N, N, 3) sRGB, or (N, N, 4) with alpha if a part has cards
    normals: Array  # (n, n, 3) in tangent space: red along u, green along v
    roughness: Array  # (n, n) linear
    materials: list[Material]  # the body's, and then each part's


def paint_atlas(
    model: BodyModel, stances: Sequence[Stance], parts: Sequence[PartMesh], size: int | None = None
) -> Atlas:
    """Pack the islands of a bare body and its parts, and paint each from its own class's pixels.

    Without a size, the atlas is the smallest that keeps the photos' resolution. Features, which
    have colours of their own, come last.
    """
    size, layout = size or _enough_for(stances), body_layout(stances[0].view.model)
    rest = pose_body(model, BodyParams.t_pose(stances[0].params.shape))
    meshes = [_as_part(model, rest, layout), *parts]
    seen = [mesh.without_cards() for mesh in meshes if not isinstance(mesh, Feature)]
    laid = lay_out(meshes)
    rest_vertices = [layout.places, *(part.posed(rest) for part in seen[1:])]
    density = FACE_DENSITY * laid[0].metre * size
    bodies = [with_head_on_portrait(each, pose_body(model, each.params)) for each in stances]
    photos = [
        shots_of(each, seen, rest_vertices, layout, density, body)
        for each, body in zip(stances, bodies, strict=True)
    ]
    shots = list(zip(*matched(photos), strict=True))
    tone = skin_tone(shots[0])
    colours = [tone, *map(_main_colour, parts, shots[1:], [stances[0]] * len(parts))]
    head = head_of(stances[0].view.model, rest.bind_vertices)
    hair = ((p, c) for p, c in zip(meshes, colours, strict=False) if p.label == Label.HAIR)
    roots = next((roots_of(*each, head) for each in hair), None)
    garments = [part for part in parts if part.label in CLOTH]
    under = underlayer_depth(rest, model.faces, garments, seen_bare(shots[0]))
    outfit = parsing.outfit if (parsing := stances[0].view.parsing) else {}
    materials = [material_of(part, [each.view for each in stances]) for part in meshes]

    albedo: Array = np.full((size, size, 3), 128, np.uint8)
    normals, roughness = albedo.copy(), np.full((size, size), 204, np.uint8)
    normals[..., 2] = 255
    if any(part.cards for part in parts):
        albedo = cv2.cvtColor(albedo, cv2.COLOR_RGB2RGBA)

    def paint(index: int) -> None:
        canvas = canvas_of(meshes[index].without_repeats(), laid[index], size)
        if index == 0:
            painting = paint_body(canvas, shots[0], layout, tone, roots, under, outfit)
            portraits = [each.portrait for each in stances if each.portrait]
            paint_eyeballs(canvas, painting.colours, portraits, tone)
        elif isinstance(canvas.part, Feature):
            painting = Painting(canvas.interpolate(canvas.part.colours))
        elif canvas.part.label == Label.HAIR:
            painting = paint_hair(canvas, meshes[index], shots[index], colours[index], tone)
        elif canvas.part.label == Label.SHOES:
            painting = paint_shoes(canvas, shots[index], colours[index], tone)
        else:
            painting = _paint_part(canvas, shots[index], colours[index], outfit)
        canvas.copy_to(albedo, _encoded_colours(painting.colours, albedo.shape[2]))
        if painting.slopes is not None:
            canvas.copy_to(normals, _encoded_normals(painting.slopes))
        own = paint_roughness(canvas, materials[index], painting, None if index else under)
        canvas.copy_to(roughness, own)

    # Each part has rectangles of its own. Two of the largest canvases would take over a gigabyte.
    with ThreadPoolExecutor(1 if size == ATLAS_SIZES[-1] else 2) as pool:
        list(pool.map(paint, range(len(meshes))))
    firsts = np.cumsum([0, *(len(each.uv) for each in laid)])
    smaller = (max(size // 2, ATLAS_SIZES[0]),) * 2
    return Atlas(
        np.vstack([each.uv for each in laid], dtype=np.float32),
        np.vstack([p.uv_faces + k for p, k in zip(meshes, firsts, strict=False)]).astype(np.int32),
        albedo,
        cv2.resize(normals, smaller, interpolation=cv2.INTER_AREA),
        cv2.resize(roughness, smaller, interpolation=cv2.INTER_AREA),
        materials,
    )


def _paint_part(canvas: Canvas, shots: Sequence[Shot], colour: Array, outfit: Outfit) -> Painting:
    if canvas.part.label in CLOTH:
        return paint_cloth(canvas, shots, colour, outfit)
    return paint_accessory(canvas, shots, colour)


def _as_part(model: BodyModel, rest: PosedBody, layout: BodyLayout) -> PartMesh:
    none, every = np.zeros(len(model.faces), bool), np.arange(len(model.template))
    return PartMesh(
        name="body",
        label=Label.SKIN,
        kind="",
        vertices=rest.bind_vertices,
        faces=model.faces,
        weights=model.weights,
        sources=every,
        shares=sparse.eye_array(len(every), format="csr"),
        uv=layout.uv,
        uv_faces=layout.uv_faces,
        islands=layout.islands,
        island_names=layout.island_names,
        lining=backs_of_eyes(layout),
        hides=none,
    )


def _enough_for(stances: Sequence[Stance]) -> int:
    """The atlas that has about as many texels a metre as the sharpest photo has pixels."""
    needed = max(1 / each.scan.pixel_metres / (2 if each.is_close_up else 1) for each in stances)
    # A face from a larger original has a say too, but not so far as to ask for the largest atlas.
    faces = max(each.portrait.sharpness if each.portrait else 0 for each in stances) / 1.5
    needed = max(needed, min(faces, _PIXELS_A_METRE * ATLAS_SIZES[-2]))
    pixels = sum(np.prod(each.view.camera.image_size) for each in stances)
    # A small photo may be sharp, but then shows little of the person.
    sizes = [*ATLAS_SIZES[:-1], *[ATLAS_SIZES[-1]] * bool(pixels > _LARGE_PHOTO_PIXELS)]
    return next((n for n in sizes if _PIXELS_A_METRE * n >= needed), sizes[-1])


def _main_colour(part: PartMesh, shots: Sequence[Shot], stance: Stance) -> Array:
    """(3,) from the first photo that shows the part, or else from a partial photo's completion."""
    for shot in shots:
        if (
            colour := hair_colour(shot) if part.label == Label.HAIR else shot.colour()
        ) is not None:
            return colour
    if stance.view.completed is not None:
        (rgba, box), camera = stance.view.completed, stance.view.camera
        pixels, size = project(shots[0].vertices_camera, camera.intrinsics), rgba.shape[1::-1]
        places = (pixels - box[:2]) / np.subtract(box[2:], box[:2]) * size
        columns, rows = places.astype(int).clip(0, np.subtract(size, 1)).T
        drawn = rgba[rows, columns]
        is_drawn = ((pixels < 0) | (pixels > camera.image_size)).any(1) & (drawn[:, 3] > 200)
        if (colour := typical_colour(drawn[:, :3], 10 * is_drawn / len(drawn))) is not None:
            return colour
    return np.array(_UNSEEN.get(part.label, _UNSEEN_CLOTH), float)


def _encoded_colours(colours: Array, channels: int) -> Array:
    levels = cv2.convertScaleAbs(colours.clip(0))
    if levels.shape[2] == channels:
        return levels
    return cv2.cvtColor(levels, cv2.COLOR_RGB2RGBA if channels == 4 else cv2.COLOR_RGBA2RGB)


def _encoded_normals(slopes: Array) -> Array:
    along_u, along_v = cv2.split(slopes)
    scale = 127.5 / np.sqrt(1 + along_u**2 + along_v**2)
    return cv2.convertScaleAbs(cv2.merge([along_u * scale, along_v * scale, scale]), beta=127.6)
