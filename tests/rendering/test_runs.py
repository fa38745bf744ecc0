"""The command as users run it, at a tiny size, with real Blender processes."""

import io
import json
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from PIL import Image

from bodycast_core.errors import BodycastError
from bodycast_core.geometry.camera import intrinsics_from_focal_mm
from made_samples import write_vest
from synth_renderer.cli import main
from synth_renderer.plan import Plan
from synth_renderer.runs.dataset import Dataset
from synth_renderer.runs.processes import SCRIPT

COUNT = 6
TINY = ["--size", "48x64", "--seed", "5"]
COMMAND = [sys.executable, "-m", "synth_renderer"]


def render(folder, count, *options):
    return main(["-o", str(folder), "--count", str(count), *TINY, *map(str, options)])


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for kind in ("photos", "truth")
        for path in folder.glob(f"{kind}/*")
    }


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("truth/*")}


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference") / "a data set é"
    assert render(folder, COUNT, "--validation", 1, "--test", 1) == 0
    return folder


def test_a_dataset_is_a_scored_set_with_a_manifest_and_a_contact_sheet(reference):
    assert len(contents(reference)) == 2 * COUNT
    assert len(contents(reference / "validation")) == len(contents(reference / "test")) == 2
    manifest = json.loads((reference / "manifest.json").read_text())
    assert manifest["rendered"] == {"train": COUNT, "validation": 1, "test": 1}
    assert all(
        "CC0" in entry["credit"] and len(entry) == 2 for entry in manifest["assets_used"].values()
    )
    assert Image.open(reference / "contact_sheet.jpg").size == (3 * 48, 3 * 64)
    for path in reference.glob("truth/*"):
        truth, photo = dict(np.load(path)), Image.open(reference / "photos" / f"{path.stem}.jpg")
        assert np.array(photo).shape == truth["normal_back"].shape == (64, 48, 3)
        assert np.array(photo)[truth["mask"] == 1].std() > 3
        focal_mm = photo.getexif().get_ifd(0x8769).get(0xA405)
        if focal_mm:
            assert np.allclose(intrinsics_from_focal_mm(focal_mm, 48, 64), truth["intrinsics"])
        else:
            assert truth["intrinsics"][1, 2] != 32


def test_the_scorer_reads_it(reference, shared, tmp_path):
    for path in reference.glob("truth/*"):
        truth, folder = np.load(path), tmp_path / path.stem
        folder.mkdir()
        depths = {key: truth[key] / 1e4 for key in ("depth_front", "depth_back")}
        same = {key: truth[key] for key in ("intrinsics", "joints")}
        np.savez(folder / "result.npz", keypoints=truth["keypoints"][:, :2], **same, **depths)
        Image.fromarray(truth["mask"] == 1).save(folder / "mask.png")
    command = [sys.executable, shared / "tools" / "score.py", reference, tmp_path]
    scores = json.loads(subprocess.check_output(command))
    assert scores["found"] == scores["mask_iou"] == scores["scan_covered"] == 1
    assert scores["joints_mm"] == scores["keypoint_percent"] == scores["scan_surface_mm"] == 0


def test_a_killed_run_resumes_with_nothing_lost_or_redone(reference, tmp_path):
    arguments = ["-o", tmp_path, "--count", str(COUNT - 1), *TINY, "--workers", "1"]
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as run:
        wait_until(lambda: stamps(tmp_path))
        workers = psutil.Process(run.pid).children()
        run.kill()
        assert "about" in run.stderr.readline()  # the cost comes first
    wait_until(
        lambda: not any(each.is_running() and each.status() != "zombie" for each in workers)
    )
    before = stamps(tmp_path)
    assert workers and len(before) < COUNT - 1
    (tmp_path / ".partial" / "photos-000004.jpg.cut").write_bytes(b"half")

    assert render(tmp_path, COUNT) == 0  # and extends it
    assert before.items() <= stamps(tmp_path).items()
    assert contents(tmp_path) == contents(reference)
    assert not list(tmp_path.glob(".partial/*"))


