"""Find the open body's vertex at each surface keypoint, and draw them for checking.

    python scripts/find_landmarks.py SKIN_TEXTURE PICTURE.png

Fingertips, toes and heels are extremes of the mesh. Face landmarks are where MediaPipe's face mesh
sees them on the mean face, wearing a MakeHuman skin texture.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from mediapipe.python.solutions.face_mesh import FaceMesh
from scipy.spatial import KDTree

from bodycast.geometry.raster import rasterize, vertex_normals
from bodycast.perception.holistic import FACE_MESH_POINTS
from bodycast.perception.keypoints import FACE_MIRROR
from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, pose_body
from bodycast_core.body.open_body import LANDMARK_FILE, SKIN_VERTICES, open_body
from bodycast_core.body.skeleton import FINGERS, JOINT, other_side

SIZE, PIXELS_PER_METRE = 900, 2600


def extremes(body: BodyModel) -> dict[str, int]:
    """The left side's landmarks that geometry defines."""
    posed = pose_body(body, BodyParams.t_pose())
    owner = body.weights.argmax(1)

    def farthest(joint: str, direction: Array | tuple[float, ...]) -> int:
        own = np.flatnonzero(owner == JOINT[joint])
        return int(own[(posed.vertices[own] @ direction).argmax()])

    found = {
        "nose": farthest("head", (0, 0, 1)),
        "left_eye": farthest("left_eye_smplhf", (0, 0, 1)),
        "left_heel": farthest("left_ankle", (0, -0.6, -1)),
        "left_big_toe": farthest("left_foot", (-0.1, 0, 1)),
        "left_small_toe": farthest("left_foot", (1, 0, 0.45)),
    }
    ear_canal = posed.joints[JOINT["head"]] + (0.073, 0.022, 0.008)
    found["left_ear"] = int(KDTree(posed.vertices).query(ear_canal)[1])
    for finger in FINGERS:
        second, third = (posed.joints[JOINT[f"left_{finger}{link}"]] for link in (2, 3))
        found[f"left_{finger}_tip"] = farthest(f"left_{finger}3", third - second)
    return found


def face_landmarks(body: BodyModel, skin: Array) -> tuple[Array, Array]:
    """The 68 vertices, and the picture that they were found in."""
    parted_lips = 0.15 * (np.array(body.expression_names) == "jawOpen")
    posed = pose_body(body, replace(BodyParams.t_pose(), expression=parted_lips))
    eyes = posed.joints[[JOINT["left_eye_smplhf"], JOINT["right_eye_smplhf"]]]
    points = (posed.vertices - eyes.mean(0)) * (1, -1, -1) * PIXELS_PER_METRE + SIZE / 2
    raster = rasterize(points[:, :2], points[:, 2] + 1e5, body.faces, (SIZE, SIZE))
    uv = raster.interpolate(body.uv * (1, -1) + (0, 1), body.uv_faces) * np.float32(len(skin))
    colour = cv2.remap(skin, uv[..., 0], uv[..., 1], cv2.INTER_LINEAR).astype(float)
    normals = raster.interpolate(vertex_normals(posed.vertices, body.faces), body.faces)
    on_eye = body.faces[raster.face, 0] >= len(SKIN_VERTICES)
    colour[on_eye] = np.where(normals[on_eye][:, 2:] > 0.92, 40, 235)
    shading = 0.35 + 0.65 * (normals @ (0, 0.3, 0.95)).clip(0)[..., None]
    recessed = raster.depth > cv2.erode(raster.depth, np.ones((25, 1))) + 0.02 * PIXELS_PER_METRE
    shading[recessed] *= 0.15
    picture = (colour * shading * raster.covered[..., None]).astype(np.uint8)

    with FaceMesh(static_image_mode=True, refine_landmarks=True) as detector:
        mesh = detector.process(picture).multi_face_landmarks[0].landmark
    seen = SIZE * np.array([(mesh[k].x, mesh[k].y, mesh[k].z) for k in FACE_MESH_POINTS])
    other = seen[FACE_MIRROR]
    seen = (seen + other * (-1, 1, 1) + (SIZE, 0, 0)) / 2
    columns, rows = points[:, :2].astype(int).clip(0, SIZE - 1).T
    in_view = points[:, 2] + 1e5 < raster.depth[rows, columns] + 0.003 * PIXELS_PER_METRE
    visible = np.flatnonzero((in_view & ~recessed[rows, columns])[SKIN_VERTICES])
    vertices = visible[KDTree(points[visible, :2]).query(seen[:, :2])[1]]
    # The jaw line lies on the outline, where only the detector's depth can place it.
    seen[:, 2] += np.median(points[vertices[17:], 2] - seen[17:, 2])
    vertices[:17] = KDTree(points[SKIN_VERTICES] * (1, 1, 0.5)).query(seen[:17] * (1, 1, 0.5))[1]
    for x, y in points[vertices, :2].astype(int).tolist():
        cv2.circle(picture, (x, y), 3, (0, 255, 0), -1)
    return vertices, picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skin", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    body = open_body()
    mirrored = KDTree(body.template).query(body.template * (-1, 1, 1))[1]
    found = extremes(body)
    found |= {other_side(name): int(mirrored[vertex]) for name, vertex in found.items()}
    vertices, picture = face_landmarks(body, cv2.imread(str(arguments.skin), cv2.IMREAD_COLOR_RGB))
    found |= {f"face_{number}": int(vertex) for number, vertex in enumerate(vertices)}
    LANDMARK_FILE.write_text(json.dumps(found, indent=0) + "\n")
    cv2.imwrite(str(arguments.picture), picture[..., ::-1])


if __name__ == "__main__":
    main()
