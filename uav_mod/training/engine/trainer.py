"""A network with its optimiser: one step of learning, and the state that resuming needs."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from uav_mod.training.engine.muon import KernelMuon
from uav_mod.training.engine.options import LoopOptions
from uav_mod.training.engine.workers import Workers
from uav_mod.training.task import Outcome, Task


class _Loss(nn.Module):
    """DDP wraps the loss rather than the network, so that a task may call its network in any way."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.network, self._loss = task.network, task.loss

    def forward(self, batch: dict[str, Tensor]) -> Outcome:
        return self._loss(self.network, batch)


class Trainer:
    def __init__(self, task: Task, options: LoopOptions, workers: Workers) -> None:
        self._task, self._options, self._workers = task, options, workers
        self.network = task.network.to(workers.device)
        for parameter in self.network.parameters():
            parameter.data = _channels_last(parameter.data)
        self._loss = self._shared_loss = nn.Sequential(_Loss(task))
        if workers.count > 1:
            self._shared_loss = DistributedDataParallel(self._loss, find_unused_parameters=True)  # type: ignore[assignment]
        self._optimiser = _optimiser(self.network, options)
        self._precision = _precision(workers.device, options)
        self.scaler = torch.amp.GradScaler(workers.device.type, enabled=self._precision == torch.float16)

    def train_step(self, step: int) -> Outcome:
        """Takes the step that follows `step` finished ones."""
        self.network.train()
        outcome = self._outcome(self._shared_loss, (self._options.seed, 0, step, self._workers.rank), validation=False)
        self._optimiser.zero_grad()
        self.scaler.scale(outcome.loss).backward()
        self._optimiser_step(self._options.learning_rate_at(step))
        return outcome

    def validation_step(self, index: int) -> Outcome:
        """The outcome of one validation batch."""
        self.network.eval()
        with torch.no_grad():
            return self._outcome(self._loss, (self._options.seed, 1, index, 0), validation=True)

    def optimiser_tensors(self) -> dict[str, Tensor]:
        states = self._optimiser.state_dict()["state"]
        return {f"{index}.{name}": value for index, state in states.items() for name, value in state.items()}

    def load_optimiser_tensors(self, tensors: dict[str, Tensor]) -> None:
        parameters = [parameter for group in self._optimiser.param_groups for parameter in group["params"]]
        states: dict[int, dict[str, Tensor]] = {}
        for key, value in tensors.items():
            index, name = key.split(".")
            # Moments are laid out in memory as their parameter is, as they were before the checkpoint.
            laid_out = value if name == "step" else torch.empty_like(parameters[int(index)]).copy_(value)
            states.setdefault(int(index), {})[name] = laid_out
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": states})

    def _outcome(self, loss: nn.Module, seeds: tuple[int, ...], *, validation: bool) -> Outcome:
        rng, device = np.random.default_rng(seeds), self._workers.device
        torch.manual_seed(int(rng.integers(2**63)))
        batch = {name: _channels_last(value.to(device)) for name, value in self._task.batch(rng, validation).items()}
        with torch.autocast(device.type, self._precision, enabled=self._precision is not None):
            return loss(batch)

    def _optimiser_step(self, learning_rate: float) -> None:
        for group in self._optimiser.param_groups:
            group["lr"] = learning_rate
        self.scaler.unscale_(self._optimiser)
        # One bad batch must not spoil the weights. All workers see the same gradient, so they all skip it.
        if nn.utils.clip_grad_norm_(self.network.parameters(), self._options.max_gradient_norm).isfinite():
            self.scaler.step(self._optimiser)
        self.scaler.update()


def _channels_last(tensor: Tensor) -> Tensor:
    return tensor.contiguous(memory_format=torch.channels_last) if tensor.ndim == 4 else tensor


def _optimiser(network: nn.Module, options: LoopOptions) -> torch.optim.Optimizer:
    kernels = [parameter for parameter in network.parameters() if parameter.ndim > 1]
    others = [parameter for parameter in network.parameters() if parameter.ndim <= 1]
    groups = [{"params": kernels, "weight_decay": options.weight_decay}, {"params": others, "weight_decay": 0.0}]
    return (KernelMuon if options.optimiser == "muon" else torch.optim.AdamW)(groups, foreach=True)


def _precision(device: torch.device, options: LoopOptions) -> torch.dtype | None:
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if options.cpu_bfloat16 else None
