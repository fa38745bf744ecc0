"""Finding a detector's virtual joints (KBody §3.1.2 and §4).

The body is fitted to keypoints alone for each candidate. The best one has the lowest
(1 - IoU) × RMSE: it explains the keypoints with a body that also fills the silhouette.
"""

from dataclasses import dataclass, replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel
from bodycast_core.body.skeleton import JOINT_COUNT
from bodycast_core.geometry.camera import project

from ..geometry.raster import rasterize_mesh
from ..perception.keypoints import BODY, KEYPOINT
from ..runtime.progress import SILENT, Reporter
from ..runtime.threads import one_blas_thread
from .config import Config, VirtualJoints
from .fitter import Evidence, Fitter
from .markers import keypoint_anchors

STEPS = (0.08, 0.04, 0.02)  # the search's levels, in barycentric shares
_MOST_MOVES = 4  # along one share at one level


@dataclass(frozen=True)
class Calibration:
    detector: str
    joints: VirtualJoints
    before: float  # the indicator in mm, with the regular joints
    after: float


@one_blas_thread()
def calibrate(
    model: BodyModel,
    cases: list[Evidence],
    config: Config,
    progress: Reporter = SILENT,
) -> Calibration:
    """Search for the virtual joints, coarse to fine, one share at a time. Cases need masks."""
    detector = cases[0].keypoints.detector
    fitters = [Fitter.of(model, case, config) for case in cases]
    starts = [fitter.start() for fitter in fitters]
    fitters = [fitter.resumed(start) for fitter, start in zip(fitters, starts, strict=True)]
    known: dict[VirtualJoints, float] = {}

    def indicator(shares: Array) -> float:
        if (joints := _joints(shares)) not in known:
            pairs = zip(fitters, starts, strict=True)
            errors = np.mean([_errors(fitter, start, joints) for fitter, start in pairs], 0)
            known[joints] = float(errors.prod())
        return known[joints]

    has_middles = any(case.keypoints.confidence[KEYPOINT["neck"]] for case in cases)
    directions = np.eye(6)[: 6 if has_middles else 4]
    moves = [step * direction for step in STEPS for direction in directions]
    best = np.zeros(6)
    for number, move in enumerate(moves):
        progress("Searching", number / len(moves))
        for _ in range(_MOST_MOVES):
            best = min((best, best + move, best - move), key=indicator)
    return Calibration(detector, _joints(best), indicator(np.zeros(6)), indicator(best))


def calibration_toml(calibration: Calibration) -> str:
    joints = calibration.joints
    return (
        f"[virtual_joints.{calibration.detector}]\n"
        f"shoulder = {list(joints.shoulder)}\nhip = {list(joints.hip)}\n"
        f"neck = {joints.neck}\npelvis = {joints.pelvis}\n"
    )


def _joints(shares: Array) -> VirtualJoints:
    a, b, c, d, neck, pelvis = (shares.round(3) + 0.0).tolist()
    return VirtualJoints((a, b), (c, d), neck, pelvis)


def _errors(fitter: Fitter, unknowns: Array, joints: VirtualJoints) -> tuple[float, float]:
    """1 - IoU, and the keypoints' RMSE in mm at the person, after the keypoint stage."""
    fitter = replace(fitter, anchors=keypoint_anchors(fitter.model, joints))
    stage = fitter.config.stages["keypoints"]
    *_, unknowns = unknowns, *fitter.rounds(replace(stage, rounds=1), unknowns)
    points, evidence = fitter.place(unknowns).points_camera, fitter.evidence
    assert fitter.silhouette is not None
    inside = fitter.silhouette.field[..., 0] < 0
    size = inside.shape[1], inside.shape[0]
    body = rasterize_mesh(
        points[JOINT_COUNT:], fitter.model.faces, fitter.silhouette.intrinsics, size
    ).covered
    misses = (
        project(fitter.anchors.locate(points), evidence.intrinsics) - evidence.keypoints.pixels
    )
    square = np.average(
        (misses[BODY] ** 2).sum(1), weights=evidence.keypoints.confidence[BODY] ** 2
    )
    overlap = (body & inside).sum() / (body | inside).sum()
    return 1 - overlap, 1000 * np.sqrt(square) * fitter.metres_per_pixel
