"""OpenVINO on the CPU. It starts on an Orin with cores offline, and uses bfloat16 where a CPU has it."""

import math
import os
import sys
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

_ROWS_PER_RUN = (16, 4, 1)
_LARGEST_BATCHED = 4 * 64 * 64
"""Values in one row of the first input. Larger ones gain nothing from a batch."""
_MOST_SHAPES = 8
_CORE_LAYOUT = Path("/sys/devices/system/cpu/cpu0/topology/thread_siblings")


@cache
def _core() -> Any:
    # Importing openvino reports to Google Analytics, unless this module is missing.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    # It crashes where its hwloc cannot read the cores' layout, which it does not need, as no thread is pinned.
    if not _CORE_LAYOUT.exists():
        os.environ.setdefault("HWLOC_SYNTHETIC", f"core:{os.cpu_count()} pu:1")
    import openvino

    return openvino.Core()


class OpenVinoEngine:
    """Takes any shapes. Static ones run twice as fast, so it compiles for each, with batches of 16, 4 and 1."""

    def __init__(self, model: bytes, threads: int, *, bfloat16: bool = False) -> None:
        graph = _core().read_model(model)
        self.input_names = [each.get_node().get_friendly_name() for each in graph.inputs]
        options = {
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": "bf16" if bfloat16 else "f32",
            "ENABLE_CPU_PINNING": False,  # Two detectors would be pinned to the same cores.
        }
        self._requests_for = lru_cache(_MOST_SHAPES)(partial(_compiled, graph, options))

    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        arrays = [inputs[name] for name in self.input_names]
        requests = self._requests_for(tuple(array.shape[1:] for array in arrays))
        parts, start = [], 0
        while start < len(arrays[0]):
            rows = next(rows for rows in requests if rows <= len(arrays[0]) - start)
            parts.append(requests[rows]([array[start : start + rows] for array in arrays]))
            start += rows
        return parts[0] if len(parts) == 1 else [np.concatenate(outputs) for outputs in zip(*parts, strict=True)]


def _compiled(graph: Any, options: dict[str, Any], row_shapes: tuple[tuple[int, ...], ...]) -> dict[int, "_Request"]:
    """For every batch at once, or a frame in mid flight would wait for the compiler."""
    batches = _ROWS_PER_RUN if math.prod(row_shapes[0]) <= _LARGEST_BATCHED else (1,)
    return {rows: _Request(graph, options, tuple((rows, *shape) for shape in row_shapes)) for rows in batches}


class _Request:
    """For one set of shapes. Its own buffers are filled: `infer` takes longer to wrap arrays than that."""

    def __init__(self, graph: Any, options: dict[str, Any], shapes: tuple[tuple[int, ...], ...]) -> None:
        static = graph.clone()
        static.reshape({index: list(shape) for index, shape in enumerate(shapes)})
        self._request = _core().compile_model(static, "CPU", options).create_infer_request()
        self._inputs = [tensor.data for tensor in self._request.input_tensors]

    def __call__(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        for buffer, array in zip(self._inputs, arrays, strict=True):
            buffer[...] = array
        return list(self._request.infer().values())
