"""Each part of the stack proves itself by running one convolution. These may abort: `checks` runs them aside."""

import platform
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from uav_mod.errors import BackendError

if TYPE_CHECKING:
    from uav_mod.runtime.device import Device

# y is the sum of each 3x3 patch of x, which is (1, 1, 8, 8).
MODEL = Path(__file__).with_name("probe.onnx")
OFFLINE_CORES = Path("/sys/devices/system/cpu/offline")
_X = np.ones((1, 1, 8, 8), np.float32)


def onnxruntime() -> None:
    import onnxruntime

    from uav_mod.runtime.onnx_engine import OnnxEngine

    # It writes past an array's end there, which only the builds with assertions notice.
    if platform.machine() == "aarch64" and _release(onnxruntime.__version__) < (1, 27) and _has_offline_cores():
        raise BackendError("before 1.27 it corrupts memory on an Arm CPU with cores offline")
    _check(OnnxEngine(MODEL.read_bytes(), threads=1)(x=_X))


def openvino() -> None:
    from uav_mod.runtime.openvino_engine import OpenVinoEngine

    _check(OpenVinoEngine(MODEL.read_bytes(), threads=2)(x=_X))


def torch() -> None:
    from uav_mod.runtime.device import Device

    _convolve_in_torch(Device())


def torchvision() -> None:
    from torchvision.models.optical_flow import raft_small

    raft_small()


def cuda() -> None:
    import torch

    from uav_mod.runtime.device import CudaDevice

    if not torch.cuda.is_available():
        raise BackendError(f"torch {torch.__version__} is built for no GPU, or for a newer driver")
    _convolve_in_torch(CudaDevice())


def tensorrt() -> None:
    import tensorrt

    from uav_mod.runtime.device import CudaDevice, Step
    from uav_mod.runtime.static_graph import with_static_shapes
    from uav_mod.runtime.tensorrt_builder import build_plan
    from uav_mod.runtime.tensorrt_engine import TensorRtEngine

    if _release(tensorrt.__version__) < (10, 3):
        raise BackendError(f"it must be 10.3 or later, not {tensorrt.__version__}")
    device, model = CudaDevice(), with_static_shapes(MODEL.read_bytes(), {"x": _X.shape})
    plan, _ = build_plan(tensorrt, model, b"", lambda _: None)
    _check(Step(device, TensorRtEngine(tensorrt, plan, device, ["y"]).run, {"x": _X})())


def _convolve_in_torch(device: "Device") -> None:
    import torch

    from uav_mod.runtime.device import Step

    with device.active():
        weight = torch.ones((1, 1, 3, 3), device=device.torch_device)
    _check(Step(device, lambda x: [torch.nn.functional.conv2d(x, weight)], {"x": _X})())


def _check(outputs: list[np.ndarray]) -> None:
    if not np.allclose(outputs[0], 9, atol=0.01):
        raise BackendError("it gets a convolution wrong")


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")[:2]))


def _has_offline_cores() -> bool:
    return OFFLINE_CORES.exists() and bool(OFFLINE_CORES.read_text().strip())
