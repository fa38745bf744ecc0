import threading
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from bodycast import pipeline
from bodycast.cli import main
from bodycast.cli.scheduling import process_each, workers_for
from bodycast.cli.workers import Workers
from bodycast.fitting.evidence import Subject
from bodycast_core.errors import BodycastError
from bodycast_core.options import Options

INPUTS = [(Path(f"{number}.jpg"), str(number)) for number in range(6)]


@pytest.fixture(autouse=True)
def two_cores():
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    assert torch.get_num_threads() == 2
    torch.set_num_threads(threads)


def test_two_inputs_are_made_at_once_and_delivered_in_order(capsys):
    both, delivered = threading.Barrier(2, timeout=20), []

    def make(path, name, progress):
        both.wait()
        if name == "2":
            raise BodycastError("It shows nobody.")
        return int(name)

    status = process_each(INPUTS, make, lambda path, name, made: delivered.append(made), Workers())
    assert (status, delivered) == (1, [0, 1, 3, 4, 5])
    assert capsys.readouterr().err == "2.jpg: It shows nobody.\n"


def test_an_interrupt_stops_the_inputs_that_are_being_made():
    begun, finished = [], []

    def make(path, name, progress):
        begun.append(name)
        for _ in range(2000 * (name != "0")):
            progress("Fitting")
            time.sleep(0.01)
        finished.append(name)

    def deliver(path, name, made):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        process_each(INPUTS, make, deliver, Workers())
    assert finished == ["0"] and len(begun) <= 3


def test_a_closed_pipe_ends_a_batch_and_blames_no_input(capsys):
    def deliver(path, name, made):
        raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        process_each(INPUTS, lambda path, name, progress: None, deliver)
    assert not capsys.readouterr().err


@pytest.mark.parametrize("failing", [None, "fit", "parse"])
def test_the_parser_runs_beside_the_fit_and_ends_with_it(failing, monkeypatch):
    both, threads = threading.Barrier(2, timeout=20), threading.active_count()

    def step(name, *arguments):
        both.wait()
        if name == failing:
            raise BodycastError(name)
        return name, torch.get_num_threads()

    monkeypatch.setattr(pipeline, "fit_body", partial(step, "fit"))
    monkeypatch.setattr(pipeline, "parse_person", partial(step, "parse"))
    monkeypatch.setattr(pipeline, "make_result", lambda subject, *rest: subject.parsed)
    subjects, job = {1: Subject(Mock(), 1, Mock(), Mock())}, Mock(options=Options())
    with pytest.raises(BodycastError, match=failing) if failing else nullcontext():
        assert pipeline.results_of(subjects, "scan", job) == [("parse", 1)]
    assert threading.active_count() == threads


def test_workers_are_started_only_where_photos_cores_and_memory_suffice(monkeypatch, tmp_path):
    monkeypatch.setattr("bodycast.cli.scheduling._CONTAINER_LIMIT", limit := tmp_path / "max")
    limit.write_text("max\n")
    memory = Mock(available=64e9)
    monkeypatch.setattr("psutil.virtual_memory", lambda: memory)
    assert [workers_for(photos, 8) for photos in (1, 7, 8, 100)] == [0, 0, 1, 1]
    limit.write_text("4000000000\n")
    assert workers_for(100, 8) == 0
    limit.unlink()
    memory.available = 4e9
    assert workers_for(100, 8) == 0


def test_avatars_made_side_by_side_are_the_same(example_photo, tmp_path):
    photos = [tmp_path / f"{name}.jpg" for name in "ab"]
    for photo in photos:
        photo.write_bytes(example_photo.read_bytes())
    assert main(["avatar", *map(str, photos), "-o", str(tmp_path)]) == 0
    first, second = (np.load(tmp_path / name / "result.npz") for name in "ab")
    for key in set(first) - {"name"}:
        assert np.array_equal(first[key], second[key]), key
