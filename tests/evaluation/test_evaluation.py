import json
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest

import bodycast
from bodycast.cli import main
from bodycast.evaluation.figures import albedo_error, aligned_distance, mean_angle, overlap, score
from bodycast.evaluation.mesh_distance import distances_to_truth, mesh_distances
from bodycast.photo import encode_png, truth_files
from bodycast_core.body.model import BodyParams, pose_body
from bodycast_core.body.open_body import open_body
from bodycast_core.errors import BodycastError
from bodycast_core.geometry.rotations import rotvecs_to_matrices
from made_results import made_result
from made_scans import body_maps, with_scan


def truth_of(result, **traits):
    maps, model = body_maps(result), result.model
    return {
        **vars(maps),
        "mask": maps.mask // 255,
        "depth_front": np.rint(1e4 * maps.depth_front).astype(np.uint32),
        "depth_back": np.rint(1e4 * maps.depth_back).astype(np.uint32),
        "intrinsics": result.camera.intrinsics,
        "limb_joints": result.joints_camera[[16, 17, 18, 19, 20, 21, 1, 2, 4, 5, 7, 8]],
        **asdict(result.params),
        "body_gender": np.array(model.gender),
        "body_digest": np.array(model.digest),
        **traits,
    }


def disturbed(result, amount):
    rng, params = np.random.default_rng(5), result.params
    pose = params.pose_rotvecs + rng.normal(0, 0.04 * amount, (55, 3))
    shape = params.shape + rng.normal(0, 0.7 * amount, len(params.shape))
    return replace(result, params=replace(params, pose_rotvecs=pose, shape=shape))


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """A test split of three people, and results: one exact, one a little off, one missing."""
    folder = tmp_path_factory.mktemp("набор $1")
    (folder / "test" / "truth").mkdir(parents=True)
    for seed, (tone, weight) in enumerate(((0.1, 0.5), (0.9, 0.5), (0.9, 1.4))):
        result = made_result(seed)
        truth = truth_of(result, skin_tone=tone, weight=weight)
        np.savez(folder / "test" / "truth" / f"{seed}.npz", **truth)
        if seed < 2:
            result = with_scan(disturbed(result, seed))
            noise = np.random.default_rng(0).integers(-40, 30, truth["albedo_back"].shape)
            albedo = encode_png(
                (0.8 * truth["albedo_back"] + seed * noise).clip(0).astype(np.uint8)
            )
            result = replace(result, scan=replace(result.scan, albedo_back_png=albedo))
            bodycast.save(result, folder / "out" / str(seed))
    return folder


def evaluate(dataset, *arguments):
    return main(["evaluate", *map(str, (dataset, "--results", dataset / "out", *arguments))])


