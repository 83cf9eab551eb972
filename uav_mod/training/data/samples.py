"""Training samples on disk: records of one shape, read at random."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from uav_mod.errors import TrainingError
from uav_mod.weights.atomic import write_atomically

Sample = dict[str, np.ndarray]

_GPU_MEMORY_SHARE = 0.6
"""Of what is free."""


def write_samples(path: Path, samples: Iterable[Sample]) -> Path:
    """One shard, which must fit in memory. A shard that is already there is kept, and `samples` is left unread."""
    if not path.exists():
        rows = list(samples)
        fields = [(name, value.dtype, value.shape) for name, value in rows[0].items()] if rows else np.uint8
        file = io.BytesIO()
        np.save(file, np.array([tuple(row.values()) for row in rows], fields))
        write_atomically(path, file.getvalue())
    return path


class Samples:
    def __init__(self, shards: Sequence[Path]) -> None:
        self._shards = [shard for path in shards if len(shard := np.load(path, mmap_mode="c"))]
        if not self._shards:
            raise TrainingError("the input gave no samples to train on")
        self._ends = np.cumsum([len(shard) for shard in self._shards])
        self._device = torch.device("cpu")
        self._held: Tensor | None = None

    def __len__(self) -> int:
        return int(self._ends[-1])

    @contextmanager
    def on(self, device: torch.device) -> Iterator[None]:
        """Batches are drawn to `device` meanwhile. A GPU that has room holds every record, and need not wait."""
        self._device, size = device, self._shards[0].itemsize
        if device.type == "cuda" and len(self) * size < _GPU_MEMORY_SHARE * torch.cuda.mem_get_info(device)[0]:
            self._held = torch.empty((len(self), size), dtype=torch.uint8, device=device)
            for shard, end in zip(self._shards, self._ends, strict=True):
                self._held[end - len(shard) : end] = _as_bytes(shard)
        try:
            yield
        finally:
            self._device, self._held = torch.device("cpu"), None
            torch.cuda.empty_cache()

    def draw(self, rng: np.random.Generator, count: int) -> dict[str, Tensor]:
        rows, batch, layout = self._rows(rng.integers(len(self), size=count)), {}, self._shards[0].dtype
        for name, (field, start) in layout.fields.items():
            kind = getattr(torch, field.base.name)
            batch[name] = rows[:, start : start + field.itemsize].clone().view(kind).view(count, *field.shape)
        return batch

    def _rows(self, numbers: np.ndarray) -> Tensor:
        if self._held is not None:
            return self._held[torch.from_numpy(numbers).to(self._device, non_blocking=True)]
        shards = np.searchsorted(self._ends, numbers, side="right")
        places = zip(shards, numbers - self._ends[shards], strict=True)
        return torch.cat([_as_bytes(self._shards[shard][row:][:1]) for shard, row in places]).to(self._device)


def _as_bytes(records: np.ndarray) -> Tensor:
    return torch.from_numpy(records.view(np.uint8).reshape(len(records), -1))
