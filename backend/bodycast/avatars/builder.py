"""From the scans of one person to their avatar: a body, the parts that it wears, and one atlas."""

from collections.abc import Mapping, Sequence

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
from .garments.hiding import hidden_faces
from .garments.layers import make_garments
from .garments.shoes import make_shoes
from .garments.wearing import find_worn, relabelled
from .head.face import with_face
from .head.parts import head_parts
from .registration.outline_icp import turn_limbs
from .template.joining import joined_model
from .template.part_mesh import PartMesh
from .texture.atlas import paint_atlas
from .texture.materials import Material


def make_avatar(
    scanned: Sequence[ScannedView],
    *,
    atlas_size: int | None = None,
    chosen: Mapping[str, str] | None = None,
    progress: Reporter = SILENT,
) -> Avatar:
    """The avatar stage: dress the body as a person's scanned views show, and paint its atlas.

    The views share a model and a shape, and the avatar stands in the first one's pose and world.
    Without a size, the atlas is the smallest that keeps the photos' resolution. `chosen` are
    kinds of parts, as in `Options.worn`, that replace those found.
    """
    if not scanned:
        raise BodycastError("An avatar is made of one scan or more.")
    if atlas_size not in (None, *ATLAS_SIZES):
        raise BodycastError(f"The atlas must be one of {ATLAS_SIZES} pixels, not {atlas_size}.")
    progress("Dressing")
    stances = stances_of(scanned)
    worn = find_worn(stances, chosen or {})
    stances = [relabelled(each, worn) for each in stances]
    shoes = make_shoes(scanned[0].model, stances, worn, is_chosen="shoes" in (chosen or {}))
    body = with_face(shoes.model, shoes.stances)
    garments = make_garments(body, shoes.stances, worn, shoes.part)
    teeth, *on_head = head_parts(body, shoes.stances, worn, garments)
    clothes = [*garments, *([shoes.part] if shoes.part else [])]
    stances = [turn_limbs(shoes.model, clothes, each) for each in shoes.stances]
    meshes = [teeth, *clothes, *on_head]

    progress("Painting the texture", 0.4)
    atlas, params = paint_atlas(body, stances, meshes, atlas_size), stances[0].params
    return Avatar(
        model=joined_model(body, params.shape, meshes, atlas.uv, atlas.uv_faces),
        params=params,
        albedo_png=encode_png(atlas.albedo),
        normal_png=encode_png(atlas.normals),
        roughness_png=encode_png(atlas.roughness),
        parts=_parts(body, meshes, atlas.materials, len(garments)),
    )


def _parts(
    body: BodyModel, meshes: Sequence[PartMesh], materials: Sequence[Material], layers: int
) -> tuple[Part, ...]:
    """The body with the teeth, which are the first mesh, and each other mesh.

    The next `layers` meshes are garments, each of which lies over those before it.
    """
    ends = np.cumsum([len(body.faces), *(len(mesh.faces) for mesh in meshes)]).tolist()
    skin = materials[0]
    parts = [Part("body", Label.SKIN, range(ends[1]), roughness=skin.roughness, sheen=skin.sheen)]
    for at, mesh in enumerate(meshes[1:], 1):
        hides: list[Array] = [np.flatnonzero(mesh.hides)]
        for inner in range(1, at if at <= layers else 0):
            hides.append(ends[inner] + hidden_faces(meshes[inner], mesh, body.faces))
        faces, hidden = range(ends[at], ends[at + 1]), np.concatenate(hides).astype(np.int32)
        finish = materials[at + 1].roughness, materials[at + 1].sheen
        parts.append(Part(mesh.name, mesh.label, faces, mesh.kind, hidden, *finish))
    return tuple(parts)
