"""A garment, prepared once on the mean body: what it covers, and a mesh fine enough to wrinkle.

Hair, brows and eyes are worn in the same way.
"""

import re
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from mathutils.bvhtree import BVHTree

from bodycast_core.arrays import Array
from bodycast_core.body.open_body import basemesh
from bodycast_core.geometry.easing import smoothstep

from ..assets.images import read_texture
from ..assets.makehuman import Binding, MakeHumanMaterial, read_material, read_mesh, read_proxy
from ..body import anatomy
from ..body.anatomy import SKIN_COUNT, limb_share, mean_skin
from ..common.geometry import Refinement, diffuse, dot, lengths, neighbour_table, refine
from ..common.pixels import sample
from .atlas import atlas_uv
from .classes import face_classes, kind_of

CLOTH_SLOTS = ("top", "bottom", "whole", "coat")
TIGHT_METRES = 0.0135
_COVERING_SLOTS = (*CLOTH_SLOTS, "shoes", "gloves", "hat", "veil")
_LONGEST_CLOTH_EDGE = 0.017  # metres
_LONGEST_EDGE = 0.04
_EASE_METRES = 0.03  # how far a procedural garment may come to stand off the skin
_BURIED_METRES = 0.11  # from the nearest hem

# The first pattern in a garment's name or tags gives its slot. Otherwise its extent does.
_SLOT_WORDS = {
    "beard": r"beard|moustache|mustache",
    "glasses": r"glasses|goggles",
    "veil": r"hijab|turban|headscarf|niqab",
    "pack": r"rucksack|backpack|bag\b",
    "neckwear": r"scarf|\btie\b|necktie|bowtie|necklace",
    "gloves": r"glove",
    "coat": r"coat|jacket|blazer|cardigan|poncho|cloak|cape\b|bisth|longrider",
}
_FEMALE_WORDS = r"female|woman|\bf\b|dress|skirt|gown|heel|sari|abaya|hijab|blouse|bra\b|bikini"
_MALE_WORDS = r"\bmale|\bm\b|\bmen|\btie\b"


@dataclass(frozen=True)
class GarmentTag:
    """What outfits are chosen by. It is much quicker to read than the garment."""

    slot: str
    female: bool
    male: bool
    swimwear: bool
    low: float  # its extent on the mean body, in metres above the pelvis joint
    high: float
    gap: float  # most of it is this near a skin vertex


@dataclass(frozen=True, eq=False)
class Garment:
    """N coarse vertices bind to the basemesh. The V fine ones and F faces are rendered."""

    slot: str
    binding: Binding
    coarse_faces: Array
    weights: Array  # (N, 55)
    fine: Refinement  # whose corner values are the garment's own UVs
    atlas_uv: Array  # (F, 3, 2)
    rest: Array  # (V, 3), on the mean body
    neighbours: Array
    arm: Array  # (V,) the share that the arms move
    anchors: Array  # (V,) the nearest skin vertices
    gaps: Array  # (V,) the distances to them
    covered: Array  # (13380,) skin under it,
    hidden: Array  # (13380,) skin so far under it that no one can see it,
    buried: Array  # (13380,) and skin over which no one can see an inner garment either
    classes: Array  # (F,) of `parsing.Label`: a suit holds several garments
    trim: Array  # (F,) the faces that take a second colour
    kind: str | None  # among `parsing.KINDS`, where it is known
    skirted: bool
    material: MakeHumanMaterial | None  # None if it is procedural
    collar: str | None = None  # among `parsing.KINDS`; unknown for most assets

    @property
    def tight(self) -> bool:
        return not self.skirted and float(np.percentile(self.gaps, 75)) < TIGHT_METRES


@dataclass(frozen=True, eq=False)
class _AssetInfo:
    """What an asset's files say beyond its mesh."""

    words: str
    material: MakeHumanMaterial | None
    opaque: Array  # (F,) the faces that hide skin
    deleted: Array  # skin to hide in any case


