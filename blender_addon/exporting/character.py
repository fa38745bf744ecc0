"""A clean copy of a person for engines: the shape baked in, on the skeleton that was asked for."""

from dataclasses import dataclass, replace

from bpy.types import ID, Material, Object

from bodycast_core.export.order import ExportOrder
from bodycast_core.export.presets import (
    LASHES,
    TEETH,
    TONGUE,
    Preset,
    asset_name,
    clean_name,
    distinct,
)
from bodycast_core.export.rigging import ExportRig
from bodycast_core.export.skeleton import RestPose
from bodycast_core.export.skinning import in_t_pose, over_origin
from bodycast_core.motion import Motion

from ..person.parts import textures_of
from ..scene import meshes, rigs
from ..scene.bodies import ROLE
from . import armature
from .crowd import merged
from .export_scene import ExportScene
from .members import deformer
from .pieces import ExportMesh, add_piece, own_part, prop_pieces, skinned_piece
from .simplifying import (
    baking_normals,
    can_bake,
    collapse,
    shares_to_keep,
    triangle_count,
    without_fine_detail,
)

_SHARP_RADIANS = 1.4
_FEWEST_TRIANGLES = 24  # of a part's level of detail, or a small one would vanish


@dataclass(frozen=True, eq=False)
class Character:
    """The copy in the export's scene. It rests on the floor over the origin."""

    armature: Object
    rig: ExportRig
    parts: dict[str, list[Object]]  # each one's levels of detail, by its name
    clips: dict[str, Motion]  # at its size


def build_character(
    temporary: ExportScene,
    rig: Object,
    sources: list[Object],
    pose: Motion,
    order: ExportOrder,
    scale: float,
) -> Character:
    """Build the copy, with lengths of `scale` times the rig's.

    A game's stands at rest, and any other at its first clip's start, or else in the pose.
    """
    options, preset, clips = order.options, order.preset, order.clips
    pieces = _pieces(temporary, rig, sources, preset, not clips and not preset.game)
    pieces = [replace(p, vertices=scale * p.vertices, morphs=scale * p.morphs) for p in pieces]
    rest = RestPose(scale * rigs.rest_joints(rig), rigs.rest_rotations(rig))
    own_axes = rest.rotations.swapaxes(1, 2) @ rigs.rest_frames(rig)
    if preset.t_pose:
        rest, pieces = in_t_pose(rest, pieces, preset.skeleton is not None)
    floor = min(each.vertices[:, 1].min() for each in pieces if not each.is_prop)
    rest, pieces = over_origin(rest, pieces, floor)
    export_rig = ExportRig.build(rest, rest.rotations @ own_axes, pieces, options, preset)
    pieces = [merged(pieces)] if preset.merged else pieces

    copy, parts = armature.build(temporary, export_rig.skeleton), {}
    names = distinct([*export_rig.skeleton.names, copy.name, *(each.name for each in pieces)])
    for name, level in zip(
        names[-len(pieces) :], _simplified(temporary, pieces, preset), strict=True
    ):
        levels = _levels_of_detail(temporary, *level, options.lods)
        for number, (mesh, piece) in enumerate(levels):
            if number or preset.merged:  # no normal map undoes the shading round a thinned hem
                mesh.data.set_sharp_from_angle(angle=_SHARP_RADIANS)
            _bind(mesh, piece, copy, export_rig)
            for block in (mesh, mesh.data):
                temporary.name(block, f"{name}_LOD{number}" if options.lods > 1 else name)
        parts[name] = [mesh for mesh, _ in levels]
    _name_materials(temporary, parts, pieces, order)

    def sized(motion: Motion) -> Motion:
        return replace(motion, translation=scale * motion.translation)

    if not preset.game:
        armature.hold(copy, export_rig.skeleton, sized(next(iter(clips.values()), pose)))
    return Character(copy, export_rig, parts, {name: sized(m) for name, m in clips.items()})


