"""The training loop that every recipe uses."""

import json
import logging
import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import torch
from torch import nn
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from uav_mod.config import check_names
from uav_mod.errors import TrainingError
from uav_mod.training.engine.best_checkpoint import BestCheckpoint
from uav_mod.training.engine.checkpoints import Checkpoint, load_checkpoint, save_checkpoint
from uav_mod.training.engine.logger import TensorBoardLogger
from uav_mod.training.engine.options import LoopOptions
from uav_mod.training.engine.trainer import Trainer
from uav_mod.training.engine.workers import Workers, joined_workers
from uav_mod.training.task import Outcome, Task

__all__ = ["Outcome", "Task", "fit"]

LOG = logging.getLogger(__name__)

CHECKPOINT_NAME = "checkpoint.safetensors"
_ADVICE = "remove it or choose another folder"
FREE_ON_RESUME = ("steps", "warmup_steps", "checkpoint_every_s")
FREE_IF_LAST_IS_KEPT = ("validate_every", "validation_batches")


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


def check_identity(run_dir: Path, identity: Mapping[str, Any]) -> None:
    """Refuses another run's folder as `fit` would, for a recipe that has long work to do first."""
    if (path := run_dir / CHECKPOINT_NAME).exists():
        _check_same(run_dir, load_checkpoint(path).facts["identity"], identity, identity)


def _check_same(folder: Path, theirs: Mapping[str, Any], ours: Mapping[str, Any], names: Iterable[str]) -> None:
    for name in sorted(names):
        if (was := theirs.get(name)) != (now := ours.get(name)):
            raise TrainingError(f"{folder} holds a run whose {name} is {was!r}, not {now!r}; {_ADVICE}")


class _Run:
    def __init__(
        self, task: Task, folder: Path, options: LoopOptions, workers: Workers, identity: Mapping[str, Any]
    ) -> None:
        self._folder, self._options, self._workers = folder, options, workers
        self._trainer, self._best = Trainer(task, options, workers), BestCheckpoint(options.keep)
        self._identity = json.loads(json.dumps({**identity, **asdict(options)}, default=str))
        self._step, self._saved_at_s = 0, time.monotonic()
        self._logger: TensorBoardLogger | None = None

    def resume(self) -> None:
        path = self._folder / CHECKPOINT_NAME
        # Only the main process reads, so that machines need share no disk.
        checkpoint = self._workers.gathered(load_checkpoint(path) if self._workers.leads and path.exists() else None)[0]
        if checkpoint:
            self._check_is_ours(checkpoint)
            self._restore(checkpoint)
            LOG.info("Resuming %s at step %d.", self._folder, self._step)

    def train(self) -> None:
        if self._workers.leads:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._logger = TensorBoardLogger(self._folder / "tensorboard", self._step)
        try:
            self._take_steps()
        finally:
            if self._logger:
                self._logger.close()

    def kept_network(self) -> nn.Module:
        network = self._trainer.network.cpu().eval()
        if self._workers.leads:
            self._best.warn(self._step)
        if self._best.step is not None:
            network.load_state_dict(self._best.weights)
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
                bar.set_postfix(loss=f"{self._take_step():.4f}", kept=self._best.step, refresh=False)
                bar.update()

    def _take_step(self) -> float:
        learning_rate = self._options.learning_rate_at(self._step)
        values = _values(self._trainer.train_step(self._step))
        self._step += 1
        if self._logger:
            self._logger.add("training", {**values, "learning_rate": learning_rate}, self._step)
        validates = self._step % self._options.validate_every == 0 or self._step == self._options.steps
        if validates:
            self._validate()
        if validates or time.monotonic() - self._saved_at_s >= self._options.checkpoint_every_s:
            self._save()
        return values["loss"]

    def _validate(self) -> None:
        own = range(self._workers.rank, self._options.validation_batches, self._workers.count)
        shares = self._workers.gathered([self._validate_batch(index) for index in own])
        rows = [row for share in shares for row in share]
        means = {name: sum(row.get(name, 0.0) for row in rows) / len(rows) for name in rows[0]}
        had_collapsed = self._best.collapsed
        self._best.update(self._trainer.network, self._step, means["loss"], means["coverage"])
        if self._logger:
            self._logger.add("validation", means, self._step)
            if self._best.collapsed and not had_collapsed and self._step < self._options.steps:
                self._best.warn(self._step)

    def _validate_batch(self, index: int) -> dict[str, float]:
        outcome = self._trainer.validation_step(index)
        if self._logger and index == 0:
            self._logger.add_preview(outcome, self._step)
        return _values(outcome)

    def _save(self) -> None:
        if not self._workers.leads:
            return
        trainer, best = self._trainer, dict(vars(self._best))
        tensors = {
            "network": trainer.network.state_dict(),
            "optimiser": trainer.optimiser_tensors(),
            "kept": best.pop("weights"),
        }
        facts = {
            "step": self._step,
            "identity": self._identity,
            "keeper": best,
            "scaler": trainer.scaler.state_dict(),
        }
        save_checkpoint(self._folder / CHECKPOINT_NAME, Checkpoint(tensors, facts))
        self._saved_at_s = time.monotonic()

    def _check_is_ours(self, checkpoint: Checkpoint) -> None:
        theirs = checkpoint.facts["identity"]
        free = {*FREE_ON_RESUME, *(FREE_IF_LAST_IS_KEPT if self._options.keep == "last" else ())}
        _check_same(self._folder, theirs, self._identity, {*theirs, *self._identity} - free)
        if (step := checkpoint.facts["step"]) > self._options.steps:
            raise TrainingError(
                f"{self._folder} holds a run of {step} steps, more than {self._options.steps}; {_ADVICE}"
            )
        if _shapes(checkpoint.tensors["network"]) != _shapes(self._trainer.network.state_dict()):
            raise TrainingError(f"{self._folder} holds a run of another network; {_ADVICE}")

    def _restore(self, checkpoint: Checkpoint) -> None:
        self._trainer.network.load_state_dict(checkpoint.tensors["network"])
        self._trainer.load_optimiser_tensors(checkpoint.tensors.get("optimiser", {}))
        if checkpoint.facts["scaler"]:
            self._trainer.scaler.load_state_dict(checkpoint.facts["scaler"])
        self._best = BestCheckpoint(**checkpoint.facts["keeper"], weights=checkpoint.tensors.get("kept", {}))
        self._step = checkpoint.facts["step"]


def _values(outcome: Outcome) -> dict[str, float]:
    values = {**outcome.terms, "loss": outcome.loss, "coverage": (outcome.probability > 0.5).float().mean()}
    return {name: torch.as_tensor(value).item() for name, value in values.items()}


def _shapes(tensors: Mapping[str, torch.Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}
