"""Bake the face space:  python scripts/bake_face_space.py ASSETS  (needs the `bake` extra).

Shapes are the principal components of the open body's heads and of Anny's face targets. The usual
colouring is the median of the MakeHuman skins that ASSETS has for training.
"""

import argparse
import re
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from bodycast.avatars.head.face_space import SPACE_FILE, mean_head
from bodycast.avatars.template.hairline import scalp
from bodycast.geometry.laplacians import Laplacians, edges_of, solver
from bodycast.geometry.raster import rasterize, vertex_normals
from bodycast_core.arrays import Array
from bodycast_core.body.open_body import (
    BASIS_STEP_METRES,
    SURFACE_VERTICES,
    basemesh,
    open_body,
)
from bodycast_core.geometry.easing import smoothstep
from bodycast_core.geometry.rotations import rotation_between
from synth_renderer.assets.catalogue import find_assets, of_split
from synth_renderer.assets.makehuman import read_material

COMPONENTS, LIGHTS, RAYS_A_LIGHT = 72, 40, 16
NECK_METRES = 0.03  # the finest change of the neck
SKIN_CONTRAST = 0.65  # the rest is shading, which the skins have painted in
FOLDERS = (
    "head",
    "forehead",
    "eyebrows",
    "eyes",
    "nose",
    "cheek",
    "mouth",
    "chin",
    "ears",
    "neck",
)
# Standard deviations of the targets, by the first pattern that matches. What shifts the head, or
# looks like an expression, is left out.
SPREADS = {
    r"^(head|neck)-(trans|angle)|neck-(height|scale-vert)|^(nose|mouth)-trans-(in|out)": 0.0,
    r"mouth-(angles|dimples|laugh)": 0.0,
    r"^head-scale|-trans-": 0.2,
    r"^head-|eye-(height|scale)": 0.25,
    r"": 0.3,
}
OPPOSITES = r"-(incr|decr|up|down|in|out|forward|backward|concave|convex|compress|uncompress)$"
SIGNS = {"decr": -1, "down": -1, "in": -1, "backward": -1, "concave": -1, "compress": -1}
AXES = {"up": "y", "down": "y", "in": "x", "out": "x", "forward": "z", "backward": "z"}


def target_moves() -> Array:
    """(N, H, 3) one standard deviation of each pair of opposite targets, on both sides at once."""
    anny = find_spec("anny")
    assert anny and anny.origin
    folder, head = Path(anny.origin).parent / "data/mpfb2/targets", mean_head()
    pairs: dict[str, Array] = defaultdict(lambda: np.zeros(basemesh().template.shape))
    for path in sorted(path for each in FOLDERS for path in (folder / each).glob("*.target.gz")):
        name = re.sub(r"^[lr]-", "", path.name.removesuffix(".target.gz"))
        spread = next(each for key, each in SPREADS.items() if re.search(key, name))
        way = name.rpartition("-")[2]
        rows = np.loadtxt(path, ndmin=2).reshape(-1, 4)  # a vertex, and its move in decimetres
        moves = 0.1 * rows[:, 1:] * spread * SIGNS.get(way, 1) / 2
        pairs[re.sub(OPPOSITES, AXES.get(way, ""), name)][rows[:, 0].astype(int)] += moves
    return np.array([*pairs.values()])[:, SURFACE_VERTICES[head.vertices]]


def identity_basis() -> Array:
    """(K, H, 3) principal components, in which the face and its dense features count most."""
    head = mean_head()
    moves = np.vstack([open_body().shape_basis[:, head.vertices], target_moves()])
    moves -= head.centre_of(head.places + moves)[:, None]
    moves = eased_into_shoulders(moves * head.freedom[:, None])
    areas = Laplacians.of(head.places, head.faces).areas
    importance = (areas / areas.mean() + 1) * (0.2 + smoothstep(0, 0.04, head.places[:, 2]))
    flat = (moves * np.sqrt(importance)[:, None]).reshape(len(moves), -1)
    mixes = np.linalg.svd(flat, full_matrices=False)[0][:, :COMPONENTS]
    return np.tensordot(mixes.T, moves, 1)


def eased_into_shoulders(moves: Array) -> Array:
    """(K, H, 3) moves that bend as little as they can on the neck, which would have a kink."""
    head = mean_head()
    laplacians = Laplacians.of(head.places, head.faces)
    is_neck = (head.freedom > 0) & (head.places[:, 1] + 0.5 * head.places[:, 2].clip(0) < -0.08)
    stiffness = (laplacians.areas * head.freedom**2 / NECK_METRES**4)[is_neck]
    columns, bending = moves.swapaxes(0, 1).reshape(len(is_neck), -1), laplacians.bending[is_neck]
    pulls = stiffness[:, None] * columns[is_neck] - bending[:, ~is_neck] @ columns[~is_neck]
    columns[is_neck] = solver(bending[:, is_neck] + sparse.diags(stiffness))(pulls)
    return columns.reshape(len(is_neck), -1, 3).swapaxes(0, 1)


