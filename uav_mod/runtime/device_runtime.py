"""Networks that take and give tensors on a device: torch's own, or TensorRT's engines."""

import logging
from typing import Any

import numpy as np
import torch
from torch import Tensor

from uav_mod.errors import BackendError
from uav_mod.networks.shapes import Shapes
from uav_mod.runtime.device import CudaDevice, Device, Step
from uav_mod.runtime.engine import Engine
from uav_mod.runtime.host_runtime import in_batches
from uav_mod.runtime.models import RAFT_NAMES, Models
from uav_mod.runtime.torch_engine import TorchEngine

log = logging.getLogger(__name__)


class TorchRuntime:
    """Only RAFT, which is nearly all of the work, runs at a reduced precision."""

    def __init__(self, models: Models, device: Device, precision: str) -> None:
        self.models, self.device, self.description = models, device, ""
        self._reduced = {"fp16": torch.float16, "bf16": torch.bfloat16}.get(precision)
        self._in_torch: dict[str, TorchEngine] = {}
        torch.set_num_threads(models.settings.thread_count)

    def load(self, name: str) -> Engine:
        if name not in self._in_torch:
            reduced = self._reduced if name in RAFT_NAMES else None
            with self.device.active():
                self._in_torch[name] = TorchEngine(self.models.module(name), self.device.torch_device, reduced)
        return self._in_torch[name].run

    def batched(self, function: Engine, batch: int, *, record: bool = True) -> Engine:
        steps: list[Step] = []

        def run(**inputs: np.ndarray) -> list[np.ndarray]:
            if not steps:
                steps.append(Step(self.device, function, inputs, record=record))
            return steps[0](**inputs)

        return in_batches(run, batch, fill=True)

    def free_bytes(self) -> int:
        return self.device.free_bytes()


class TensorRtRuntime(TorchRuntime):
    """An engine is for one set of shapes, so it is loaded, and built if it must be, when they are first seen.

    With `torch_steps_in`, a network that has no engine runs in torch, on the same tensors.
    """

    def __init__(self, trt: Any, models: Models, device: CudaDevice, precision: str, *, torch_steps_in: bool) -> None:
        from uav_mod.runtime.engine_store import EngineStore

        super().__init__(models, device, precision)
        self.store, self.torch_steps_in = EngineStore(trt, device, models, precision), torch_steps_in

    def load(self, name: str) -> Engine:
        engines: dict[str, Engine] = {}

        def run(**inputs: Tensor) -> list[Tensor]:
            shapes = {key: tuple(tensor.shape) for key, tensor in inputs.items()}
            if str(shapes) not in engines:
                engines[str(shapes)] = self._engine(name, shapes)
            return engines[str(shapes)](**inputs)

        return run

    def _engine(self, name: str, shapes: Shapes) -> Engine:
        try:
            return self.store.load(name, shapes).run
        except BackendError as error:
            if not self.torch_steps_in:
                raise
            log.warning("%s runs in torch instead of TensorRT: %s", name, error)
            return super().load(name)
