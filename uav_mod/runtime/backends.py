"""The one place that decides which back end runs, and what it falls back to.

Torch and TensorRT are imported only once they are chosen, and chosen only once `checks` has seen them run.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from uav_mod.config import PRESETS, Settings
from uav_mod.errors import BackendError, SettingsError, WeightsError
from uav_mod.runtime import checks, gpu
from uav_mod.runtime.checks import Problem
from uav_mod.runtime.engine import Runtime
from uav_mod.runtime.host_runtime import HostRuntime
from uav_mod.runtime.models import Models
from uav_mod.runtime.needs import one_line

if TYPE_CHECKING:
    from uav_mod.runtime.device_runtime import TensorRtRuntime

log = logging.getLogger(__name__)


class Backend(NamedTuple):
    name: str
    parts: tuple[str, ...]
    """Of `checks.PARTS`: those that it needs."""
    precisions: tuple[str, ...]

    @property
    def on_gpu(self) -> bool:
        return "cuda" in self.parts


TENSORRT = Backend("tensorrt", ("cuda", "tensorrt"), ("fp32", "fp16"))
TORCH_ON_GPU = Backend("torch", ("cuda",), ("fp32", "fp16", "bf16"))
ONNXRUNTIME = Backend("onnxruntime", ("onnxruntime",), ("fp32", "fp16"))
OPENVINO = Backend("openvino", ("openvino",), ("fp32", "bf16"))
TORCH_ON_CPU = Backend("torch", ("torch",), ("fp32", "fp16", "bf16"))
_ALL = (TENSORRT, TORCH_ON_GPU, ONNXRUNTIME, OPENVINO, TORCH_ON_CPU)


class Choice(NamedTuple):
    backend: Backend
    precision: str
    passed_over: tuple[Problem, ...]
    """Why each better one does not run."""


def candidates(settings: Settings) -> list[Backend]:
    """The best first. A back end that is asked for by name is the only one."""
    ranked = list(_ALL)
    # Whole-frame RAFT is no faster in OpenVINO, and takes half as much memory again.
    if _precision(OPENVINO, settings) == "bf16" and not settings.whole_frame:
        ranked = [TENSORRT, TORCH_ON_GPU, OPENVINO, ONNXRUNTIME, TORCH_ON_CPU]
    if settings.backend != "auto":
        ranked = [backend for backend in ranked if backend.name == settings.backend]
    elif settings.flow == "dis":
        ranked = [backend for backend in ranked if not backend.on_gpu]
    able = [backend for backend in ranked if settings.precision in ("auto", *backend.precisions)]
    if not able:
        raise SettingsError(f"backend {settings.backend} has no precision {settings.precision}")
    return able


def choose_backend(settings: Settings) -> Choice:
    return next(_choices(settings, []))


def each_working(settings: Settings) -> Iterator[Choice]:
    """What each name that `settings` allow would run, where it can."""
    for name in dict.fromkeys(backend.name for backend in _ALL):
        if settings.backend in ("auto", name):
            with suppress(BackendError, SettingsError):
                yield choose_backend(settings.changed(backend=name))


def on_cpu(settings: Settings) -> Settings:
    """The same networks on the CPU and in FP32, as a reference."""
    backend = next(_choices(settings, [], (ONNXRUNTIME, OPENVINO, TORCH_ON_CPU))).backend
    return settings.changed(backend=backend.name, precision="fp32")


def _choices(settings: Settings, problems: list[Problem], among: Sequence[Backend] = ()) -> Iterator[Choice]:
    """The candidates that work, the best first. It adds to `problems`, and after the last it raises them all."""
    for backend in among or candidates(settings):
        if not (problem := _problem_with(backend, settings)):
            yield Choice(backend, _precision(backend, settings), tuple(problems))
        elif problem not in problems:
            problems.append(problem)
    subject = "no back end can" if settings.backend == "auto" else f"backend {settings.backend} cannot"
    raise BackendError(f"{subject} run: {'. '.join(map(str, problems))}")


def _problem_with(backend: Backend, settings: Settings) -> Problem | None:
    problem = next(filter(None, map(checks.problem_with, backend.parts)), None)
    if problem or settings.flow != "raft":
        return problem
    # RAFT's layers are torchvision's. Only its finished export runs without them.
    if backend in (ONNXRUNTIME, OPENVINO):
        models = Models(settings)
        if all(map(models.has_onnx, models.names)):
            return None
    return checks.problem_with("torchvision")


def gpu_problem() -> Problem | None:
    """Why a GPU that this machine has cannot run `accurate`."""
    if gpu.gpu_count():
        return checks.problem_with("cuda") or checks.problem_with("torchvision")
    fault = gpu.driver_fault()
    return Problem(fault, "reboot; on a Jetson, join the groups video and render") if fault else None


def default_preset() -> str:
    if problem := gpu_problem():
        _warn_once(f"the GPU is not used: {problem}")
    return "accurate" if gpu.gpu_count() and not problem else "fast"


def open_runtime(settings: Settings) -> Runtime:
    models = Models(settings)
    problems: list[Problem] = []
    choices = _choices(settings, problems)
    while True:
        choice = next(choices)
        try:
            runtime = _open(choice, models)
        except (SettingsError, WeightsError):
            raise
        except Exception as error:  # It has passed its check, but that may be long ago.
            problems.append(Problem(f"{choice.backend.name} fails: {one_line(error)}", "run `uav-mod doctor`"))
        else:
            runtime.description = _describe(runtime, choice)
            return runtime


def fallbacks(settings: Settings) -> list[Settings]:
    """What a node runs in turn when `settings` fail there. The last also stands in while engines are built."""
    if settings.flow == "dis" and settings.backend in ("auto", "onnxruntime", "openvino"):
        return []
    fast = Settings()
    from_presets = {name: getattr(fast, name) for preset in PRESETS.values() for name in preset}
    stand_in = settings.changed(**from_presets, backend="auto", precision="auto")
    if settings.backend == "auto" and _problem_with(TENSORRT, settings) is None:
        return [settings.changed(backend="torch"), stand_in]
    return [stand_in]


def may_start_otherwise(settings: Settings, error: Exception, *, preset_named: bool) -> bool:
    """Whether a node starts on `fallbacks`. A broken stack never ends it; asking for what cannot be there does."""
    if isinstance(error, WeightsError):
        return settings.backend == "auto" and not preset_named
    has_gpu = bool(gpu.gpu_count() or gpu.driver_fault())
    return isinstance(error, BackendError) and (has_gpu or settings.backend == "auto")


def gpu_warning(settings: Settings, *, preset_named: bool) -> str:
    """Why a GPU does less than it could, if it does."""
    if settings.flow == "dis":
        problem = None if preset_named else gpu_problem()
    else:
        problem = _problem_with(TENSORRT, settings) if settings.backend == "auto" else None
    return str(problem) if problem and problem.fix else ""


def open_tensorrt(models: Models, precision: str) -> "TensorRtRuntime":
    import tensorrt

    from uav_mod.runtime.device import CudaDevice
    from uav_mod.runtime.device_runtime import TensorRtRuntime

    for name in models.names:
        if models.has_onnx(name):
            models.onnx(name)  # A missing or damaged file is better found now than at the first frame.
    return TensorRtRuntime(tensorrt, models, CudaDevice(), precision, torch_steps_in=models.settings.backend == "auto")


def _open(choice: Choice, models: Models) -> Runtime:
    if choice.backend in (ONNXRUNTIME, OPENVINO):
        return HostRuntime(models, choice.backend.name, choice.precision)
    if choice.backend is TENSORRT:
        return open_tensorrt(models, choice.precision)
    from uav_mod.runtime.device import CudaDevice, Device
    from uav_mod.runtime.device_runtime import TorchRuntime

    runtime = TorchRuntime(models, CudaDevice() if choice.backend.on_gpu else Device(), choice.precision)
    for name in models.names:
        runtime.load(name)  # As are bad weights.
    return runtime


def _precision(backend: Backend, settings: Settings) -> str:
    if settings.precision != "auto":
        return settings.precision
    # The paper's method is nearly all RAFT, and a reference.
    if backend is OPENVINO and _cpu_has_bfloat16() and not settings.whole_frame:
        return "bf16"
    return "fp16" if backend.on_gpu else "fp32"


@cache
def _cpu_has_bfloat16() -> bool:
    cpus = Path("/proc/cpuinfo")
    return cpus.exists() and "avx512_bf16" in cpus.read_text()


def _describe(runtime: Runtime, choice: Choice) -> str:
    settings, reasons = runtime.models.settings, list(map(str, choice.passed_over))
    if settings.backend != "auto":
        reasons.insert(0, "as asked")
    elif settings.flow == "dis":
        reasons.insert(0, "DIS flow needs no GPU")
    place = runtime.device.name if runtime.device else "the CPU"
    return f"{choice.backend.name} on {place}, {choice.precision} ({'; '.join(reasons) or 'the quickest here'})"


@cache
def _warn_once(message: str) -> None:
    log.warning(message)
