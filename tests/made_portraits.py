"""Heads of known shape and colour, photographed under known light, as the avatar stage's views."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from bodycast.avatars.head.face_space import face_space, mean_head
from bodycast.avatars.registration.depth_maps import DepthMaps
from bodycast.avatars.registration.stance import Stance
from bodycast.geometry.raster import rasterize_mesh, vertex_normals
from bodycast.scanning.scanner import Parsing, ScannedView
from bodycast_core.body.model import BodyParams, blend, pose_body
from bodycast_core.body.open_body import landmark_vertices, open_body
from bodycast_core.geometry.camera import Camera, transform
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import rotvecs_to_matrices, unit
from bodycast_core.records.parsing import Label
from bodycast_core.records.scan import ScanMaps

MODEL, HEAD = open_body().with_components(0, 52), mean_head()
CENTRE = (MODEL.template[HEAD.vertices] - HEAD.places)[0]
SIDE, DISTANCE, FRAME_METRES = 440, 2.0, 0.44


def marked(*numbers):
    """The head's vertices at some of the 68 keypoints."""
    return np.searchsorted(HEAD.vertices, [landmark_vertices()[f"face_{n}"] for n in numbers])


def expression_of(**weights):
    names = (name.removesuffix("Left").removesuffix("Right") for name in MODEL.expression_names)
    return np.array([weights.get(name, 0.0) for name in names])


def someone(seed):
    """(H, 3) moves of the mean head."""
    identity = face_space().identity
    return blend(np.random.default_rng(seed).normal(0, 0.8, len(identity)), identity)


@dataclass
class Sitter:
    moves: np.ndarray = field(default_factory=lambda: 0 * HEAD.places)
    tone: tuple = (205, 158, 132)
    expression: np.ndarray = field(default_factory=expression_of)
    marks: tuple = ()  # each a function from places' x, y and z to a mask, a colour and a class
    gaze: float = 0.0  # radians toward their left

    def albedo(self, places, complexion, is_eye):
        (x, y, z), tone = np.moveaxis(places, -1, 0), np.array(self.tone, float)
        colours, across = (tone + 12) * np.exp(complexion) - 12, np.abs(x)
        brow = HEAD.places[marked(22, 23, 24, 25, 26)]
        off = np.abs(y + 0.003 - np.interp(across, *brow.T[:2]))
        off += np.abs(across - across.clip(*brow[::4, 0]))
        colours *= 1 - 0.6 * (smoothstep(0.005, 0.002, off) * (z > 0.04))[..., None]
        aside = np.abs(x - 0.013 * np.sin(self.gaze)) - HEAD.places[HEAD.eyeballs[0], 0].mean()
        is_iris = np.hypot(aside, y) < 0.006
        colours[is_eye] = np.where(is_iris[is_eye, None], 45, 205)
        return colours

    def stance(self, yaw=0.0, lamp=(0.2, 0.4, 1), tints=((0.5,) * 3, (0.6,) * 3), side=SIDE):
        """The mean body, before a photo of this head. `tints` are the sky's and the lamp's."""
        space, vertices = face_space(), MODEL.template.astype(float)
        vertices[HEAD.vertices] += self.moves + blend(self.expression, HEAD.expressions)
        view = np.eye(4)
        view[:3, :3] = rotvecs_to_matrices(np.array([0, yaw, 0])) * [[1], [-1], [-1]]
        view[:3, 3] = (0, -0.04, DISTANCE) - view[:3, :3] @ CENTRE
        focal = side * DISTANCE / FRAME_METRES
        intrinsics = np.array([[focal, 0, side / 2], [0, focal, side / 2], [0, 0, 1]])
        raster = rasterize_mesh(transform(view, vertices), MODEL.faces, intrinsics, (side, side))

        layers = np.zeros((len(vertices), 5))
        layers[:, 4] = 1
        layers[HEAD.vertices] = np.column_stack(
            [space.complexions[0], ~HEAD.is_skin, (1.3 * space.visibility.mean(1)).clip(0, 1)]
        )
        layers, places, normals = (
            raster.interpolate(each, MODEL.faces)
            for each in (layers, MODEL.template - CENTRE, vertex_normals(vertices, MODEL.faces))
        )
        albedo = self.albedo(places, layers[..., :3], layers[..., 3] > 0.5)
        classes = raster.covered * np.uint8(Label.SKIN)
        for where, colour, label in self.marks:
            is_marked = where(*np.moveaxis(places, -1, 0)) & raster.covered
            albedo[is_marked], classes[is_marked] = colour, label
        light = tints[0] + (normals @ unit(np.array(lamp, float))).clip(0)[..., None] * tints[1]
        photo = albedo * (light * layers[..., 4:]) ** (1 / 2.2)
        photo[(layers[..., 4] < 0.04) & (places[..., 1] < -0.05)] = 235  # teeth
        photo[~raster.covered] = (90, 110, 130)
        photo, albedo = cv2.convertScaleAbs(photo), cv2.convertScaleAbs(albedo)

        depth = np.where(raster.covered, raster.depth, 0).astype(np.float32)
        maps = ScanMaps(raster.covered * np.uint8(255), depth, 1.1 * depth, *[albedo] * 4)
        params, camera = BodyParams.t_pose(), Camera(intrinsics, (side, side), view)
        scanned = ScannedView(MODEL, params, camera, np.zeros((0, 3)), photo, maps)
        scanned = replace(scanned, parsing=Parsing(classes, {}))
        return Stance(scanned, DepthMaps.of(scanned), params, pose_body(MODEL, params), None)
