"""Learn where MediaPipe's face mesh lies on a head:  python scripts/calibrate_face_mesh.py ASSETS

Heads of the face space are drawn in the MakeHuman skins that ASSETS has for training, with random
expressions, views and lights. Each point gets the vertex that it follows best, its offset from
there in each view, and its error.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from bake_face_space import training_skins
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from bodycast.avatars.head.face_space import (
    MESH_FILE,
    YAW_KNOTS,
    face_space,
    mean_head,
    view_weights,
)
from bodycast.geometry.colours import mix
from bodycast.geometry.raster import rasterize, vertex_normals
from bodycast.perception.face_mesh import SKIN_POINTS, detect_face_mesh, look_at_face
from bodycast_core.arrays import Array
from bodycast_core.body.open_body import landmark_vertices, open_body
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import rotvecs_to_matrices

HEADS, ERROR_MODES, CANDIDATES = 1200, 24, 120
SIDE, PIXELS_A_METRE = 320, 900
FACING_CAMERA = np.diag([1.0, -1, -1])
MOODS: tuple[dict[str, float], ...] = (
    {},
    {"mouthSmile": 1, "cheekSquint": 0.5, "eyeSquint": 0.4},
    {"mouthSmile": 1, "mouthUpperUp": 0.5, "mouthLowerDown": 0.5, "jawOpen": 0.15},
    {"jawOpen": 0.4, "browInnerUp": 0.5, "eyeWide": 0.5},
    {"eyeBlink": 0.9},
)


@dataclass(frozen=True)
class Drawn:
    picture: Array
    points: Array  # (H, 3) in its pixels
    camera_from_head: Array


def draw_head(random: np.random.Generator, skin: Array, yaw: float, pitch: float) -> Drawn:
    head, space, body = mean_head(), face_space(), open_body()
    mood = MOODS[random.choice(len(MOODS), p=(0.4, 0.2, 0.2, 0.12, 0.08))]
    names = (name.removesuffix("Left").removesuffix("Right") for name in body.expression_names)
    expression = random.random() * np.array([mood.get(name, 0) for name in names])
    places = head.places + np.tensordot(expression.astype(np.float32), head.expressions, 1)
    places += np.tensordot(
        random.standard_normal(len(space.identity), np.float32), space.identity, 1
    )
    turn = FACING_CAMERA @ rotvecs_to_matrices(np.array([pitch, 0, 0]))
    turn = turn @ rotvecs_to_matrices(np.array([0, -yaw, 0]))
    points = (places - (0, -0.03, 0.04)) @ turn.T * PIXELS_A_METRE + SIDE / 2
    raster = rasterize(points[:, :2], points[:, 2] + 1e5, head.faces, (SIDE, SIDE))

    is_own = np.isin(body.faces, head.vertices).all(1)
    uv = raster.interpolate((body.uv * (1, -1) + (0, 1)) * len(skin), body.uv_faces[is_own])
    colours: Array = cv2.remap(skin, uv[..., 0], uv[..., 1], cv2.INTER_LINEAR).astype(np.float32)
    normals = vertex_normals(places.astype(float), head.faces)
    lamps = 0.25 + random.gamma(0.25, 4, len(space.lights)) * (space.lights[:, 1] + 1)
    light = (space.visibility * (normals @ space.lights.T).clip(0)) @ lamps
    light = (light / np.quantile(light, 0.85) + 0.03) ** 0.45
    layers = np.column_stack([head.places, light, ~head.is_skin, space.visibility.mean(1)])
    x, y, z, light, is_eye, openness = cv2.split(raster.interpolate(layers, head.faces))

    def marked(*numbers: int) -> Array:
        named = [landmark_vertices()[f"face_{number}"] for number in numbers]
        return np.searchsorted(head.vertices, named)

    brow, x = head.places[marked(22, 23, 24, 25, 26)], np.abs(x)
    off_brow = np.abs(y + 0.003 - np.interp(x, *brow.T[:2])) + np.abs(x - x.clip(*brow[::4, 0]))
    is_brow = smoothstep(random.uniform(0.003, 0.007), 0.001, off_brow) * (z > 0.04)
    colours *= 1 - random.uniform(0.3, 0.8) * is_brow[..., None]
    gaze = head.places[head.eyeballs[0]].mean(0)
    is_iris = smoothstep(0.0065, 0.0055, np.hypot(x - gaze[0], y - gaze[1]))
    colours = mix(colours, mix(np.full(3, 200.0), random.uniform(30, 70, 3), is_iris), is_eye)
    colours *= light[..., None]
    below_lip = np.arange(SIDE)[:, None] - points[marked(62)[0], 1]
    is_tooth = (openness < 0.02) & (x < 0.03) & (y < -0.04) & (below_lip < 0.008 * PIXELS_A_METRE)
    colours[is_tooth] = random.uniform(120, 210)
    backdrop = cv2.resize(random.uniform(0, 220, (4, 4, 3)), (SIDE, SIDE))
    picture: Array = np.where(raster.covered[..., None], colours, backdrop).astype(np.float32)
    picture = cv2.GaussianBlur(picture, (0, 0), random.uniform(0.6, 1.4))
    return Drawn(cv2.convertScaleAbs(picture), points, turn)


def rough_mesh(random: np.random.Generator, skins: list[Array]) -> Array:
    """(478, 3) the places of the points, from the mean of some frontal heads."""
    square, found = SIDE * random.uniform(0.25, 0.75, (SKIN_POINTS, 2)), []
    square[[10, 152]] = SIDE * np.array([(0.5, 0.25), (0.5, 0.75)])  # the forehead and the chin
    for skin in 4 * skins:
        picture = draw_head(random, skin, 0, 0).picture
        if (first := look_at_face(picture, square)) is not None:
            found.append(look_at_face(picture, first))
    points = np.mean([each for each in found if each is not None], 0) - (SIDE / 2, SIDE / 2, 0)
    places = points @ FACING_CAMERA / PIXELS_A_METRE + (0, -0.03, 0)
    return places + np.array([0, 0, mean_head().places[:, 2].max() - places[:, 2].max()])


def drawn_and_found(
    random: np.random.Generator, skins: list[Array], guess: Array, mirror: Array
) -> list[Array]:
    """N views' weights, (N, H, 3) heads and the (N, 468, 3) meshes found on them, in metres.

    `guess` is a vertex near each point. Every head also counts in a mirror.
    """
    samples, flip = [], np.diag([-1.0, 1, 1])
    for number in range(HEADS):
        yaw, pitch = random.triangular(-1.6, 0, 1.6), random.normal(0, 0.2)
        drawn = draw_head(random, skins[number % len(skins)], yaw, pitch)
        if (seen := detect_face_mesh(drawn.picture, drawn.points[guess], mirror)) is not None:
            true, seen = ((each - SIDE / 2) / PIXELS_A_METRE for each in (drawn.points, seen))
            samples.append((view_weights(drawn.camera_from_head), true, seen[:SKIN_POINTS]))
            true, seen = true[face_space().mirror] @ flip, seen[mirror] @ flip
            samples.append((view_weights(drawn.camera_from_head @ flip), true, seen[:SKIN_POINTS]))
    return [np.array(each) for each in zip(*samples, strict=True)]


def error_tables(views: Array, gaps: Array) -> dict[str, Array]:
    """`FaceMeshModel`'s offsets, spreads and modes, from (N, 468, 3) gaps to the vertices."""
    gaps[..., 2] -= gaps[..., 2].mean(1, keepdims=True)  # the depths have no origin
    gaps, hats, weights = gaps.reshape(len(gaps), -1), views[:, :-1], np.ones((len(gaps), 1))
    for _ in range(4):  # a mesh that has missed its face counts less
        offsets = np.linalg.lstsq(weights * views, weights * gaps, rcond=None)[0]
        errors = gaps - views @ offsets
        sizes = np.linalg.norm(errors, axis=1, keepdims=True)
        weights = np.minimum(np.median(sizes) / sizes, 1)
    millimetres = 1000 * np.linalg.norm(errors.reshape(len(gaps), -1, 3)[..., :2], axis=2).mean(1)
    for knot, share in zip(np.degrees(YAW_KNOTS), hats.T, strict=True):
        print(f"{knot:4.0f}°: {np.average(millimetres, weights=share):.1f} mm")
    _, values, modes = np.linalg.svd(weights * errors / np.sqrt(len(gaps)), full_matrices=False)
    values, modes = values[:ERROR_MODES, None], modes[:ERROR_MODES]
    left = np.abs(errors - errors @ modes.T @ modes)
    spreads = 1.25 * (hats.T @ left) / hats.sum(0)[:, None]  # a Gaussian's, from its mean error
    tables = {"offsets": offsets, "spreads": spreads, "error_modes": values * modes}
    return {name: each.reshape(-1, SKIN_POINTS, 3).astype("f4") for name, each in tables.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assets", type=Path)
    skins, random = training_skins(parser.parse_args().assets), np.random.default_rng(0)
    head, space, rough = mean_head(), face_space(), rough_mesh(random, skins)
    mirror = linear_sum_assignment(cdist(rough, rough * (-1, 1, 1), "sqeuclidean"))[1]
    assert (mirror[mirror] == np.arange(len(mirror))).all()
    outer = np.flatnonzero((space.visibility.mean(1) > 0.03) & head.is_skin)
    depth_counts_less = np.array([1, 1, 0.3])
    near = KDTree(head.places[outer] * depth_counts_less)
    candidates = outer[near.query(rough[:SKIN_POINTS] * depth_counts_less, CANDIDATES)[1]]
    views, heads, found = drawn_and_found(random, skins, candidates[:, 0], mirror)
    vertices, frontal = np.zeros(SKIN_POINTS, int), views[:, 2:5].sum(1) ** 2
    for point, tried in enumerate(candidates):
        gaps = found[:, point, None, :2] - heads[:, tried, :2]
        best = tried[(frontal @ np.linalg.norm(gaps, axis=2)).argmin()]
        vertices[mirror[point]], vertices[point] = space.mirror[best], best
    tables = error_tables(views, found - heads[:, vertices])
    np.savez_compressed(MESH_FILE, vertices=vertices, mirror=mirror, **tables)


if __name__ == "__main__":
    main()
