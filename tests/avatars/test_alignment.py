"""An exact scan of known clothes must give them back, unposed, on a mesh that moves well."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import ConvexHull, cKDTree

from bodycast.avatars.alignment import align
from bodycast.avatars.builder import make_avatar
from bodycast.evaluation.figures import depth_range
from bodycast.perception.keypoints import FACE
from bodycast.results import decode_view
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import EYE_VERTICES, landmark_vertices
from bodycast_core.body.skeleton import JOINT
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.camera import project, transform
from bodycast_core.smplx_file import load_smplx
from made_people import HEM_METRES, PADDING_METRES, SHIRT, SKIN, SKIRT, Person, corner_colours
from smplx_stand_in import write_stand_in


def overlap(avatar, scanned):
    camera, true = scanned.camera, scanned.scan.depth_front > 0
    vertices = transform(camera.camera_from_world, avatar.body.vertices)
    found = depth_range(vertices, avatar.model.faces, camera.intrinsics, true.shape)[0] > 0
    return (found & true).sum() / (found | true).sum()


def standoff(person, model):
    """Of each of the body's vertices from the bare body, in the T-pose."""
    rest = pose_body(model, BodyParams.t_pose()).vertices[: len(person.colours)]
    return cKDTree(person.rest.vertices).query(rest)[0]


def test_the_avatar_fills_the_outline_and_its_shirt_is_padded_all_round(person, scanned, avatar):
    assert overlap(avatar, scanned) > 0.96
    errors = np.abs(standoff(person, avatar.model) - PADDING_METRES)[person.shirt]
    assert np.median(errors) < 0.003
    assert np.quantile(errors, 0.9) < 0.01
    assert np.median(standoff(person, avatar.model)[person.trousers]) < 0.005


def test_fingers_eyes_skeleton_and_components_stay_the_models(person, avatar):
    model, bare, count = avatar.model, person.model, len(person.colours)
    moves = np.linalg.norm(model.template[:count] - bare.template, axis=1)
    assert moves[person.hands].max() < 1e-4
    assert moves[-len(EYE_VERTICES) :].max() < 2e-3
    assert np.array_equal(model.joint_template[:23], bare.joint_template[:23])
    assert np.array_equal(model.shape_basis[:, :count], bare.shape_basis)
    assert len(model.template) - count < 100  # teeth, and no skirt


def test_feet_are_shoes_with_flat_soles_and_no_gaps_between_toes(person, avatar):
    rest = pose_body(avatar.model, BodyParams.t_pose()).vertices[: len(person.colours)]
    x, y, z = (person.rest.vertices - person.rest.joints[JOINT["left_ankle"]]).T
    shoe = rest[(y < -0.03) & (np.abs(x) < 0.08)]
    cap = shoe[shoe[:, 2] > shoe[:, 2].max() - 0.06]
    planes = ConvexHull(cap).equations
    assert (cap @ planes[:, :3].T + planes[:, 3]).max(1).min() > -0.004
    arch = (np.abs(x) < 0.02) & (np.abs(z - 0.06) < 0.02) & (y < -0.05)
    assert np.median(rest[arch, 1]) < shoe[:, 1].min() + 0.001


def test_a_misplaced_leg_and_a_back_at_the_wrong_scale_are_mended(person, scanned):
    pose = person.params.pose_rotvecs.copy()
    pose[JOINT["left_hip"], 0] = 0.06  # the foot is 5 cm too far back
    scan = replace(scanned.scan, depth_back=1.2 * scanned.scan.depth_back)
    poor = replace(scanned, params=replace(person.params, pose_rotvecs=pose), scan=scan)
    alignment = align([decode_view(poor)])
    errors = np.abs(standoff(person, alignment.model) - PADDING_METRES)[person.shirt]
    assert np.median(errors) < 0.008
    ankles = alignment.stances[0].body.joints[[JOINT["left_ankle"], JOINT["right_ankle"]]]
    assert abs(ankles[0, 2] - ankles[1, 2]) < 0.015


