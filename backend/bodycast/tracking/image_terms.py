"""The terms that hold the sequence to the pictures: keypoints, dense cues and optical flow."""

from collections.abc import Iterator

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.skeleton import BODY_JOINT_COUNT, JOINT_COUNT, SIDES
from bodycast_core.geometry.camera import cell_frames
from bodycast_core.geometry.rotations import unit

from ..fitting.dense_terms import surface_vertices
from ..fitting.keypoint_terms import LIMB_BONES
from ..fitting.lifting import lift
from ..perception.dense import BONE_AXES
from ..perception.keypoints import BODY, FACE, Keypoints, Keypoints3D, indices
from .kinematics import Rig, Setting, Skeletons
from .normal_equations import FOCAL, SHAPE, Residuals
from .observations import Observations
from .weights import STEP_SECONDS, TrackWeights, durations, robust

_BONES = np.arange(BODY_JOINT_COUNT)
_NEAREST_METRES = 0.1
_FLOW_SHARE = 0.25  # of a move, that the flow errs by besides
_FLOW_METRES = 0.004
# Pairs of keypoints that are rigid on a wrist or the head.
_DETAIL_AXES = np.array(
    [
        *(
            indices(f"{side}_{end}", f"{side}_{start}")
            for side in SIDES
            for end, start in (("middle1", "hand"), ("index1", "pinky1"))
        ),
        indices("face_45", "face_36"),
        indices("face_27", "face_33"),
    ]
)


class ImageTerms:
    """What does not change from step to step is worked out once, for a first `Setting`."""

    def __init__(self, observations: Observations, rig: Rig, intrinsics: Array) -> None:
        self._samples, self._cues = samples, cues = observations.samples, observations.cues
        self._frames, self._looks = np.arange(len(samples)), observations.look_samples
        self._shares = np.sqrt(durations(samples.times, 0.2))
        self._look_shares = np.sqrt(durations(observations.look_times, 0.4))
        vertices = surface_vertices(rig.plain, cues.coordinates.reshape(-1, 3))
        self._vertices = vertices.reshape(cues.relief.shape)

        self._limbs, self._limb_confidence = np.zeros((2, len(samples), len(LIMB_BONES), 3))
        for row in np.flatnonzero(samples.confidence[:, BODY].any(1)):
            confidence = samples.confidence[row]
            guess = Keypoints3D(samples.points[row], confidence)
            lifted = lift(
                Keypoints("mediapipe", samples.pixels[row], confidence), guess, intrinsics
            )
            self._limbs[row] = unit(np.subtract(*lifted.points_camera[LIMB_BONES.T]))
            self._limb_confidence[row] = confidence[LIMB_BONES].min(1)[:, None]

    def at(self, body: Skeletons, setting: Setting, weights: TrackWeights) -> Iterator[Residuals]:
        keypoints = body.locate(body.rig.keypoints[: FACE.stop])
        yield from self._keypoints(body, keypoints, setting, weights)
        if len(self._looks):
            offsets = body.rig.rigid(
                body.rig.bind_points[JOINT_COUNT + self._vertices], _BONES[:, None]
            ).offsets
            yield from self._dense(body, offsets, setting, weights)
            if weights.flow:
                yield self._flow(body, offsets, setting, weights)

    def _keypoints(
        self, body: Skeletons, located: Array, setting: Setting, weights: TrackWeights
    ) -> Iterator[Residuals]:
        samples, bones, shares = self._samples, body.rig.keypoints.bones, self._shares[:, None]
        strengths = weights.keypoints * shares * samples.confidence[:, BODY]
        yield reprojection(
            *(self._frames, bones[BODY], located[:, BODY, None], samples.pixels[:, BODY, None]),
            *(setting, strengths[..., None], 0.08 * weights.tolerance),
        )
        rays = unit(body.poses.pelvis)[:, None, None]
        ends = located[:, LIMB_BONES]
        limbs = ends[:, :, 0] - ends[:, :, 1]
        misses = limbs - self._limbs * np.linalg.norm(limbs, axis=2, keepdims=True)
        values = (misses[:, :, None] * rays).sum(3)
        strengths = weights.keypoint_depths * shares[..., None] * self._limb_confidence[..., :1]
        yield Residuals(
            *(values, robust(strengths, values, "l1", 0.1)),
            *(self._frames[:, None, None], bones[LIMB_BONES], ends[:, :, None]),
            rays[..., None, :] * np.array([[1], [-1]]),
        )
        found, ends = (each[:, _DETAIL_AXES] for each in (samples.points, located))
        aimed = cell_frames(samples.pixels[:, _DETAIL_AXES[:, 0]], setting.intrinsics)
        targets = (aimed @ unit(found[:, :, 0] - found[:, :, 1])[..., None])[..., 0]
        strengths = weights.details * shares * samples.confidence[:, _DETAIL_AXES].min(2)
        yield _directions(
            *(self._frames, bones[_DETAIL_AXES[:, 0]], unit(ends[:, :, 0] - ends[:, :, 1])),
            *(targets, 0.25 * strengths, 0.35 * weights.tolerance),
        )

    def _dense(
        self, body: Skeletons, offsets: Array, setting: Setting, weights: TrackWeights
    ) -> Iterator[Residuals]:
        cues, looks, joints = self._cues, self._looks, body.rig.network_joints
        shares = self._look_shares[:, None]
        strengths = weights.joints * shares * cues.joint_confidence * (cues.joint_confidence > 0.1)
        yield reprojection(
            *(looks, joints.bones, body.locate(joints)[looks, :, None], cues.joints[:, :, None]),
            *(setting, strengths[..., None], 0.06 * weights.tolerance),
        )
        cells, sure = (
            body.locate_on_bones(looks, offsets),
            shares[..., None, None] * cues.cell_strengths,
        )
        yield reprojection(
            *(looks, _BONES, cells, cues.cell_pixels),
            *(setting, weights.cells * sure[..., 0], 0.04 * weights.tolerance),
        )
        aimed = cell_frames(cues.cell_pixels[:, :, 0], setting.intrinsics)
        pelvis, rays = body.poses.pelvis[looks, None, None], aimed[:, :, None, :, 2]
        values = ((cells - pelvis) * rays).sum(3) - cues.relief
        yield Residuals(
            *(values, robust(weights.relief * sure[..., 1], values, "l1", 0.05)),
            *(looks[:, None, None], np.column_stack([_BONES, 0 * _BONES])),
            np.stack(np.broadcast_arrays(cells, pelvis), 3),
            rays[..., None, :] * np.array([[1], [-1]]),
        )
        own, targets = (
            BONE_AXES @ body.rotations[looks].swapaxes(2, 3),
            cues.axes @ aimed.swapaxes(2, 3),
        )
        for axis, weight in enumerate((weights.bone_directions, weights.bone_twists)):
            yield _directions(
                *(looks, _BONES, own[:, :, axis], targets[:, :, axis]),
                *(weight * shares * cues.axis_strengths, 0.35 * weights.tolerance),
            )

    def _flow(
        self, body: Skeletons, offsets: Array, setting: Setting, weights: TrackWeights
    ) -> Residuals:
        """Make each cell move in the picture as the flow did. Where it is does not matter."""
        after = self._frames[self._frames > self._looks[0]]
        looks = np.searchsorted(self._looks, after) - 1
        flow, steps = (
            self._samples.flow[after],
            self._samples.times[after] - self._samples.times[after - 1],
        )
        points = np.stack([body.locate_on_bones(after - k, offsets[looks]) for k in (1, 0)], 3)
        slopes, gradients = _perspective(points)
        depths = points[:, :, :, :1, 2].clip(_NEAREST_METRES)
        moves, found = (
            (slopes[..., 1, :] - slopes[..., 0, :]) * depths,
            flow[..., 2:4] * depths / setting.intrinsics[0, 0],
        )
        slack = 1 + _FLOW_SHARE * np.linalg.norm(found, axis=3, keepdims=True) / _FLOW_METRES
        values = moves - found
        strengths = flow[..., 4:] * (self._cues.cell_strengths[looks, :, :, :1] > 0) / slack
        strengths *= weights.flow * np.sqrt(STEP_SECONDS / steps)[:, None, None, None]
        sizes = np.linalg.norm(values, axis=3, keepdims=True) / slack
        strengths = robust(strengths, sizes, "cauchy", 2 * _FLOW_METRES * weights.tolerance)
        rows = (*values.shape[:2], 2 * values.shape[2])
        return Residuals(
            values.reshape(rows),
            strengths.repeat(2, 3).reshape(rows),
            (after[:, None] - (1, 0))[:, None],
            _BONES[:, None],
            points.repeat(2, 2),
            (gradients.swapaxes(3, 4) * np.array([[-1], [1]])).reshape(*rows, 2, 3),
            _by_focal(moves.reshape(rows)),
        )


