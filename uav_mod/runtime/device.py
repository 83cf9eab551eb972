"""Where tensors live, and steps of work that have fixed buffers there. All but `CudaDevice` also runs on a CPU."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, ClassVar

import numpy as np
import psutil
import torch
from torch import Tensor

Work = Callable[[], Sequence[Tensor]]

_WARM_UP_RUNS = 3


class Device:
    """The CPU."""

    name = "the CPU"
    torch_device = torch.device("cpu")
    pins_memory = False
    busy_s: ClassVar[float] = 0.0
    """This process's time so far in `active` blocks. The rest of a frame's time is the host's share."""

    @contextmanager
    def active(self) -> Iterator[None]:
        """All work on the device's tensors goes inside this, on any thread."""
        start_s = time.perf_counter()
        with self._on_stream():
            yield
        Device.busy_s += time.perf_counter() - start_s

    def _on_stream(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def recorded(self, work: Work) -> Work:
        """The same work, made cheap to repeat. It must read and write the same tensors each time."""
        return work

    def wait(self) -> None:
        """A CPU's work is done when its call returns."""

    def free_bytes(self) -> int:
        return psutil.virtual_memory().available


class CudaDevice(Device):
    """The first visible GPU, and one stream on it."""

    torch_device = torch.device("cuda", 0)
    pins_memory = True

    def __init__(self) -> None:
        self.name = torch.cuda.get_device_name(self.torch_device)
        self.capability = torch.cuda.get_device_capability(self.torch_device)
        self.stream = torch.cuda.Stream(self.torch_device)

    def _on_stream(self) -> AbstractContextManager[Any]:
        return torch.cuda.stream(self.stream)

    def recorded(self, work: Work) -> Work:
        # cuDNN and TensorRT allocate and choose kernels on their first runs, which a capture forbids.
        for _ in range(_WARM_UP_RUNS):
            work()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=self.stream, capture_error_mode="thread_local"):
            outputs = work()

        def replay() -> Sequence[Tensor]:
            graph.replay()
            return outputs

        return replay

    def wait(self) -> None:
        self.stream.synchronize()

    def free_bytes(self) -> int:
        if torch.cuda.get_device_properties(self.torch_device).is_integrated:
            # A Jetson's GPU shares the host's memory, and CUDA does not count the file cache as free.
            return super().free_bytes()
        return torch.cuda.mem_get_info(self.torch_device)[0]


class Step:
    """A call uploads the inputs, runs `function` and brings its results back. `inputs` may also be filled in place.

    With `record`, `function` is replayed and not called again, so it must neither branch on values nor use the host.
    """

    def __init__(
        self,
        device: Device,
        function: Callable[..., Sequence[Tensor]],
        inputs: Mapping[str, np.ndarray],
        *,
        record: bool = True,
    ) -> None:
        self._device, self._record = device, record
        with device.active():
            tensors = {name: torch.tensor(array, device=device.torch_device) for name, array in inputs.items()}
            self._uploads = [(tensor, self._host_like(tensor).copy_(tensor)) for tensor in tensors.values()]
        self.inputs = {name: host.numpy() for name, (_, host) in zip(inputs, self._uploads, strict=True)}
        # A graph holds only addresses, so this must outlive it: it keeps the tensors and engines alive.
        self._work: Work = lambda: function(**tensors)
        self._replay: Work | None = None
        self._downloads: list[Tensor] = []

    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        for name, array in inputs.items():
            self.inputs[name][...] = array
        with self._device.active(), torch.no_grad():
            for tensor, host in self._uploads:
                tensor.copy_(host, non_blocking=True)
            self._replay = self._replay or (self._device.recorded(self._work) if self._record else self._work)
            self._download(self._replay())
            self._device.wait()
        return [host.numpy().copy() for host in self._downloads]

    def _download(self, outputs: Sequence[Tensor]) -> None:
        self._downloads = self._downloads or [self._host_like(output) for output in outputs]
        for host, output in zip(self._downloads, outputs, strict=True):
            host.copy_(output, non_blocking=True)

    def _host_like(self, tensor: Tensor) -> Tensor:
        return torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=self._device.pins_memory)
