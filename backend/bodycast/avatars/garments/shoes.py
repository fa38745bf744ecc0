"""A pair of shoes of one kind and height, and the body as it stands in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy import sparse

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, PosedBody, pose_body
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.meshes import whole_quads
from bodycast_core.geometry.rotations import matrices_to_rotvecs, rotvecs_to_matrices
from bodycast_core.records.parsing import Label

from ..registration.depth_maps import DepthMaps
from ..registration.stance import Stance
from ..template.lofts import (
    Binding,
    Loft,
    four_largest,
    lofted_part,
    nearest_shares,
    ring,
    vertices_of,
)
from ..template.part_mesh import PartMesh
from ..template.worn import Worn
from .shoe_last import BALL_METRES, Last, heel_block


@dataclass(frozen=True)
class Design:
    """Metres, on the mean body."""

    tops: tuple[float, float, float]  # the upper's height in front: the least, usual and most
    ease: float
    sole: float  # its thickness
    wall: float  # how far the sole rises round the foot
    welt: float  # and stands out of the upper
    arch: float = 0.0  # the share of its thickness that is cut away before the heel
    taper: float = 0.0  # the share by which the toes are pressed together
    tilt: float = 0.0  # radians by which the foot points down


DESIGNS = {
    "trainer": Design((0.092, 0.1, 0.125), 0.004, 0.014, 0.014, 0.003, taper=0.1),
    "flat": Design((0.04, 0.08, 0.085), 0.003, 0.009, 0.002, 0.0015, arch=0.6, taper=0.25),
    "boot": Design((0.135, 0.16, 0.45), 0.004, 0.02, 0.003, 0.003, arch=0.6, taper=0.18),
    "heel": Design((0.04, 0.04, 0.135), 0.003, 0.005, 0.001, 0.0005, taper=0.35, tilt=0.55),
    "sandal": Design((0.0, 0.0, 0.0), 0.003, 0.014, 0.001, 0.002),
}
_HEELED_BOOT = replace(DESIGNS["heel"], tops=DESIGNS["boot"].tops, taper=0.25, tilt=0.45)
_HEELED_SANDAL = replace(DESIGNS["heel"], tops=(0.0, 0.0, 0.0), sole=0.008, taper=0.15)
_STRAPPY_SHARE = 0.15  # of a shoe's pixels: a pump has less skin between its pieces
_ACROSS_STRAPS_METRES = 0.08
_FOOT_METRES, _ANKLE_METRES = 0.257, 0.076  # the mean body's foot: its length, its joint's height
_PUMP_BELOW_METRES = {"flat": 0.058, "heel": 0.115}  # a lower upper leaves the whole instep bare
_CLOSED_METRES = 0.07  # the lowest other upper
_BOOT_METRES, _HIGH_TOP_METRES = 0.135, 0.165  # a higher upper is a shaft; a higher trainer's
_HIDDEN_METRES = 0.014  # below the upper's edge
_STEP_METRES = 0.01
_FLAT_RADIANS = (-0.3, -0.02)  # of pitch: such feet stand, with their toes raised, and in no heel
_ANKLES, _TOES, _KNEES = (
    [JOINT[f"{s}_{name}"] for s in SIDES] for name in ("ankle", "foot", "knee")
)


@dataclass(frozen=True, eq=False)
class Shoes:
    part: PartMesh | None
    model: BodyModel  # whose feet are on the soles, and tilted by any heels
    stances: Sequence[Stance]  # of that model


@dataclass(frozen=True, eq=False)
class _Leg:
    """The vertices of a foot and a shin, in the frame of `shoe_last`."""

    vertices: Array  # (N,)
    points: Array  # (N, 3)
    origin: Array  # (3,) in the bind pose
    scale: Array  # (3,) from this frame to the bind pose; mirrored for the right leg
    knee: float  # its height

    @staticmethod
    def of(model: BodyModel, rest: PosedBody, side: int) -> "_Leg":
        ankle, knee = rest.bind_joints[[_ANKLES[side], _KNEES[side]]]
        is_foot = model.weights[:, [_ANKLES[side], _TOES[side]]].sum(1) > 0.5
        sign, foot = 1 - 2 * side, rest.bind_vertices[is_foot]
        x, y, _ = rest.bind_vertices.T
        vertices = np.flatnonzero((sign * x > 0) & (y < knee[1] + 0.04))
        size = np.ptp(foot[:, 2]) / _FOOT_METRES
        origin = np.array([ankle[0], foot[:, 1].min(), foot[:, 2].max() - 0.201 * size])
        scale = size * np.array([sign, 1, 1])
        points = (rest.bind_vertices[vertices] - origin) / scale
        return _Leg(vertices, points, origin, scale, (knee[1] - origin[1]) / size)


def make_shoes(
    model: BodyModel, stances: Sequence[Stance], worn: Worn, is_chosen: bool = False
) -> Shoes:
    """Shoe a body. Its soles rest where the bare feet did, in the photo's pose and at rest.

    Unless the user has chosen their kind, shoes whose pixels go up the shins are boots, and heels
    need feet that point down. Flat shoes under a skirt are ballet flats, unless they show higher.
    """
    rest = pose_body(model, BodyParams.t_pose(stances[0].params.shape))
    if worn.shoes == "none":
        return Shoes(None, model, stances)
    kind, legs = worn.shoes, [_Leg.of(model, rest, side) for side in (0, 1)]
    is_dainty = kind == "flat" and worn.legwear != "trousers"
    top, shows_ankle = _measure_top(DESIGNS[kind].tops[0 if is_dainty else 1], legs, stances)
    pitches = np.arcsin(-stances[0].body.bone_rotations[_ANKLES, 1, 2].clip(-1, 1))
    is_heeled = worn.heeled and not _FLAT_RADIANS[0] < pitches.mean() < _FLAT_RADIANS[1]
    is_strappy = worn.heeled and _is_strappy(stances[0].scan)
    is_high = top > (_BOOT_METRES if kind != "trainer" else _HIGH_TOP_METRES)
    if is_high and not (is_chosen or is_strappy):
        kind = "boot"
    if not is_chosen and kind == "heel" and worn.heeled and not is_heeled:
        kind = "sandal" if is_strappy else "flat"
    design = _HEELED_BOOT if kind == "boot" and is_heeled else DESIGNS[kind]
    design = _HEELED_SANDAL if kind == "heel" and is_strappy else design
    least, _, most = design.tops
    is_pump = shows_ankle and top < _PUMP_BELOW_METRES.get(kind, 0)
    top = least if is_pump else min(max(top, least, _CLOSED_METRES), most)
    # What the fit already has of the tilt makes the person taller. The rest shortens the shins.
    pitch = float(np.clip(pitches.min(), 0, design.tilt))
    template, joints = model.template.copy(), model.joint_template.copy()
    lofts, shares, is_hidden = [], [], np.zeros(len(template), bool)
    for side, leg in enumerate(legs):
        numbers = np.full(len(template), -1)
        numbers[leg.vertices] = np.arange(len(leg.vertices))
        faces = numbers[model.faces[(numbers[model.faces] >= 0).all(1)]]
        edges = leg.points[np.column_stack([faces.ravel(), np.roll(faces, 1, 1).ravel()])]
        last = Last.of(edges[edges[:, 0].sum(1) < edges[:, 1].sum(1)], design.ease, top > 0)
        stand = _Standing(design, pitch, leg.knee)
        own, bound_at = _shoe(design, last, top, stand)
        shares.append(nearest_shares(bound_at, leg.points))
        lofts += [
            replace(
                each,
                name=f"{SIDES[side]}_{each.name}",
                points=leg.origin + leg.scale * each.points,
            )
            for each in own
        ]
        template[leg.vertices] += leg.scale * (stand(leg.points) - leg.points)
        if design.tilt:
            moved = [_ANKLES[side], _TOES[side]]
            points = (rest.bind_joints[moved] - leg.origin) / leg.scale
            joints[moved] += leg.scale * (stand(points) - points)
        if top:
            is_hidden[leg.vertices] = last.covers(leg.points, top) > _HIDDEN_METRES
    sources, both = (
        np.concatenate([leg.vertices for leg in legs]),
        sparse.block_diag(shares, "csr"),
    )
    binding = Binding(four_largest(both @ model.weights[sources]), sources, both)
    hides = whole_quads(model.faces, is_hidden[model.faces].all(1))
    part = lofted_part("shoes", Label.SHOES, kind, lofts, binding, hides)
    model = replace(model, template=template, joint_template=joints)
    stances = [_reposed(each, model, design, pitch) for each in stances]
    return Shoes(part, model, stances)


@dataclass(frozen=True)
class _Standing:
    """The deformation that stands a leg, and the shoe that is made on it, on a sole and a heel."""

    design: Design
    pitch: float  # the part of the tilt that lowers the floor
    knee: float

    @property
    def floor(self) -> float:
        return -float(_ankle_move(self.pitch)[1])

    def __call__(self, points: Array) -> Array:
        tilt, (_, y, z) = self.design.tilt, np.moveaxis(points, -1, 0)
        ankle = _ankle_move(tilt)
        pressed = points.copy()
        pressed[..., 0] -= self.design.taper * smoothstep(0.03, 0.25, z) * (points[..., 0] - 0.005)
        foot = _about_ball(pressed, tilt * smoothstep(BALL_METRES + 0.02, BALL_METRES - 0.04, z))
        is_shin = smoothstep(0.05, 0.12, y)[..., None]
        moves = (1 - is_shin) * (foot - points) + is_shin * ankle
        moves += (0, self.design.sole + self.floor, -ankle[2])
        return points + moves * np.interp(y, (0.12, self.knee - 0.04), (1, 0))[..., None]


def _about_ball(points: Array, radians: Array | float) -> Array:
    x, y, z = np.moveaxis(points - (0, 0, BALL_METRES), -1, 0)
    cos, sin = np.cos(radians), np.sin(radians)
    return np.stack([x, y * cos - z * sin, y * sin + z * cos + BALL_METRES], -1)


def _ankle_move(tilt: float) -> Array:
    ankle = np.array([0, _ANKLE_METRES, 0])
    return _about_ball(ankle, tilt) - ankle


def _shoe(design: Design, last: Last, top: float, stand: _Standing) -> tuple[list[Loft], Array]:
    """One shoe's lofts, and the (N, 3) points by the bare foot that their vertices follow."""
    straps = (("toe_strap", 0.125, 0.028), ("instep_strap", 0.07, 0.024))
    flat = [last.upper(top)] if top else [last.strap(*each) for each in straps]
    flat = [flat[0], *last.ankle_strap()] if design is _HEELED_SANDAL else flat
    flat.append(last.sole(design.sole, design.wall, design.welt, design.arch))
    flat += [last.laces(top)] if design is DESIGNS["trainer"] else []
    lofts = [replace(each, points=stand(each.points)) for each in flat]
    if design.tilt:
        seat = last.rings[0, ::2] * (1, 0, 1)
        rear = seat[seat[:, 2] < 0]
        seat = (rear[:, 0].mean(), -0.002, rear[:, 2].min() + 0.029) + ring(16) * (0.027, 0, 0.029)
        lofts.append(heel_block(stand(seat), stand.floor, 0.6 if top > 0.1 else 0.3))
        flat.append(replace(lofts[-1], points=np.broadcast_to(seat, lofts[-1].points.shape)))
    return lofts, vertices_of(flat)


