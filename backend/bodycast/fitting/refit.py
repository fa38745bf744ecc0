"""The refit itself: a few rounds from the last fit, with dragged pins as near-constraints."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, blend
from bodycast_core.body.skeleton import JOINT
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.camera import transform
from bodycast_core.records.pins import Correction, size_of

from ..perception.keypoints import indices
from ..runtime.threads import one_blas_thread
from . import levenberg_marquardt
from .config import Config
from .fitter import Evidence, Fit, Fitter
from .terms import ImageTerm, Penalty, Term
from .unknowns import POSE, POSITION, camera_rotation, pose_columns

# Up to its scale a pin is a spring, and beyond it a pull that no other term matches.
_PIN_WEIGHT, _PIN_SCALE_METRES = 2000.0, 0.005
_SHAPE_ROUNDS = {"nudge": 1, "settle": 4, "restart": 0}
_LIMB_STEPS = 20
_ARM, _LEG = ("collar", "shoulder", "elbow"), ("hip", "knee", "ankle")
_LIMBS = dict.fromkeys(("elbow", "wrist"), _ARM) | dict.fromkeys(
    ("knee", "ankle", "heel", "big_toe"), _LEG
)


@one_blas_thread()
def refit(model: BodyModel, evidence: Evidence, config: Config, last: Correction) -> Fit:
    """Refit to corrected evidence. Pins move the pose alone, or they would stretch the limbs."""
    fitter = _fitter(model, evidence, config, last)
    unknowns = _unknowns_of(fitter, last)
    if last.effort == "restart":
        shape = unknowns[fitter.layout.shape]
        fitter, unknowns = fitter.solve()
        if last.hold_shape:
            unknowns[fitter.layout.shape] = shape
    fitter = fitter.resumed(unknowns)
    dragged = indices(*(name for name in last.edits.dragged if name not in last.edits.off))
    fitter = replace(fitter, extra_terms=tuple(_pin_terms(fitter, dragged)))
    unknowns = _limbs_moved(fitter, unknowns, {*last.edits.dragged, *last.edits.off})
    fitter = fitter.without_outliers(unknowns)

    def after(fitter: Fitter, stage: str, free: tuple[str, ...], rounds: int, steps: int) -> Array:
        brief = replace(
            config.stages[stage], free=free, rounds=rounds, steps=steps, alternate=False
        )
        return [unknowns, *fitter.rounds(brief, unknowns)][-1]

    if not (last.hold_shape or _off_the_mask(evidence, dragged)):
        unpinned = replace(fitter, extra_terms=())
        unknowns = after(unpinned, "shape", ("position", "shape"), _SHAPE_ROUNDS[last.effort], 1)
    unknowns = after(
        fitter, "shape", ("heading", "position", "body"), 1 if last.effort == "nudge" else 3, 3
    )
    if _off_the_mask(evidence, dragged):  # the outline has pulled the limb back toward it
        unknowns = _limbs_moved(fitter, unknowns, set(last.edits.dragged))
    unknowns = after(fitter, "details", ("head", "wrists"), 1, 3)
    return replace(fitter.finish(unknowns), pinned=_pinned(last))


def _pinned(last: Correction) -> frozenset[str]:
    return frozenset(last.edits.dragged) - last.edits.off


def last_fit(model: BodyModel, evidence: Evidence, config: Config, last: Correction) -> Fit:
    """The fit that a correction holds, as it is, at its own scale."""
    fitter = _fitter(model, evidence, config, replace(last, hold_shape=True))
    fit = fitter.finish(_unknowns_of(fitter, last))
    scale, kept = last.model_size / size_of(fit.model), corrected_to(last, fit)
    return replace(
        fit,
        model=fit.model.scaled(scale),
        params=kept.params,
        pinned=_pinned(last),
        camera_from_world=kept.camera.camera_from_world,
        keypoints_camera=scale * fit.keypoints_camera,
    )


def corrected_to(last: Correction, fit: Fit) -> Correction:
    """The correction with a new fit in it, at the scale that the person has in the scene."""
    size = size_of(fit.model)
    camera = replace(last.camera, camera_from_world=fit.camera_from_world)
    new = replace(last, camera=camera, params=fit.params, model_size=size)
    return new.scaled(last.model_size / size)


def _fitter(model: BodyModel, evidence: Evidence, config: Config, last: Correction) -> Fitter:
    if model.digest != last.model_digest:
        raise BodycastError(
            "This person was made with another body file. Choose that SMPL-X file in the "
            "add-on's preferences, or make the person anew."
        )
    counts = len(last.params.shape), len(last.params.expression)
    config = replace(config, shape_components=counts[0], expression_components=counts[1])
    return Fitter.of(model, replace(evidence, sizes={}) if last.hold_shape else evidence, config)


def _unknowns_of(fitter: Fitter, last: Correction) -> Array:
    """The inverse of `Fitter.finish`."""
    model, layout = fitter.plain_model, fitter.layout
    unscaled = last.scaled(size_of(model) / last.model_size)
    params, view = unscaled.params, unscaled.camera.camera_from_world
    unknowns = np.zeros(layout.size)
    level = camera_rotation(unknowns)
    unknowns[:3] = Rotation.from_matrix(view[:3, :3] @ level).as_euler("ZXY") * (1, 1, -1)
    joints = (
        model.joint_template
        + blend(params.shape, model.joint_shape_basis)
        + blend(params.expression, model.joint_expression_basis)
    )
    unknowns[POSITION] = transform(view, joints[0] + params.translation)
    unknowns[POSE] = params.pose_rotvecs.ravel()
    unknowns[layout.shape], unknowns[layout.expression] = params.shape, params.expression
    return unknowns


def _off_the_mask(evidence: Evidence, rows: list[int]) -> bool:
    """Whether a pin says that the mask lacks a limb. The body would shrink to get inside it."""
    assert evidence.mask is not None
    pixels = np.floor(evidence.keypoints.pixels[rows]).astype(int)
    x, y = pixels[((pixels >= 0) & (pixels < evidence.mask.shape[::-1])).all(1)].T
    return bool((evidence.mask[y, x] <= 127).any())


def _pin_terms(fitter: Fitter, rows: list[int]) -> list[Term]:
    if not rows:
        return []
    evidence = fitter.evidence
    penalty = Penalty(np.full(len(rows), _PIN_WEIGHT), "l1", _PIN_SCALE_METRES)
    camera = evidence.intrinsics, fitter.metres_per_pixel
    return [ImageTerm.at(fitter.anchors[rows], evidence.keypoints.pixels[rows], *camera, penalty)]


def _limbs_moved(fitter: Fitter, unknowns: Array, pins: set[str]) -> Array:
    """The limbs that carry these pins, fitted without the outline."""
    if not len(limbs := _limb_columns(pins)):
        return unknowns
    weights = fitter.config.weights.times(fitter.config.stages["keypoints"].anneal)
    problem = fitter.problem(unknowns, limbs, weights)
    return levenberg_marquardt.minimize(problem, unknowns, limbs, _LIMB_STEPS, 1e-4)


def _limb_columns(pins: set[str]) -> Array:
    """The joints that carry these pins. They move first, so that a far drag spares the trunk."""
    sided = (name.partition("_") for name in pins)
    joints = {JOINT[f"{side}_{joint}"] for side, _, pin in sided for joint in _LIMBS.get(pin, ())}
    return pose_columns(*sorted(joints)) if joints else np.zeros(0, int)
