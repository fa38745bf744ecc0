"""Learn how real smiles differ from the open body's:  python scripts/calibrate_smiles.py PHOTOS

Who someone is does not depend on whether they smile. So whatever goes with a smile, in the
identities that are fitted to many photos, is the smile's own. Ridge regression finds it.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from mediapipe.python.solutions.face_detection import FaceDetection

from bodycast.avatars.head.face_fitting import Sitting, fit_identity
from bodycast.avatars.head.face_space import (
    SMILES_FILE,
    face_mesh_model,
    face_space,
    mean_head,
    smile_corrections,
)
from bodycast.avatars.registration.portrait import PIXEL_METRES, SIDE, Portrait
from bodycast.perception.face_mesh import SKIN_POINTS, detect_face_mesh
from bodycast.photo import read_photo
from bodycast_core.arrays import Array
from bodycast_core.geometry.camera import Camera
from bodycast_core.geometry.rotations import best_rotation
from bodycast_core.records.parsing import Label

DISTANCE_METRES, LEAST_SHARPNESS, RIDGE, ROUNDS = 3.0, 300, 2.0, 2


def sitting_in(rgb: Array, detector: FaceDetection) -> Sitting | None:
    """The most prominent face of a photo, taken to be of the mean size."""
    model, places = face_mesh_model(), mean_head().places
    if not (faces := detector.process(rgb).detections):
        return None
    box, usual = faces[0].location_data.relative_bounding_box, places[model.vertices]
    shares = (usual[:, :2] * (1, -1) - (usual[:, :2] * (1, -1)).min(0)) / np.ptp(
        usual[:, :2], axis=0
    )
    guess = ((box.xmin, box.ymin) + shares * (box.width, box.height)) * rgb.shape[1::-1]
    if (first := detect_face_mesh(rgb, guess, model.mirror)) is None:
        return None
    found, usual = (each - each.mean(0) for each in (first[:SKIN_POINTS], usual))
    sharpness = float(np.linalg.norm(found) / np.linalg.norm(usual))
    turn = best_rotation(usual, found)
    if sharpness < LEAST_SHARPNESS:
        return None
    x, y = -turn[:2, 1]
    zoom = 1 / PIXEL_METRES / sharpness
    warp: Array = cv2.getRotationMatrix2D(
        first[:, :2].mean(0), -np.degrees(np.arctan2(x, y)), zoom
    )
    warp[:, 2] += SIDE / 2 - first[:, :2].mean(0)
    picture = cv2.warpAffine(rgb, warp, (SIDE, SIDE), flags=cv2.INTER_CUBIC)
    guess = first[:, :2] @ warp[:, :2].T + warp[:, 2]
    if (marks := detect_face_mesh(picture, guess, model.mirror)) is None:
        return None
    turn = best_rotation(usual, marks[:SKIN_POINTS] - marks.mean(0))
    position = (0, 0, DISTANCE_METRES) - turn @ places[model.vertices].mean(0) * (1, 1, 0)
    focal = DISTANCE_METRES / PIXEL_METRES
    camera = Camera(
        np.array([[focal, 0, SIDE / 2], [0, focal, SIDE / 2], [0, 0, 1]]), (SIDE, SIDE), np.eye(4)
    )
    skin = np.full((SIDE, SIDE), Label.SKIN, np.uint8)  # and so no outline
    portrait = Portrait(camera, picture, picture, picture, skin, sharpness, marks)
    return Sitting.start(portrait, places, turn, position, is_close_up=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    with FaceDetection(model_selection=1) as detector:
        photos = sorted(parser.parse_args().photos.glob("*.jpg"))
        sittings = [
            found for path in photos if (found := sitting_in(read_photo(path).rgb, detector))
        ]
    corrections = np.zeros((2, len(face_space().identity)), np.float32)
    for _ in range(ROUNDS):
        np.save(SMILES_FILE, corrections)
        smile_corrections.cache_clear()
        fits = [fit_identity([each], mean_head().places) for each in sittings]
        smiles = np.array([sitting.smile for _, (sitting,) in fits])
        smiles -= smiles.mean(0)
        system = smiles.T @ smiles + RIDGE * np.eye(2)
        corrections += np.linalg.solve(system, smiles.T @ np.array([each for each, _ in fits]))
    np.save(SMILES_FILE, corrections)
    print(f"{len(sittings)} faces; corrections of {np.linalg.norm(corrections, axis=1).round(1)}")


if __name__ == "__main__":
    main()
