"""The draws that the simulator makes again and again."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


class Rng(np.random.Generator):
    def __init__(self, *seed: int) -> None:
        super().__init__(np.random.PCG64(seed))

    def happens(self, probability: float) -> bool:
        return bool(self.random() < probability)

    def log_uniform(self, low: float, high: float) -> float:
        return float(low * (high / low) ** self.random())

    def pick(self, options: Sequence[T], weights: Sequence[float] | None = None) -> T:
        edges = np.cumsum(np.ones(len(options)) if weights is None else weights)
        return options[int(np.searchsorted(edges, self.random() * edges[-1], side="right"))]

    def unless_set(self, value: str, options: Sequence[str], weights: Sequence[float]) -> str:
        drawn = self.pick(options, weights)
        return drawn if value == "any" else value

    def colour(self, low: float = 15, high: float = 245, saturation: float = 0.35) -> np.ndarray:
        """BGR, with a brightness between `low` and `high`."""
        return np.clip(self.uniform(low, high) * (1 + saturation * self.uniform(-1, 1, 3)), 0, 255)
