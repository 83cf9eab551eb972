"""Networks on NumPy's arrays, in ONNX Runtime or OpenVINO."""

from functools import partial

import numpy as np
import psutil

from uav_mod.errors import WeightsError
from uav_mod.runtime.engine import Engine
from uav_mod.runtime.models import RAFT_NAMES, Models
from uav_mod.runtime.needs import one_line, require
from uav_mod.runtime.onnx_engine import OnnxEngine
from uav_mod.runtime.openvino_engine import OpenVinoEngine

_RAFT_TILES_PER_RUN = 4
"""So few stay in a CPU's cache."""


class HostRuntime:
    device = None

    def __init__(self, models: Models, backend: str, precision: str) -> None:
        self.models, self.description = models, ""
        self._engines = {name: host_engine(models, name, backend, precision) for name in models.names}

    def load(self, name: str) -> Engine:
        return in_batches(self._engines[name], _RAFT_TILES_PER_RUN) if name == "raft_tiles" else self._engines[name]

    def batched(self, function: Engine, batch: int, *, record: bool = True) -> Engine:
        return function

    def free_bytes(self) -> int:
        return psutil.virtual_memory().available


def host_engine(models: Models, name: str, backend: str = "onnxruntime", precision: str = "fp32") -> Engine:
    """The model may be damaged, or somebody else's. RAFT's coordinates need more bits than bfloat16 has."""
    model, threads, label = models.onnx(name), models.settings.thread_count, f"{name} in {models.weights.path}"
    in_openvino = partial(OpenVinoEngine, bfloat16=precision == "bf16" and name not in RAFT_NAMES)
    in_onnxruntime = partial(OnnxEngine, large=models.settings.whole_frame)
    try:
        engine = (in_openvino if backend == "openvino" else in_onnxruntime)(model, threads)
    except ImportError:
        raise
    except Exception as error:  # Their errors share no other base.
        raise WeightsError(f"{label} is not a usable ONNX model: {one_line(error)}") from error
    if set(engine.input_names) != set(expected := models.shapes(name)):
        raise WeightsError(f"{label} must take {', '.join(expected)}, not {', '.join(engine.input_names)}")
    if precision != "fp16":
        return engine
    require("precision fp16", "onnx")
    from uav_mod.runtime.half import imitating_fp16, to_mixed_fp16

    return OnnxEngine(imitating_fp16(to_mixed_fp16(model)), threads)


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