def test_the_face_takes_the_proportions_of_the_photos_landmarks(scanned):
    found = scanned.found_keypoints.copy()
    mouth = found[FACE][48:]
    mouth[:, 0] += 0.25 * (mouth[:, 0] - mouth[:, 0].mean())
    alignment, camera = (
        align([decode_view(replace(scanned, found_keypoints=found))]),
        scanned.camera,
    )
    corners = [landmark_vertices()[f"face_{number}"] for number in (48, 54)]
    points = pose_body(alignment.model, alignment.stances[0].params).vertices[corners]
    pixels = project(transform(camera.camera_from_world, points), camera.intrinsics)
    assert np.ptp(pixels[:, 0]) == pytest.approx(np.ptp(mouth[[0, 6], 0]), rel=0.07)


@pytest.fixture(scope="module")
def skirted(person):
    wearer = Person(person.model, has_skirt=True)
    scanned = wearer.scanned()
    return wearer, scanned, make_avatar([decode_view(scanned)])


def test_a_skirt_keeps_its_outline_its_hem_and_its_colour(skirted):
    wearer, scanned, avatar = skirted
    assert overlap(avatar, scanned) > 0.955
    is_skirt = np.arange(len(avatar.model.template)) >= len(wearer.colours) + 100
    drop = avatar.body.joints[JOINT["left_hip"], 1] - avatar.body.vertices[is_skirt, 1].min()
    assert drop == pytest.approx(HEM_METRES, abs=0.03)
    colours = corner_colours(avatar)[is_skirt[avatar.model.faces]]
    assert (np.abs(colours - SKIRT).max(1) < 30).mean() > 0.85
    drops = wearer.rest.joints[JOINT["left_hip"], 1] - wearer.rest.vertices[:, 1]
    assert wearer.share(avatar, wearer.trousers & (drops > HEM_METRES), SKIN) > 0.95


def test_a_stride_stretches_a_skirt_without_tearing_it_or_baring_a_thigh(skirted):
    wearer, _, avatar = skirted
    model, pose = avatar.model, np.zeros((55, 3))
    pose[[JOINT["left_hip"], JOINT["right_hip"], JOINT["right_knee"]], 0] = -0.5, 0.3, 0.5
    still, striding = (
        pose_body(model, replace(avatar.params, pose_rotvecs=each)).vertices
        for each in (0 * pose, pose)
    )
    faces = model.faces[(model.faces >= len(wearer.colours) + 100).all(1)]
    before, after = (
        np.linalg.norm(v[faces[:, 0]] - v[faces[:, 2]], axis=1) for v in (still, striding)
    )
    assert (after - before).max() < 0.06
    assert np.allclose(model.weights.sum(1), 1, atol=1e-5)
    assert (model.weights > 0).sum(1).max() <= 4
    drops = wearer.rest.joints[JOINT["left_hip"], 1] - wearer.rest.vertices[:, 1]
    thighs = np.flatnonzero((drops > 0.05) & (drops < HEM_METRES - 0.12) & wearer.trousers)
    intrinsics = np.array([[900.0, 0, 150], [0, 900, 0], [0, 0, 1]])
    seen = striding * (1, -1, -1) + (0, 1.2, 3)
    skirt = depth_range(seen, faces, intrinsics, (300, 300))
    columns, rows = project(seen[thighs], intrinsics).astype(int).T
    front, back = skirt[:, rows, columns]
    assert ((front < seen[thighs, 2]) & (seen[thighs, 2] < back)).mean() > 0.97


def test_an_smplx_body_is_dressed_too_and_keeps_its_vertex_order(tmp_path):
    write_stand_in(tmp_path / "SMPLX_NEUTRAL.npz")
    person = Person(load_smplx(tmp_path, "neutral"), has_skirt=True)
    scanned = person.scanned()
    avatar = make_avatar([decode_view(scanned)])
    assert np.array_equal(avatar.model.faces[: len(person.model.faces)], person.model.faces)
    assert avatar.model.corrective_basis.shape == (486, *avatar.model.template.shape)
    assert overlap(avatar, scanned) > 0.95
    assert person.share(avatar, person.shirt & person.back, SHIRT) > 0.95


def test_what_is_no_scan_or_no_atlas_size_is_refused(scanned):
    for results, size in (([], None), ([decode_view(scanned)], 1000)):
        with pytest.raises(BodycastError, match=r"scan|atlas"):
            make_avatar(results, atlas_size=size)
