"""The fitted body registered to its scans (FACSIMILE §3.3): its pose, or all of it if bare."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, pose_body
from bodycast_core.body.skeleton import SIDES
from bodycast_core.records.parsing import Label

from ..perception.keypoints import KEYPOINT
from ..scanning.scanner import ScannedView
from .head.face import face_landmarks
from .registration.depth_maps import DepthMaps
from .registration.icp import IcpConfig, Landmarks, articulated_icp, vertices_at
from .registration.offsets import PosedScan, Shell, find_offsets
from .registration.stance import Stance
from .template.body_parts import PART
from .template.regions import BodyRegions, regions_of

_CLOTHED = IcpConfig(0.03, shape_spread=0, points=1200, worth=1, noise_metres=0.01, steps=3)
_BARE = IcpConfig(0.1, shape_spread=0.45, points=2000, worth=0.03, noise_metres=0.002, steps=8)
_HANGING = (Label.SKIRT, Label.DRESS, Label.OUTERWEAR, Label.BAG)  # and so say nothing of a leg
_BARE_COUPLING = 2.0  # tight clothes stand off the body less than a scan errs
_COHERENT = (0.06, 0.5)  # metres between a person's front and back, in the median
_HAND_WEIGHT, _PIN_WEIGHT = 2.0, 500.0  # beside a face's landmark
_TORSO_KEYPOINTS = [KEYPOINT[f"{side}_{name}"] for side in SIDES for name in ("shoulder", "hip")]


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
    shell = _shell(model, regions, stance.body.bind_vertices)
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
    pins = vertices_at(view.body, view.pinned)
    held, of_hands = np.append(tips, pins), 0.01 if config.shape_spread else _HAND_WEIGHT
    landmarks = Landmarks(
        np.append(face.vertices, held),
        np.vstack([face.rays, scan.rays_to(view.body.vertices[held])]),
        np.append(face.weights, np.repeat([of_hands, _PIN_WEIGHT], [len(tips), len(pins)])),
    )
    params, scan = articulated_icp(model, view.params, scan, landmarks, data_weights, config)
    return Stance(view, scan, params, pose_body(model, params), face)


def _shell(model: BodyModel, regions: BodyRegions, vertices: Array) -> Shell:
    return Shell(
        vertices=vertices,
        faces=model.faces,
        weights=model.weights,
        directions=regions.directions,
        laplacians=regions.laplacians,
        limits=regions.limits,
        mirror=regions.mirror,
        asymmetry_limit=regions.asymmetry_limit,
        data_weights=(1 - regions.kept) * (1 - regions.ears) * (1 - regions.hair_and_shoes),
        free=regions.kept < 1,
        held=regions.face**2,
        coupling=_BARE_COUPLING,
    )


def _is_close_up(view: ScannedView) -> bool:
    confidence = view.found_keypoints[:, 2]
    return len(confidence) > 0 and not confidence[_TORSO_KEYPOINTS].any()


def _is_incoherent(scan: DepthMaps) -> bool:
    """Whether the back is at another scale than the front, as without the paper's depth loss."""
    front, back = (each[scan.mask] for each in scan.depths)
    return not _COHERENT[0] < np.median(back - front) < _COHERENT[1]
