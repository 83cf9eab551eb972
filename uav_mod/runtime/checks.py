"""Which parts of the stack work here. Each is tried once, in another process, and the verdict is kept on disk.

A verdict lasts until one of the part's libraries, the driver or the set of online cores changes, or `doctor` runs.
"""

import importlib.util
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from uav_mod.errors import BackendError
from uav_mod.runtime import gpu, isolated, probes
from uav_mod.runtime.cache import Notes, fingerprint
from uav_mod.runtime.needs import HOW_TO_INSTALL

NO_GPU = "no NVIDIA GPU was found"
_TIMEOUT_S = 180.0
_VARIABLES = ("CUDA_VISIBLE_DEVICES", "LD_LIBRARY_PATH", "LD_PRELOAD")
_SYSTEM_FILES = (Path("/etc/ld.so.cache"), Path("/proc/driver/nvidia/version"), probes.OFFLINE_CORES)


class Problem(NamedTuple):
    cause: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.cause}; fix: {self.fix}" if self.fix else self.cause


class Part(NamedTuple):
    title: str
    probe: Callable[[], None]
    libraries: tuple[str, ...]
    fix: str
    needs_gpu: bool = False


_TORCH_FIX = "install a torch that is built for this driver's CUDA, or this JetPack, and this NumPy"
PARTS = {
    "onnxruntime": Part(
        "ONNX Runtime", probes.onnxruntime, ("onnxruntime",), "none while OpenVINO runs; else reinstall it"
    ),
    "openvino": Part("OpenVINO", probes.openvino, ("openvino",), "reinstall it with pip"),
    "torch": Part("torch", probes.torch, ("torch",), _TORCH_FIX),
    "torchvision": Part(
        "torchvision", probes.torchvision, ("torch", "torchvision"), "install the one that is built for this torch"
    ),
    "cuda": Part("torch on the GPU", probes.cuda, ("torch",), _TORCH_FIX, needs_gpu=True),
    "tensorrt": Part(
        "TensorRT",
        probes.tensorrt,
        ("torch", "tensorrt", "onnx", "onnxscript"),
        "update the driver, or install a TensorRT for this driver's CUDA; on a Jetson, use JetPack's own",
        needs_gpu=True,
    ),
}
# What the Jetson builds of torch link to, and JetPack lacks.
_PACKAGES = {"libcudss": "libcudss0-cuda-12", "libcupti": "cuda-cupti-12-6", "libopenblas": "libopenblas0"}

_verdicts = Notes("verdict")


def problem_with(name: str, *, retry: bool = False) -> Problem | None:
    """None if that one of `PARTS` works."""
    part = PARTS[name]
    # TensorRT crashes with no driver. A driver that is still starting must not be held against anything.
    if part.needs_gpu and not gpu.gpu_count():
        return Problem(NO_GPU)
    if missing := next((each for each in part.libraries if not importlib.util.find_spec(each)), None):
        return Problem(f"{missing} is not installed", HOW_TO_INSTALL[missing])
    cause = None if retry else _verdicts.get(_key(part))
    if cause is None:
        cause = _try(part)
    return Problem(f"{part.title} fails: {cause}", _fix(part, cause)) if cause else None


def forget(*names: str) -> None:
    """They are tried again when they are next needed."""
    for name in names:
        _verdicts.forget(_key(PARTS[name]))


def _try(part: Part) -> str:
    try:
        isolated.call(part.probe, timeout_s=_TIMEOUT_S)
    except BackendError as error:
        may_pass = isinstance(error, isolated.InterruptedCallError) or is_lack_of_memory(error)
        _verdicts.put(_key(part), str(error), lasting=not may_pass)
        return str(error)
    _verdicts.put(_key(part), "")
    return ""


def is_lack_of_memory(error: Exception) -> bool:
    return any(words in str(error).lower() for words in ("out of memory", "free memory", "alloc_failed", "memoryerror"))


def _fix(part: Part, cause: str) -> str:
    for library, package in _PACKAGES.items():
        if library in cause:
            return f"install NVIDIA's or Ubuntu's {package}, as docs/deployment.md says"
    return part.fix


def _key(part: Part) -> str:
    origins = [spec.origin for name in ("numpy", *part.libraries) if (spec := importlib.util.find_spec(name))]
    installed = [(origin, Path(origin).stat().st_mtime_ns) for origin in (probes.__file__, *origins) if origin]
    variables = [os.environ.get(name) for name in _VARIABLES]
    return fingerprint(part.title, sys.executable, installed, variables, *map(_content, _SYSTEM_FILES))


def _content(path: Path) -> bytes:
    with suppress(OSError):
        return path.read_bytes()
    return b""