def _is_strappy(scan: DepthMaps) -> bool:
    """Whether much skin shows with pieces of shoe both above and below it."""
    shoes = (scan.classes == Label.SHOES).view(np.uint8)
    upright = np.ones((2 * int(_ACROSS_STRAPS_METRES / scan.pixel_metres / 2) + 1, 1), np.uint8)
    between = cv2.morphologyEx(shoes, cv2.MORPH_CLOSE, upright)[scan.classes == Label.SKIN]
    return bool(between.sum() > _STRAPPY_SHARE * shoes.sum())


def _measure_top(
    usual: float, legs: Sequence[_Leg], stances: Sequence[Stance]
) -> tuple[float, bool]:
    """The height on the legs that best parts shoes from the rest, in all the photos at once.

    Also whether an ankle shows, as it does above a pump. Feet that are unseen count as showing.
    """
    levels = np.arange(0, min(leg.knee for leg in legs) - 0.05, _STEP_METRES)
    votes, bare, covered = np.zeros((3, len(levels)))
    for stance in (each for each in stances if not each.is_close_up):
        for leg in legs:
            # The front of the foot and the shin, whose height tells how far up a shoe reaches.
            bands = np.abs(leg.points[:, 1] - levels[:, None]) < 1.5 * _STEP_METRES
            fronts = np.where(bands, leg.points[:, 2], -1).argmax(1)
            seen = stance.body.vertices[leg.vertices[fronts]]
            beside = np.array([-0.015, 0, 0.015])[:, None, None] * stance.scan.rotation[0]
            rows, columns, in_frame = stance.scan.under(seen + beside)
            classes = stance.scan.classes[rows, columns] * in_frame * bands.any(1)
            # A trouser leg may hide a low shoe's upper, but hardly a tall boot's.
            is_other = np.isin(classes, (Label.SKIN, Label.SOCKS)) | (
                (classes > 0) & (levels > 0.1)
            )
            votes += np.where(classes == Label.SHOES, 1, -1 * is_other).mean(0)
            bare += np.isin(classes, (Label.SKIN, Label.SOCKS)).mean(0)
            covered += (classes > Label.SKIN).mean(0)
    top = levels[np.argmax(votes.cumsum() - 0.4 * np.abs(levels - usual) / _STEP_METRES)]
    is_low = levels < _BOOT_METRES + 0.02
    return float(top), bool(bare[is_low].sum() >= 0.1 * covered[is_low].sum())


def _reposed(stance: Stance, model: BodyModel, design: Design, pitch: float) -> Stance:
    """A stance without the tilt of the feet that the model now has in its mesh."""
    pose = stance.params.pose_rotvecs.copy()
    if design.tilt:
        turns = rotvecs_to_matrices(pose[_ANKLES]) @ rotvecs_to_matrices(np.array([-pitch, 0, 0]))
        pose[_ANKLES], pose[_TOES] = matrices_to_rotvecs(turns), 0
    params = replace(stance.params, pose_rotvecs=pose)
    return replace(stance, params=params, body=pose_body(model, params))
