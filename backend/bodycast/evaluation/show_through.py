"""How much of an avatar's inner layers shows through its outer ones, in six kinds of movement."""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.clipping import boundary_of
from bodycast_core.geometry.meshes import face_normals
from bodycast_core.geometry.rotations import rotvecs_to_matrices
from bodycast_core.motion.built_in import walk
from bodycast_core.motion.clip import mirror
from bodycast_core.records.avatar import Avatar
from bodycast_core.records.parsing import GARMENTS, Label

from ..geometry.raster import rasterize

_PIXEL_METRES = 0.005
_BEHIND_METRES = 0.25  # cloth that is farther behind an inner layer is another limb's
_EDGE_METRES = 0.015  # of a garment: what is nearer to its edge is not under it
_ARMS_DOWN = {"shoulder": (0, 0, -72), "elbow": (0, -20, 0)}
# Degrees of the left joints, and of the right ones before mirroring.
_POSES = {
    "run": (
        {"hip": (-55, 0, 0), "knee": (60, 0, 0), "shoulder": (35, 0, -70), "elbow": (0, -90, 0)},
        {"hip": (25, 0, 0), "knee": (45, 0, 0), "shoulder": (-25, -25, -70), "elbow": (0, -90, 0)},
    ),
    "crouch": ({"hip": (-110, 0, 12), "knee": (125, 0, 0), "ankle": (-25, 0, 0), **_ARMS_DOWN},)
    * 2,
    "seat": ({"hip": (-88, 0, 3), "knee": (88, 0, 0), **_ARMS_DOWN},) * 2,
    "kick": ({"hip": (-85, 0, 0), "knee": (10, 0, 0), **_ARMS_DOWN}, _ARMS_DOWN),
    "overhead": ({"collar": (0, 0, 22), "shoulder": (0, 0, 58)},) * 2,
}


def trial_poses() -> dict[str, Array]:
    """(55, 3) for the farthest moment of a walk, a run, a crouch, a seat, a kick and a reach."""

    def left_side(degrees: dict[str, tuple[int, int, int]]) -> Array:
        pose = np.zeros((len(JOINT), 3))
        pose[[JOINT[f"left_{name}"] for name in degrees]] = np.radians(list(degrees.values()))
        return pose

    made = {name: left_side(a) + mirror(left_side(b)) for name, (a, b) in _POSES.items()}
    return {"walk": walk().pose_rotvecs[0], **made}


def show_through(avatar: Avatar) -> dict[str, float]:
    """For each pose, the share of the person's pixels that show through, from four sides.

    Such a pixel shows a face that lies under a garment at rest, before that garment's outside.
    It is an upper bound: a thigh that is seen up a skirt, before its waist, counts too.
    """
    avatar = avatar.without_cards()
    faces, shown, covers = avatar.model.faces, np.flatnonzero(avatar.is_shown), _covers(avatar)
    shares = {}
    for name, pose in trial_poses().items():
        posed = pose_body(avatar.model, replace(avatar.params, pose_rotvecs=pose)).vertices
        counts = np.zeros(2)
        for turn in np.arange(4) * np.pi / 2:
            seen = posed @ rotvecs_to_matrices(np.array([0, turn, 0])) * (1, -1, -1)
            seen -= seen.min(0)
            pixels, depths = seen[:, :2] / _PIXEL_METRES, seen[:, 2] + 100
            size = int(pixels[:, 0].max()) + 1, int(pixels[:, 1].max()) + 1
            whole = rasterize(pixels, depths, faces[shown], size)
            face, depth = shown[whole.face[whole.covered]], whole.depth[whole.covered]
            is_facing, shows = face_normals(seen, faces)[:, 2] < 0, np.zeros(len(face), bool)
            for outer, is_under in covers:
                cloth = rasterize(pixels, depths, faces[outer[is_facing[outer]]], size)
                shows |= is_under[face] & (cloth.depth[whole.covered] < depth + _BEHIND_METRES)
            counts += shows.sum(), len(shows)
        shares[name] = float(counts[0] / counts[1])
    return shares


def _covers(avatar: Avatar) -> list[tuple[Array, Array]]:
    """Each garment's faces, and whether each of the avatar's (F,) lies under it at rest."""
    faces = avatar.model.faces
    rest = pose_body(avatar.model, BodyParams.t_pose(avatar.params.shape)).bind_vertices
    centres, normals, covers = rest[faces].mean(1), face_normals(rest, faces), []
    for part in avatar.parts:
        if part.label not in GARMENTS or part.label == Label.SHOES:
            continue
        own, inner = np.array(part.faces), slice(part.faces.start)
        edge = cKDTree(rest[np.unique(boundary_of(faces[own])[0])])
        distances, nearest = cKDTree(centres[own]).query(centres[inner])
        over, is_under = own[nearest], np.zeros(len(faces), bool)
        is_under[inner] = (
            (np.einsum("ij,ij->i", centres[over] - centres[inner], normals[over]) > 0)
            & (edge.query(centres[over])[0] > _EDGE_METRES)
            & (distances < _BEHIND_METRES)
        )
        covers.append((own, is_under))
    return covers
