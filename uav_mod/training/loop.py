"""The training loop that every recipe uses."""

import json
import logging
import time
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import torch
from torch import nn
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from uav_mod.config import check_names
from uav_mod.errors import TrainingError
from uav_mod.training.engine.checkpoints import Checkpoint, load_checkpoint, save_checkpoint
from uav_mod.training.engine.curves import Curves
from uav_mod.training.engine.keeper import Keeper
from uav_mod.training.engine.learner import Learner
from uav_mod.training.engine.options import LoopOptions
from uav_mod.training.engine.workers import Workers, joined_workers
from uav_mod.training.task import Outcome, Task

__all__ = ["Outcome", "Task", "fit"]

LOG = logging.getLogger(__name__)

CHECKPOINT_NAME = "checkpoint.safetensors"
FREE_ON_RESUME = ("steps", "checkpoint_every_s")


def fit(
    task: Task, run_dir: Path | str, *, steps: int, seed: int, identity: Mapping[str, Any] | None = None, **options: Any
) -> nn.Module:
    """Trains `task.network`, resuming any run in `run_dir`. Returns it on the CPU, with the kept weights.

    options: the fields of `LoopOptions`.
    identity: what else defines the run, such as its inputs. A checkpoint made with other values is refused.
    """
    check_names(options, [entry.name for entry in fields(LoopOptions)])
    loop_options = LoopOptions(steps=steps, seed=seed, **options)
    with joined_workers() as workers, logging_redirect_tqdm():
        run = _Run(task, Path(run_dir), loop_options, workers, identity or {})
        run.resume()
        run.train()
        return run.kept_network()


class _Run:
    def __init__(
        self, task: Task, folder: Path, options: LoopOptions, workers: Workers, identity: Mapping[str, Any]
    ) -> None:
        self._folder, self._options, self._workers = folder, options, workers
        self._learner, self._keeper = Learner(task, options, workers), Keeper(options.keep)
        fixed = {name: value for name, value in asdict(options).items() if name not in FREE_ON_RESUME}
        self._identity = json.loads(json.dumps({**identity, **fixed}, default=str))
        self._step, self._saved_at_s = 0, time.monotonic()
        self._curves: Curves | None = None

    def resume(self) -> None:
        path = self._folder / CHECKPOINT_NAME
        # Only the leader reads, so that machines need share no disk.
        checkpoint = self._workers.gathered(load_checkpoint(path) if self._workers.leads and path.exists() else None)[0]
        if checkpoint:
            self._check_is_ours(checkpoint)
            self._restore(checkpoint)
            LOG.info("Resuming %s at step %d.", self._folder, self._step)

    def train(self) -> None:
        if self._workers.leads:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._curves = Curves(self._folder / "tensorboard", self._step)
        try:
            self._take_steps()
        finally:
            if self._curves:
                self._curves.close()

    def kept_network(self) -> nn.Module:
        network = self._learner.network.cpu().eval()
        if self._workers.leads:
            self._keeper.warn(self._step)
        if self._keeper.step is not None:
            network.load_state_dict(self._keeper.weights)
        if not all(value.isfinite().all() for value in network.state_dict().values()):
            raise TrainingError("training diverged before it had any good weights")
        network.zero_grad()
        for parameter in network.parameters():
            parameter.data = parameter.data.clone(memory_format=torch.contiguous_format)
        return network

    def _take_steps(self) -> None:
        if self._step == 0:
            self._validate()
        steps = self._options.steps
        with tqdm(
            desc="training", initial=self._step, total=steps, unit="step", disable=not self._workers.leads
        ) as bar:
            while self._step < steps:
                bar.set_postfix(loss=f"{self._take_step():.4f}", kept=self._keeper.step, refresh=False)
                bar.update()

    def _take_step(self) -> float:
        learning_rate = self._options.learning_rate_at(self._step)
        values = _values(self._learner.learn(self._step))
        self._step += 1
        if self._curves:
            self._curves.add("training", {**values, "learning_rate": learning_rate}, self._step)
        validates = self._step % self._options.validate_every == 0 or self._step == self._options.steps
        if validates:
            self._validate()
        if validates or time.monotonic() - self._saved_at_s >= self._options.checkpoint_every_s:
            self._save()
        return values["loss"]

    def _validate(self) -> None:
        own = range(self._workers.rank, self._options.validation_batches, self._workers.count)
        rows = [row for share in self._workers.gathered([self._examine(index) for index in own]) for row in share]
        means = {name: sum(row.get(name, 0.0) for row in rows) / len(rows) for name in rows[0]}
        had_collapsed = self._keeper.collapsed
        self._keeper.consider(self._learner.network, self._step, means["loss"], means["coverage"])
        if self._curves:
            self._curves.add("validation", means, self._step)
            if self._keeper.collapsed and not had_collapsed and self._step < self._options.steps:
                self._keeper.warn(self._step)

    def _examine(self, index: int) -> dict[str, float]:
        outcome = self._learner.examine(index)
        if self._curves and index == 0:
            self._curves.add_preview(outcome, self._step)
        return _values(outcome)

    def _save(self) -> None:
        if not self._workers.leads:
            return
        learner, keeper = self._learner, dict(vars(self._keeper))
        tensors = {
            "network": learner.network.state_dict(),
            "optimiser": learner.optimiser_tensors(),
            "kept": keeper.pop("weights"),
        }
        facts = {
            "step": self._step,
            "identity": self._identity,
            "keeper": keeper,
            "scaler": learner.scaler.state_dict(),
        }
        save_checkpoint(self._folder / CHECKPOINT_NAME, Checkpoint(tensors, facts))
        self._saved_at_s = time.monotonic()

    def _check_is_ours(self, checkpoint: Checkpoint) -> None:
        theirs, advice = checkpoint.facts["identity"], "remove it or choose another folder"
        for name in sorted({*theirs, *self._identity}):
            if (was := theirs.get(name)) != (now := self._identity.get(name)):
                raise TrainingError(f"{self._folder} holds a run whose {name} is {was!r}, not {now!r}; {advice}")
        if (step := checkpoint.facts["step"]) > self._options.steps:
            raise TrainingError(
                f"{self._folder} holds a run of {step} steps, more than {self._options.steps}; {advice}"
            )
        if _shapes(checkpoint.tensors["network"]) != _shapes(self._learner.network.state_dict()):
            raise TrainingError(f"{self._folder} holds a run of another network; {advice}")

    def _restore(self, checkpoint: Checkpoint) -> None:
        self._learner.network.load_state_dict(checkpoint.tensors["network"])
        self._learner.load_optimiser_tensors(checkpoint.tensors.get("optimiser", {}))
        if checkpoint.facts["scaler"]:
            self._learner.scaler.load_state_dict(checkpoint.facts["scaler"])
        self._keeper = Keeper(**checkpoint.facts["keeper"], weights=checkpoint.tensors.get("kept", {}))
        self._step = checkpoint.facts["step"]


def _values(outcome: Outcome) -> dict[str, float]:
    values = {**outcome.terms, "loss": outcome.loss, "coverage": (outcome.probability > 0.5).float().mean()}
    return {name: torch.as_tensor(value).item() for name, value in values.items()}


def _shapes(tensors: Mapping[str, torch.Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}