@cache
def read_tag(path: Path) -> GarmentTag:
    proxy = read_proxy(path)
    words = re.sub(r"[\W_\d]+", " ", proxy.words)
    points, skin = proxy.binding.fit(basemesh().template), mean_skin()
    low, high = np.percentile(points[:, 1], [1, 99])
    some = points[:: 1 + len(points) // 200]
    gap = np.percentile(lengths(some - skin.vertices[skin.nearest.one(some)]), 75)
    slot = next((slot for slot, pattern in _SLOT_WORDS.items() if re.search(pattern, words)), None)
    if slot is None and low > anatomy.CHIN:
        slot = "hat"
    elif slot is None and high < anatomy.KNEE + 0.15:
        slot = "shoes"
    elif slot is None and high < anatomy.BUST - 0.05:
        slot = "bottom"
    elif slot is None:
        slot = "top" if low > anatomy.CROTCH else "whole"
    female, male = (bool(re.search(each, words)) for each in (_FEMALE_WORDS, _MALE_WORDS))
    swimwear = bool(re.search("swim|bikini", words))
    return GarmentTag(slot, female, male, swimwear, low, high, float(gap))


@lru_cache(maxsize=128)
def read_garment(path: Path, slot: str) -> Garment:
    proxy = read_proxy(path)
    faces, corner_uv = read_mesh(proxy.mesh_file, len(proxy.binding.indices))
    material = read_material(proxy.material_file) if proxy.material_file else MakeHumanMaterial()
    opaque = np.ones(len(faces), bool)
    if material.texture_file:
        texture = read_texture(material.texture_file, 512)
        if texture.shape[2] == 4:
            opaque = sample(texture, *corner_uv.mean(1).T)[:, 3] > 127
    garment = prepare(
        slot,
        proxy.binding,
        faces,
        corner_uv,
        kind=kind_of(slot, proxy.words, proxy.binding.fit(basemesh().template)),
        source=_AssetInfo(proxy.words, material, opaque, proxy.deleted),
    )
    has_lapels = slot == "coat" and not re.search("hood|parka", proxy.words)
    return replace(garment, collar="none" if has_lapels else None)


def prepare(
    slot: str,
    binding: Binding,
    faces: Array,
    corner_uv: Array,
    kind: str | None,
    trim: Array | None = None,
    source: _AssetInfo | None = None,
) -> Garment:
    """Refine a mesh and find what it covers. A design has a `trim`, and an asset a `source`."""
    source = source or _AssetInfo("", None, np.ones(len(faces), bool), np.zeros(0, int))
    material, opaque, deleted = source.material, source.opaque, source.deleted
    skin, coarse = mean_skin(), binding.fit(basemesh().template)
    if np.abs(coarse).max() > 2:
        raise ValueError("it does not lie on the body")
    weights = binding.blend(basemesh().weights).clip(0)
    weights /= weights.sum(1, keepdims=True)
    longest = _LONGEST_CLOTH_EDGE if slot in CLOTH_SLOTS else _LONGEST_EDGE
    marks = np.zeros((len(faces), 3, 1), np.float32)
    if trim is not None:
        marks[trim] = 1
    fine = refine(coarse, faces, np.concatenate([corner_uv, marks], 2), longest)
    trim = fine.corner_values[:, 0, 2] > 0.5
    fine = replace(fine, corner_values=np.ascontiguousarray(fine.corner_values[..., :2]))
    rest = fine.linear(coarse)
    anchors = skin.nearest.one(rest)
    corners = coarse[faces]
    # An asset's trousers may have a low crotch, and a design's never do.
    lowest_crotch = anatomy.CROTCH - (0.1 if material else 0.05)
    between_legs = (np.ptp(np.sign(corners[..., 0]), axis=1) > 0) & (
        corners[:, 0, 1] < lowest_crotch
    )
    skirted = slot in CLOTH_SLOTS and bool(between_legs.any())
    if skirted:  # a skirt swings with both legs, and does not tear between them
        loose = (coarse[:, 1:2] < anatomy.CROTCH + 0.05).astype(np.float32)
        weights += loose * (diffuse(weights, neighbour_table(faces, len(coarse)), 6) - weights)
    if slot == "coat" and material is None and not kind:
        # Short tails hang from the hips, clear of the stride.
        tails = (
            0.55 * smoothstep(-0.45, -0.15, coarse[:, 1:2]) * smoothstep(0.1, 0, coarse[:, 1:2])
        )
        weights += tails * (np.eye(1, weights.shape[1], dtype=np.float32) - weights)
    arm = fine.linear(limb_share(weights, "shoulder"))

    covered = hidden = buried = np.zeros(SKIN_COUNT, bool)
    if slot in _COVERING_SLOTS and opaque.any():
        gaps, from_hem = _cover(coarse, faces[opaque], skin.vertices[anchors[: len(coarse)]])
        if material is None and slot in CLOTH_SLOTS:
            gaps = gaps + _EASE_METRES
        covered, hidden = from_hem > 0, from_hem > (0.012 + 1.5 * gaps).clip(None, 0.09)
        buried = hidden if slot in ("hat", "veil") else from_hem > _BURIED_METRES
        if kind == "cape" and material is None:  # the arms come out from under it
            hidden = buried = np.zeros(SKIN_COUNT, bool)
        covered[deleted[deleted < SKIN_COUNT]] = hidden[deleted[deleted < SKIN_COUNT]] = True
    return Garment(
        slot=slot,
        binding=binding,
        coarse_faces=faces,
        weights=weights,
        fine=fine,
        atlas_uv=atlas_uv(rest, fine.faces, arm, skirted)
        if slot in CLOTH_SLOTS
        else fine.corner_values,
        rest=rest,
        neighbours=neighbour_table(fine.faces, len(rest), 6),
        arm=arm,
        anchors=anchors,
        gaps=lengths(rest - skin.vertices[anchors]),
        covered=covered,
        hidden=hidden,
        buried=buried,
        classes=face_classes(slot, source.words, fine, rest, arm, skirted),
        trim=trim,
        kind=kind,
        skirted=skirted,
        material=material,
    )


def _cover(vertices: Array, faces: Array, anchor_points: Array) -> tuple[Array, Array]:
    """For each skin vertex, the gap to the mesh over it and the way to bare skin; 0 if bare."""
    skin = mean_skin()
    tree = BVHTree.FromPolygons(vertices.tolist(), faces.tolist(), all_triangles=True)

    def cast(origins: Array, directions: Array, reach: float) -> tuple[Array, Array]:
        rays = zip(origins.tolist(), directions.tolist(), strict=True)
        hits = [tree.ray_cast(origin, direction, reach)[2:] for origin, direction in rays]
        face, distance = np.array(hits, float).reshape(-1, 2).T  # None becomes NaN
        return np.nan_to_num(face).astype(int), distance

    boxed = (skin.vertices > vertices.min(0) - 0.01) & (skin.vertices < vertices.max(0) + 0.01)
    near = np.flatnonzero(boxed.all(1))
    points, normals = skin.vertices[near], skin.normals[near]
    face, gap = cast(points - 0.006 * normals, normals, 0.15)
    # A ray from a bare arm may hit the trunk's cloth, which lies over other skin.
    gap[lengths(anchor_points[faces[face, 0]] - points) > 0.06] = np.nan
    # Between the legs and under the arms the normals miss cloth that is both before and behind.
    missed = np.flatnonzero(np.isnan(gap) & (skin.head[near] < 0.5))
    forward = np.tile([0.0, 0.0, 1.0], (len(missed), 1))
    gap[missed] = np.maximum(*(cast(points[missed], way * forward, 0.3)[1] for way in (1, -1)))

    gaps = np.full(SKIN_COUNT, np.nan)
    gaps[near] = gap
    covered = np.isfinite(gaps)
    from_hem = np.where(covered, np.inf, 0)
    for _ in range(14):
        from_hem = np.minimum(from_hem, (from_hem.take(skin.neighbours) + _steps()).min(0))
    return np.nan_to_num(gaps), from_hem


@cache
def _steps() -> Array:
    """The distance from each skin vertex to each of its neighbours."""
    skin = mean_skin()
    offsets = (skin.vertices[skin.neighbours] - skin.vertices).reshape(-1, 3)
    return np.sqrt(dot(offsets, offsets)).reshape(skin.neighbours.shape)
