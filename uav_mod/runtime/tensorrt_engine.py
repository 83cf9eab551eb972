"""Runs a TensorRT engine on buffers that torch allocates."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from uav_mod.errors import BackendError
from uav_mod.runtime.device import CudaDevice
from uav_mod.runtime.tensorrt_builder import create


class TensorRtEngine:
    """For an engine with static shapes. `outputs` are the model's, whose order TensorRT need not keep."""

    def __init__(self, trt: Any, plan: bytes, device: CudaDevice, outputs: Sequence[str]) -> None:
        self._device, self._outputs, self._runtime = device, outputs, create(trt, "Runtime")
        self._engine = self._runtime.deserialize_cuda_engine(plan)
        if self._engine is None:
            raise BackendError("TensorRT cannot load the engine")
        self._context = self._engine.create_execution_context()
        if self._context is None:
            raise BackendError(f"{device.name} has too little free memory for the engine")
        names = [self._engine.get_tensor_name(index) for index in range(self._engine.num_io_tensors)]
        self._buffers = {name: self._bind(trt, name) for name in names}

    def run(self, **inputs: Tensor) -> list[Tensor]:
        """Queues the work on the device's stream, which must be the active one."""
        for name, tensor in inputs.items():
            self._buffers[name].copy_(tensor)
        if not self._context.execute_async_v3(self._device.stream.cuda_stream):
            raise BackendError("TensorRT could not run the engine; its own messages above give the cause")
        return [self._buffers[name] for name in self._outputs]

    def _bind(self, trt: Any, name: str) -> Tensor:
        kind = {trt.DataType.UINT8: torch.uint8, trt.DataType.FLOAT: torch.float32}[self._engine.get_tensor_dtype(name)]
        with self._device.active():
            buffer = torch.zeros(
                tuple(self._engine.get_tensor_shape(name)), dtype=kind, device=self._device.torch_device
            )
        if not self._context.set_tensor_address(name, buffer.data_ptr()):
            raise BackendError(f"TensorRT refused the buffer for {name}")
        return buffer
