"""An avatar with all that an engine's export handles: visemes, a skirt, and hair with cards."""

from dataclasses import replace

import numpy as np

from bodycast.photo import decode, encode_png
from bodycast_core.body.expressions import VISEMES, weights_of
from bodycast_core.body.open_body import open_body
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.meshes import grid_faces
from bodycast_core.records.avatar import Part
from bodycast_core.records.parsing import Label
from made_outfits import with_outfit
from made_results import made_result

CARDS, CARD_ALPHA = 20, 200
NORMAL = (140, 100, 250)  # of the whole normal map


def made_character():
    model = open_body().with_components(3, 52)
    mixes = np.array([weights_of(mix, model.expression_names) for mix in VISEMES.values()])
    mixes = np.vstack([np.eye(52, dtype=np.float32), mixes])
    model = replace(
        model,
        expression_names=(*model.expression_names, *VISEMES),
        expression_basis=np.tensordot(mixes, model.expression_basis, 1),
        joint_expression_basis=np.tensordot(mixes, model.joint_expression_basis, 1),
    )
    result = with_outfit(made_result(model=model))
    return replace(result, avatar=_with_hair(result.avatar))


def least_girth(vertices, limbs):
    """The least share of its distance from the bone that a limb's skin keeps in a second pose."""
    radii, alongs = [], []
    for points, (start, end) in zip(np.array(vertices), np.array(limbs), strict=True):
        bone, length = end - start, np.linalg.norm(end - start)
        radii.append(np.linalg.norm(np.cross(points - start, bone), axis=1) / length)
        alongs.append((points - start) @ bone / length**2)
    return (radii[1] / radii[0])[(abs(alongs[0] - 0.5) < 0.55) & (radii[0] < 0.06)].min()


def _with_hair(avatar):
    """A sheet that falls from the back of the head, and a strip of cards behind it."""
    model = avatar.model
    drop, turn = np.meshgrid(np.linspace(-0.08, 0.25, 12), np.linspace(-1, 1, 11), indexing="ij")
    sheet = np.stack([-0.1 * np.sin(turn), -drop, -(0.12 + 0.25 * drop) * np.cos(turn)], -1)
    points = np.vstack([sheet.reshape(-1, 3), sheet[-2:].reshape(-1, 3) - (0, 0.02, 0.01)])
    faces = np.vstack([grid_faces(12, 11), 12 * 11 + grid_faces(2, 11)])
    uv = np.tile(np.float32([[0.6, 0.001], [0.7, 0.001], [0.7, 0.005]]), (len(faces), 1))

    def padded(basis):
        return np.pad(basis, ((0, 0), (0, len(points)), (0, 0)))

    grown = replace(
        model,
        template=np.vstack(
            [model.template, points + model.joint_template[JOINT["head"]]], dtype="f4"
        ),
        weights=np.vstack([model.weights, np.eye(55, dtype="f4")[[JOINT["head"]] * len(points)]]),
        **{
            f"{n}_basis": padded(getattr(model, f"{n}_basis"))
            for n in ("shape", "expression", "corrective")
        },
        faces=np.vstack([model.faces, len(model.template) + faces]),
        uv=np.vstack([model.uv, uv]),
        uv_faces=np.vstack(
            [model.uv_faces, len(model.uv) + np.arange(len(uv), dtype="i4").reshape(-1, 3)]
        ),
    )
    hair = Part("hair", Label.HAIR, range(len(model.faces), len(grown.faces)), "long", cards=CARDS)
    albedo = np.insert(decode(avatar.albedo_png), 3, 255, 2)
    albedo[-3:] = 70, 40, 20, CARD_ALPHA
    pngs = encode_png(albedo), encode_png(np.full((64, 64, 3), NORMAL, np.uint8))
    return replace(
        avatar, model=grown, parts=(*avatar.parts, hair), albedo_png=pngs[0], normal_png=pngs[1]
    )
