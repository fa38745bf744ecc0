"""A person in known clothes and colours, with exact scans of them from any side."""

from dataclasses import replace

import cv2
import numpy as np

from bodycast.evaluation.figures import depth_range
from bodycast.geometry.raster import rasterize, vertex_normals
from bodycast.perception.keypoints import FACE, FACE_NAMES
from bodycast.photo import decode, encode_jpeg, encode_png
from bodycast.photo.parsing_file import encode_parsing
from bodycast_core.body.model import BodyParams, pose_body, skin
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.camera import Camera, intrinsics_from_focal_mm, project, transform
from bodycast_core.geometry.meshes import grid_faces
from bodycast_core.geometry.rotations import rotvecs_to_matrices, unit
from bodycast_core.records.parsing import Label
from bodycast_core.records.scan import Scan
from bodycast_core.registration import landmark_vertices_of
from made_results import made_result

SKIN, HAIR, SHIRT, PRINT = (215, 160, 130), (70, 45, 20), (40, 150, 60), (250, 250, 250)
TROUSERS, SHOES, PAINT, SKIRT = (40, 60, 150), (20, 20, 20), (0, 255, 255), (200, 200, 30)
BACKGROUND = (255, 0, 255)
COAT = (150, 40, 40)
CLASSES = {SKIN: Label.SKIN, PAINT: Label.SKIN, HAIR: Label.HAIR, SHIRT: Label.TOP}
CLASSES |= {PRINT: Label.TOP, TROUSERS: Label.TROUSERS, SHOES: Label.SHOES, SKIRT: Label.SKIRT}
CLASSES |= {COAT: Label.OUTERWEAR}
PADDING_METRES, HEM_METRES = 0.02, 0.36  # of the shirt; below the hip joints


