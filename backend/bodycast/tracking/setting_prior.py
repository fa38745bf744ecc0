"""The shape, lens and tilt that the network's looks suggest, before the motion is solved."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel

from ..fitting.config import Config
from ..fitting.shape_prior import shape_prior_term
from ..fitting.stature import Stature
from ..fitting.terms import PriorTerm
from ..fitting.unknowns import UnknownsLayout
from ..perception.lens import CameraGuess, estimate_tilt
from .cues import Cues
from .kinematics import Setting
from .normal_equations import FOCAL, HEIGHT, SHAPE, TILT, NormalEquations
from .weights import TrackWeights

_KNOWN_LENS_SPREAD = 1e-6


@dataclass(frozen=True, eq=False)
class SettingPrior:
    """Gaussians over a `Setting`, each as sure as one photo's."""

    shape: Array  # (S,)
    shape_matrix: Array  # (M, S), which takes a departure from that to standard deviations
    intrinsics: Array
    focal_spread: float  # of its logarithm
    guesses: tuple[CameraGuess, ...]

    @staticmethod
    def of(
        cues: Cues,
        model: BodyModel,
        config: Config,
        stature: Stature | None,
        intrinsics: Array,
        is_lens_known: bool,
    ) -> "SettingPrior":
        """`model` has only the components in use."""
        layout, weights = UnknownsLayout.of(model), config.weights
        sure = cues.build[:, 1] ** -2
        build = np.average(cues.build[:, 0], 0, sure), sure.mean(0) ** -0.5, cues.masculine.mean()
        terms = [shape_prior_term(model, layout, *build, weights.build)]
        terms += [stature.term(layout, weights.height)] if stature else []
        rows = [weights.shape * np.eye(len(model.shape_basis), len(model.shape_basis) + 1)]
        for term in cast(list[PriorTerm], terms):
            rows.append(
                term.penalty.weights[:, None] * np.column_stack([term.matrix, term.targets])
            )
        matrix, targets = np.vstack(rows)[:, :-1], np.vstack(rows)[:, -1]
        guesses = (mean_guess(cues),)
        spread = _KNOWN_LENS_SPREAD if is_lens_known else float(guesses[0].spreads[0])
        shape = np.linalg.lstsq(matrix, targets, rcond=None)[0]
        return SettingPrior(shape, matrix, intrinsics, spread, guesses)

    @property
    def likeliest(self) -> Setting:
        tilt = estimate_tilt(self.guesses, self.intrinsics)
        return Setting(self.shape, self.intrinsics, tilt.radians, 0.0)

    def add(
        self, equations: NormalEquations, setting: Setting, weights: TrackWeights, steps: float
    ) -> None:
        """Add the prior for so many steps of video: their errors are alike, and so is its own."""
        matrix = np.sqrt(steps) * weights.shape * self.shape_matrix
        equations.add_shared(matrix, matrix @ (setting.shape - self.shape), SHAPE)
        tilt = estimate_tilt(self.guesses, setting.intrinsics)
        focal = np.log(setting.intrinsics[0, 0] / self.intrinsics[0, 0])
        strengths = np.zeros(SHAPE.start)
        strengths[FOCAL], strengths[TILT] = (
            weights.lens / self.focal_spread,
            weights.tilt / tilt.spreads,
        )
        strengths[HEIGHT] = 0.1  # so that it stays where it is, if no foot touches
        strengths *= np.sqrt(steps)
        misses = np.array([focal, *(setting.tilt - tilt.radians), 0])
        equations.add_shared(np.diag(strengths), strengths * misses, slice(SHAPE.start))


def mean_guess(cues: Cues) -> CameraGuess:
    """Pool the looks' guesses at the camera. They err alike, so it is as sure as one of them."""
    values, sure, rows = cues.camera[:, :3], cues.camera[:, 3:6] ** -2.0, cues.camera[:, 6]
    row = float(np.average(rows, weights=sure[:, 1]))
    return CameraGuess(np.average(values, 0, sure).astype(float), sure.mean(0) ** -0.5, row)
