"""The processes that train together: one, or those that torchrun started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed

T = TypeVar("T")

# Workers wait for one another while flow is computed, which can take hours.
TIMEOUT = timedelta(hours=24)


@dataclass(frozen=True)
class Workers:
    rank: int
    count: int
    device: torch.device

    @property
    def leads(self) -> bool:
        """Whether this is the one process that writes checkpoints, curves and weights."""
        return self.rank == 0

    def gathered(self, value: T) -> list[T]:
        """Every worker's value, by rank. Waits for them all."""
        values: list[Any] = [value] * self.count
        if self.count > 1:
            distributed.all_gather_object(values, value)
        return values

    def wait(self) -> None:
        self.gathered(None)


@contextmanager
def joined_workers() -> Iterator[Workers]:
    """May be nested. A recipe that calls `fit` more than once wraps all its calls in one."""
    device = _own_device()
    joins = int(os.environ.get("WORLD_SIZE", 1)) > 1 and not distributed.is_initialized()
    if joins:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=TIMEOUT)
    try:
        together = distributed.is_initialized()
        yield (
            Workers(distributed.get_rank(), distributed.get_world_size(), device) if together else Workers(0, 1, device)
        )
    finally:
        if joins:
            distributed.destroy_process_group()


def _own_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    torch.cuda.set_device(device)
    return device
