"""The engine cache. Only an engine that has agreed with torch on the CPU enters it. A refusal is kept too."""

import logging
from functools import partial
from typing import Any

import numpy as np
import onnx

from uav_mod.errors import BackendError
from uav_mod.networks.shapes import Shapes
from uav_mod.runtime import tensorrt_builder
from uav_mod.runtime.cache import Notes, cached, code_fingerprint, fingerprint, read_cached, write_cached
from uav_mod.runtime.checks import is_lack_of_memory
from uav_mod.runtime.device import CudaDevice, Step
from uav_mod.runtime.engine import Progress
from uav_mod.runtime.half import to_mixed_fp16
from uav_mod.runtime.models import Models
from uav_mod.runtime.needs import one_line
from uav_mod.runtime.samples import sample_inputs
from uav_mod.runtime.tensorrt_engine import TensorRtEngine
from uav_mod.runtime.torch_engine import TorchEngine
from uav_mod.runtime.verification import verify

RETRY = "`uav-mod build-engines` tries again, and --precision fp32 may help"

log = logging.getLogger(__name__)
_refusals = Notes("refused")


class EngineStore:
    def __init__(self, trt: Any, device: CudaDevice, models: Models, precision: str) -> None:
        self._trt, self._device, self._models, self._precision = trt, device, models, precision
        self._platform = fingerprint(device.name, device.capability, trt.__version__)

    def file_name(self, name: str, shapes: Shapes) -> str:
        """It hashes the very graph that TensorRT is given."""
        return f"{name}-{self._precision}-{fingerprint(self._graph(name, shapes), self._platform)}.engine"

    def has(self, name: str, shapes: Shapes) -> bool:
        """Quick: it makes nothing."""
        return self._has_graph(name, shapes) and read_cached(self.file_name(name, shapes)) is not None

    def refusal(self, name: str, shapes: Shapes) -> str:
        """Why the last build of this engine came to nothing, if it did. Quick."""
        return (self._has_graph(name, shapes) and _refusals.get(self.file_name(name, shapes))) or ""

    def refuse(self, name: str, shapes: Shapes, cause: str, *, lasting: bool = True) -> None:
        if self._has_graph(name, shapes):
            _refusals.put(self.file_name(name, shapes), f"{cause}; {RETRY}", lasting=lasting)

    def load(self, name: str, shapes: Shapes, progress: Progress = log.info, *, retry: bool = False) -> TensorRtEngine:
        """Builds the engine first if it is absent, damaged or stale, unless it has been refused before."""
        file_name, graph = self.file_name(name, shapes), self._graph(name, shapes)
        if plan := read_cached(file_name):
            try:
                return self._engine(plan, graph)
            except BackendError as error:
                progress(f"{name}: {error}")
        if not retry and (refusal := self.refusal(name, shapes)):
            raise BackendError(refusal)
        sample = sample_inputs(shapes)
        reference = TorchEngine(self._models.module(name), "cpu")(**sample)
        progress(f"{name}: building an {self._precision} engine for {self._device.name}, which can take minutes")
        try:
            engine = self._engine(plan := self._plan(graph, lambda line: progress(f"{name}: {line}")), graph)
            difference = verify(self._outputs(engine, sample), reference)
        except Exception as error:  # TensorRT and CUDA raise errors of many kinds.
            cause = f"the engine for {name} is refused: {one_line(error)}"
            self.refuse(name, shapes, cause, lasting=not is_lack_of_memory(error))
            raise BackendError(f"{cause}; {RETRY}") from error
        write_cached(file_name, plan)
        _refusals.forget(file_name)
        progress(f"{name}: built, and within {difference:.2%} of the CPU")
        return engine

    def _graph(self, name: str, shapes: Shapes) -> bytes:
        return cached(self._graph_name(name, shapes), partial(self._prepare, name, shapes))

    def _has_graph(self, name: str, shapes: Shapes) -> bool:
        return self._models.has_onnx(name) and read_cached(self._graph_name(name, shapes)) is not None

    def _graph_name(self, name: str, shapes: Shapes) -> str:
        code = code_fingerprint("runtime/static_graph.py", "runtime/half.py")
        return f"{name}-{self._precision}-{fingerprint(self._models.onnx(name), sorted(shapes.items()), code)}.graph"

    def _prepare(self, name: str, shapes: Shapes) -> bytes:
        from uav_mod.runtime.static_graph import with_static_shapes  # Slow to import, and seldom needed.

        static = with_static_shapes(self._models.onnx(name), shapes)
        return to_mixed_fp16(static) if self._precision == "fp16" else static

    def _engine(self, plan: bytes, graph: bytes) -> TensorRtEngine:
        outputs = [each.name for each in onnx.load_from_string(graph).graph.output]
        return TensorRtEngine(self._trt, plan, self._device, outputs)

    def _plan(self, graph: bytes, progress: Progress) -> bytes:
        file_name = f"{self._platform}.timings"
        plan, timings = tensorrt_builder.build_plan(self._trt, graph, read_cached(file_name) or b"", progress)
        write_cached(file_name, timings)
        return plan

    def _outputs(self, engine: TensorRtEngine, sample: dict[str, np.ndarray]) -> list[np.ndarray]:
        """By way of a CUDA graph, as in flight. It is recorded on zeros, so that one which replays nothing fails."""
        blank = {name: np.zeros_like(array) for name, array in sample.items()}
        step = Step(self._device, engine.run, blank)
        step()
        return step(**sample)
