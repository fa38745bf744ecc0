"""KBody's staged fit of one body to one photo's evidence."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from importlib import import_module

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, PosedBody, pose_body
from bodycast_core.body.skeleton import JOINT_COUNT
from bodycast_core.geometry.camera import project, transform
from bodycast_core.reshaping import Sizes

from ..perception.dense import Dense
from ..perception.keypoints import Keypoints, Keypoints3D
from ..perception.lens import Tilt
from ..runtime.progress import SILENT, Reporter
from ..runtime.threads import one_blas_thread
from . import levenberg_marquardt, start
from .anatomy import Anatomy, anatomy_of
from .clothing import BARE, Clothing
from .config import Config, Stage, Weights
from .contacts import collision_terms, resting_hands_term
from .dense_terms import DenseTerms
from .keypoint_terms import keypoint_3d_terms, keypoint_terms
from .lifting import lift
from .markers import keypoint_anchors, with_markers
from .occlusion import occluded_vertices
from .priors import plain_priors, pose_prior, tilt_term
from .problem import Placement, Problem, restricted
from .shape_prior import shape_prior_term
from .silhouette import Silhouette, silhouette_terms
from .stance import is_standing, stance_terms
from .stature import Stature
from .terms import Anchors, Term
from .unknowns import BODY_POSE, HEADING, POSITION, UnknownsLayout

_SKETCH_WEIGHTS = (25.0, 6.0)  # in the start: alone, and beside the bones' axes


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the body is fitted to. Pixels are those of `intrinsics`."""

    intrinsics: Array  # (3, 3)
    keypoints: Keypoints
    keypoints_3d: Keypoints3D | None = None
    mask: Array | None = None  # (H, W) uint8
    sizes: Sizes = field(default_factory=dict)  # those that the user typed
    dense: Dense | None = None
    tilt: Tilt | None = None  # the camera's
    clothing: Clothing = BARE


@dataclass(frozen=True, eq=False)
class Fit:
    """A body standing on the ground at the world's origin, and the camera that saw it."""

    model: BodyModel  # with only the components in use
    params: BodyParams
    camera_from_world: Array  # (4, 4)
    keypoints_camera: Array  # (135, 3): the body's own
    unknowns: Array  # the solver's, for another fit to start from
    pinned: frozenset[str] = frozenset()  # the pins that the user has dragged

    @cached_property
    def body(self) -> PosedBody:
        """The fitted body in the world."""
        return pose_body(self.model, self.params)

    @cached_property
    def vertices_camera(self) -> Array:
        return transform(self.camera_from_world, self.body.vertices)


@one_blas_thread()
def fit_body(
    model: BodyModel, evidence: Evidence, config: Config, progress: Reporter = SILENT
) -> Fit:
    """The fit stage: optimize a body's pose and shape, and the camera's place, to the evidence."""
    progress("Fitting")
    fitter, unknowns = Fitter.of(model, evidence, config).solve(progress)
    return fitter.finish(unknowns)


_leading = lru_cache(maxsize=4)(BodyModel.with_components)  # so that what is cached by model stays