class Person:
    """Regions of the body, as boolean arrays over its vertices. The left hand hides the hip."""

    def __init__(self, model, has_skirt=False):
        self.model, self.has_skirt = model, has_skirt
        self.things = []  # each a tube's (R, C, 3) points in the world, and its colour
        self.classes = dict(CLASSES)  # by colour; any other is a bag's
        self.outfit = {"top_sleeve": 1.0, "shoes": "trainer", "hair": "short"}
        self.rest = rest = pose_body(model, BodyParams.t_pose())
        x, y, z = rest.vertices.T
        level = {name: rest.joints[index, 1] for name, index in JOINT.items()}
        wrist, eyes = rest.joints[JOINT["left_wrist"], 0], level["left_eye_smplhf"]
        waist, collar, ankle = level["spine1"], level["neck"], level["left_ankle"]
        behind = z < rest.joints[JOINT["head"], 2] - 0.03
        badge = (np.abs(x) < 0.04) & (np.abs(y - waist - 0.2) < 0.06)
        self.print, self.back_print = badge & (z > 0.05), badge & (z < 0)
        self.nose = (np.abs(x) < 0.012) & (np.abs(y - eyes + 0.01) < 0.02) & ~behind
        self.shirt = (y > waist + 0.06) & (y < collar - 0.09) & (np.abs(x) < wrist - 0.08)
        self.trousers = (y < waist - 0.06) & (y > ankle + 0.12)
        self.hands = np.abs(x) > wrist + 0.04
        self.back = z < -0.02
        self.back_of_head = (z < rest.joints[JOINT["head"], 2] - 0.045) & (y > eyes + 0.015)
        self.colours = np.full((len(x), 3), SHIRT)
        for region, colour in [
            (y < waist, SKIN if has_skirt else TROUSERS),
            (y < ankle + 0.04, SHOES),
            ((y > collar) | (np.abs(x) > wrist), SKIN),
            ((y > eyes + 0.06) | (behind & (y > eyes - 0.03)), HAIR),
            (self.print, PRINT),
            (self.nose, PAINT),
        ]:
            self.colours[region] = colour
        inside = np.minimum.reduce([y - waist, collar - 0.02 - y, wrist - np.abs(x)])
        self.padding = PADDING_METRES * (inside / 0.05).clip(0, 1)
        pose = np.zeros((55, 3))
        pose[JOINT["left_shoulder"]] = (0, -0.75, -1.45)
        pose[JOINT["right_shoulder"]] = (0, 0, 1.0)
        self.params = BodyParams(pose, np.zeros(0), np.zeros(0), np.array([0, -y.min(), 0]))

    def mesh(self):
        """The dressed person's vertices in the world, faces and colours."""
        model, body = self.model, pose_body(self.model, self.params)
        padded = model.template + self.padding[:, None] * vertex_normals(
            model.template, model.faces
        )
        vertices = skin(padded, model.weights, body.bone_rotations, body.bone_offsets)
        faces, colours, things = model.faces, self.colours, list(self.things)
        if self.has_skirt:
            drops = np.linspace(-0.13, HEM_METRES, 8)
            hips = (0, body.joints[JOINT["left_hip"], 1], 0.02)
            things.append((hips + tube(-drops, 0.2 + 0.25 * drops, 0.15 + 0.2 * drops), SKIRT))
        for points, colour in things:
            faces = np.vstack([faces, grid_faces(*points.shape[:2], closed=True) + len(vertices)])
            vertices = np.vstack([vertices, *points])
            colours = np.vstack([colours, np.tile(colour, (points[..., 0].size, 1))])
        return vertices, faces, colours

    def scanned(self, turn=0.0, *, size=(400, 600), rows=None, error=0, face=False, tint=None):
        """A result with an exact scan and parsing, whose back albedo lacks any print.

        `error` shifts the fit by so many pixels and swells the mask. `face` makes it a close-up.
        `tint` is a function of the vertices' colours.
        """
        vertices, faces, colours = self.mesh()
        camera_from_world = np.eye(4)
        camera_from_world[:3, :3] = rotvecs_to_matrices(np.array([0, turn, 0])) * [[1], [-1], [-1]]
        camera_from_world[:3, 3] = (
            (0, np.ptp(vertices[:, 1]) - 0.12, 0.8) if face else (0, 0.85, 3)
        )
        intrinsics = intrinsics_from_focal_mm(52, *size)
        size = size[0], rows or size[1]
        seen = transform(camera_from_world, vertices)
        depths = depth_range(seen, faces, intrinsics, size[::-1]).astype(np.float32)
        normals, pixels = vertex_normals(seen, faces), project(seen, intrinsics)
        plain = np.where((colours == PRINT).all(1, keepdims=True), SHIRT, colours)
        pictures = []
        for from_viewer, shown in ((seen[:, 2], colours), (9 - seen[:, 2], plain)):
            raster = rasterize(pixels, from_viewer, faces, size)
            rgb = np.rint(raster.interpolate(tint(shown) if tint else shown, faces))
            rgb[~raster.covered] = BACKGROUND
            levels = 127.5 + 127.5 * unit(raster.interpolate(normals, faces)) * (1, -1, -1)
            pictures.append([levels.astype(np.uint8), rgb.astype(np.uint8)])
        labels = np.array([self.classes.get(tuple(each), Label.BAG) for each in colours.tolist()])
        front = rasterize(pixels, seen[:, 2], faces, size)
        nearest = np.dstack([1 - front.barycentric.sum(2), front.barycentric]).argmax(2)
        classes = (labels[faces[front.face, nearest]] * front.covered).astype(np.uint8)
        if error:
            depths = np.stack(
                [np.where(d > 0, d, cv2.dilate(d, None, iterations=error)) for d in depths]
            )
        found = np.zeros((135, 3))
        found[: FACE.start, 2] = not face
        if abs(turn) < 1:
            marked = [landmark_vertices_of(self.model)[name] for name in FACE_NAMES]
            found[FACE] = np.column_stack([pixels[marked], np.ones(68)])
        intrinsics[0, 2] += error
        encoded = [encode_png(pictures[side][kind]) for kind in (0, 1) for side in (0, 1)]
        return replace(
            made_result(model=self.model.with_components(0, 0)),
            model=self.model,
            params=self.params,
            camera=Camera(intrinsics, size, camera_from_world),
            photo_jpeg=encode_jpeg(pictures[0][1]),
            mask_png=encode_png((depths[0] > 0) * np.uint8(255)),
            found_keypoints=found,
            scan=Scan(*depths, *encoded, mesh=None),
            parsing_png=encode_parsing(classes),
            outfit=self.outfit,
        )

    def share(self, avatar, region, colour):
        """The share of a region of the body that has about this colour on the avatar."""
        found = corner_colours(avatar)[: len(self.model.faces)][region[self.model.faces]]
        return (np.abs(found - colour).max(1) < 30).mean()


def tube(levels, across, ahead):
    """(R, 32, 3) rings from the top down, with these radii."""
    turns = np.linspace(0, 2 * np.pi, 32, False)
    rings = (
        np.outer(across, np.sin(turns)),
        np.outer(levels, turns**0),
        np.outer(ahead, np.cos(turns)),
    )
    return np.dstack(rings)


def corner_colours(avatar, png=None):
    """(F, 3, 3) the albedo, or another atlas, at each triangle's corners."""
    atlas = decode(png or avatar.albedo_png)
    texels = (avatar.model.uv * (1, -1) + (0, 1)) * len(atlas)
    columns, rows = texels.astype(int).clip(0, len(atlas) - 1).T
    return atlas[rows, columns][avatar.model.uv_faces].astype(int)
