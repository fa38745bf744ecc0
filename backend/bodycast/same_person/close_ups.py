"""Photos of little more than a face. The networks know bodies, so these go by the face mesh."""

from dataclasses import replace

import cv2
import numpy as np

from bodycast_core.arrays import Array

from ..fitting.evidence import Subject
from ..fitting.fitter import Evidence
from ..job import Job
from ..perception.given import Given, shrunk_intrinsics
from ..perception.holistic import detect_holistic
from ..perception.inference import perceive_person
from ..perception.keypoints import FACE, NAMES, Keypoints, indices
from ..perception.lens import choose_intrinsics
from ..perception.scene import Scene
from ..photo import Photo

_LEAST_FACE_SHARE = 0.22  # its diagonal, of the photo's longer side: a frame under about 0.9 m
_LOOK_PIXELS = 768
_BORDER = 0.25  # the detector misses a face that fills the frame
_ON_HEAD = [*indices("nose", "left_eye", "right_eye", "left_ear", "right_ear")]


def large_face(rgb: Array) -> Keypoints | None:
    """The head's keypoints, if an (H, W, 3) photo is a close-up."""
    size = np.array(rgb.shape[1::-1])
    small = np.maximum(size * min(1, _LOOK_PIXELS / size.max()), 1).astype(int)
    border = round(_BORDER * small.max())
    picture = cv2.resize(rgb, small.tolist(), interpolation=cv2.INTER_AREA)
    seen = detect_holistic(np.pad(picture, ((border, border), (border, border), (0, 0)), "mean"))
    if seen is None or not seen.visibility[FACE].any():
        return None
    pixels, confidence = (seen.pixels - border) * size / small, np.zeros(len(NAMES))
    if np.linalg.norm(np.ptp(pixels[FACE], axis=0)) < _LEAST_FACE_SHARE * size.max():
        return None
    confidence[FACE] = ((pixels[FACE] > 0) & (pixels[FACE] < size)).all(1)
    confidence[_ON_HEAD] = 1
    return Keypoints("mediapipe", pixels, confidence)


def observe_close_up(photo: Photo, face: Keypoints, name: str, like: Scene, job: Job) -> Subject:
    """Segment a close-up, whose evidence is its face alone. `like` is another photo's scene."""
    box = np.array([0.0, 0, *photo.rgb.shape[1::-1]])
    look = perceive_person(photo.rgb, box, job.networks.decoders)
    mask = look.mask.copy()
    cv2.fillConvexPoly(mask, cv2.convexHull(face.pixels[FACE].astype(np.int32)), (255,))
    lens = replace(job.config.camera, estimate=False)
    intrinsics, focal_source = choose_intrinsics(photo, job.options, lens, ())
    camera = replace(like.camera, intrinsics=intrinsics, focal_source=focal_source)
    scene = Scene(name, photo, Given(), camera, replace(like.people, boxes=box[None]), look)
    return Subject(scene, 1, look, Evidence(shrunk_intrinsics(photo, intrinsics), face, mask=mask))
