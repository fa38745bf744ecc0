"""A layered avatar that no photo was fitted for: a top, a skirt and shoes with soles."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from bodycast.photo import encode_png
from bodycast_core.body.model import pose_body
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.meshes import grid_faces, vertex_normals
from bodycast_core.records.avatar import Avatar, Part
from bodycast_core.records.parsing import Label

SOLE_METRES = 0.04
COLOURS = {"body": (200, 150, 120), "top": (200, 30, 30), "skirt": (30, 60, 180)}
COLOURS |= {"shoes": (30, 160, 60)}
_KINDS = {"skirt": "skirt", "shoes": "heel"}


def with_outfit(result, columns=32):
    """Each part has a quarter of the atlas, from left to right. The top has white stripes."""
    bare = result.model
    joints, heights = bare.joint_template, bare.template[:, 1]
    hip, chest, ankle = (joints[JOINT[name], 1] for name in ("pelvis", "spine3", "left_ankle"))
    arms = bare.weights[:, [JOINT["left_shoulder"], JOINT["right_shoulder"]]].sum(1)
    torso = (abs(bare.template[:, 0]) < 0.2) & (arms < 0.1)
    pieces = {
        "body": (bare, []),
        "top": _shell(bare, torso & (hip < heights) & (heights < chest + 0.05), 0),
        "skirt": _tube(bare, hip, columns),
        "shoes": _shell(bare, heights < ankle, SOLE_METRES),
    }
    models, parts, start = [model for model, _ in pieces.values()], [], 0
    for name, (model, hides) in pieces.items():
        label = Label.SKIN if name == "body" else Label[name.upper()]
        faces, start = range(start, start + len(model.faces)), start + len(model.faces)
        kind, sheen = _KINDS.get(name, ""), 0.1 * (name == "top")
        parts.append(Part(name, label, faces, kind, np.array(hides, np.int32), sheen=sheen))

    def joined(name, axis=0):
        return np.concatenate([getattr(each, name) for each in models], axis)

    def renumbered(name, counted):
        starts = np.cumsum([0, *(len(getattr(each, counted)) for each in models)], dtype=np.int32)
        return np.vstack([getattr(m, name) + s for m, s in zip(models, starts, strict=False)])

    uv = [m.uv * (0.21, 0.96) + (0.02 + k / 4, 0.02) for k, m in enumerate(models)]
    model = replace(
        bare,
        **{name: joined(name) for name in ("template", "weights")},
        **{f"{n}_basis": joined(f"{n}_basis", 1) for n in ("shape", "expression", "corrective")},
        faces=renumbered("faces", "template"),
        uv=np.vstack(uv, dtype=np.float32),
        uv_faces=renumbered("uv_faces", "uv"),
    )
    albedo = np.array([[*COLOURS.values()]], np.uint8).repeat(256, 0).repeat(64, 1)
    albedo[::8, 64:128] = 255
    normals = np.full((64, 64, 3), (128, 128, 255), np.uint8)
    pngs = map(encode_png, (albedo, normals, np.full((64, 64), 180, np.uint8)))
    sunk = pose_body(model, result.params).vertices[:, 1].min()
    params = replace(result.params, translation=result.params.translation - (0, sunk, 0))
    return replace(result, avatar=Avatar(model, params, *pngs, parts=tuple(parts)))


def _shell(body, is_covered, sole):
    """The quads on some vertices, standing off the skin; and the faces well under them."""
    quads = is_covered[body.faces].reshape(-1, 6).all(1).repeat(2)
    is_outside = np.isin(np.arange(len(body.template)), body.faces[~quads])
    hidden = np.flatnonzero(~is_outside[body.faces].reshape(-1, 6).any(1).repeat(2))
    vertices = body.template + 0.01 * vertex_normals(body.template, body.faces)
    lowest = body.template[:, 1].min()
    vertices[body.template[:, 1] < lowest + 0.01, 1] = lowest - sole
    shell = replace(body, template=vertices, expression_basis=0 * body.expression_basis)
    return shell.with_faces(np.flatnonzero(quads)), hidden


def _tube(body, top, columns, rows=12):
    """A flared skirt that follows the nearest skin; and the faces at the hips."""
    drop, turn = np.meshgrid(np.linspace(0, 0.45, rows), np.arange(columns), indexing="ij")
    angle, radius = 2 * np.pi * turn / columns, 0.21 + 0.25 * drop
    points = np.stack([radius * np.sin(angle), top - drop, 0.8 * radius * np.cos(angle)], -1)
    points = points.reshape(-1, 3).astype(np.float32)
    legs = np.flatnonzero(abs(body.template[:, 0]) < 0.25)
    tube = body.with_vertices(legs[KDTree(body.template[legs]).query(points)[1]])
    u, v = np.meshgrid(np.linspace(0, 1, columns + 1), np.linspace(1, 0, rows))
    heights = body.template[body.faces, 1].reshape(-1, 6)
    is_under = (abs(heights - top + 0.17) < 0.14).all(1) & np.isin(body.faces[::2, 0], legs)
    tube = replace(
        tube,
        template=points,
        expression_basis=0 * tube.expression_basis,
        corrective_basis=0 * tube.corrective_basis,
        faces=grid_faces(rows, columns, closed=True),
        uv=np.column_stack([u.ravel(), v.ravel()]),
        uv_faces=grid_faces(rows, columns + 1),
    )
    return tube, np.flatnonzero(is_under.repeat(2))