def test_a_run_that_the_addon_started_ends_with_it(tmp_path):
    arguments = ["-o", tmp_path, "--count", "500", *TINY, "--workers", "1", "--exit-with-stdin"]
    with subprocess.Popen([*COMMAND, *arguments], stdin=subprocess.PIPE) as run:
        wait_until(lambda: stamps(tmp_path))
        (worker,) = psutil.Process(run.pid).children()
        if sys.platform == "linux":  # Blender's threads may use every core
            cores = {frozenset(os.sched_getaffinity(each.id)) for each in worker.threads()}
            assert frozenset([min(os.sched_getaffinity(0))]) not in cores or len(cores) == 1
    assert len(stamps(tmp_path)) < 500
    wait_until(lambda: not worker.is_running() or worker.status() == "zombie")


def test_other_subjects_are_refused_since_they_move_assets_between_splits(tmp_path):
    write_vest(tmp_path / "assets")
    plan, counts = Plan(assets=(tmp_path / "assets",)), {"train": 1, "validation": 0, "test": 0}
    Dataset(tmp_path / "data", plan, counts).write_manifest()
    (tmp_path / "assets" / "index.csv").write_text("file,author\nvest.mhclo,A maker")
    Dataset(tmp_path / "data", plan, counts)
    (tmp_path / "assets" / "index.csv").write_text("file,subject\nvest.mhclo,another")
    with pytest.raises(BodycastError, match="other subjects"):
        Dataset(tmp_path / "data", plan, counts)


def test_a_crashed_blender_is_replaced(reference, tmp_path):
    arguments = ["-o", tmp_path, "--count", "3", *TINY, "--workers", "1"]
    with subprocess.Popen([*COMMAND, *arguments]) as run:
        wait_until(lambda: stamps(tmp_path))
        psutil.Process(run.pid).children()[0].kill()
    assert run.returncode == 0
    assert (
        len(contents(tmp_path)) == 6 and contents(tmp_path).items() <= contents(reference).items()
    )


@pytest.mark.parametrize(
    ("count", "change", "cause"),
    [
        (COUNT, ["--seed", "6"], "seed = 5, not 6"),
        (COUNT, ["--size", "64x64"], "size = 48x64"),
        (COUNT, ["--preset", "facsimile"], "camera.rigs"),
        (COUNT, ["--assets", "ASSETS"], "other assets"),
        (COUNT - 1, [], "6 train samples, not 5"),
    ],
)
def test_any_other_change_is_refused(reference, tmp_path, capsys, count, change, cause):
    write_vest(tmp_path)
    before = contents(reference), (reference / "manifest.json").read_bytes()
    change = [tmp_path if word == "ASSETS" else word for word in change]
    assert render(reference, count, "--validation", 1, "--test", 1, *change) == 2
    assert cause in capsys.readouterr().err
    assert before == (contents(reference), (reference / "manifest.json").read_bytes())


def test_shards_merge_into_the_same_dataset_and_strangers_are_noticed(reference, tmp_path, capsys):
    first, second = tmp_path / "first", tmp_path / "second"
    assert render(first, 4, "--shard", "1/2", "--workers", 1) == 0
    assert render(second, 4, "--shard", "2/2", "--workers", 1) == 0
    assert not contents(first).keys() & contents(second).keys()
    shutil.copytree(second, first, dirs_exist_ok=True)
    before = stamps(first)
    assert render(first, 4) == 0
    assert stamps(first) == before and contents(first).items() <= contents(reference).items()
    assert json.loads((first / "manifest.json").read_text())["rendered"]["train"] == 4

    stranger = first / "truth" / "000001.npz"
    np.savez(stranger, **dict(np.load(stranger)) | {"dataset": "another"})
    assert render(first, 4) == 1
    assert "000001.npz was rendered with other settings" in capsys.readouterr().err