@dataclass(frozen=True, eq=False)
class Fitter:
    """Builds the terms of each round, and has them minimized. To change one, `replace` it."""

    evidence: Evidence
    config: Config
    plain_model: BodyModel  # with only the components in use
    model: BodyModel  # that, with the detector's markers
    anatomy: Anatomy
    layout: UnknownsLayout
    anchors: Anchors  # of the keypoints
    keypoints_3d: Keypoints3D
    dense: DenseTerms | None
    silhouette: Silhouette | None
    occluded: Array  # the vertices that the silhouette leaves alone
    stature: Stature | None
    extra_terms: tuple[Term, ...] = ()  # in every round; their anchors count in `model`
    standing: bool = False
    metres_per_pixel: float = 0.0

    @staticmethod
    def of(model: BodyModel, evidence: Evidence, config: Config) -> "Fitter":
        counts = config.shape_components, config.expression_components
        keypoints, intrinsics, anatomy = evidence.keypoints, evidence.intrinsics, anatomy_of(model)
        plain = _leading(model, *counts)
        marked = with_markers(
            model, keypoints.detector if config.marker_offsets else None, *counts
        )
        dense, silhouette, occluded = None, None, np.zeros(0, bool)
        if evidence.dense is not None:
            dense = DenseTerms(evidence.dense, marked, model, anatomy, intrinsics)
        if evidence.mask is not None:
            resolution = config.silhouette.resolution
            silhouette = Silhouette.of(evidence.mask, intrinsics, resolution, evidence.clothing)
            occluded = occluded_vertices(marked, keypoints, evidence.mask)
        return Fitter(
            *(evidence, config, plain, marked, anatomy, UnknownsLayout.of(marked)),
            anchors=keypoint_anchors(marked, config.virtual_joints[keypoints.detector]),
            keypoints_3d=lift(keypoints, evidence.keypoints_3d, intrinsics),
            dense=dense,
            silhouette=silhouette,
            occluded=occluded,
            stature=Stature.of(plain, evidence.sizes) if evidence.sizes else None,
        )

    def solve(self, progress: Reporter = SILENT) -> tuple["Fitter", Array]:
        """Run the start and every stage. Returns the last stage's fitter, and the unknowns."""
        unknowns = self.start()
        fitter = self.resumed(unknowns)
        for number, (stage, own) in enumerate(progress.each([*self.config.stages.values()])):
            if number:
                fitter = fitter.without_outliers(unknowns)
            for turn, moved in enumerate(fitter.rounds(stage, unknowns)):
                own("Fitting", turn / stage.rounds)
                unknowns = moved
        return fitter, unknowns

    def start(self) -> Array:
        """Initialize by inverse kinematics on the bones' axes and keypoints, then fit roughly."""
        evidence, config = self.evidence, self.config
        unknowns = self._posed_as(self.keypoints_3d)
        if self.stature:
            unknowns[self.layout.shape] = self.stature.likeliest
        located = self.keypoints_body(unknowns)
        unknowns = start.placed(unknowns, located, evidence.keypoints, evidence.intrinsics)
        weights = config.weights.times(config.stages["keypoints"].anneal)
        free = self.layout.columns(("heading", "position", "body"))
        problem = self.at_depth(unknowns[POSITION][2]).problem(unknowns, free, weights, wide=True)
        return levenberg_marquardt.minimize(problem, unknowns, free, 6, 1e-2)

    def at_depth(self, metres: float) -> "Fitter":
        """The fitter that measures errors in the photo as metres at this depth."""
        return replace(self, metres_per_pixel=metres / self.evidence.intrinsics[0, 0])

    def resumed(self, unknowns: Array) -> "Fitter":
        """The fitter for a body that is roughly in place, as `start` or another fit leaves it."""
        joints_camera = self._place_keypoints(unknowns)[0].points_camera[:JOINT_COUNT]
        standing = is_standing(joints_camera, self.evidence.keypoints)
        return replace(self.at_depth(unknowns[POSITION][2]), standing=standing)

    def rounds(self, stage: Stage, unknowns: Array) -> Iterator[Array]:
        """The unknowns after each round. Alternating rounds move the pose, then the shape."""
        weights = self.config.weights.times(stage.anneal)
        blocks = [stage.free]
        if stage.alternate:
            blocks = [
                tuple(group for group in stage.free if group != "shape"),
                tuple(group for group in stage.free if group in ("shape", "position")),
            ]
        # torch takes seconds to import, and only the paper's solver needs it.
        lbfgs = self.config.solver == "l-bfgs"
        minimize = (
            import_module(".lbfgs", __package__) if lbfgs else levenberg_marquardt
        ).minimize
        settled = 0
        for turn in range(stage.rounds):
            free, before = self.layout.columns(blocks[turn % len(blocks)]), unknowns
            if len(free):
                problem = self.problem(unknowns, free, weights)
                unknowns = minimize(problem, unknowns, free, stage.steps, self.config.tolerance)
            yield unknowns
            settled = settled + 1 if np.abs(unknowns - before).max() < self.config.settled else 0
            if settled == len(blocks):
                return

    def without_outliers(self, unknowns: Array) -> "Fitter":
        """The fitter whose 3D keypoints are lifted without those that the fit has given up on."""
        keypoints, intrinsics = self.evidence.keypoints, self.evidence.intrinsics
        pixels = project(self.keypoints_camera(unknowns), intrinsics)
        misses = np.linalg.norm(pixels - keypoints.pixels, axis=1) * self.metres_per_pixel
        kept = keypoints.confidence * (misses < 2 * self.config.keypoints.scale)
        lifted = lift(replace(keypoints, confidence=kept), self.evidence.keypoints_3d, intrinsics)
        return replace(self, keypoints_3d=lifted)

    def finish(self, unknowns: Array) -> Fit:
        unknowns = unknowns.copy()
        if self.stature:
            unknowns[self.layout.shape] = self.stature.met(unknowns[self.layout.shape])
        unknowns[self.layout.expression] = unknowns[self.layout.expression].clip(
            *self.model.expression_range
        )
        placement = Placement.of(self.model, self.layout, unknowns)
        surface = placement.points_body[JOINT_COUNT:][: len(self.plain_model.template)]
        pelvis = np.array([0, -surface[:, 1].min(), 0])
        scale = self.stature.scale if self.stature else 1.0
        params = self.layout.params(unknowns, self.model)
        params = replace(params, translation=scale * (pelvis - placement.body.joints[0]))
        camera_from_world = np.eye(4)
        camera_from_world[:3, :3] = placement.rotation
        camera_from_world[:3, 3] = scale * (unknowns[POSITION] - placement.rotation @ pelvis)
        keypoints_camera = scale * self.anchors.locate(placement.points_camera)
        model = self.plain_model if scale == 1 else self.plain_model.scaled(scale)
        return Fit(model, params, camera_from_world, keypoints_camera, unknowns)

    def problem(
        self, unknowns: Array, free: Array, weights: Weights, wide: bool = False
    ) -> Problem:
        evidence, config = self.evidence, self.config
        model = self._model_for(unknowns, free)
        placement = Placement.of(model, self.layout, unknowns)
        keypoint_config = replace(config.keypoints, scale=1.0) if wide else config.keypoints
        terms = self._priors(unknowns, free, weights) + keypoint_terms(
            evidence.keypoints,
            self.anchors,
            evidence.intrinsics,
            self.metres_per_pixel,
            weights,
            keypoint_config,
        )
        located = self.anchors.locate(placement.points_body)
        terms += keypoint_3d_terms(self.keypoints_3d, self.anchors, located, weights)
        if self.dense:
            terms += self.dense.axes(weights) + self.dense.places(weights, self.metres_per_pixel)
            if weights.normals:
                terms += self.dense.normals(weights, placement.points_camera)
        if self.silhouette and (weights.field_outer or weights.field_inner or weights.mask):
            vertices = placement.points_camera[JOINT_COUNT:]
            outline = self.silhouette.outline(vertices, model.faces, config.silhouette.spacing)
            terms += silhouette_terms(
                self.silhouette,
                outline.without(self.occluded),
                self.metres_per_pixel,
                weights,
                config.silhouette,
            )
        if weights.collision:
            terms += collision_terms(
                self.anatomy, placement.points_body, model.faces, weights.collision
            )
        if self.standing:
            terms += stance_terms(self.anatomy, placement.points_body, evidence.keypoints, weights)
            terms.append(resting_hands_term(self.anatomy, placement, weights.resting_hands))
        return Problem.of(model, self.layout, [*terms, *self.extra_terms])

    def _priors(self, unknowns: Array, free: Array, weights: Weights) -> list[Term]:
        terms = plain_priors(self.model, self.layout, free, weights)
        terms.append(pose_prior().term(unknowns[BODY_POSE], weights.pose, self.config.pose_slack))
        if dense := self.evidence.dense:
            build = dense.build, dense.build_spread, dense.masculine
            terms.append(shape_prior_term(self.plain_model, self.layout, *build, weights.build))
        if tilt := self.evidence.tilt:
            terms.append(tilt_term(tilt, weights.tilt))
        if self.stature:
            terms.append(self.stature.term(self.layout, weights.height))
        return terms

    def _posed_as(self, keypoints_3d: Keypoints3D) -> Array:
        unknowns = start.likeliest_body(self.model, self.layout)
        located = self.keypoints_body(unknowns)
        if self.evidence.tilt and self.config.weights.tilt:
            unknowns[:HEADING] = self.evidence.tilt.radians
        if self.dense and self.config.weights.bone_twists:
            unknowns = start.turned(unknowns, start.trunk_of_bones(self.dense.bones))
        else:
            unknowns = start.turned(unknowns, start.trunk_of_keypoints(keypoints_3d, located))
        free = self.layout.columns(("heading", "body"))
        weights = replace(self.config.weights, hand_sketch=0, face_sketch=0, pose=0.3)
        # The lifter knows upright people only, so the bones' axes lead where there are any.
        has_axes = self.dense and weights.bone_directions
        weights = weights.times({"bone_directions": 2, "bone_twists": 2.5})
        sketch = _SKETCH_WEIGHTS[bool(has_axes)]
        weights = replace(weights, sketch_plane=sketch, sketch_depth=sketch)
        for _ in range(2):
            terms = plain_priors(self.model, self.layout, free, weights)
            terms.append(pose_prior().term(unknowns[BODY_POSE], weights.pose, 0.15))
            terms += keypoint_3d_terms(keypoints_3d, self.anchors, located, weights)
            terms += self.dense.axes(weights, "l1") if self.dense else []
            problem = Problem.of(self._model_for(unknowns, free), self.layout, terms)
            unknowns = levenberg_marquardt.minimize(problem, unknowns, free, 4, 1e-2)
        return unknowns

    def _model_for(self, unknowns: Array, free: Array) -> BodyModel:
        """The model without its expressions, while they are zero and stay so."""
        if unknowns[self.layout.expression].any() or free[-1] >= self.layout.expression.start:
            return self.model
        return self.model.with_components(len(self.model.shape_basis), 0)

    def place(self, unknowns: Array) -> Placement:
        return Placement.of(self.model, self.layout, unknowns)

    def keypoints_body(self, unknowns: Array) -> Array:
        """Locate the body's (135, 3) keypoints in its own frame."""
        placement, anchors = self._place_keypoints(unknowns)
        return anchors.locate(placement.points_body)

    def keypoints_camera(self, unknowns: Array) -> Array:
        """Locate the body's (135, 3) keypoints in the camera's frame."""
        placement, anchors = self._place_keypoints(unknowns)
        return anchors.locate(placement.points_camera)

    def _place_keypoints(self, unknowns: Array) -> tuple[Placement, Anchors]:
        """Pose the joints and the keypoints alone, and give the keypoints' anchors among those."""
        model, (anchors,) = restricted(self.model, [self.anchors])
        return Placement.of(model, self.layout, unknowns), anchors
