"""Networks on NumPy's arrays, in ONNX Runtime."""

import numpy as np
import psutil

from uav_mod.runtime.engine import Engine
from uav_mod.runtime.models import Models

_RAFT_TILES_PER_RUN = 4
"""So few stay in a CPU's cache."""


class HostRuntime:
    device = None

    def __init__(self, models: Models, precision: str) -> None:
        self.models, self.description = models, ""
        self._engines = {name: models.onnx_engine(name, precision) for name in models.names}

    def load(self, name: str) -> Engine:
        return in_batches(self._engines[name], _RAFT_TILES_PER_RUN) if name == "raft_tiles" else self._engines[name]

    def batched(self, function: Engine, batch: int, *, record: bool = True) -> Engine:
        return function

    def free_bytes(self) -> int:
        return psutil.virtual_memory().available


def in_batches(engine: Engine, batch: int, *, fill: bool = False) -> Engine:
    """With `fill`, the last batch is filled up with repeats, so that all have one shape."""

    def run(**inputs: np.ndarray) -> list[np.ndarray]:
        count = len(next(iter(inputs.values())))
        if count == batch:
            return engine(**inputs)
        rows = np.arange(count + -count % batch * fill).clip(max=count - 1)
        parts = [
            engine(**{name: x[each] for name, x in inputs.items()})
            for each in np.split(rows, range(batch, count, batch))
        ]
        return [np.concatenate(outputs)[:count] for outputs in zip(*parts, strict=True)]

    return run
