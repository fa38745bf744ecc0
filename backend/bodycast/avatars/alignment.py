"""The fit's mesh deformed onto one or more scans and unposed (FACSIMILE §3.3)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, PosedBody, pose_body
from bodycast_core.body.skeleton import JOINT, SIDES
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.records.parsing import Label

from ..geometry.laplacians import bilaplacian_smooth, taubin_smooth
from ..perception.keypoints import KEYPOINT
from ..scanning.scanner import ScannedView
from .garments.hems import skirt_drop
from .garments.skirts import Skirt, drops_below_hips, make_skirt
from .head.buns import find_bun
from .head.face import MESH_METRES, closing_of_mouth, face_landmarks, toward_landmarks
from .head.hats import crowned, find_hat
from .head.outline import HeadOutline
from .registration.depth_maps import DepthMaps
from .registration.icp import IcpConfig, Landmarks, articulated_icp
from .registration.offsets import PosedScan, Shell, find_offsets
from .registration.stance import Stance
from .template.charts import PART
from .template.pieces import Piece, make_headpiece
from .template.regions import BodyRegions, regions_of
from .texture.outfit import GarmentRegions

_CLOTHED = IcpConfig(0.03, shape_spread=0, points=1200, worth=1, noise_metres=0.01, steps=3)
_BARE = IcpConfig(0.1, shape_spread=0.45, points=2000, worth=0.03, noise_metres=0.002, steps=8)
_HANGING = (Label.SKIRT, Label.DRESS, Label.OUTERWEAR, Label.BAG)  # and so say nothing of a leg
_BARE_COUPLING = 2.0  # tight clothes stand off the body less than a scan errs
_USUAL_METRES = 0.008  # of clothes that no photo shows
_COHERENT = (0.06, 0.5)  # metres between a person's front and back, in the median
_RELAXING_ROUNDS = 10
_HAIR_FAIRING_METRES = 0.02
_BARE_NECK_METRES = 0.035  # hair that hangs stands off more
_HAND_WEIGHT = 2.0  # beside a face's landmark
_TORSO_KEYPOINTS = [KEYPOINT[f"{side}_{name}"] for side in SIDES for name in ("shoulder", "hip")]
_EYE_JOINTS = [JOINT[f"{side}_eye_smplhf"] for side in SIDES]


@dataclass(frozen=True, eq=False)
class Alignment:
    model: BodyModel  # the fit's, with the clothes and the face in its template
    skirt: Piece | None
    headpiece: Piece | None  # a brim or a bun
    outfit: GarmentRegions
    stances: Sequence[Stance]


def align(scanned: Sequence[ScannedView]) -> Alignment:
    """Register the body to its scans. The shape is held, so measurements and skeleton stay."""
    model = scanned[0].model
    regions, scans = regions_of(model), [DepthMaps.of(view) for view in scanned]
    # A close-up says nothing of a skirt, so the photo that shows the most of the legs decides.
    tailor = int(np.argmax([_legs_shown(*both) for both in zip(scanned, scans, strict=True)]))
    drop = skirt_drop(scanned[tailor].body, scans[tailor])
    data_weights = 1 - regions.kept + regions.face
    if drop is not None:
        data_weights *= ~_under_skirt(regions, scanned[0].body, drop)
    stances: list[Stance] = []
    for view, scan in zip(scanned, scans, strict=True):
        if stances and _is_close_up(view):
            face = face_landmarks(view, regions)
            stances.append(Stance(view, scan, view.params, view.body, face, is_close_up=True))
        else:
            config = replace(_CLOTHED, back_scale=_is_incoherent(scan))
            stances.append(_stance(view, model, scan, data_weights, config))
    skirt = None
    if drop is not None:
        skirt = make_skirt(model, regions, stances[tailor].body, stances[tailor].scan, drop)
    body = stances[0].body
    hat = find_hat(outline := HeadOutline.of(body, stances[0].scan))
    places, top = hat.brim if hat else find_bun(outline), int(regions.places[:, 1].argmax())
    headpiece = None if places is None else make_headpiece(places, body, top)
    clothed, outfit = _clothes(model, regions, stances, skirt, headpiece)
    if hat is not None:
        clothed, crown = crowned(hat, body, clothed, regions.parts[:, PART["head"]] > 0.9)
        outfit = replace(outfit, crown=crown)
    template: Array = model.template + clothed - body.bind_vertices
    model = _with_face(replace(model, template=template.astype(np.float32)), regions, stances)
    return Alignment(model, skirt.piece if skirt else None, headpiece, outfit, stances)


def stances_of(scanned: Sequence[ScannedView]) -> list[Stance]:
    """Refine each view's pose by articulated ICP. The shape is held, and so the measurements."""
    model = scanned[0].model
    regions, stances = regions_of(model), list[Stance]()
    on_legs = regions.parts[:, [PART[f"{side}_leg"] for side in SIDES]].sum(1)
    for view in scanned:
        scan = DepthMaps.of(view)
        if stances and _is_close_up(view):
            face = face_landmarks(view, regions)
            stances.append(Stance(view, scan, view.params, view.body, face, is_close_up=True))
            continue
        is_draped = np.isin(scan.classes[scan.under(view.body.vertices)[:2]], _HANGING)
        data_weights = (1 - regions.kept + regions.face) * (1 - on_legs * is_draped)
        config = replace(_CLOTHED, back_scale=_is_incoherent(scan))
        stances.append(_stance(view, model, scan, data_weights, config))
    return stances