def test_each_figure_on_a_case_worked_by_hand():
    assert overlap(np.array([1, 1, 0, 1, 0], bool), np.array([1, 0, 1, 2, 0])) == 1 / 3
    up, right = np.array([[[128, 255, 128]], [[255, 128, 128]]], np.uint8)
    assert mean_angle(up, right) == pytest.approx(90, abs=0.5)
    grey = np.array([[100, 100, 100]], np.uint8)
    assert albedo_error(grey // 2, grey) < 1.6
    assert albedo_error(grey, np.array([[70, 100, 130]], np.uint8)) == pytest.approx(20)
    points = np.random.default_rng(0).normal(size=(50, 3))
    assert aligned_distance(3 * points @ rotvecs_to_matrices(np.ones(3)) + 7, points) < 1e-7
    assert aligned_distance(-points, points) > 0.5


def test_the_report_has_each_photo_and_each_group(dataset, tmp_path, capsys):
    assert evaluate(dataset, "-o", tmp_path / "report.json") == 0
    report, said = json.loads((tmp_path / "report.json").read_text()), capsys.readouterr()
    exact, off, missing = report["photos"].values()
    assert exact["mask_iou"] == exact["scan_covered"] == 1
    assert max(exact["scan_surface_mm"], exact["normal_back_deg"], exact["joints_mm"]) < 0.1
    assert exact["mesh_mm"] < 1.5 < 3 < off["mesh_mm"]
    assert missing == {"found": 0}
    means = report["means"]
    assert list(means) == ["all", "light skin", "dark skin", "average build", "heavy build"]
    assert means["dark skin"]["mask_iou"] == off["mask_iou"] / 2
    assert means["dark skin"]["joints_mm_of_some"] == off["joints_mm"]
    assert means["average build"]["joints_mm"] == (exact["joints_mm"] + off["joints_mm"]) / 2
    assert "dark skin" in said.out.splitlines()[0]
    assert said.err.startswith("2: result.npz cannot be read")


def test_the_figures_are_those_of_the_sets_own_scorer(dataset, shared, tmp_path):
    assert evaluate(dataset, "--no-mesh-distance", "-o", tmp_path / "report.json") == 0
    scorer = [sys.executable, shared / "tools" / "score.py", dataset / "test", dataset / "out"]
    theirs = json.loads(subprocess.run(scorer, capture_output=True, check=True).stdout)
    ours = json.loads((tmp_path / "report.json").read_text())["means"]["all"]
    assert len(ours) == 14
    assert ours == pytest.approx({name: theirs[name] for name in ours}, abs=0.005, rel=1e-3)


def test_the_papers_distance_forgives_scale_and_opt_pose_forgives_joints():
    model, true = open_body(), made_result().params
    bind = pose_body(model, BodyParams.t_pose(true.shape))
    same = replace(model, template=bind.bind_vertices, joint_template=bind.bind_joints)
    larger = replace(same, template=1.2 * same.template, joint_template=1.2 * same.joint_template)
    assert max(distances_to_truth(larger, model, true)) < 2e-4
    rotvecs = np.zeros((55, 3))
    rotvecs[[16, 18, 20, *range(25, 40)], 2] = 0.1  # the left arm is bound at another angle
    bent = replace(same, bind_rotations=rotvecs_to_matrices(rotvecs) @ same.bind_rotations)
    plain, posed = distances_to_truth(bent, model, true)
    assert posed < 0.4 * plain


def test_alignment_mends_a_poor_fit_and_opt_back_a_back_at_the_wrong_scale():
    result, model = made_result(), open_body()
    truth, scan = truth_of(result), with_scan(result).scan
    poor = replace(disturbed(result, 1), scan=scan)
    bind = pose_body(model, BodyParams.t_pose(poor.params.shape))
    unaligned = replace(model, template=bind.bind_vertices, joint_template=bind.bind_joints)
    before = 1000 * distances_to_truth(unaligned, model, result.params)[0]
    assert mesh_distances(poor, model, model, truth)["mesh_mm"] < 0.6 * before
    deep = replace(result, scan=replace(scan, depth_back=1.02 * scan.depth_back))
    figures = mesh_distances(deep, model, model, truth)
    assert figures["mesh_opt_back_mm"] < 0.4 * figures["mesh_mm"]


def test_a_count_takes_the_first_photos(dataset, capsys):
    assert evaluate(dataset, "--count", 1, "--split", "test", "--no-mesh-distance") == 0
    assert capsys.readouterr().out.splitlines()[1].split() == ["photos", "1", "1", "1"]


def test_a_partial_truth_gives_what_it_allows_and_one_of_another_size_is_refused():
    result = made_result()
    truth = truth_of(result)
    partial = {key: truth[key] for key in ("mask", "depth_front")}
    assert list(score(result, partial)) == ["mask_iou", "body_iou", "body_inside"]
    with pytest.raises(BodycastError, match="but its truth is"):
        score(result, {"mask": truth["mask"][::2, ::2]})


def test_a_truth_file_is_held_to_its_limit_and_hidden_files_are_not_samples(tmp_path, monkeypatch):
    (tmp_path / "truth").mkdir()
    np.savez_compressed(path := tmp_path / "truth" / "a.npz", mask=np.zeros(2_000_000, np.uint8))
    (tmp_path / "truth" / "._a.npz").write_text("macOS's")
    assert truth_files.truth_paths(tmp_path) == [path]
    with pytest.raises(BodycastError, match="lacks `joints`"):
        truth_files.read_truth(path, ["mask", "joints"])
    monkeypatch.setattr(truth_files, "MAX_BYTES", 10**6)
    with pytest.raises(BodycastError, match="more than 1 MB"):
        truth_files.read_truth(path)


def test_what_is_wrong_is_named_and_nothing_is_overwritten(dataset, tmp_path, capsys):
    (tmp_path / "mine.json").write_text("mine")
    (tmp_path / "bad" / "truth").mkdir(parents=True)
    (tmp_path / "bad" / "truth" / "a.npz").write_text("cut short")
    for arguments, cause in (
        ((dataset, "--split", "validation"), "has no validation samples"),
        ((dataset, "-o", tmp_path / "mine.json"), "exists already"),
        ((dataset, "--results", tmp_path / "gone"), "does not exist"),
        ((tmp_path,), "is no dataset"),
        ((tmp_path / "bad", "--kind", "fit"), "a.npz cannot be read"),
    ):
        assert main(["evaluate", *map(str, arguments)]) == 1
        assert cause in capsys.readouterr().err
    assert (tmp_path / "mine.json").read_text() == "mine"
    with pytest.raises(SystemExit, match="2"):
        evaluate(dataset, "--count", 0)
