"""Replays a training step as a CUDA graph. Our networks are so small that launching their kernels takes the time."""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor

from uav_mod.training.task import Outcome

Batch = dict[str, Tensor]

_WARM_UP_STEPS = 3
"""cuDNN chooses its kernels and the optimiser makes its state in these, which a capture forbids."""


class RecordedStep:
    """Each shape of batch has its own graph. An outcome is valid until the next call."""

    def __init__(self, step: Callable[[Batch], Outcome]) -> None:
        self._step, self._stream = step, torch.cuda.Stream()
        self._calls: Counter[str] = Counter()
        self._graphs: dict[str, tuple[torch.cuda.CUDAGraph, Batch, Outcome]] = {}

    def __call__(self, batch: Batch) -> Outcome:
        shapes = str([value.shape for value in batch.values()])
        self._calls[shapes] += 1
        if self._calls[shapes] <= _WARM_UP_STEPS:
            return self._warm_up(batch)
        if shapes not in self._graphs:
            graph, inputs = torch.cuda.CUDAGraph(), {name: value.clone() for name, value in batch.items()}
            with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
                self._graphs[shapes] = graph, inputs, self._step(inputs)
        graph, inputs, outcome = self._graphs[shapes]
        for name, value in batch.items():
            inputs[name].copy_(value)
        graph.replay()
        return outcome

    def _warm_up(self, batch: Batch) -> Outcome:
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            outcome = self._step(batch)
        torch.cuda.synchronize()
        return outcome