def align_bare(view: ScannedView, model: BodyModel, back_scale: bool) -> BodyModel:
    """Register a body in tight clothes, as the paper does: with a free shape, and without hair.

    `model` is the view's, with all its components. The answer has no shape components left.
    """
    regions = regions_of(model)
    config = replace(_BARE, back_scale=back_scale)
    data_weights = 1 - regions.hair_and_shoes
    stance = _stance(view, model, DepthMaps.of(view), data_weights, config)
    shell = _shell(model, regions, stance.body.bind_vertices, usual_metres=0)
    shell = replace(shell, data_weights=shell.data_weights * data_weights, coupling=_BARE_COUPLING)
    posed_scans = [PosedScan(stance.scan, stance.body)]
    offsets = find_offsets(shell, posed_scans, rounds=1) * (1 - regions.kept)
    bind = pose_body(model, BodyParams.t_pose(stance.params.shape))
    template = bind.bind_vertices + offsets[:, None] * regions.directions
    unshaped = model.with_components(0, len(model.expression_basis))
    return replace(unshaped, template=template.astype(np.float32), joint_template=bind.bind_joints)


def _stance(
    view: ScannedView, model: BodyModel, scan: DepthMaps, data_weights: Array, config: IcpConfig
) -> Stance:
    regions = regions_of(model)
    face = face_landmarks(view, regions)
    # A scan has no fingers to speak of, so the hands stay where the fit has them in the photo,
    # unless arms may change their length.
    tips = [vertex for name, vertex in regions.landmarks.items() if name.endswith("_tip")]
    landmarks = Landmarks(
        np.append(face.vertices, tips),
        np.vstack([face.rays, scan.rays_to(view.body.vertices[tips])]),
        np.append(face.weights, np.full(len(tips), 0.01 if config.shape_spread else _HAND_WEIGHT)),
    )
    params, scan = articulated_icp(model, view.params, scan, landmarks, data_weights, config)
    return Stance(view, scan, params, pose_body(model, params), face)


def _shell(
    model: BodyModel, regions: BodyRegions, vertices: Array, usual_metres: Array | float
) -> Shell:
    return Shell(
        vertices=vertices,
        faces=model.faces,
        weights=model.weights,
        directions=regions.directions,
        laplacians=regions.laplacians,
        limits=regions.limits,
        mirror=regions.mirror,
        asymmetry_limit=regions.asymmetry_limit,
        data_weights=(1 - regions.kept) * (1 - regions.ears),
        free=regions.kept < 1,
        held=regions.face**2,
        usual_metres=usual_metres,
    )


