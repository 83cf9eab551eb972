"""Training samples on disk: records of one shape, read at random and never all in memory."""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from uav_mod.errors import TrainingError
from uav_mod.weights.atomic import write_atomically

Sample = dict[str, np.ndarray]


def write_samples(path: Path, samples: Iterable[Sample]) -> Path:
    """One shard, which must fit in memory. A shard that is already there is kept, and `samples` is left unread."""
    if not path.exists():
        rows = list(samples)
        fields = [(name, value.dtype, value.shape) for name, value in rows[0].items()] if rows else np.uint8
        file = io.BytesIO()
        np.save(file, np.array([tuple(row.values()) for row in rows], fields))
        write_atomically(path, file.getvalue())
    return path


def read_samples(path: Path) -> np.ndarray:
    return np.load(path, mmap_mode="r")


class Samples:
    def __init__(self, shards: Sequence[Path]) -> None:
        self._shards = [shard for path in shards if len(shard := read_samples(path))]
        if not self._shards:
            raise TrainingError("the input gave no samples to train on")
        self._ends = np.cumsum([len(shard) for shard in self._shards])

    def __len__(self) -> int:
        return int(self._ends[-1])

    def draw(self, rng: np.random.Generator, count: int) -> Sample:
        numbers = rng.integers(len(self), size=count)
        shards = np.searchsorted(self._ends, numbers, side="right")
        records = [
            self._shards[shard][number - self._ends[shard]] for shard, number in zip(shards, numbers, strict=True)
        ]
        return {name: np.stack([record[name] for record in records]) for name in records[0].dtype.names}
