"""Score avatars' faces against the close-ups of benchmarks/faces_render.py, by skin tone.

    bodycast avatar RENDERS/photos -o RESULTS && python benchmarks/faces.py RENDERS RESULTS

surface_mm   the neutral face's distance from the true one, after a similarity alignment
albedo       mean error in 8-bit levels, at the same points of the face, where the photo shows it
pattern      the same after the best single gain, since a photo's exposure is unknown
tone_lab     CIE76 distance between the two faces' mean colours
"""

import argparse
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree

from bodycast.avatars.template.regions import regions_of
from bodycast.geometry.raster import rasterize_mesh, vertex_normals
from bodycast.photo import decode
from bodycast_core.arrays import Array
from bodycast_core.body.model import BodyModel, BodyParams, pose_body
from bodycast_core.body.open_body import SKIN_VERTICES, open_body
from bodycast_core.geometry.camera import transform
from bodycast_core.geometry.rotations import best_rotation
from bodycast_core.records.parsing import Label
from bodycast_core.result_file import read_result

TONES = ("light", "medium", "dark")


def face_areas() -> Array:
    """(V,) each vertex's area, on the outside of the face."""
    body, regions = open_body(), regions_of(open_body())
    is_outer = (vertex_normals(body.template, body.faces)[:, 2] > -0.2) & (regions.face > 0.9)
    is_outer &= ~(np.abs(regions.places - (0, -0.07, 0.04)) < (0.035, 0.03, 0.04)).all(1)  # mouth
    is_outer[len(SKIN_VERTICES) :] = False
    return is_outer * regions.laplacians.areas


def surface_mm(model: BodyModel, shape: Array, truth: Mapping[str, Array]) -> float:
    body, areas = open_body(), face_areas()
    true = pose_body(body, BodyParams.t_pose(truth["shape"])).vertices.astype(float)
    made = pose_body(model, BodyParams.t_pose(shape)).vertices[: len(true)].astype(float)
    normals, own = vertex_normals(true, body.faces)[areas > 0], areas > 0
    true, made, weights = true[own], made[own], areas[own, None]
    true, made = (each - np.average(each, 0, areas[own]) for each in (true, made))
    made = made @ best_rotation(made * weights, true).T
    made *= (weights * made * true).sum() / (weights * made * made).sum()
    nearest = KDTree(true).query(made)[1]
    distances = np.abs(((made - true[nearest]) * normals[nearest]).sum(1))
    return float(1000 * np.average(distances, weights=areas[own]))


def albedo_errors(texture: Array, corners_uv: Array, truth: Mapping[str, Array]) -> list[float]:
    """The three figures of an atlas, given (F, 3, 2) UVs of the open body's faces."""
    body = open_body()
    params = BodyParams(
        *(truth[key] for key in ("pose_rotvecs", "shape", "expression", "translation"))
    )
    vertices = transform(truth["camera_from_world"], pose_body(body, params).vertices)
    height, width = truth["mask"].shape
    raster = rasterize_mesh(vertices, body.faces, truth["intrinsics"], (width, height))
    is_face = raster.covered & (face_areas()[body.faces] > 0).all(1)[raster.face]
    is_face &= truth["parsing_front"] == Label.SKIN
    is_face = cv2.erode(is_face.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    texels = (corners_uv.reshape(-1, 2) * (1, -1) + (0, 1)) * len(texture) - 0.5
    lookup = raster.interpolate(texels, np.arange(len(texels)).reshape(-1, 3))
    made = cv2.remap(texture, lookup, np.empty(0), cv2.INTER_LINEAR)[is_face].astype(np.float32)
    true = truth["albedo_front"][is_face].astype(np.float32)
    gain = (made * true).sum() / (made * made).sum()
    labs = cv2.cvtColor(np.array([[made.mean(0), true.mean(0)]]) / 255, cv2.COLOR_RGB2Lab)[0]
    errors = np.abs(made - true).mean(), np.abs(gain * made - true).mean()
    return [*map(float, errors), float(np.linalg.norm(labs[0] - labs[1]))]


def report(rows: Array) -> None:
    """Print the means of (N, 5) skin tones and figures."""
    print(f"{'skin':8}{'faces':>6}{'surface_mm':>12}{'albedo':>8}{'pattern':>9}{'tone_lab':>10}")
    tones = np.minimum(rows[:, 0] * len(TONES), len(TONES) - 1).astype(int)
    for name, own in [*((name, rows[tones == k]) for k, name in enumerate(TONES)), ("all", rows)]:
        surface, albedo, pattern, tone = own[:, 1:].mean(0)
        print(f"{name:8}{len(own):6}{surface:12.2f}{albedo:8.1f}{pattern:9.1f}{tone:10.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("renders", type=Path)
    parser.add_argument("results", type=Path)
    arguments, rows = parser.parse_args(), []
    for path in sorted(arguments.renders.glob("truth/*.npz")):
        truth, avatar = np.load(path), read_result(arguments.results / path.stem).avatar
        assert avatar is not None
        model = avatar.model
        corners_uv = model.uv[model.uv_faces[: len(open_body().faces)]]
        errors = albedo_errors(decode(avatar.albedo_png), corners_uv, truth)
        rows.append([truth["skin_tone"], surface_mm(model, avatar.params.shape, truth), *errors])
    report(np.array(rows))


if __name__ == "__main__":
    main()
