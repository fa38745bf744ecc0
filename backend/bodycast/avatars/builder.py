"""From the scans of one person to their avatar: a body, the parts that it wears, and one atlas."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.errors import BodycastError
from bodycast_core.options import ATLAS_SIZES
from bodycast_core.records.avatar import Avatar, Part
from bodycast_core.records.parsing import Label

from ..photo import encode_png
from ..runtime.progress import SILENT, Reporter
from ..scanning.scanner import ScannedView
from .alignment import stances_of
from .garments.borders import with_true_borders
from .garments.clearance import with_arms_clear
from .garments.hiding import hidden_faces
from .garments.layers import dress_body
from .garments.shoes import make_shoes
from .garments.wearing import find_worn, relabelled
from .head.face_rig import rig_face
from .head.face_shape import fit_head
from .head.parts import head_parts
from .template.body_layout import body_layout
from .template.forms import gown_form, legs_form
from .template.joining import joined_model
from .template.part_mesh import PartMesh
from .template.regions import regions_of
from .texture.atlas import paint_atlas
from .texture.materials import Material


def prepare_template(model: BodyModel) -> None:
    """Work out what all avatars of a body model share, so that the first need not wait for it."""
    for cached in (regions_of, gown_form, legs_form, body_layout):
        cached(model)


def make_avatar(
    scanned: Sequence[ScannedView],
    *,
    atlas_size: int | None = None,
    chosen: Mapping[str, str] | None = None,
    hair_cards: bool = True,
    progress: Reporter = SILENT,
) -> Avatar:
    """The avatar stage: dress the body as a person's scanned views show, and paint its atlas.

    The views share a model and a shape, and the avatar stands in the first one's pose and world.
    Without a size, the atlas is the smallest that keeps the photos' resolution. `chosen` are
    kinds of parts, as in `Options.worn`, that replace those found. Without `hair_cards`, hair
    is solid.
    """
    if not scanned:
        raise BodycastError("An avatar is made of one scan or more.")
    if atlas_size not in (None, *ATLAS_SIZES):
        raise BodycastError(f"The atlas must be one of {ATLAS_SIZES} pixels, not {atlas_size}.")
    progress("Dressing")
    stances = stances_of(scanned)
    worn = find_worn(stances, chosen or {})
    stances = [with_true_borders(relabelled(each, worn)) for each in stances]
    shoes = make_shoes(scanned[0].model, stances, worn, is_chosen="shoes" in (chosen or {}))
    body, stances = fit_head(shoes.model, shoes.stances)
    dressed = dress_body(body, stances, worn, shoes.part)
    body, stances, garments = dressed.model, dressed.stances, dressed.garments
    on_head = head_parts(body, stances, worn, garments, hair_cards, "hair" in (chosen or {}))
    clothes = [*garments, *([dressed.shoes] if dressed.shoes else [])]
    params, landmarks = stances[0].params, regions_of(scanned[0].model).landmarks
    rigged, features = rig_face(body, params.shape, landmarks)
    meshes = [*clothes, *on_head, *features]

    progress("Painting the texture", 0.4)
    atlas = paint_atlas(rigged, stances, meshes, atlas_size)
    with ThreadPoolExecutor(1) as beside:
        pngs = beside.map(encode_png, (atlas.albedo, atlas.normals, atlas.roughness))
        model = joined_model(rigged, params.shape, meshes, atlas.uv, atlas.uv_faces)
        params = with_arms_clear(stances[0], garments)
        parts = _parts(body, meshes, atlas.materials, len(garments))
    albedo, normals, roughness = pngs
    return Avatar(model, params, albedo, normals, roughness, parts)


def _parts(
    body: BodyModel, meshes: Sequence[PartMesh], materials: Sequence[Material], layers: int
) -> tuple[Part, ...]:
    """The body, and each mesh. The first `layers` are garments, each over those before it."""
    ends = np.cumsum([len(body.faces), *(len(mesh.faces) for mesh in meshes)]).tolist()
    parts = [Part("body", Label.SKIN, range(ends[0]), **asdict(materials[0]))]
    for at, (mesh, material) in enumerate(zip(meshes, materials[1:], strict=True)):
        hides: list[Array] = [np.flatnonzero(mesh.hides)]
        for inner in range(at if at < layers else 0):
            hides.append(ends[inner] + hidden_faces(meshes[inner], mesh, body.faces))
        faces, hidden = range(ends[at], ends[at + 1]), np.concatenate(hides).astype(np.int32)
        parts.append(Part(mesh.name, mesh.label, faces, mesh.kind, hidden, **asdict(material)))
    return tuple(parts)