def _pieces(
    temporary: ExportScene, rig: Object, sources: list[Object], preset: Preset, correctives: bool
) -> list[ExportMesh]:
    """Copy what the preset keeps. A light mesh has no lashes, which cannot be thinned."""
    left_out = (TEETH, TONGUE) if preset.merged else ()
    sources = [each for each in sources if own_part(each) not in left_out]
    skinned = [each for each in sources if deformer(each, rig)]
    pieces = [skinned_piece(temporary, each, rig, correctives) for each in skinned]
    if preset.game:
        pieces = [replace(each, values=0 * each.values) for each in pieces]
    if not preset.morphs:
        pieces = [each.without_morphs() for each in pieces]
    pieces += prop_pieces(temporary, [e for e in sources if e not in skinned], rig, True)
    count = sum(triangle_count(each.mesh) for each in pieces)
    if preset.merged or count > (preset.triangles or count):
        pieces = [without_fine_detail(each) for each in pieces if own_part(each.source) != LASHES]
    return [each for each in pieces if len(each.mesh.polygons)]  # or all of it is covered


def _simplified(
    temporary: ExportScene, pieces: list[ExportMesh], preset: Preset
) -> list[tuple[Object, ExportMesh]]:
    """Add the pieces to the scene, within the preset's triangles."""
    shares = shares_to_keep(pieces, preset.triangles)
    added = [add_piece(temporary, each) for each in pieces]
    with baking_normals([] if preset.merged else _bake_groups(pieces, added, shares)):
        return [
            (mesh, collapse(mesh, piece, share) if share < 1 else piece)
            for mesh, piece, share in zip(added, pieces, shares, strict=True)
        ]


def _bake_groups(
    pieces: list[ExportMesh], added: list[Object], shares: list[float]
) -> list[list[Object]]:
    """The meshes that need a baked normal map. Those on one atlas of Bodycast's share theirs.

    A prop's UVs may overlap or tile, so nothing can be baked into them.
    """
    groups: dict[ID, dict[Object, float]] = {}
    for piece, mesh, share in zip(pieces, added, shares, strict=True):
        if not piece.is_prop and can_bake(mesh):
            atlas = textures_of(mesh).get("albedo") if ROLE in piece.source else None
            groups.setdefault(atlas or mesh, {})[mesh] = share
    return [list(group) for group in groups.values() if min(group.values()) < 1]


def _levels_of_detail(
    temporary: ExportScene, mesh: Object, piece: ExportMesh, count: int
) -> list[tuple[Object, ExportMesh]]:
    """Halve a mesh again and again. The levels share its materials."""
    levels = [(mesh, piece)]
    for _ in range(1, 1 if own_part(piece.source) == LASHES else count):
        half = max(triangle_count(piece.mesh) / 2, _FEWEST_TRIANGLES)
        piece = without_fine_detail(replace(piece, mesh=piece.mesh.copy()))
        mesh = add_piece(temporary, piece)
        if triangle_count(piece.mesh) > half:
            piece = collapse(mesh, piece, half / triangle_count(piece.mesh))
        levels.append((mesh, piece))
    return levels


def _bind(mesh: Object, piece: ExportMesh, copy: Object, rig: ExportRig) -> None:
    """Skin a mesh to the armature, and give it its shape keys."""
    mesh.parent = copy
    if piece.weights is None:
        return
    for name, column in zip(rig.skeleton.names, rig.weights_of(piece).T, strict=True):
        meshes.set_weights(mesh, name, column)
    mesh.modifiers.new("Armature", "ARMATURE").object = copy
    if piece.keys:
        span = min(k.slider_min for k in piece.keys), max(k.slider_max for k in piece.keys)
        meshes.add_shape_keys(mesh, [k.name for k in piece.keys], piece.morphs, piece.values, span)


def _name_materials(
    temporary: ExportScene,
    parts: dict[str, list[Object]],
    pieces: list[ExportMesh],
    order: ExportOrder,
) -> None:
    """Give the meshes copies of their materials. Those that came with a part take its name."""
    names: dict[Material, str] = {}
    for (name, (mesh, *_)), piece in zip(parts.items(), pieces, strict=True):
        is_own = own_part(piece.source) and len(mesh.data.materials) == 1
        for material in filter(None, mesh.data.materials):
            names.setdefault(material, name if is_own else clean_name(material.name))
    if order.preset.skeleton:
        names = {material: asset_name(order.stand_in, name) for material, name in names.items()}
    copies = {material: material.copy() for material in names}
    for material, name in zip(copies.values(), distinct([*names.values()]), strict=True):
        temporary.name(material, name)
    for mesh in (each.data for levels in parts.values() for each in levels):
        for index, material in enumerate(mesh.materials):
            mesh.materials[index] = copies.get(material)
