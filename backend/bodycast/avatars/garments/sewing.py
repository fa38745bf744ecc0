"""From a fitted form to a garment: cut along its edges, unwrapped, and given a turned-in rim."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, starmap

import numpy as np
from scipy import sparse

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import JOINT, JOINT_COUNT
from bodycast_core.geometry.clipping import boundary_of, clip_mesh
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import face_normals, quad_starts
from bodycast_core.geometry.rotations import unit
from bodycast_core.records.parsing import Label

from ...geometry.colours import mix
from ...geometry.laplacians import solver
from ..template.lofts import four_largest
from ..template.part_mesh import PartMesh
from .bow_ties import bow_tie
from .collars import turned_layer
from .cuts import Cut, Straps
from .dress_form import DressForm

_THICKNESS_METRES = {Label.OUTERWEAR: 0.007, Label.TROUSERS: 0.004}
_THIN_METRES = 0.003
_FACING_METRES = 0.025  # how far a facing goes in toward what lies under the garment
_SETTLING = 0.6  # the share of its room that a skirt loses over a level thigh
_CLEAR_METRES = 0.002  # between a collar and the jacket over it
_LAPEL_METRES = 0.007  # between a jacket and the hood over it
_STRAP_LIFT_METRES = 0.004
_LIP_METRES = 0.002  # of flat cloth before the rim turns, which keeps the shading even
_RIM_UV_METRES = 0.002  # each of the rim's rings carries on the cloth beside it


@dataclass(frozen=True, eq=False)
class Garment:
    """A garment on its whole form, before it is cut out."""

    label: Label
    kind: str
    dress: DressForm
    cut: Cut
    vertices: Array  # (N, 3) in the bind pose
    bow_tie: Array | None = None  # its (3,) colour


def sew(garment: Garment, hides: Array, jacket: Garment | None = None) -> PartMesh:
    """Cut a garment out, with its collar, straps and bow tie, and finish its edges.

    A shirt's collar stays under the `jacket` that is worn over it, and a hood lies on top.
    """
    cut, form = garment.cut, garment.dress.form
    edges = cut.edges(form.places)
    pieces = [_piece(garment, edges, hides)]
    if cut.turned is not None:
        pieces.append(_collar(garment, edges, hides, jacket))
    if cut.straps is not None:
        pieces.append(_straps(garment, cut.straps, edges["top"], hides))
    if garment.bow_tie is not None:
        pieces.append(bow_tie(garment.dress, garment.vertices, garment.bow_tie, pieces[0]))
    return _joined(pieces)


def _collar(
    garment: Garment, edges: dict[str, Array], hides: Array, jacket: Garment | None
) -> PartMesh:
    dress, is_hood = garment.dress, garment.cut.turned == "hood"
    own, moves = turned_layer(dress, garment.cut)
    vertices = garment.vertices + moves
    if jacket is not None:
        is_under = smoothstep(0.02, 0, jacket.cut.beyond(dress.form.places))
        room = dress.heights(jacket.vertices) - dress.heights(garment.vertices)
        squeezed = (room - _CLEAR_METRES).clip(_CLEAR_METRES) - (moves * dress.directions).sum(1)
        lifts = room + _LAPEL_METRES if is_hood else squeezed.clip(max=0)
        vertices += (is_under * lifts)[:, None] * dress.directions
    piece = _piece(replace(garment, vertices=vertices), own | edges, hides)
    word = "collar" if garment.cut.turned == "shirt" else garment.cut.turned
    return replace(piece, island_names=tuple(f"{word}_{name}" for name in piece.island_names))


def _straps(garment: Garment, straps: Straps, above: Array, hides: Array) -> PartMesh:
    """Straps that start under a garment's edge, given the (N,) metres above it, on the skin."""
    dress, start = garment.dress, garment.cut.top
    assert start is not None
    tucked = dress.heights(garment.vertices) - _THIN_METRES * smoothstep(0, -0.01, above)
    heights = tucked + (_STRAP_LIFT_METRES - tucked) * smoothstep(0, 0.06, above)
    fields = {"hem": -above - 0.015, **straps.edges(dress.form.places, start)}
    fields["fold"] = fields.pop("outer")  # so that it has no facing
    piece = _piece(replace(garment, vertices=dress.moved(heights)), fields, hides)
    return replace(piece, island_names=tuple(f"straps_{name}" for name in piece.island_names))


