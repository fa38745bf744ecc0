"""`bodycast train`, on real renders."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from bodycast.cli import main
from bodycast.networks.loading import load_networks
from bodycast.networks.weights import SHIPPED, read_tensors, read_weights, write_tensors
from bodycast.perception.inference import perceive_person
from bodycast.scanning import maps as inference
from bodycast_core.body.open_body import open_body
from gpus import GPUS

SMALL = ["--batch", "1", "--window", "32", "--warm-up", "1", "--device", "cpu"]
TINY_PAPER = [
    *("--preset", "facsimile", "--width", "4", "--blocks", "1", "--scales", "2"),
    *("--frame-width", "48", "--frame-height", "64", "--window", "32", "--critic-width", "4"),
    *("--device", "cpu"),
]


def train(dataset, run, *options):
    return main(["train", str(dataset), "-o", str(run), *map(str, options)])


def checkpoint(run):
    tensors, notes = read_tensors(run / "checkpoint.safetensors")
    return tensors, json.loads(notes["position"])


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    threads = ["--threads", str(torch.get_num_threads())]
    return [*SMALL, *threads, "--cache", str(tmp_path_factory.mktemp("cache")), "--steps", "10"]


@pytest.fixture(scope="module")
def finished(dataset, options, tmp_path_factory):
    run = tmp_path_factory.mktemp("run")
    assert train(dataset, run, *options) == 0
    return run


def test_a_run_leaves_curves_pictures_and_scores(finished):
    board = EventAccumulator(str(finished / "tensorboard")).Reload()
    terms = ("mask", "depth", "depth_normals", "normals_perceptual", "gan", "matching", "build")
    assert {f"loss/{name}" for name in terms} <= set(board.Tags()["scalars"])
    assert board.Tags()["images"] == ["validation/0"]
    scores = json.loads((finished / "validation.jsonl").read_text())
    assert scores["step"] == 10 and np.isfinite(list(scores.values())).all()


def test_the_tensorboard_command_reads_a_run(finished):
    command = [sys.executable, "-m", "tensorboard.main", "--inspect", "--logdir", finished]
    assert "loss/depth" in subprocess.check_output(command, text=True)


def test_a_killed_run_resumes_to_the_very_same_weights(dataset, options, finished, tmp_path):
    command = [sys.executable, "-m", "bodycast", "train", dataset, "-o", tmp_path, *options]
    with subprocess.Popen([*command, "--save-every", "2"]) as process:
        while process.poll() is None and not (tmp_path / "checkpoint.safetensors").exists():
            time.sleep(0.01)
        process.kill()
    assert checkpoint(tmp_path)[1]["step"] < 10
    assert train(dataset, tmp_path, "--device", "cpu") == 0  # the recipe is the run's own
    torch.testing.assert_close(checkpoint(tmp_path)[0], checkpoint(finished)[0], rtol=0, atol=0)


@pytest.mark.parametrize("device", GPUS)
def test_a_gpu_trains_resumes_and_validates_as_the_cpu_does(dataset, tmp_path, device):
    # Each device draws its own dropout, so the rates are 0 and the scores are the shipped ones'.
    options = ["--batch", 2, "--start", SHIPPED, "--muon-rate", 0, "--adam-rate", 0]
    scores = []
    for name in ("cpu", device):
        for steps in (1, 2):
            assert (
                train(dataset, tmp_path / name, *options, "--device", name, "--steps", steps) == 0
            )
        lines = (tmp_path / name / "validation.jsonl").read_text().splitlines()
        scores.append(json.loads(lines[-1]))
    for figure in ("mask_iou", "depth_mm", "normal_front_deg", "albedo_front_error", "relief_mm"):
        assert scores[1][figure] == pytest.approx(scores[0][figure], rel=0.1), figure


def test_training_lowers_the_errors(dataset, options, finished, tmp_path):
    seen = shutil.copytree(dataset, tmp_path / "seen", ignore=shutil.ignore_patterns("validation"))
    shutil.copytree(dataset, seen / "validation")
    run = tmp_path / "run"
    assert train(seen, run, *options, "--steps", 30, "--validate-every", 29) == 0
    assert train(seen, tmp_path / "start", *options, "--steps", 1) == 0
    before, after = (
        json.loads((each / "validation.jsonl").read_text().splitlines()[-1])
        for each in (tmp_path / "start", run)
    )
    assert after["mask_iou"] > max(before["mask_iou"], 0.7)
    for name in ("normal_front_deg", "normal_back_deg", "coordinates_mm", "keypoints_px"):
        assert after[name] < 0.9 * before[name], name


def test_samples_that_arrive_join_the_next_epoch(dataset, tmp_path):
    growing = shutil.copytree(
        dataset, tmp_path / "set", ignore=shutil.ignore_patterns("000003.jpg")
    )
    assert train(growing, tmp_path / "run", *TINY_PAPER, "--steps", 2) == 0
    shutil.copy(dataset / "photos/000003.jpg", growing / "photos")
    for steps, count in ((3, 3), (4, 4)):
        assert train(growing, tmp_path / "run", "--steps", steps) == 0
        assert len(checkpoint(tmp_path / "run")[1]["names"]) == count


def test_a_run_goes_on_without_a_sample_that_was_deleted_in_its_epoch(dataset, tmp_path):
    copy = shutil.copytree(dataset, tmp_path / "set", ignore=shutil.ignore_patterns("validation"))
    assert train(copy, tmp_path / "run", *TINY_PAPER, "--steps", 1) == 0
    (copy / "truth/000001.npz").unlink()
    assert train(copy, tmp_path / "run", "--steps", 2) == 0
    assert checkpoint(tmp_path / "run")[1]["names"] == ["0/000000", "0/000002", "0/000003"]


def train_in_two_processes(dataset, run, *options):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    torchrun += ["--master-addr", "127.0.0.1", "--master-port", str(port)]
    command = ["-m", "--", "bodycast", "train", dataset, "-o", run, *options]
    loopback = {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
    subprocess.run([*torchrun, *command], check=True, timeout=300, env=os.environ | loopback)


def test_one_process_may_have_a_close_up_while_the_other_has_a_whole_person(dataset, tmp_path):
    options = [*SMALL, "--steps", "2", "--close-ups", "0.4", "--threads", "1"]
    train_in_two_processes(dataset, tmp_path, *options)
    tensors, position = checkpoint(tmp_path)
    steps = {int(each) for name, each in tensors.items() if name.endswith("/step")}
    assert position["batches_done"] in (0, 4) and 2 in steps


def test_two_processes_learn_what_one_does_from_both_batches(dataset, tmp_path):
    # Without windows, whose places are each process's own chance, nor losses that pool a batch.
    options = [*TINY_PAPER, "--window", "64", "--steps", "1", "--normal-weight", "0"]
    options += ["--depth-weight", "0", "--albedo-perceptual", "0", "--threads", "1"]
    train_in_two_processes(dataset, tmp_path / "two", *options)
    for batch in (1, 2):
        assert train(dataset, tmp_path / str(batch), *options[:-2], "--batch", batch) == 0

    def gradient(run):
        tensors = checkpoint(tmp_path / run)[0]
        names = [name for name in sorted(tensors) if name.startswith("adam/")]
        return torch.cat([tensors[name].flatten() for name in names if name.endswith("exp_avg")])

    together, alone = ((gradient("two") - gradient(run)).norm() for run in "21")
    assert together < 0.2 * alone
    assert checkpoint(tmp_path / "two")[1]["batches_done"] == 2


@pytest.mark.parametrize("kind", ["decoders", "generators"])
def test_a_runs_weights_make_a_scan(dataset, finished, tmp_path, kind):
    run = finished
    if kind == "generators":
        run = tmp_path
        assert train(dataset, run, *TINY_PAPER, "--steps", 1) == 0
    assert read_weights(run)[1].kind == kind
    rgb, truth = (
        np.array(Image.open(dataset / "photos/000000.jpg")),
        np.load(dataset / "truth/000000.npz"),
    )
    person, body = truth["mask"] == 1, open_body()
    vertices = body.template * (1, -1, -1) + truth["joints"][0]
    networks = load_networks(run, "cpu")
    perception = perceive_person(rgb, (0, 0, 96, 128), networks.decoders)
    mask = person * np.uint8(255)
    maps = inference.scan_maps(
        networks, perception, rgb, mask, truth["intrinsics"], vertices, body.faces
    )
    assert np.array_equal(maps.depth_front > 0, person)
    assert np.median(maps.depth_front[person]) == pytest.approx(truth["joints"][0, 2], abs=0.4)


@pytest.mark.parametrize(
    "row",
    ["--normal-weight 0", "--depth-weight 0", "--normal-perceptual 0", "--blur 0", "--scales 3"],
)
def test_the_papers_ablations_change_what_is_learned(dataset, tmp_path, row):
    for name, change in (("baseline", []), ("ablated", row.split())):
        assert (
            train(dataset, tmp_path / name, *TINY_PAPER, "--steps", 2, "--blur", 1, *change) == 0
        )
    first, second = (
        checkpoint(tmp_path / name)[0]["network.geometry_generator.head.weight"]
        for name in ("baseline", "ablated")
    )
    assert not torch.equal(first, second)


def test_bad_input_is_refused_with_its_cause(dataset, finished, tmp_path, capsys):
    before = (finished / "checkpoint.safetensors").read_bytes()
    (tmp_path / "file").write_text("not weights")
    for arguments, cause in (
        ((tmp_path, tmp_path / "run"), "holds no samples"),
        ((dataset, finished, *TINY_PAPER), "--network decoders, which cannot change"),
        (
            (dataset, tmp_path / "run", "--start", tmp_path / "file"),
            "not a weights.safetensors",
        ),
        ((dataset, tmp_path / "run", *TINY_PAPER, "--start", finished), "another network"),
        ((dataset, tmp_path / "file"), "Cannot use"),
    ):
        assert train(*arguments) == 1
        assert cause in capsys.readouterr().err
    for wrong in ("--steps 0", "--blur nan", "--window 98", "--save-every 0"):
        with pytest.raises(SystemExit, match="2"):
            train(dataset, tmp_path / "run", *wrong.split())
        assert wrong.split()[0] in capsys.readouterr().err.splitlines()[-1]
    assert (finished / "checkpoint.safetensors").read_bytes() == before
    assert not (tmp_path / "run").exists()


def test_a_dataset_of_the_first_release_trains_beside_a_new_one(dataset, fixtures, tmp_path):
    first = fixtures / "dataset"
    arguments = [first, dataset, "-o", tmp_path, *SMALL, "--steps", 4]
    assert main(["train", *map(str, arguments)]) == 0
    assert {name[0] for name in checkpoint(tmp_path)[1]["names"]} == {"0", "1"}


def test_without_parsing_labels_the_shipped_parser_is_kept(fixtures, tmp_path):
    assert train(fixtures / "dataset", tmp_path, *SMALL, "--steps", 3) == 0
    trained, shipped = (read_weights(each)[0] for each in (tmp_path, SHIPPED))
    torch.testing.assert_close(
        trained.parser.state_dict(), shipped.parser.state_dict(), rtol=0, atol=0
    )


def test_a_new_run_replaces_no_weights(dataset, tmp_path, capsys):
    (tmp_path / "weights.safetensors").write_text("mine")
    assert train(dataset, tmp_path, *SMALL, "--steps", 1) == 1
    assert "no run to resume" in capsys.readouterr().err
    assert (tmp_path / "weights.safetensors").read_text() == "mine"


def test_weights_without_a_parser_get_the_shipped_one(dataset, tmp_path):
    later = ("parser.", "orientation.", "finder.offsets.", "finder.beyond.")
    shipped, notes = read_tensors(SHIPPED)
    own = {name: 2 * each for name, each in shipped.items() if not name.startswith(later)}
    write_tensors(tmp_path / "weights.safetensors", own, notes)
    for name, each in read_weights(tmp_path)[0].state_dict().items():
        added = shipped[name] * (not name.startswith("finder."))
        assert torch.equal(each.half(), own.get(name, added)), name
