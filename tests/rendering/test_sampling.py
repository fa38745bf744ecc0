"""What samples show, checked as data and through their labels, without Cycles."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.skeleton import JOINT
from bodycast_core.geometry.camera import project, transform
from bodycast_core.geometry.clipping import boundary_of
from bodycast_core.geometry.meshes import face_normals, vertex_normals
from bodycast_core.smplx_file import load_smplx
from made_samples import sampler_with
from smplx_stand_in import write_stand_in
from synth_renderer.body.anatomy import CROTCH, mean_skin, nipple_distances
from synth_renderer.clothes.designs import DESIGNS
from synth_renderer.common.geometry import clip, refine, rounded_hull
from synth_renderer.common.rng import Rng
from synth_renderer.people.persons import _draw_build
from synth_renderer.people.poses import with_limbs_clear
from synth_renderer.rendering.labels import surface_maps, truth
from synth_renderer.settings import Settings, load_settings
from synth_renderer.stage.lighting import Lamp
from synth_renderer.stage.viewpoints import draw_viewpoint

ALONE = "people.bystanders = 0\nstage.occluder = 0\nclothes.bag = 0\n"
SEEDS = st.integers(0, 2**32)


@pytest.fixture(scope="module")
def plain():
    return sampler_with()


@pytest.fixture(scope="module")
def person(plain):
    return plain.draw("train", 0).person


def test_a_sample_depends_on_seed_split_and_index_alone(plain):
    def fingerprint(sampler, split, index):
        labels = truth(sampler.draw(split, index), sampler.base_body)
        return b"".join(array.tobytes() for array in labels.values())

    first = fingerprint(plain, "train", 3)
    assert first != fingerprint(plain, "train", 4) != fingerprint(plain, "test", 4)
    assert first == fingerprint(sampler_with(), "train", 3)
    assert first != fingerprint(sampler_with(seed=1), "train", 3)


@pytest.mark.parametrize("source", ["procedural", "assets"])
def test_everyone_is_dressed(source, request):
    """No ray toward the groin or the nipples meets skin first."""
    folders = (request.getfixturevalue("assets"),) if source == "assets" else ()
    view = 'camera = {frontal = 0, yaw_degrees = 0, framings = "whole", pitch_degrees = 0}'
    sampler = sampler_with(
        f'{ALONE}{view}\npose.kinds = "a_pose"\nclothes.bare_chested = 0', assets=folders
    )
    x, y, _ = mean_skin().vertices.T
    private = (nipple_distances() < 0.012) | (
        (np.abs(x) < 0.02) & (np.abs(y - CROTCH - 0.03) < 0.02)
    )
    for index in range(10):
        sample = sampler.draw("train", index)
        camera, surfaces = sample.view.camera, sample.person.surfaces
        points = transform(camera.camera_from_world, sample.person.vertices[:13380][private])
        column, row = project(points, camera.intrinsics).astype(int).T
        clothes = [each for each in surfaces if each.name != "skin"]
        assert (surface_maps([clothes, surfaces[:1]], camera)["instance"][row, column] == 1).all()


def test_people_span_builds_ages_and_tones(plain):
    people = [_draw_build(Rng(seed), Settings().people, plain.base_body)[0] for seed in range(300)]
    tones = np.histogram([each.skin_tone for each in people], 5, (0, 1))[0]
    assert tones.min() > 35
    assert 0.35 < np.mean([each.male for each in people]) < 0.6
    assert np.percentile([each.weight for each in people], 5) < 0.45
    assert np.percentile([each.weight for each in people], 95) > 1.1
    assert min(each.age for each in people) < 0.05 and max(each.age for each in people) > 0.9


def test_arms_swing_out_of_a_heavy_trunk(plain):
    heavy, model = replace(Settings().people, weight=(1.5, 2)), plain.base_body.model
    shape = _draw_build(Rng(0), heavy, plain.base_body)[1]
    probe, normals = plain.base_body.probe(shape)
    bone = model.weights.argmax(1)
    trunk, hands = np.isin(bone, (0, 1, 2, 3, 6, 9)), bone >= JOINT["left_index1"]

    def deepest(params):
        vertices = pose_body(model, replace(params, shape=shape)).vertices
        wall = cKDTree(vertices[trunk]).query(vertices[hands])[1]
        outward = vertex_normals(vertices, model.faces)[trunk][wall]
        return ((vertices[trunk][wall] - vertices[hands]) * outward).sum(1).max()

    params = BodyParams.t_pose()
    assert not with_limbs_clear(probe, normals, params).pose_rotvecs.any()
    params.pose_rotvecs[[JOINT["left_shoulder"], JOINT["right_shoulder"]], 2] = -1.7, 1.7
    assert deepest(params) > 0.05
    assert deepest(with_limbs_clear(probe, normals, params)) < 0.01


@given(SEEDS)
def test_the_papers_camera_has_its_ranges(person, seed):
    camera = draw_viewpoint(
        Rng(seed), load_settings("facsimile").camera, person, (720, 960)
    ).camera
    assert camera.intrinsics.tolist() == [[720, 0, 360], [0, 720, 480], [0, 0, 1]]
    to_opengl = np.diag([1, -1, -1, 1]) @ camera.camera_from_world
    y, x, z = Rotation.from_matrix(to_opengl[:3, :3]).as_euler("yxz", degrees=True)
    assert -9 <= x <= 35 and abs(y) <= 7 and abs(z) <= 2
    x, y, z = transform(to_opengl, person.joints[0]) - (0, -0.22, 0.03)
    assert abs(x) <= 0.5 and 0 <= y <= 0.4 and -2.2 <= z <= -1.5


@given(
    SEEDS,
    st.sampled_from(["whole", "legless", "headless", "torso"]),
    st.sampled_from([(384, 512), (640, 360)]),
)
def test_framings_show_what_they_say(person, seed, framing, size):
    ranges = replace(Settings().camera, framings={framing: 1})
    view = draw_viewpoint(Rng(seed), ranges, person, size)
    camera = view.camera
    pixels = project(transform(camera.camera_from_world, person.vertices), camera.intrinsics)
    inside = ((pixels >= 0) & (pixels < size)).all(1)
    crown, soles = person.vertices[:, 1].argmax(), person.vertices[:, 1] < 0.05
    assert inside.all() if framing == "whole" else 0.02 < inside.mean() < 1
    assert not (framing in ("headless", "torso") and inside[crown])
    assert not (framing in ("legless", "torso") and inside[soles].all())
    assert 20 <= round(camera.intrinsics[0, 0] * 43.27 / np.hypot(*size), 6) <= 135
    assert view.position[1] >= 0.2


def test_pitch_and_roll_are_the_cameras():
    sampler = sampler_with("camera = {pitch_degrees = 20, roll_degrees = 10}")
    labels = truth(sampler.draw("train", 0), sampler.base_body)
    assert np.allclose(np.degrees([labels["pitch"], labels["roll"]]), (20, 10))


def test_bystanders_bags_and_occluders_stay_out_of_the_mask():
    sampler = sampler_with(
        'people.bystanders = 1\nclothes.bag = 1\nstage.occluder = 1\ncamera.framings = "whole"'
    )
    seen = set()
    for index in range(4):
        labels = truth(sampler.draw("train", index), sampler.base_body)
        instance = labels["instance"]
        seen |= set(np.unique(instance))
        assert np.array_equal(labels["mask"], np.where(instance > 2, 0, instance))
        assert (instance == 1).sum() > 0.4 * labels["mask_unoccluded"].sum()
        assert labels["bystander_joints"].shape[1:] == (55, 3)
    assert seen >= {0, 1, 2, 3, 4}


def test_held_out_samples_share_no_design_or_hdri_with_training(plain):
    train, validation, test = (
        {name for index in range(4) for name in plain.draw(split, index).assets}
        for split in ("train", "validation", "test")
    )
    assert not (train & validation or train & test or validation & test)
    assert any(name.startswith("blender/") for name in test)
    assert {name.split("/")[1] for name in train if name.startswith("procedural")} <= set(DESIGNS)


def test_the_users_texture_displacement_and_background_are_used(tmp_path, write_png):
    write_png(tmp_path / "textures" / "scan.PNG", np.full((8, 8, 3), (30, 60, 200), np.uint8))
    write_png(tmp_path / "heights" / "scan.png", np.full((8, 8), 65535, np.uint16))
    write_png(tmp_path / "photos" / "red.png", np.full((30, 90, 3), (255, 0, 0), np.uint8))
    folders = {"textures": tmp_path / "textures", "backgrounds": tmp_path / "photos"}
    sampler = sampler_with(
        "people.displacement_metres = 0.01",
        "facsimile",
        displacements=tmp_path / "heights",
        **folders,
    )
    sample = sampler.draw("train", 0)
    labels = truth(sample, sampler.base_body)
    assert (labels["albedo_back"][labels["mask"] == 1] == (30, 60, 200)).all()
    skin = slice(0, 13380)
    lifted = np.linalg.norm(
        sample.person.surfaces[0].vertices[skin] - sample.person.vertices[skin], axis=1
    )
    assert abs(np.median(lifted) - 0.01) < 2e-4
    assert np.allclose(sample.lighting.photo, (1, 0, 0), atol=0.01)
    assert sample.lighting.panorama[..., 0].mean() > 100 * sample.lighting.panorama[..., 1].mean()
    assert (labels["pose_kind"], labels["clothes_style"]) == ("a_pose", "texture")


def test_smplx_wears_the_same_clothes(tmp_path):
    path = write_stand_in(tmp_path / "SMPLX_NEUTRAL.npz")
    sampler, model = sampler_with(ALONE + "camera.fill = 0.95", body=path), load_smplx(path)
    for index in range(3):
        sample = sampler.draw("train", index)
        labels = truth(sample, sampler.base_body)
        keys = ("pose_rotvecs", "shape", "expression", "translation")
        body = pose_body(model, BodyParams(*(labels[key] for key in keys)))
        assert np.abs(body.vertices - sample.person.vertices).max() < 1e-4
        assert labels["body_kind"] == "smplx" and labels["shape"].std() > 0.1
        bare, dressed = labels["body_part"] > 0, labels["mask"] == 1
        assert dressed[bare].mean() > 0.99 and bare[dressed].mean() > 0.55


def test_warm_lamps_are_red_and_cold_ones_blue():
    def colour(kelvin):
        return Lamp("point", np.zeros(3), np.zeros(3), 0, (1, 1), kelvin, 1, 1).colour

    assert np.allclose(colour(6500), 1)
    assert (np.diff(colour(3000)) < 0).all() and (np.diff(colour(9000)) > 0).all()


@given(SEEDS)
def test_refining_and_cutting_keep_the_surface_whole(seed):
    rng = np.random.default_rng(seed)
    vertices, faces = rounded_hull(rng.normal(0, 0.1, (5, 3)), 0.05, rings=6)
    area = np.linalg.norm(face_normals(vertices, faces), axis=1).sum()
    fine = refine(vertices, faces, vertices[faces], rng.uniform(0.03, 0.2))
    points = fine.linear(vertices)
    assert np.allclose(points[fine.faces], fine.corner_values)
    assert len(boundary_of(fine.faces)[0]) == len(boundary_of(faces)[0])
    field = vertices @ rng.normal(size=3) - 1e-9
    halves = [clip(vertices, faces, sign * field) for sign in (1, -1)]
    assert np.isclose(
        sum(np.linalg.norm(face_normals(*each), axis=1).sum() for each in halves), area
    )
