"""Giving a body typed measurements, by the least change of its shape."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from .arrays import Array
from .body.keypoints import COCO_LIMB_JOINTS
from .body.model import BodyModel, BodyParams, pose_body
from .body.skeleton import JOINT
from .errors import BodycastError
from .geometry.camera import project, transform
from .measurements import ROW, Dummy, Measurements, dummy_of
from .options import OPTIONS, SIZE_METRES
from .records.result import Result
from .records.scan import Scan

Sizes: TypeAlias = Mapping[str, float]
"""Some of the fields of `Measurements`, in metres."""

TOLERANCE_METRES = 0.005
_AIM_METRES = 2e-4
_MOST_STEPS = 8
# The open body's 3,000 adults lie within this many standard deviations in the directions that a
# tape sees, and within these shares of their heights. Far beyond, a linear body folds up.
_MOST_DEVIATIONS = 7.0
_SHARES = {"chest": (0.4, 1.0), "waist": (0.3, 1.0), "hips": (0.45, 1.0), "inseam": (0.39, 0.54)}
_COCO_JOINTS = [JOINT["head"]] * 5 + COCO_LIMB_JOINTS


@dataclass(frozen=True, eq=False)
class Tailored:
    """A shape, and a uniform scale for its model, that come nearest to some sizes."""

    shape: Array  # (S,)
    scale: float
    measurements: Measurements

    def missed(self, sizes: Sizes) -> list[str]:
        found = vars(self.measurements)
        return [name for name in sizes if abs(found[name] - sizes[name]) > TOLERANCE_METRES]

    def complaint(
        self, sizes: Sizes, text: Callable[[float], str] = lambda metres: f"{metres:.3f} m"
    ) -> str:
        """What to tell the user of the sizes that were not met. Empty if all were."""
        if not (missed := self.missed(sizes)):
            return ""
        wanted, nearest = (
            " and ".join(f"{name} {text(values[name])}" for name in missed)
            for values in (sizes, vars(self.measurements))
        )
        return f"The body cannot have {wanted} with its other sizes. The nearest is {nearest}."

    def require(self, sizes: Sizes) -> "Tailored":
        if complaint := self.complaint(sizes):
            raise BodycastError(complaint)
        return self


def check_sizes(sizes: Sizes) -> None:
    for name, metres in sizes.items():
        if name not in SIZE_METRES:
            raise BodycastError(f"{name!r} is none of the sizes {', '.join(SIZE_METRES)}.")
        OPTIONS[name].check(metres)


def can_scale(model: BodyModel) -> bool:
    """Whether a model may be scaled. SMPL-X may not: its parameters alone must reproduce it."""
    return model.kind == "open"


def whole_shape(shape: Array, dummy: Dummy) -> Array:
    """(S,) coefficients, from the leading ones."""
    return np.pad(shape.astype(float), (0, len(dummy.shape_basis) - len(shape)))


def tailor(
    dummy: Dummy, shape: Array, scale: float, sizes: Sizes, deviations: float = _MOST_DEVIATIONS
) -> Tailored:
    """The nearest shape that has the sizes at this scale. The other measurements follow.

    If no person is built like that, it goes as far toward the sizes as people do.
    """
    shape = whole_shape(shape, dummy)
    values, slopes = dummy.linearized(shape)
    rows = [ROW[name] for name in sizes]
    now, goal = values[rows], np.array([*sizes.values()]) / scale
    if "height" in sizes:
        least, most = np.array([_SHARES.get(name, (1, 1)) for name in sizes]).T * sizes["height"]
        goal = goal.clip(np.minimum(least / scale, now), np.maximum(most / scale, now))
    change = goal - now

    # The person's build, as far as a tape sees it, must stay among those that people have.
    seen = np.linalg.qr(slopes.T)[0]
    build = seen @ (shape @ seen)
    limit = max(deviations, float(np.linalg.norm(build)) + 1e-6)
    shares = np.linspace(0, 1, 501)[:, None]
    builds = build + shares * _step(slopes[rows], change)
    share = shares[np.linalg.norm(builds, axis=1) <= limit].max()
    for part in np.linspace(1, 0, 8, endpoint=False):  # that was only the linear forecast
        met = _meet(dummy, shape, (values, slopes), rows, now + part * share * change)
        if met and np.linalg.norm(build + met[0] - shape) <= 1.05 * limit:
            shape, values = met
            break
    return Tailored(shape, scale, Measurements(*(scale * values).tolist()))


def alter(dummy: Dummy, shape: Array, scale: float, sizes: Sizes, scalable: bool) -> Tailored:
    """Change a person who exists. A new height scales them if it may; else their frame is kept."""
    now = dummy.measure(shape)
    if scalable and "height" in sizes:
        scale = sizes["height"] / now.height
    frame = {"height": scale * now.height, "inseam": scale * now.inseam}
    if abs(sizes.get("height", frame["height"]) - frame["height"]) > TOLERANCE_METRES:
        del frame["inseam"]
    return tailor(dummy, shape, scale, {**frame, **sizes})


def reshape(result: Result, sizes: Sizes) -> Result:
    """The person with these sizes, in the same pose and clothes, on the same ground.

    The camera and a scan follow a change of scale. A scan has no rig, so it keeps its shape.
    """
    check_sizes(sizes)
    model, params = result.model, result.params
    dummy = dummy_of(model)
    found = alter(dummy, params.shape, 1.0, sizes, can_scale(model)).require(sizes)
    scale, change = found.scale, found.shape - whole_shape(params.shape, dummy)

    def changed(params: BodyParams, shift: Array) -> BodyParams:
        shape = whole_shape(params.shape, dummy) + change
        return replace(params, shape=shape, translation=scale * (params.translation + shift))

    before = result.body
    after = pose_body(model, replace(params, shape=found.shape))
    shift = before.joints[0] - after.joints[0]
    shift[1] = before.vertices[:, 1].min() - after.vertices[:, 1].min()
    view, intrinsics = result.camera.camera_from_world.copy(), result.camera.intrinsics
    old_pixels, new_pixels = (
        project(transform(view, joints[_COCO_JOINTS]), intrinsics)
        for joints in (before.joints, after.joints + shift)
    )
    view[:3, 3] *= scale
    if avatar := result.avatar:
        avatar = replace(
            avatar, model=avatar.model.scaled(scale), params=changed(avatar.params, shift)
        )
    return replace(
        result,
        model=model.scaled(scale),
        params=changed(params, shift),
        camera=replace(result.camera, camera_from_world=view),
        scale_is_guess=result.scale_is_guess and "height" not in sizes,
        guessed_sizes=tuple(name for name in result.guessed_sizes if name not in sizes),
        measurements=found.measurements,
        keypoints=result.keypoints + new_pixels - old_pixels,
        avatar=avatar,
        scan=result.scan and _scaled_scan(result.scan, np.float32(scale)),
    )


def _meet(
    dummy: Dummy, shape: Array, linearized: tuple[Array, Array], rows: list[int], goal: Array
) -> tuple[Array, Array] | None:
    """Newton's method: a shape whose measurements in `rows` are the goal, and all five."""
    values, slopes = linearized
    tries, miss = [], np.inf
    for _ in range(_MOST_STEPS):
        shape = shape + _step(slopes[rows], goal - values[rows])
        values, slopes = dummy.linearized(shape)
        before, miss = miss, np.abs(goal - values[rows]).max()
        tries.append((miss, shape, values))
        if miss < _AIM_METRES or miss > max(before / 2, 2 * TOLERANCE_METRES):  # met, or lost
            break
    # A tape can jump between two levels, so the last try need not be the best.
    miss, shape, values = min(tries, key=lambda each: each[0])
    return (shape, values) if miss < TOLERANCE_METRES / 2 else None


def _step(slopes: Array, change: Array) -> Array:
    """The shortest (S,) step that changes K measurements as wanted, given their (K, S) slopes."""
    return np.linalg.lstsq(slopes, change, rcond=1e-3)[0]


def _scaled_scan(scan: Scan, scale: np.float32) -> Scan:
    mesh = replace(scan.mesh, vertices_camera=scale * scan.mesh.vertices_camera)
    return replace(
        scan, depth_front=scale * scan.depth_front, depth_back=scale * scan.depth_back, mesh=mesh
    )
