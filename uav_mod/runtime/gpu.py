"""Whether there is a GPU. Asking the driver takes no time; importing torch takes seconds."""

import ctypes

from uav_mod.errors import BackendError
from uav_mod.runtime.needs import require


def gpu_count() -> int:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    return count.value if driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 else 0


def require_gpu() -> None:
    """TensorRT crashes the process if its runtime is made with no driver, so this comes first."""
    if not gpu_count():
        raise BackendError("no NVIDIA GPU was found")
    require("the GPU", "torch", "torchvision")
    import torch

    if not torch.cuda.is_available():
        raise BackendError(f"torch {torch.__version__} cannot use the GPU: install a build for this driver's CUDA")


def require_tensorrt() -> None:
    require_gpu()
    require("TensorRT", "tensorrt", "onnx")
    try:
        import tensorrt
    except (ImportError, OSError) as error:
        raise BackendError(f"TensorRT is installed but does not load: {error}") from error
    if tuple(map(int, tensorrt.__version__.split(".")[:2])) < (10, 3):
        raise BackendError(f"TensorRT must be 10.3 or later, not {tensorrt.__version__}")