def _joined(pieces: Sequence[PartMesh]) -> PartMesh:
    """One part of pieces that have shares in all the body's vertices."""

    def stacked(name: str, counted: str | None = None) -> Array:
        counts = [0 if counted is None else len(getattr(each, counted)) for each in pieces]
        arrays = [getattr(each, name) for each in pieces]
        starts = np.cumsum([0, *counts[:-1]]).astype(arrays[0].dtype)
        return np.concatenate([each + start for each, start in zip(arrays, starts, strict=True)])

    shares = sparse.vstack([each.shares for each in pieces], format="csr")
    sources = np.unique(shares.indices)
    return replace(
        pieces[0],
        vertices=stacked("vertices"),
        weights=stacked("weights"),
        uv=stacked("uv"),
        lining=stacked("lining"),
        faces=stacked("faces", "vertices"),
        uv_faces=stacked("uv_faces", "uv"),
        islands=stacked("islands", "island_names"),
        island_names=tuple(name for each in pieces for name in each.island_names),
        dyes={name: colour for each in pieces for name, colour in each.dyes.items()},
        sources=sources,
        shares=shares[:, sources],
    )


def _piece(garment: Garment, fields: dict[str, Array], hides: Array) -> PartMesh:
    """The cloth within some edges' (N,) fields, with a rim."""
    dress, form = garment.dress, garment.dress.form
    blend, faces, parents = _cut_out(form.faces, fields)
    names, of_faces = _islands(dress, garment.label)
    used, islands = np.unique(of_faces[parents], return_inverse=True)
    near = (np.max(list(fields.values()), 0) < 0.05)[form.faces].any(1)
    panels = _unwrapped(garment, near & np.isin(of_faces, used), of_faces)
    flat = np.stack([blend @ panels[each] for each in used])
    vertices, directions = blend @ garment.vertices, unit(blend @ dress.directions)
    # A UV vertex is named by its island and its vertex, until the end.
    edges, owners = boundary_of(faces)
    rim, on_rim = np.unique(edges, return_inverse=True)
    on_rim, count = on_rim.reshape(-1, 2), len(vertices)
    thickness = _THICKNESS_METRES.get(garment.label, _THIN_METRES)
    room = (blend @ dress.heights(garment.vertices))[rim] * ("fold" not in fields)
    rings = _rings(vertices[rim], directions[rim], on_rim, room.clip(thickness), thickness)
    loops = [edges, *(count + ring * len(rim) + on_rim for ring in range(len(rings)))]
    faces = np.vstack([faces, *starmap(_strip, pairwise(loops))])
    beside = np.tile(islands[owners].repeat(2), len(rings))
    lining = np.arange(len(faces)) >= len(islands)
    outward = np.zeros((len(used), len(rim), 2))
    runs = flat[islands[owners], edges[:, 1]] - flat[islands[owners], edges[:, 0]]
    np.add.at(outward, (islands[owners, None], on_rim), runs[:, None, ::-1] * (1, -1))
    flat = np.hstack(
        [flat, *(flat[:, rim] + ring * _RIM_UV_METRES * unit(outward) for ring in (1, 2, 3))]
    )
    islands = np.append(islands, beside)
    corners, uv_faces = np.unique(islands[:, None] * flat.shape[1] + faces, return_inverse=True)
    blend = blend[np.concatenate([np.arange(count), rim, rim, rim])]
    shares = blend @ form.shares
    return PartMesh(
        name=garment.label.name.lower(),
        label=garment.label,
        kind=garment.kind,
        vertices=np.vstack([vertices, *rings]),
        faces=faces.astype(np.int32),
        weights=four_largest(blend @ _weights(garment)),
        sources=np.arange(shares.shape[1]),
        shares=shares,
        uv=flat.reshape(-1, 2)[corners],
        uv_faces=uv_faces.reshape(-1, 3).astype(np.int32),
        islands=islands,
        island_names=tuple(names[each] for each in used),
        lining=lining,
        hides=hides,
    )


def _weights(garment: Garment) -> Array:
    """(N, 55) skin weights. A full skirt's front lags the legs, and so settles on a lap."""
    dress, form = garment.dress, garment.dress.form
    room = dress.heights(garment.vertices).clip(0) * dress.directions[:, 2].clip(0)
    drops = -form.places[:, 1]
    lag = _SETTLING * np.arctan2(room, drops.clip(0.2)) / (np.pi / 2) * smoothstep(0, 0.15, drops)
    return mix(form.weights, np.eye(JOINT_COUNT)[JOINT["pelvis"]], form.hanging * lag)


