"""Non-rigid registration (FACSIMILE §3.3): each vertex's offset from the model to the scans.

A vertex has one unknown, a distance along its direction in the bind pose, so the answer is already
unposed and any number of scans can share it. What no scan shows follows its neighbours and the
other side of the body, which closes the holes and the seam.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from bodycast_core.arrays import Array
from bodycast_core.body.model import PosedBody, skin
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import unit

from ...geometry.distance_transforms import metres_from
from ...geometry.laplacians import Laplacians, solver
from ...geometry.raster import rasterize_mesh
from .depth_maps import DepthMaps
from .icp import blended_rotations

_STRETCH_METRES, _BEND_METRES = 0.008, 0.017  # over which a scan's noise is evened out
_OUTLINE_WEIGHT = 3.0  # the mask is surer than the depths
_BACK_WEIGHT = 0.5  # the back is a guess
_HAND_METRES = (0.04, 0.07)  # from the fingers' joints
_ARM_JOINTS = [JOINT[f"{side}_{name}"] for side in SIDES for name in ("elbow", "wrist")]
_PIXEL_METRES = 0.005  # of the mesh's silhouette

Mesh = tuple[Array, Array]  # (N, 3) vertices and (F, 3) faces


@dataclass(frozen=True, eq=False)
class Shell:
    """A skinned surface whose N vertices are free."""

    vertices: Array  # (N, 3) in the bind pose
    faces: Array  # (F, 3)
    weights: Array  # (N, 55)
    directions: Array  # (N, 3)
    laplacians: Laplacians
    limits: Array  # (2, N) least and most offset
    mirror: Array  # (N,)
    asymmetry_limit: Array  # (N,) how much farther a vertex may stand off than its mirror image
    data_weights: Array  # (N,) from 0 to 1: whether the scan there is this vertex's own
    free: Array  # (N,) bool
    held: Array  # (N,) from 0 to 1: whether it is known to lie on the model
    coupling: float  # to the model, beside a scan's pull of about 1


@dataclass(frozen=True, eq=False)
class PosedScan:
    """One scan, the bones' pose in it, and any other surfaces that it shows, in the world."""

    scan: DepthMaps
    body: PosedBody
    others: Sequence[Mesh] = ()
    own: Array | None = None  # (H, W) bool: the pixels that show the shell; by default all


def find_offsets(shell: Shell, posed_scans: Sequence[PosedScan], rounds: int = 3) -> Array:
    """Solve for (N,) offsets in metres along the directions, each round from the last one's."""
    free, areas = shell.free, shell.laplacians.areas
    stiffness = (
        _STRETCH_METRES**2 * shell.laplacians.cotangent
        + _BEND_METRES**4 * shell.laplacians.bending
    )[free][:, free]
    stiffness = stiffness - sparse.diags(stiffness.sum(1).clip(max=0))  # no pull at a loose edge
    placed = [_Placed.of(shell, each) for each in posed_scans]
    ceiling = np.min([each.ceiling(shell) for each in placed], 0).clip(*shell.limits)
    offsets, seen, highest = np.zeros(len(free)), np.zeros(len(free)), ceiling
    first = None
    for _ in range(rounds):
        measured = [each.measure(shell, offsets) for each in placed]
        pulls, weights = np.sum(measured, 0)
        targets = (offsets + pulls / (weights + 1e-9)).clip(shell.limits[0], highest)
        weights *= shell.data_weights
        usual = seen * offsets
        system = stiffness + sparse.diags(
            (areas * (weights + shell.coupling + 3 * shell.held))[free]
        )
        pulled = areas * (weights * targets + shell.coupling * usual[shell.mirror])
        if first is None:
            first = LinearOperator(system.shape, solver(system), dtype=float)
        # Later systems are near enough to the first for its factors to guide a few steps.
        enough = 2e-3 * np.linalg.norm(pulled)
        offsets[free] = cg(system, pulled[free], offsets[free], atol=enough, maxiter=10, M=first)[
            0
        ]
        offsets, seen = offsets.clip(shell.limits[0], ceiling), weights.clip(0, 0.2) / 0.2
        highest = np.minimum(ceiling, offsets[shell.mirror].clip(0) + shell.asymmetry_limit)
    return offsets


def measure_offsets(shell: Shell, posed_scans: Sequence[PosedScan], offsets: Array) -> Array:
    """(2, N): the metres from each offset vertex to the scans, and the weight of that."""
    measured = [_Placed.of(shell, each).measure(shell, offsets) for each in posed_scans]
    pulls, weights = np.sum(measured, 0)
    return np.stack([pulls / (weights + 1e-9), weights * shell.data_weights])


