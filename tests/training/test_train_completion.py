import pytest
import torch

from bodycast.completion.networks import load_prior
from bodycast.training.completion import learning
from bodycast.training.completion.command import main
from bodycast_core.errors import BodycastError


def train(dataset, run, seed=0):
    options = ["--steps", "4", "--batch", "1", "--seed", str(seed)]
    assert main([str(dataset), "-o", str(run), *options]) == 0
    return load_prior(run).state_dict()


def test_a_stopped_run_resumes_to_the_same_weights(dataset, tmp_path, monkeypatch):
    whole = train(dataset, tmp_path / "whole")
    assert whole["generator.head.weight"].any()  # it starts at zero

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(learning, "_SAVE_EVERY", 3)
        patch.setattr(learning, "_samples_png", stop)
        train(dataset, tmp_path / "stopped")
    torch.testing.assert_close(train(dataset, tmp_path / "stopped"), whole, rtol=0, atol=0)
    other = train(dataset, tmp_path / "other", seed=1)
    assert not torch.equal(other["generator.head.weight"], whole["generator.head.weight"])


def test_wrong_folders_are_named_and_left_alone(dataset, tmp_path):
    with pytest.raises(BodycastError, match="holds no samples"):
        train(tmp_path, tmp_path / "run")
    (tmp_path / "checkpoint.safetensors").write_text("another run's")
    with pytest.raises(BodycastError, match="another kind of run"):
        train(dataset, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoint.safetensors"]
