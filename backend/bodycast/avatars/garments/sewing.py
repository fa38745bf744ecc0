"""From a fitted form to a garment: cut along its edges, unwrapped, and given a turned-in rim."""

from dataclasses import dataclass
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
from .cuts import Cut
from .dress_form import DressForm

_THICKNESS_METRES = {Label.OUTERWEAR: 0.007, Label.TROUSERS: 0.004}
_THIN_METRES = 0.003
_FACING_METRES = 0.025  # how far a facing goes in toward what lies under the garment
_SETTLING = 0.6  # the share of its room that a skirt loses over a level thigh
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


def sew(garment: Garment, hides: Array) -> PartMesh:
    """Cut a garment out, and finish its edges."""
    dress, form = garment.dress, garment.dress.form
    blend, faces, parents = _cut_out(form.faces, garment.cut.edges(form.places))
    names, of_faces = _islands(dress, garment.label)
    used, islands = np.unique(of_faces[parents], return_inverse=True)
    near = (garment.cut.beyond(form.places) < 0.1)[form.faces].any(1)
    flat = np.stack([blend @ _unwrapped(garment, near & (of_faces == each)) for each in used])
    vertices, directions = blend @ garment.vertices, unit(blend @ dress.directions)
    # A UV vertex is named by its island and its vertex, until the end.
    edges, owners = boundary_of(faces)
    rim, on_rim = np.unique(edges, return_inverse=True)
    on_rim, count = on_rim.reshape(-1, 2), len(vertices)
    thickness = _THICKNESS_METRES.get(garment.label, _THIN_METRES)
    room = (blend @ dress.heights(garment.vertices))[rim]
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
    sources = np.unique(shares.indices)
    return PartMesh(
        name=garment.label.name.lower(),
        label=garment.label,
        kind=garment.kind,
        vertices=np.vstack([vertices, *rings]),
        faces=faces.astype(np.int32),
        weights=four_largest(blend @ _weights(garment)),
        sources=sources,
        shares=shares[:, sources],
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


def _unwrapped(garment: Garment, chosen: Array) -> Array:
    """(N, 2) metres of a panel's vertices, by least squares: v grows up the cloth, u across it."""
    dress, points = garment.dress, garment.vertices
    faces = dress.form.faces[chosen]
    normals = face_normals(points, faces)
    areas, normals = np.linalg.norm(normals, axis=1) / 2 + 1e-12, unit(normals)
    up, side = dress.up[faces].mean(1), np.sign(dress.forward[faces].mean())
    # On top of a shoulder, up the cloth is toward the seam.
    up[:, 2] -= side * (normals * up).sum(1).clip(0) ** 2
    right = unit(np.cross(up, normals))
    frames = np.stack([right, np.cross(normals, right)], 2)
    used, ends = np.unique(faces, return_inverse=True)
    starts = ends.reshape(-1, 3)
    runs = np.einsum("fkc,fcd->fkd", points[np.roll(faces, -1, 1)] - points[faces], frames)
    weights = np.sqrt(areas[:, None] / ((runs**2).sum(2) + 1e-6)).ravel()
    rows = np.tile(np.arange(faces.size), 2)
    columns = np.append(np.roll(starts, -1, 1), starts)
    steps = sparse.csr_array((np.append(weights, -weights), (rows, columns)))
    solve = solver(steps.T @ steps + 1e-7 * sparse.identity(len(used)))
    uv = np.zeros((len(points), 2))
    planar = 1e-7 * points[used, :2] * (side, 1)  # keeps a panel's loose pieces apart
    uv[used] = solve(steps.T @ (weights[:, None] * runs.reshape(-1, 2)) + planar)
    return uv