def _clothes(
    model: BodyModel,
    regions: BodyRegions,
    stances: Sequence[Stance],
    skirt: Skirt | None,
    headpiece: Piece | None,
) -> tuple[Array, GarmentRegions]:
    """The (V, 3) bind vertices on the clothes and the hair, without a hat."""
    draped = regions.draped(stances[0].body.bind_vertices)
    earless = regions.without_ears(draped)
    usual = np.full(len(draped), _USUAL_METRES)
    if skirt is None and not any(_shows_knee(each) for each in stances):
        usual = np.maximum(usual, regions.trouser_legs)
    shell = _shell(model, regions, earless, usual)
    pieces = [each for each in (skirt and skirt.piece, headpiece) if each]
    posed_scans = [
        PosedScan(each.scan, each.body, [piece.posed(each.body) for piece in pieces])
        for each in stances
        if not each.is_close_up
    ]
    if skirt is not None:
        shell = replace(
            shell, data_weights=shell.data_weights * (1 - np.maximum(skirt.hidden, skirt.by_hem))
        )
    offsets = find_offsets(shell, posed_scans) * (1 - regions.kept)
    if skirt is not None:  # thin legs keep inside it in a stride
        offsets += skirt.hidden * (skirt.deep * 1.3 * regions.limits[0] - offsets)
    clothed = earless + offsets[:, None] * regions.directions
    hair = smoothstep(0.008, 0.035, offsets) * smoothstep(-0.26, -0.18, regions.places[:, 1])
    clothed = bilaplacian_smooth(clothed, regions.laplacians, _HAIR_FAIRING_METRES * hair)
    clothed = taubin_smooth(
        clothed, model.faces, smoothstep(0.01, 0.04, offsets), _RELAXING_ROUNDS
    )
    is_left, is_ear = regions.places[:, 0] > 0, regions.ears > 0
    left, right = (offsets[is_ear & side].mean() for side in (is_left, ~is_left))
    bare_ears = smoothstep(0.02, 0.012, np.where(is_left, left, right))
    clothed += bare_ears[:, None] * (draped - earless)
    _, y, z = regions.places.T
    round_neck = np.quantile(offsets[(np.abs(y + 0.1) < 0.025) & (z < 0)], 0.9)
    none = np.zeros(len(clothed))
    return clothed, GarmentRegions(
        by_hem=skirt.by_hem if skirt else none,
        under_skirt=skirt.deep if skirt else none,
        crown=none,
        bare_ears=bare_ears,
        heights=clothed[:, 1] - clothed[:, 1].min(),
        has_bare_neck=round_neck < _BARE_NECK_METRES,
    )


def _with_face(model: BodyModel, regions: BodyRegions, stances: Sequence[Stance]) -> BodyModel:
    """The model with the proportions of the face, from the photo that shows it best."""
    stance = max(stances, key=_face_pixels)
    closing = closing_of_mouth(model, stance.body, stance.face, stance.scan, regions.landmarks)
    model = replace(model, template=(model.template + closing).astype(np.float32))
    body, head = pose_body(model, stance.params), JOINT["head"]
    points = np.vstack([body.vertices, body.joints[_EYE_JOINTS]])
    moves = toward_landmarks(points, body.vertices, stance.face, stance.scan, MESH_METRES)
    moves = (moves @ body.bone_rotations[head]).astype(np.float32)
    moves, of_eyes = moves[: len(model.template)], moves[len(model.template) :]
    moves *= smoothstep(-0.2, -0.12, regions.places[:, 1:2])
    for joint, move in zip(_EYE_JOINTS, of_eyes, strict=True):  # an eyeball stays round
        moves[model.weights[:, joint] > 0.5] = move
    joints = model.joint_template.copy()
    joints[_EYE_JOINTS] += of_eyes
    return replace(model, template=model.template + moves, joint_template=joints)


def _face_pixels(stance: Stance) -> float:
    head = stance.body.bone_rotations[JOINT["head"]]
    facing = -head[:, 2] @ stance.scan.rays_to(stance.body.joints[JOINT["head"]])
    return len(stance.face.vertices) * facing**3 / stance.scan.pixel_metres


def _legs_shown(view: ScannedView, scan: DepthMaps) -> float:
    """Score a view of the legs: more for each joint in the frame, and from the front or back."""
    left, right = (
        view.body.joints[[JOINT[f"{side}_{name}"] for name in ("hip", "knee", "ankle")]]
        for side in SIDES
    )
    apart = np.linalg.norm(np.cross(left[0] - right[0], scan.rays_to(left[0])))
    return float(scan.under(left)[2].sum() * (0.1 + apart))


def _shows_knee(stance: Stance) -> bool:
    knees = stance.body.joints[[JOINT[f"{side}_knee"] for side in SIDES]]
    return bool(stance.scan.under(knees)[2].any())


def _under_skirt(regions: BodyRegions, body: PosedBody, drop: float) -> Array:
    drops = drops_below_hips(body)
    return regions.trousers & (drops > 0.05) & (drops < drop + 0.05)


def _is_close_up(view: ScannedView) -> bool:
    confidence = view.found_keypoints[:, 2]
    return len(confidence) > 0 and not confidence[_TORSO_KEYPOINTS].any()


def _is_incoherent(scan: DepthMaps) -> bool:
    """Whether the back is at another scale than the front, as without the paper's depth loss."""
    front, back = scan.depths[:, scan.mask]
    return not _COHERENT[0] < np.median(back - front) < _COHERENT[1]
