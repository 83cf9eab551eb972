"""Time per stage."""

from collections.abc import Callable
from time import perf_counter
from typing import Any, TypeVar

T = TypeVar("T")


class Stopwatch:
    def __init__(self) -> None:
        self.laps_ms: dict[str, float] = {}

    def start(self) -> "Stopwatch":
        self.laps_ms = {}
        return self

    def __call__(self, stage: str, function: Callable[..., T], *arguments: Any) -> T:
        """Calls the function, and counts its time towards the stage."""
        start_s = perf_counter()
        result = function(*arguments)
        self.laps_ms[stage] = self.laps_ms.get(stage, 0.0) + 1000 * (perf_counter() - start_s)
        return result
