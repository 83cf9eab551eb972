"""The engine cache. Only an engine that has agreed with ONNX Runtime is ever written to it."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from uav_mod.errors import BackendError
from uav_mod.networks.shapes import Shapes
from uav_mod.runtime import half, tensorrt_builder
from uav_mod.runtime.cache import fingerprint, read_cached, write_cached
from uav_mod.runtime.device import CudaDevice, Step
from uav_mod.runtime.engine import Progress
from uav_mod.runtime.models import Models
from uav_mod.runtime.static_graph import with_static_shapes
from uav_mod.runtime.tensorrt_engine import TensorRtEngine
from uav_mod.runtime.verification import sample_inputs, verify

log = logging.getLogger(__name__)


class EngineStore:
    def __init__(self, trt: Any, device: CudaDevice, models: Models, precision: str) -> None:
        self._trt, self._device, self._models, self._precision = trt, device, models, precision
        self._platform = fingerprint(device.name, device.capability, trt.__version__)
        self._recipe = fingerprint(*(Path(str(module.__file__)).read_bytes() for module in (half, tensorrt_builder)))

    def file_name(self, name: str, shapes: Shapes) -> str:
        key = fingerprint(self._models.fingerprint(name), sorted(shapes.items()), self._platform, self._recipe)
        return f"{name}-{self._precision}-{key}.engine"

    def has(self, name: str, shapes: Shapes) -> bool:
        return read_cached(self.file_name(name, shapes)) is not None

    def load(self, name: str, shapes: Shapes, progress: Progress = log.info) -> TensorRtEngine:
        """Builds the engine first if it is absent, damaged or stale."""
        if plan := read_cached(self.file_name(name, shapes)):
            try:
                return TensorRtEngine(self._trt, plan, self._device)
            except BackendError as error:
                progress(f"{name}: {error}")
        return self._build(name, shapes, lambda line: progress(f"{name}: {line}"))

    def _build(self, name: str, shapes: Shapes, progress: Progress) -> TensorRtEngine:
        progress(f"building an {self._precision} engine for {self._device.name}, which can take minutes")
        sample = sample_inputs(shapes)
        reference = self._models.onnx_engine(name)(**sample)[0]
        static = with_static_shapes(self._models.onnx(name), shapes)
        plan = self._plan(half.to_mixed_fp16(static) if self._precision == "fp16" else static, progress)
        engine = TensorRtEngine(self._trt, plan, self._device)
        error = verify(name, self._output(engine, sample), reference)
        write_cached(self.file_name(name, shapes), plan)
        progress(f"built, and within {error:.2%} of ONNX Runtime")
        return engine

    def _plan(self, model: bytes, progress: Progress) -> bytes:
        file_name = f"{self._platform}.timings"
        plan, timings = tensorrt_builder.build_plan(self._trt, model, read_cached(file_name) or b"", progress)
        write_cached(file_name, timings)
        return plan

    def _output(self, engine: TensorRtEngine, sample: dict[str, np.ndarray]) -> np.ndarray:
        """By way of a CUDA graph, as in flight. It is recorded on zeros, so that one which replays nothing fails."""
        blank = {name: np.zeros_like(array) for name, array in sample.items()}
        step = Step(self._device, engine.run, blank)
        step()
        return step(**sample)[0]
