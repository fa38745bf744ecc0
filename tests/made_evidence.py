"""Exact evidence of a known body, for testing the fit apart from any detector."""

from dataclasses import dataclass

import numpy as np

from bodycast.fitting.config import load_config
from bodycast.fitting.fitter import Evidence
from bodycast.fitting.markers import keypoint_anchors, with_markers
from bodycast.fitting.problem import Placement
from bodycast.fitting.start import likeliest_body
from bodycast.fitting.unknowns import HEADING, PITCH, POSE, POSITION, UnknownsLayout
from bodycast.geometry.raster import rasterize_mesh
from bodycast.perception.keypoints import NAMES, Keypoints, Keypoints3D
from bodycast_core.geometry.camera import intrinsics_from_focal_mm, project
from bodycast_core.motion import mirror

SIZE = (480, 640)
INTRINSICS = intrinsics_from_focal_mm(45, *SIZE)


@dataclass
class Truth:
    evidence: Evidence
    placement: Placement


def standing_unknowns(model, heading=0.3, pitch=0.0):
    unknowns = likeliest_body(model, UnknownsLayout.of(model))
    unknowns[HEADING] = heading
    pose = unknowns[POSE].reshape(55, 3)
    pose[:] = (pose + mirror(pose)) / 2
    unknowns[PITCH] = pitch
    unknowns[POSITION] = 0.05, 0.0, 3.0
    return unknowns


def truth_of(model, unknowns, virtual=None, height=None):
    marked = with_markers(model, "mediapipe", 400, 400)
    placement = Placement.of(marked, UnknownsLayout.of(model), unknowns)
    virtual = virtual or load_config().virtual_joints["mediapipe"]
    points = keypoint_anchors(marked, virtual).locate(placement.points_camera)
    sure = np.ones(len(NAMES))
    keypoints = Keypoints("mediapipe", project(points, INTRINSICS), sure)
    covered = rasterize_mesh(placement.points_camera[55:], model.faces, INTRINSICS, SIZE).covered
    sizes = {"height": height} if height else {}
    evidence = Evidence(
        INTRINSICS, keypoints, Keypoints3D(points, sure), covered * np.uint8(255), sizes
    )
    return Truth(evidence, placement)