@dataclass(frozen=True, eq=False)
class _Placed:
    """A shell in one scan's pose."""

    scan: DepthMaps
    others: Sequence[Mesh]
    own: Array
    vertices: Array
    directions: Array
    fingers: Array  # (30, 3) joints
    facing: Array  # (N,) the unsigned cosine between a direction and the camera's ray

    @staticmethod
    def of(shell: Shell, posed_scan: PosedScan) -> "_Placed":
        body, scan = posed_scan.body, posed_scan.scan
        vertices = skin(shell.vertices, shell.weights, body.bone_rotations, body.bone_offsets)
        turns = blended_rotations(shell.weights, body)
        directions = np.einsum("nab,nb->na", turns, shell.directions)
        facing = np.abs(np.einsum("ij,ij->i", unit(directions), scan.rays_to(vertices)))
        own, fingers = scan.mask if posed_scan.own is None else posed_scan.own, body.joints[-30:]
        return _Placed(scan, posed_scan.others, own, vertices, directions, fingers, facing)

    def ceiling(self, shell: Shell) -> Array:
        """(N,) the offsets at which vertices would leave the mask."""
        distances = self.scan.to_outline(self.vertices, self.directions)
        counts = np.isfinite(distances) & (self.facing < 0.75) & (shell.data_weights > 0)
        return np.where(counts, distances + 0.002, np.inf)

    def measure(self, shell: Shell, offsets: Array) -> Array:
        """(2, N): the weighted way from each moved vertex to the scan, and its weight.

        Where a ray leaves the scan nearer to some other surface, that is the other's clothing.
        """
        scan, moved = self.scan, self.vertices + offsets[:, None] * self.directions
        vertices, faces = moved, shell.faces
        for other, other_faces in self.others:
            faces = np.vstack([faces, other_faces + len(vertices)])
            vertices = np.vstack([vertices, other])
        sums, wanted = np.zeros((2, len(moved))), shell.free & (shell.data_weights > 0)
        on_arm = shell.weights[:, _ARM_JOINTS].sum(1)

        def add(rays: Array, ways: Array, clearances: Array, weights: Array) -> None:
            ends = moved[rays] + ways[:, None] * self.directions[rays]
            if self.own is not scan.mask:
                weights = weights * self.own[scan.under(ends - 0.008 * self.directions[rays])[:2]]
            weights = weights * np.maximum(self._clear_of_hands(ends), on_arm[rays])
            weights = weights * smoothstep(
                0.45, 0.75, (clearances + 0.012) / (ways.clip(0) + 0.012)
            )
            sums[:, rays] += weights * ways, weights

        rays = np.flatnonzero(wanted & (self.facing > 0.2))
        ways, sides = scan.to_surface(moved[rays], self.directions[rays])
        rays, ways, sides = (each[np.isfinite(ways)] for each in (rays, ways, sides))
        ends = moved[rays] + ways[:, None] * self.directions[rays]
        normals = scan.normals_at(sides, *scan.under(ends)[:2])
        agreement = smoothstep(0.1, 0.6, np.einsum("ij,ij->i", normals, self.directions[rays]))
        agreement *= smoothstep(0.2, 0.5, self.facing[rays]) * np.where(sides, _BACK_WEIGHT, 1)
        add(rays, ways, cKDTree(vertices, balanced_tree=False).query(ends, eps=0.1)[0], agreement)

        rays = np.flatnonzero(wanted & (self.facing < 0.3))
        ways = scan.to_outline(moved[rays], self.directions[rays])
        rays, ways = rays[np.isfinite(ways)], ways[np.isfinite(ways)]
        ends = moved[rays] + ways[:, None] * self.directions[rays]
        sideways = _OUTLINE_WEIGHT * smoothstep(0.3, 0.1, self.facing[rays])
        add(rays, ways, _beyond_silhouette(scan, (vertices, faces), ends), sideways)
        return sums

    def _clear_of_hands(self, points: Array) -> Array:
        """(N,) 0 round a hand in the picture: the scan fuses it with the hip that it touches."""
        angles = cdist(self.scan.rays_to(points), self.scan.rays_to(self.fingers)).min(1)
        return smoothstep(*_HAND_METRES, angles * self.scan.to_camera(points)[:, 2])


def _beyond_silhouette(scan: DepthMaps, mesh: Mesh, points: Array) -> Array:
    """(N,) metres from a mesh's silhouette to points, as the camera sees them."""
    scale = min(scan.pixel_metres / _PIXEL_METRES, 1)
    height, width = scan.mask.shape
    size = int(scale * width) + 1, int(scale * height) + 1
    intrinsics = np.diag([scale, scale, 1]) @ scan.intrinsics
    covered = rasterize_mesh(scan.to_camera(mesh[0]), mesh[1], intrinsics, size).covered
    rows, columns, _ = scan.under(points)
    distances = metres_from(covered, scan.pixel_metres / scale)
    return distances[(scale * rows).astype(int), (scale * columns).astype(int)]