def _cut_out(faces: Array, edges: dict[str, Array]) -> tuple[sparse.csr_array, Array, Array]:
    """The (M, N) blend of the form's vertices, the faces, and each one's face of the form."""
    blend = sparse.csr_array(sparse.identity(len(edges["hem"])))
    parents = np.arange(len(faces))
    for field in edges.values():
        faces, kept, ends, shares = clip_mesh(faces, blend @ field)
        entries = np.column_stack([1 - shares, shares]).ravel()
        rows = np.arange(len(ends)).repeat(2)
        step = sparse.csr_array((entries, (rows, ends.ravel())), (len(ends), blend.shape[0]))
        blend, parents = step @ blend, parents[kept]
    return blend, faces, parents


def _rings(
    points: Array, directions: Array, edges: Array, room: Array, thickness: float
) -> tuple[Array, ...]:
    """The three rings of a rim: a lip, the cloth's inner edge, and a facing's end."""
    runs = np.zeros_like(points)
    np.add.at(runs, edges, (points[edges[:, 1]] - points[edges[:, 0]])[:, None])
    for _ in range(6):  # a facing's edges would cross at each kink
        np.add.at(runs, edges, runs[edges[:, ::-1]])
    inward, depth = unit(np.cross(directions, runs)), np.minimum(room, _FACING_METRES)[:, None]
    lip = points - _LIP_METRES * inward
    return (
        lip,
        lip - thickness * directions,
        points - (depth + 0.002) * directions + (0.006 + depth) * inward,
    )


def _strip(edges: Array, others: Array) -> Array:
    """The quads between (E, 2) boundary edges and the edges beyond them."""
    (a, b), (c, d) = edges.T, others.T
    return np.column_stack([b, a, c, b, c, d]).reshape(-1, 3)


def _islands(dress: DressForm, label: Label) -> tuple[list[str], Array]:
    """The names of a pattern's panels, and the (F,) panel of each face."""
    form, faces = dress.form, dress.form.faces
    values = np.column_stack([form.limb, form.places[:, 0], dress.forward])[faces].mean(1)
    paired = quad_starts(faces)
    values[paired] = values[paired + 1] = (values[paired] + values[paired + 1]) / 2
    limb, x, forward = values.T
    word = "leg" if label == Label.TROUSERS else "sleeve"
    on_limb = (limb > 0.3) | (label == Label.TROUSERS)
    starts = ("", f"left_{word}_", f"right_{word}_")
    names = [start + side for start in starts for side in ("front", "back")]
    return names, 2 * on_limb * (1 + (x < 0)) + (forward < 0)


def _unwrapped(garment: Garment, chosen: Array, panels: Array) -> Array:
    """(panels, N, 2) metres, by least squares: v grows up the cloth, and u across it.

    The (F,) chosen faces are unwrapped, each in its (F,) panel. Odd panels are backs.
    """
    dress, points = garment.dress, garment.vertices
    faces = dress.form.faces[chosen]
    normals = face_normals(points, faces)
    areas, normals = np.linalg.norm(normals, axis=1) / 2 + 1e-12, unit(normals)
    up, side = dress.up[faces].mean(1), 1 - 2 * (panels[chosen] % 2)
    # On top of a shoulder, up the cloth is toward the seam.
    up[:, 2] -= side * (normals * up).sum(1).clip(0) ** 2
    right = unit(np.cross(up, normals))
    frames = np.stack([right, np.cross(normals, right)], 2)
    used, ends = np.unique(panels[chosen, None] * len(points) + faces, return_inverse=True)
    starts = ends.reshape(-1, 3)
    runs = np.einsum("fkc,fcd->fkd", points[np.roll(faces, -1, 1)] - points[faces], frames)
    weights = np.sqrt(areas[:, None] / ((runs**2).sum(2) + 1e-6)).ravel()
    rows = np.tile(np.arange(faces.size), 2)
    columns = np.append(np.roll(starts, -1, 1), starts)
    steps = sparse.csr_array((np.append(weights, -weights), (rows, columns)))
    solve = solver(steps.T @ steps + 1e-7 * sparse.identity(len(used)))
    uv, (panel, vertex) = np.zeros((panels.max() + 1, len(points), 2)), divmod(used, len(points))
    planar = 1e-7 * points[vertex, :2]  # keeps a panel's loose pieces apart
    planar[:, 0] *= 1 - 2 * (panel % 2)
    uv[panel, vertex] = solve(steps.T @ (weights[:, None] * runs.reshape(-1, 2)) + planar)
    return uv
