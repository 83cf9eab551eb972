import logging
import os
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from uav_mod.errors import SettingsError, TrainingError
from uav_mod.training.engine.checkpoints import load_checkpoint
from uav_mod.training.loop import CHECKPOINT_NAME, fit

SCRIPT = Path(__file__).with_name("toy_task.py")
TOY = runpy.run_path(str(SCRIPT))
Squares, OPTIONS = TOY["Squares"], TOY["OPTIONS"]


def run_python(*arguments):
    paths = os.pathsep.join([str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")])
    changes = {"PYTHONPATH": paths, "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | changes, capture_output=True, text=True, timeout=300)


def same(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


def curves(run_dir):
    return EventAccumulator(str(run_dir / "tensorboard")).Reload()


def accuracy(network):
    batch = Squares().batch(np.random.default_rng(99), True)
    return ((network(batch["images"]) > 0) == batch["masks"]).float().mean()


@pytest.fixture(autouse=True)
def on_one_cpu_thread(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.mark.parametrize("cpu_bfloat16", [False, True])
def test_learns_and_draws_curves_and_masks(tmp_path, cpu_bfloat16):
    task, types = Squares(), set()
    task.network[0].register_forward_hook(lambda module, inputs, output: types.add(output.dtype))
    network = fit(task, tmp_path, **OPTIONS | {"steps": 40, "cpu_bfloat16": cpu_bfloat16})
    assert types == {torch.bfloat16 if cpu_bfloat16 else torch.float32}
    assert accuracy(network) > 0.97
    drawn = curves(tmp_path)
    assert [point.step for point in drawn.Scalars("training/mean_logit")] == list(range(1, 41))
    assert [point.step for point in drawn.Scalars("validation/loss")] == list(range(0, 41, 5))
    assert drawn.Images("validation/masks")[-1].width == 24


def test_resumes_exactly_after_a_kill(tmp_path):
    assert run_python(SCRIPT, tmp_path / "killed", 7).returncode == -signal.SIGKILL
    task = Squares()
    resumed = fit(task, tmp_path / "killed", **OPTIONS)
    assert task.batches == OPTIONS["steps"] - 7
    assert same(resumed.state_dict(), fit(Squares(), tmp_path / "whole", **OPTIONS).state_dict())


def test_two_processes_agree_and_learn_from_both_their_batches(tmp_path):
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    finished = run_python(*torchrun, SCRIPT, tmp_path, -1)
    assert finished.returncode == 0, finished.stderr
    first, second = (load_file(tmp_path / f"rank{rank}.safetensors") for rank in (0, 1))
    alone = dict(fit(Squares(), tmp_path / "alone", **OPTIONS).named_parameters())
    assert same(first, second)
    assert not torch.allclose(first["0.weight"], alone["0.weight"], atol=1e-3)


class Turning(Squares):
    """After 20 steps, training aims at a constant. Validation does so all along, so its loss favours the collapse."""

    def __init__(self, constant):
        super().__init__()
        self.constant = constant

    def target(self, network, batch):
        return batch["masks"] if network.training and self.batches <= 20 else batch["masks"] * 0 + self.constant


def diverging():
    task = Squares(lambda count: count == 30 and task.network[4].bias.data.fill_(np.nan))
    return task


@pytest.mark.parametrize(
    ("make_task", "words", "keep"),
    [
        (lambda: Turning(0.0), "empty masks", "best"),
        (lambda: Turning(1.0), "full masks", "last"),
        (diverging, "a loss that is not finite", "best"),
    ],
)
def test_a_collapse_is_reported_and_good_weights_are_kept(tmp_path, caplog, make_task, words, keep):
    task = make_task()
    options = {"steps": 80, "schedule": "constant", "validate_every": 20, "keep": keep, "checkpoint_every_s": 60.0}
    network = fit(task, tmp_path, **OPTIONS | options)
    assert f"collapsed to {words} at step 80; keeping the weights of step" in caplog.text
    coverage = (network(task.batch(np.random.default_rng(1), True)["images"]) > 0).float().mean()
    assert 0 < coverage < 0.9


def test_starting_empty_is_no_collapse(tmp_path, caplog):
    task = Squares()
    task.network[4].bias.data.fill_(-3.0)
    with caplog.at_level(logging.WARNING):
        network = fit(task, tmp_path, **OPTIONS | {"steps": 60, "checkpoint_every_s": 60.0})
    assert curves(tmp_path).Scalars("validation/coverage")[0].value == 0
    assert not caplog.records
    assert accuracy(network) > 0.97


def test_a_run_that_never_leaves_empty_says_so(tmp_path, caplog):
    task = Squares()
    task.network[4].bias.data.fill_(-30.0)
    fit(task, tmp_path, steps=2, seed=0)
    assert "still gives empty masks at step 2" in caplog.text


def test_one_bad_batch_spoils_nothing(tmp_path):
    task = Squares()
    task.target = lambda network, batch: batch["masks"] * (np.nan if network.training and task.batches == 2 else 1)
    assert accuracy(fit(task, tmp_path, **OPTIONS | {"steps": 40, "checkpoint_every_s": 60.0})) > 0.97


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"seed": 4}, "seed is 3, not 4"),
        ({"identity": {"footage": "b"}}, "footage is 'a'"),
        ({"steps": 1}, "of 2 steps"),
    ],
)
def test_another_runs_checkpoint_is_refused_and_left_alone(tmp_path, changes, words):
    options = OPTIONS | {"steps": 2, "identity": {"footage": "a"}}
    fit(Squares(), tmp_path, **options)
    with pytest.raises(TrainingError, match=words):
        fit(Squares(), tmp_path, **options | changes)
    assert load_checkpoint(tmp_path / CHECKPOINT_NAME).facts["step"] == 2


def test_a_damaged_or_newer_checkpoint_is_refused(tmp_path):
    (tmp_path / CHECKPOINT_NAME).write_bytes(b"half a file")
    with pytest.raises(TrainingError, match="not a readable checkpoint"):
        fit(Squares(), tmp_path, **OPTIONS)
    save_file({"network/x": torch.zeros(1)}, tmp_path / CHECKPOINT_NAME, {"checkpoint_version": "2"})
    with pytest.raises(TrainingError, match="version 2"):
        fit(Squares(), tmp_path, **OPTIONS)


def test_a_misspelt_option_is_named(tmp_path):
    with pytest.raises(SettingsError, match="did you mean 'learning_rate'"):
        fit(Squares(), tmp_path, steps=1, seed=0, learning_rte=0.1)