def reprojection(
    frames: Array,
    bones: Array,
    points: Array,
    pixels: Array,
    setting: Setting,
    strengths: Array,
    scale: float,
    kernel: str = "cauchy",
) -> Residuals:
    """Hold (N, B, K, 3) points, on B bones in N frames, to their pixels."""
    slopes, gradients = _perspective(points)
    intrinsics, depths = setting.intrinsics, points[..., 2:].clip(_NEAREST_METRES)
    values = (slopes - (pixels - intrinsics[:2, 2]) / np.diag(intrinsics)[:2]) * depths
    weights = robust(strengths, np.linalg.norm(values, axis=3), kernel, scale)
    rows = (*values.shape[:2], 2 * values.shape[2])
    return Residuals(
        values.reshape(rows),
        weights.repeat(2, 2),
        frames[:, None, None],
        bones[:, None],
        points.repeat(2, 2)[..., None, :],
        gradients.reshape(*rows, 1, 3),
        _by_focal((slopes * depths).reshape(rows)),
    )


def _perspective(points: Array) -> tuple[Array, Array]:
    """Give the (..., 2) slopes of points' rays, and (..., 2, 3) gradients times the depth."""
    slopes = points[..., :2] / points[..., 2:].clip(_NEAREST_METRES)
    gradients = np.zeros((*slopes.shape, 3))
    gradients[..., 0, 0] = gradients[..., 1, 1] = 1
    gradients[..., 2] = -slopes
    return slopes, gradients


def _by_focal(rates: Array) -> Array:
    by_camera = np.zeros((*rates.shape, SHAPE.start))
    by_camera[..., FOCAL] = rates
    return by_camera


def _directions(
    frames: Array, bones: Array, own: Array, targets: Array, strengths: Array, scale: float
) -> Residuals:
    """Turn (N, B, 3) unit vectors, on B bones in N frames, toward their targets."""
    values = own - targets
    weights = robust(strengths, np.linalg.norm(values, axis=2), "cauchy", scale)
    ends = np.stack([own, 0 * own], 2)[:, :, None]  # only their difference counts
    gradients = np.eye(3)[:, None] * np.array([[1], [-1]])
    return Residuals(
        values,
        weights[..., None],
        frames[:, None, None],
        bones[:, None].repeat(2, 1),
        ends,
        gradients,
    )
