"""Chooses what runs the networks. Torch and TensorRT are imported only once they are chosen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from uav_mod.config import Settings
from uav_mod.errors import BackendError, SettingsError
from uav_mod.networks.shapes import work_size
from uav_mod.runtime import gpu
from uav_mod.runtime.cache import cache_folder
from uav_mod.runtime.engine import Progress, Runtime
from uav_mod.runtime.host_runtime import HostRuntime
from uav_mod.runtime.memory import check_correlation_fits
from uav_mod.runtime.models import Models
from uav_mod.runtime.needs import require

if TYPE_CHECKING:
    from uav_mod.runtime.device_runtime import TensorRtRuntime, TorchRuntime


@dataclass(frozen=True)
class Choice:
    backend: str
    on_gpu: bool
    reason: str

    def precision(self, settings: Settings) -> str:
        return ("fp16" if self.on_gpu else "fp32") if settings.precision == "auto" else settings.precision


def obstacle(check: Callable[[], None]) -> str:
    """Why `check` fails, or nothing."""
    try:
        check()
    except BackendError as error:
        return str(error)
    return ""


def default_preset() -> str:
    return "fast" if obstacle(gpu.require_gpu) else "accurate"


def choose_backend(settings: Settings) -> Choice:
    """A back end that is asked for by name is the one that runs, or this raises."""
    if settings.precision == "bf16" and settings.backend != "torch":
        raise SettingsError("precision bf16 needs backend torch")
    if settings.backend == "auto":
        return _best_backend(settings)
    if settings.backend == "tensorrt" and (why := obstacle(gpu.require_tensorrt)):
        raise BackendError(f"backend tensorrt cannot run: {why}")
    if settings.backend == "torch":
        require("backend torch", "torch")
        why = obstacle(gpu.require_gpu)
        return Choice("torch", not why, f"as asked; {why}" if why else "as asked")
    return Choice(settings.backend, settings.backend == "tensorrt", "as asked")


def _best_backend(settings: Settings) -> Choice:
    if settings.flow == "dis":
        return Choice("onnxruntime", False, "DIS flow needs no GPU")
    if why := obstacle(gpu.require_gpu):
        return Choice("onnxruntime", False, why)
    if why := obstacle(gpu.require_tensorrt):
        return Choice("torch", True, why)
    return Choice("tensorrt", True, "the quickest here")


def open_runtime(settings: Settings) -> Runtime:
    choice, models = choose_backend(settings), Models(settings)
    precision = choice.precision(settings)
    runtime: Runtime
    if choice.backend == "onnxruntime":
        runtime = HostRuntime(models, precision)
    else:
        runtime = (
            _tensorrt_runtime(models, precision) if choice.backend == "tensorrt" else _torch_runtime(models, choice)
        )
    place = runtime.device.name if runtime.device else "the CPU"
    runtime.description = f"{choice.backend} on {place}, {precision} ({choice.reason})"
    return runtime


def engines_ready(settings: Settings, frame_size: tuple[int, int]) -> bool:
    """Whether frames of this (width, height) need no build first. Only TensorRT ever does."""
    choice = choose_backend(settings)
    if choice.backend != "tensorrt":
        return True
    runtime = _tensorrt_runtime(Models(settings), choice.precision(settings))
    return all(runtime.store.has(name, shapes) for name, shapes in runtime.models.runs(frame_size))


def build_engines(settings: Settings, frame_size: tuple[int, int], progress: Progress) -> None:
    """Builds, checks and keeps those that are missing. It may run on any thread, and `progress` gets lines of text."""
    choice = choose_backend(settings.changed(backend="tensorrt"))
    runtime = _tensorrt_runtime(Models(settings), choice.precision(settings))
    if settings.whole_frame:
        check_correlation_fits(work_size(frame_size, settings.work_pixels), runtime.device.free_bytes())
    for name, shapes in runtime.models.runs(frame_size):
        runtime.store.load(name, shapes, progress)
        if not runtime.store.has(name, shapes):
            raise BackendError(f"the engine for {name} cannot be kept in {cache_folder()}; set XDG_CACHE_HOME")
        progress(f"{name}: ready, {cache_folder() / runtime.store.file_name(name, shapes)}")


def _torch_runtime(models: Models, choice: Choice) -> "TorchRuntime":
    from uav_mod.runtime.device import CudaDevice, Device
    from uav_mod.runtime.device_runtime import TorchRuntime

    runtime = TorchRuntime(models, CudaDevice() if choice.on_gpu else Device(), choice.precision(models.settings))
    for name in models.names:
        runtime.load(name)  # Bad weights are better found now than at the first frame.
    return runtime


def _tensorrt_runtime(models: Models, precision: str) -> "TensorRtRuntime":
    import tensorrt

    from uav_mod.runtime.device import CudaDevice
    from uav_mod.runtime.device_runtime import TensorRtRuntime

    for name in models.names:
        models.fingerprint(name)  # As are missing files.
    return TensorRtRuntime(tensorrt, models, CudaDevice(), precision)
