"""The labels against analytic shapes, against each other, and against Cycles' own picture."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import binary_dilation, binary_erosion, center_of_mass

from bodycast.geometry.raster import rasterize_mesh
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import open_body
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.camera import Camera, intrinsics_from_focal_mm, project, transform
from bodycast_core.geometry.rotations import unit
from bodycast_core.srgb import linear_to_srgb
from made_samples import sampler_with
from synth_renderer.common.geometry import rounded_hull
from synth_renderer.common.pixels import decode
from synth_renderer.common.rasterizer import nearest, rasterize
from synth_renderer.common.surfaces import PbrMaterial, TexturedMesh
from synth_renderer.rendering import labels as module
from synth_renderer.rendering.labels import surface_maps, truth
from synth_renderer.rendering.scene_builder import stage
from synth_renderer.rendering.tone_mapping import auto_exposure, tone_map

SIZE = (96, 128)
QUAD = np.array([[0, 1, 2], [0, 2, 3]])
QUAD_UV = np.array([(0, 1), (1, 1), (1, 0), (0, 0)], np.float32)[QUAD]


def camera_of(focal_mm=50):
    return Camera(intrinsics_from_focal_mm(focal_mm, *SIZE), SIZE, np.eye(4))


def rays_of(intrinsics, shape):
    rows, columns = np.indices(shape) + 0.5
    return np.stack([columns, rows, np.ones(shape)], -1) @ np.linalg.inv(intrinsics).T


def card(depth, texture, half=0.2):
    corners = [
        (-half, -half, depth),
        (half, -half, depth),
        (half, half, depth),
        (-half, half, depth),
    ]
    material = PbrMaterial(np.array(texture, np.uint8))
    return TexturedMesh("card", np.array(corners, np.float32), QUAD, QUAD_UV, material)


def normals_of(image):
    """In the camera frame."""
    return (image / 127.5 - 1) * (1, -1, -1)


def degrees_between(first, second):
    return np.degrees(np.arccos((unit(first) * unit(second)).sum(-1).clip(-1, 1)))


@pytest.mark.parametrize(("distance", "focal_mm"), [(1.5, 35), (15, 350)])
def test_a_sphere_has_its_analytic_depths_and_normals(distance, focal_mm):
    centre, radius, camera = np.array([0.05, -0.1, distance]), 0.4, camera_of(focal_mm)
    points, faces = rounded_hull(np.zeros((1, 3)), 2 * radius, rings=120)
    material = PbrMaterial(np.array([[[10, 128, 250]]], np.uint8))
    ball = TexturedMesh(
        "ball", (points + centre).astype("f"), faces, np.zeros((len(faces), 3, 2)), material
    )
    maps = surface_maps([[ball]], camera)

    rays = rays_of(camera.intrinsics, SIZE[::-1])
    square, middle = (rays**2).sum(-1), rays @ centre
    half_chord = np.sqrt((middle**2 - square * (centre @ centre - radius**2)).clip(0)) / square
    assert ((half_chord > 0) != maps["mask"]).sum() <= 6
    inner = half_chord > 0.1
    for side, sign in (("front", -1), ("back", 1)):
        depth = middle / square + sign * half_chord
        assert np.abs(maps[f"depth_{side}"] / 1e4 - depth)[inner].max() < 5e-4
        normals = normals_of(maps[f"normal_{side}"])
        assert degrees_between(normals, rays * depth[..., None] - centre)[inner].max() < 1
        assert np.allclose(np.linalg.norm(normals[maps["mask"] == 1], axis=1), 1, atol=0.01)
        assert (maps[f"albedo_{side}"][maps["mask"] == 1] == (10, 128, 250)).all()
        assert not maps[f"depth_{side}"][maps["mask"] == 0].any()


def test_transparent_texels_are_no_surface_on_either_side():
    left_solid = np.zeros((1, 64, 4))
    left_solid[:, :32] = (255, 0, 0, 255)
    maps = surface_maps(
        [[card(1, left_solid), card(2, [[[0, 255, 0]]], 0.3), card(3, left_solid, 0.6)]],
        camera_of(),
    )
    left, right, beside = (64, 40), (64, 56), (64, 81)
    assert [maps["depth_front"][at] for at in (left, right, beside)] == [10000, 20000, 0]
    assert [maps["depth_back"][at] for at in (left, right, beside)] == [30000, 20000, 0]
    assert [maps["albedo_front"][at].tolist() for at in (left, right)] == [
        [255, 0, 0],
        [0, 255, 0],
    ]
    assert maps["mask"][beside] == 0


def test_bags_are_ignored_and_other_things_are_background():
    def at(x, depth):
        small = card(depth, [[[9, 9, 9]]], 0.03)
        return [replace(small, vertices=small.vertices + np.float32((x, 0, 0)))]

    person = [card(2, [[[200, 200, 200]]], 0.45)]
    maps = surface_maps([person, at(-0.15, 1), at(0, 1), at(0.15, 1), at(0.3, 3)], camera_of())
    columns = [20, 48, 76, 66]
    assert maps["instance"][64, columns].tolist() == [2, 3, 4, 1]
    assert maps["mask"][64, columns].tolist() == [2, 0, 0, 1]
    assert maps["mask_unoccluded"][64, columns].all()
    assert ((maps["depth_front"] > 0) == (maps["mask"] == 1)).all()


@given(st.integers(0, 2**32))
def test_the_rasterizer_agrees_with_the_compiled_one(seed):
    rng, camera = np.random.default_rng(seed), camera_of(24)
    vertices = rng.uniform((-2, -2, 0.5), (2, 2, 4), (30, 3))
    faces = np.arange(30).reshape(10, 3)
    found = rasterize(vertices, faces, camera.intrinsics, SIZE)
    chosen = nearest(found.pixel, found.depth, SIZE[0] * SIZE[1])
    expected = rasterize_mesh(vertices, faces, camera.intrinsics, SIZE)
    assert ((chosen >= 0) == expected.covered.ravel()).all()
    front = found.take(chosen[chosen >= 0])
    assert np.allclose(front.depth, expected.depth[expected.covered], atol=1e-4)
    assert np.allclose(front.at_vertices(vertices, faces)[:, 2], front.depth, atol=1e-4)


@pytest.fixture(scope="module", params=["procedural", "assets"])
def labelled(request):
    folders = (request.getfixturevalue("assets"),) if request.param == "assets" else ()
    sampler = sampler_with("camera.fill = 0.95", size=(384, 512), assets=folders)
    samples = [sampler.draw("train", index) for index in range(4)]
    return [(sample, truth(sample, sampler.base_body)) for sample in samples]


def test_the_back_is_never_before_the_front(labelled):
    for _, labels in labelled:
        assert (labels["depth_back"] >= labels["depth_front"]).all()
        assert ((labels["depth_front"] > 0) == (labels["mask"] == 1)).all()
        assert np.median((labels["depth_back"] - labels["depth_front"])[labels["mask"] == 1]) > 500


@pytest.mark.parametrize(("side", "sign"), [("front", -1), ("back", 1)])
def test_normals_are_the_derivative_of_depth_and_unit_at_edges_too(labelled, side, sign):
    for _, labels in labelled:
        mask, normals = labels["mask"] == 1, normals_of(labels[f"normal_{side}"])
        rays = rays_of(labels["intrinsics"], mask.shape)
        down, right = np.gradient(rays * labels[f"depth_{side}"][..., None], axis=(0, 1))
        errors = degrees_between(sign * np.cross(right, down), normals)[binary_erosion(mask)]
        assert np.median(errors) < 5
        assert np.allclose(np.linalg.norm(normals[mask], axis=1), 1, atol=0.01)
        assert (sign * (normals * unit(rays)).sum(-1)[mask] > 0).all()


def test_the_parameters_give_the_joints_and_the_body_maps(labelled):
    for _, labels in labelled:
        keys = ("pose_rotvecs", "shape", "expression", "translation")
        body = pose_body(open_body(), BodyParams(*(labels[key] for key in keys)))
        joints = transform(labels["camera_from_world"], body.joints)
        assert np.abs(joints - labels["joints"]).max() < 1e-4
        assert np.allclose(
            project(joints, labels["intrinsics"]), labels["joints_pixels"][:, :2], atol=0.05
        )
        assert np.allclose(labels["limb_joints"][[0, 11]], joints[[16, 8]], atol=1e-4)
        assert -0.001 < body.vertices[:, 1].min() < 0.12  # on the ground, or on soles

        vertices = transform(labels["camera_from_world"], body.vertices)
        seen = rasterize_mesh(vertices, open_body().faces, labels["intrinsics"], (384, 512))
        both = seen.covered & (labels["body_part"] > 0)
        assert both.sum() > 0.999 * (seen.covered | (labels["body_part"] > 0)).sum()
        coordinates = 1000 * seen.interpolate(open_body().template, open_body().faces)
        assert np.percentile(np.abs(coordinates - labels["body_coordinates"])[both], 99) < 1
        assert np.percentile(np.abs(seen.depth - labels["body_depth"] / 1e4)[both], 99) < 1e-3
        assert labels["mask_unoccluded"][both].mean() > 0.99  # the body is inside its clothes


@pytest.mark.parametrize(
    ("yaw", "seen", "hidden"),
    [(0, "nose", None), (180, None, "nose"), (90, "left_shoulder", "right_shoulder")],
)
def test_visibility_follows_the_view(yaw, seen, hidden):
    sampler = sampler_with(
        f"""pose = {{kinds = "a_pose", a_pose_arm_degrees = 12}}
        camera.frontal = 0
        camera.yaw_degrees = {yaw}
        camera.pitch_degrees = 0
        camera.framings = "legless"
        camera.focal_mm = 100
        clothes.bag = 0
        stage.occluder = 0
        people.bystanders = 0"""
    )
    labels = truth(sampler.draw("train", 0), sampler.base_body)
    flags = {name: labels["joints_pixels"][joint, 2] for name, joint in JOINT.items()}
    flags["nose"] = labels["keypoints"][0, 2]
    assert flags.get(seen, module.VISIBLE) == module.VISIBLE
    assert flags.get(hidden, module.HIDDEN) == module.HIDDEN
    assert flags["left_ankle"] == flags["right_ankle"] == module.OUTSIDE


def test_cycles_covers_the_labelled_pixels(labelled, renderer):
    """Also for hair, whose holes both must see alike, and for an off-centre camera."""
    sample = labelled[0][0]
    camera = sample.view.camera
    shifted = replace(camera, intrinsics=camera.intrinsics + np.outer((17, -40, 0), (0, 0, 1)))
    sample = replace(sample, view=replace(sample.view, camera=shifted), backdrop=[])
    covered = surface_maps(sample.groups, shifted)["instance"] > 0
    alpha = renderer.photograph(sample)[0][..., 3]
    assert ((alpha > 0.5) & covered).sum() / ((alpha > 0.5) | covered).sum() > 0.98
    assert np.abs(np.subtract(center_of_mass(alpha), center_of_mass(covered))).max() < 0.15
    assert alpha[~binary_dilation(covered, iterations=4)].sum() < 2


def test_the_albedo_is_cycles_own_diffuse_colour(labelled, renderer):
    sample, labels = labelled[1]
    renderer.clear()
    staged = stage(replace(sample, backdrop=[]), renderer.scene, renderer.scene.collection, False)
    for each in staged.foreground:
        nodes = each.data.materials[0].node_tree
        shader = next(node for node in nodes.nodes if node.type == "BSDF_PRINCIPLED")
        colour = shader.inputs["Base Color"].links[0]
        nodes.links.new(colour.from_socket, shader.inputs["Emission Color"])
        nodes.links.remove(colour)
        shader.inputs["Base Color"].default_value = (0, 0, 0, 1)
        shader.inputs["Specular IOR Level"].default_value = 0
        shader.inputs["Emission Strength"].default_value = 1
        each.data.materials[0].cycles.emission_sampling = "NONE"
    cycles = renderer.scene.cycles
    before = cycles.filter_width, cycles.use_denoising, cycles.samples
    cycles.filter_width, cycles.use_denoising, cycles.samples = 0.01, False, 1
    renderer.scene.render.use_border = False
    try:
        emitted = renderer.render()[..., :3]
    finally:
        cycles.filter_width, cycles.use_denoising, cycles.samples = before
    errors = np.abs(255 * linear_to_srgb(emitted) - labels["albedo_front"])[labels["mask"] == 1]
    assert np.percentile(errors, 95) < 2


def test_the_quick_background_is_what_cycles_shows_of_the_whole_scene(renderer):
    sampler = sampler_with(
        "stage = {floor = 1, walls = 0, clutter = 3}\n"
        'camera = {focal_mm = 24, framings = "whole", pitch_degrees = 0}',
        size=(120, 160),
    )
    sample = sampler.draw("train", 2)
    labels = truth(sample, sampler.base_body)
    foreground, background = renderer.photograph(sample)
    gain = auto_exposure(sample, foreground, background, labels)
    quick = tone_map(sample, foreground, background, gain)
    renderer.clear()
    stage(sample, renderer.scene, renderer.scene.collection, detailed=True)
    renderer.scene.render.use_border = renderer.scene.render.film_transparent = False
    try:
        whole = renderer.render()
    finally:
        renderer.scene.render.film_transparent = True
    behind = ~binary_dilation(labels["instance"] > 0, iterations=2)
    assert (
        np.median(np.abs(np.log(whole[..., :3] + 0.01) - np.log(background + 0.01))[behind]) < 0.08
    )
    assert np.abs(tone_map(sample, whole, background, gain) - quick.astype(float)).mean() < 8
    brightness = (
        decode(quick)[labels["mask"] == 1].mean()
        / decode(labels["albedo_front"])[labels["mask"] == 1].mean()
    )
    assert 0.15 < brightness < 2