def sphere_points(count: int) -> Array:
    """(count, 3) a Fibonacci lattice."""
    y, turns = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - 5**0.5)
    return np.column_stack(
        [np.sqrt(1 - y**2) * np.sin(turns), y, np.sqrt(1 - y**2) * np.cos(turns)]
    )


def visibility_of(lights: Array) -> Array:
    """(H, L) the share of the sky round each light that the body leaves open to a vertex."""
    head, body = mean_head(), open_body()
    points = body.template - (body.template[head.vertices] - head.places)[0]
    lifted = head.places + 0.0007 * vertex_normals(head.places.astype(float), head.faces)
    rays, seen = sphere_points(LIGHTS * RAYS_A_LIGHT), []
    for ray in rays:
        turn = rotation_between(ray, np.array([0.0, 0, -1]))
        drawn, own = (
            (each @ turn.T) * (2000, 2000, 1) + (512, 512, 50) for each in (points, lifted)
        )
        depth = rasterize(drawn[:, :2], drawn[:, 2], body.faces, (1024, 1024)).depth
        columns, rows = own[:, :2].astype(int).clip(0, 1023).T
        seen.append(own[:, 2] < depth[rows, columns] + 0.0005)
    normals = vertex_normals(head.places.astype(float), head.faces)
    weights = (normals @ rays.T).clip(0) + 1e-3
    shares = np.exp(12 * rays @ lights.T)
    return (np.transpose(seen) * weights) @ shares / (weights @ shares)


def training_skins(assets: Path) -> list[Array]:
    materials = (
        read_material(each.path) for each in of_split(find_assets(assets), "train")["skins"]
    )
    files = sorted({each.texture_file for each in materials if each.texture_file})
    return [
        cv2.resize(cv2.imread(str(file), cv2.IMREAD_COLOR_RGB), (1024, 1024)) for file in files
    ]


def complexions_of(skins: list[Array], mirror: Array, visibility: Array) -> Array:
    """(2, H, 3) the median log albedo of the lighter and the darker skins, beside their tones."""
    head, body = mean_head(), open_body()
    uv = np.zeros((len(body.template), 2))
    uv[body.faces] = body.uv[body.uv_faces]
    columns, rows = ((uv[head.vertices] * (1, -1) + (0, 1)) * 1024).astype(int).clip(0, 1023).T
    logs = np.array([np.log(cv2.blur(skin, (3, 3))[rows, columns] + 12.0) for skin in skins])
    x, y, z = head.places.T
    is_face = (z > 0.04) & (y > -0.1) & (y < 0.05) & (np.abs(y + 0.07) + np.abs(x) / 2 > 0.02)
    areas = Laplacians.of(head.places, head.faces).areas * (np.abs(y) > 0.012) * head.is_skin
    tones = np.average(logs, 1, is_face * areas * (visibility.mean(1) > 0.5))
    is_dark = tones[:, 1] < np.log(110)
    found = np.array([np.median((logs - tones[:, None])[each], 0) for each in (~is_dark, is_dark)])
    # The skins have painted hair, and the body below is of one colour.
    hair = scalp(head.places + np.array([0, 0.015, 0])) * smoothstep(0.082, 0.074, np.abs(x))
    found *= ((1 - hair) * smoothstep(-0.15, -0.1, y) * head.is_skin)[:, None]
    return (found + found[:, mirror]) / 2


def lips_of(complexion: Array) -> Array:
    """(H,) where light skin is red round the mouth."""
    head = mean_head()
    is_near = (np.abs(head.places - (0, -0.068, 0.085)) < (0.032, 0.017, 0.03)).all(1)
    lips = is_near * smoothstep(0.06, 0.15, complexion[:, 0] - complexion[:, 1])
    edges = edges_of(head.faces, len(lips))
    return 0.7 * lips + 0.3 * (edges @ lips) / edges.sum(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assets", type=Path)
    places, lights = mean_head().places, sphere_points(LIGHTS)
    mirror = KDTree(places).query(places * (-1, 1, 1))[1]
    visibility = visibility_of(lights)
    complexions = complexions_of(training_skins(parser.parse_args().assets), mirror, visibility)
    lips = lips_of(complexions[0])
    complexions *= np.maximum(lips, SKIN_CONTRAST)[:, None]
    np.savez_compressed(
        SPACE_FILE,
        identity=np.round(identity_basis() / BASIS_STEP_METRES).astype(np.int16),
        mirror=mirror.astype(np.int32),
        complexions=complexions.astype(np.float16),
        lips=lips.astype(np.float16),
        lights=lights.astype(np.float32),
        visibility=np.round(255 * visibility).astype(np.uint8),
    )
    print(f"{SPACE_FILE.name}: {SPACE_FILE.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