def test_a_broken_asset_is_named_once_and_the_others_are_credited(tmp_path, capsys):
    assets, folder, config = tmp_path / "assets", tmp_path / "data", tmp_path / "assets.toml"
    write_vest(assets / "clothes" / "good", "good")
    write_vest(assets / "clothes" / "bad", "bad").write_text("verts 0\n1 2 3")
    (assets / "index.csv").write_text("file,author,licence\nclothes/good/good.mhclo,A maker,CC-BY")
    (assets / "SOURCE.md").write_text("Made for a test.")
    config.write_text("clothes.procedural = 0\npeople.male = 0")
    for count in (2, 3):
        assert render(folder, count, "--assets", assets, "--config", config) == 0
    assert capsys.readouterr().err.count("clothes/bad/bad.mhclo") == 1
    manifest = json.loads((folder / "manifest.json").read_text())
    assert list(manifest["skipped_assets"]) == ["clothes/bad/bad.mhclo"]
    assert manifest["assets_used"]["clothes/good/good.mhclo"]["credit"] == "A maker, CC-BY"
    assert manifest["notices"] == {"SOURCE.md": "Made for a test."}


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--assets", "absent"], 2, "does not exist"),
        (["--backgrounds", "."], 2, "holds no backgrounds"),
        (["--displacements", "."], 2, "--textures"),
        (["--body", "absent.npz"], 2, "absent.npz"),
        (["--config", "absent.toml"], 2, "absent.toml"),
        (["--size", "9000x9000"], 2, "4096"),
        (["--blender", "./absent"], 1, "Cannot start"),
        (["--count", "1000000", "--size", "4096x4096"], 1, "not enough room"),
    ],
)
def test_mistakes_are_named_and_leave_nothing(
    tmp_path, monkeypatch, capsys, options, status, cause
):
    monkeypatch.chdir(tmp_path)
    assert render("data", 1, *options) == status
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_someone_elses_folder_is_left_alone(tmp_path, capsys):
    (tmp_path / "thesis.txt").write_text("mine")
    assert render(tmp_path, 1) == 2
    assert "not a dataset" in capsys.readouterr().err


def test_a_cluster_survives_a_killed_worker(reference, tmp_path):
    distributed = pytest.importorskip("dask.distributed")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        address = cluster.scheduler_address
        join = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            address,
            "--host",
            "127.0.0.1",
        ]
        join += [
            "--nthreads",
            "1",
            "--no-nanny",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        workers = [subprocess.Popen(join, **quiet) for _ in range(2)]
        try:
            cluster.wait_for_workers(2)
            arguments = ["-o", tmp_path, "--count", str(COUNT), *TINY, "--scheduler", address]
            with subprocess.Popen([*COMMAND, *arguments]) as run:
                wait_until(lambda: stamps(tmp_path))
                assert all(psutil.Process(worker.pid).children() for worker in workers)
                workers[0].kill()
                assert len(stamps(tmp_path)) < COUNT
            assert run.returncode == 0
            assert not psutil.Process(workers[1].pid).children()
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert contents(tmp_path) == contents(reference)


@pytest.mark.parametrize("entry", ["script", "option"])
def test_a_blender_executable_gives_the_same_sample(reference, tmp_path, entry):
    blender = os.environ.get("BODYCAST_TEST_BLENDER") or shutil.which("blender")
    if not blender:
        pytest.skip("needs blender on PATH, or an executable named by BODYCAST_TEST_BLENDER")
    if entry == "script":
        arguments = ["-o", tmp_path, "--count", "1", *TINY]
        subprocess.run(
            [blender, "-b", "-P", SCRIPT, "--", *arguments], check=True, cwd=SCRIPT.parent
        )
    else:
        assert render(tmp_path, 1, "--blender", blender) == 0
    ours, theirs = (np.load(each / "truth" / "000000.npz") for each in (reference, tmp_path))
    assert ours["assets"].tolist() == theirs["assets"].tolist()
    assert np.allclose(ours["joints"], theirs["joints"], atol=1e-4)
    assert (ours["mask"] != theirs["mask"]).sum() <= 2
    photos = [
        np.array(Image.open(each / "photos" / "000000.jpg"), float)
        for each in (reference, tmp_path)
    ]
    assert np.abs(photos[0] - photos[1]).mean() < 8


def test_two_folders_notices_of_one_name_are_both_kept(tmp_path):
    licences = {"a": "CC0", "b": "CC-BY"}
    for name, licence in licences.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "LICENSE.txt").write_text(licence)
        for clip in ("walk", "run"):
            (tmp_path / name / f"{name}_{clip}.bvh").touch()
    plan = Plan(assets=(tmp_path / "a", tmp_path / "b"))
    dataset = Dataset(tmp_path / "set", plan, {"train": 1, "validation": 0, "test": 0})
    names = [asset.name for asset in plan.find_assets()]
    np.savez(truth := io.BytesIO(), dataset=dataset.digest, assets=names)
    dataset.write(("train", 0), b"", truth.getvalue())
    dataset.take_stock()
    manifest = json.loads((tmp_path / "set" / "manifest.json").read_text())
    assert len(manifest["notices"]) == 2
    for name in names:
        assert manifest["notices"][manifest["assets_used"][name]["notice"]] == licences[name[0]]
