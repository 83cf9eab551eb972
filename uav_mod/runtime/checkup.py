"""What `uav-mod doctor` looks at."""

import importlib.metadata
import platform
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from uav_mod import __version__
from uav_mod.config import Settings
from uav_mod.runtime import checks, gpu
from uav_mod.runtime.backends import ONNXRUNTIME, OPENVINO, Backend, choose_backend, gpu_problem
from uav_mod.runtime.cache import cache_folder
from uav_mod.runtime.checks import Problem
from uav_mod.runtime.host_runtime import host_engine
from uav_mod.runtime.models import RAFT_NAMES, Models
from uav_mod.runtime.needs import one_line
from uav_mod.runtime.prebuild import engines_for
from uav_mod.runtime.shared_memory import shared_memory_problem
from uav_mod.types import Size

_LIBRARIES = ("numpy", "scipy", "onnxruntime", "openvino", "av", "rosbags", "torch", "torchvision", "onnx", "tensorrt")
_ABOUT_THE_MACHINE = {
    "board": Path("/proc/device-tree/model"),
    "Jetson Linux": Path("/etc/nv_tegra_release"),
    "power mode": Path("/var/lib/nvpmodel/status"),
    "cores online": Path("/sys/devices/system/cpu/online"),
    "driver": Path("/proc/driver/nvidia/version"),
}
_SHARED_MEMORY = Path("/dev/shm")
_SHARED_MEMORY_NEEDED_MB = 256
_SOCKET_BUFFER_LIMIT = Path("/proc/sys/net/core/rmem_max")
_SOCKET_BUFFER_NEEDED = 16 << 20


class Finding(NamedTuple):
    subject: str
    state: str
    fix: str = ""
    """Only a problem has one."""
    figures: dict[str, Any] | None = None


def check_versions() -> Iterator[Finding]:
    yield Finding("versions", f"uav_mod {__version__}, Python {platform.python_version()}, {platform.machine()}")
    yield Finding("libraries", ", ".join([f"OpenCV {cv2.__version__}", *map(_version, _LIBRARIES)]))
    for subject, path in _ABOUT_THE_MACHINE.items():
        with suppress(OSError):
            yield Finding(subject, path.read_text().partition("\n")[0].strip("\0# "))


def _version(library: str) -> str:
    try:
        return f"{library} {importlib.metadata.version(library)}"
    except importlib.metadata.PackageNotFoundError:
        return f"no {library}"


def check_backends() -> Iterator[Finding]:
    """Runs each afresh, whatever was found before."""
    on_cpu = {name: checks.problem_with(name, retry=True) for name in ("onnxruntime", "openvino")}
    for name, problem in on_cpu.items():
        # Either will do.
        yield _of_part(name, problem if all(on_cpu.values()) else problem and Problem(f"not used; {problem.cause}"))
    if not gpu.gpu_count():
        checks.forget("torch", "torchvision")
        absent = "none found; if there is one, see that the driver runs and a container has --runtime nvidia"
        yield Finding("GPU", *(gpu_problem() or Problem(absent)))
        return
    yield Finding("GPU", f"{gpu.gpu_count()} found")
    checks.forget("torch")
    yield _of_part("cuda", problem := checks.problem_with("cuda", retry=True))
    if not problem:
        yield from (_of_part(name, checks.problem_with(name, retry=True)) for name in ("torchvision", "tensorrt"))


def _of_part(name: str, problem: Problem | None) -> Finding:
    title = checks.PARTS[name].title
    cause, fix = problem or Problem("runs")
    return Finding(title, cause.replace(f"{title} fails", "it fails"), fix)


def check_networks(settings: Settings, frame_size: Size) -> Iterator[Finding]:
    """Each check needs the one before it."""
    weights_fix = "set weights to a folder from `uav-mod train`, or reinstall for the bundled one"
    raft_fix = "run this once with a network connection, or set raft_weights to a good file"
    subject, fix = "weights", weights_fix
    try:
        models = Models(settings)
        subject, fix = "RAFT", raft_fix
        rafts = [name for name in models.names if name in RAFT_NAMES]
        for name in rafts:
            models.has_onnx(name)  # It reads the weights file.
        subject, fix = "back end", "set backend and precision to auto, or mend what is named"
        backend, precision, _ = choose_backend(settings)
        yield Finding(subject, f"{backend.name} on the {'GPU' if backend.on_gpu else 'CPU'}, {precision}")
        subject, fix = "weights", weights_fix
        yield _check_weights(models, backend)
        subject, fix = "RAFT", raft_fix
        for name in rafts:
            models.module(name) if backend.name == "torch" else models.onnx(name)
            yield Finding(subject, f"raft_{settings.raft_model} is ready, and needs no network connection")
        subject, fix = "engines", "run `uav-mod doctor --self-test`, and attach its file to a bug report"
        yield from _check_engines(settings, frame_size)
    except Exception as error:  # A broken library may raise anything, and there is more to check.
        yield Finding(subject, one_line(error), fix)


def _check_weights(models: Models, backend: Backend) -> Finding:
    names = [name for name in models.names if name not in RAFT_NAMES]
    for name in names:
        host_engine(models, name, backend.name) if backend in (ONNXRUNTIME, OPENVINO) else models.module(name)
    return Finding("weights", f"{', '.join(names)} in {models.weights.path}")


def _check_engines(settings: Settings, frame_size: Size) -> Iterator[Finding]:
    if not (engines := engines_for(settings, frame_size)):
        return
    size = "{}x{}".format(*frame_size)
    fix = f"uav-mod build-engines --size {size}, with the same settings"
    if refusals := engines.refusals():
        yield from (Finding("engines", refusal, fix) for refusal in refusals)
    elif engines.settled():
        yield Finding("engines", f"built for {size}, in {cache_folder()}")
    else:
        yield Finding("engines", f"not built for {size}", fix)


def check_dds(environment: Mapping[str, str]) -> Iterator[Finding]:
    if not (environment.get("ROS_DISTRO") or environment.get("AMENT_PREFIX_PATH")):
        yield Finding("DDS", "no ROS 2 is sourced; only the node needs it")
        return
    middleware = environment.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp"
    yield Finding("DDS", f"{middleware}, domain {environment.get('ROS_DOMAIN_ID') or 0}")
    if "fastrtps" in middleware:
        yield _check_profile(environment)
        yield from _check_shared_memory()
        if problem := shared_memory_problem(_SHARED_MEMORY):
            cause, _, fix = problem.partition(": ")
            yield Finding("users", cause, fix)
    elif "cyclone" in middleware:
        yield from _check_socket_buffer()


def _check_profile(environment: Mapping[str, str]) -> Finding:
    subject = "DDS profile"
    name = environment.get("FASTDDS_DEFAULT_PROFILES_FILE") or environment.get("FASTRTPS_DEFAULT_PROFILES_FILE")
    if not name:
        return Finding(subject, "the node sets its own; start the camera with `ros2 run uav_mod with_large_images ...`")
    try:
        if b"segment_size" in Path(name).read_bytes():
            return Finding(subject, name)
    except OSError as error:
        return Finding(subject, f"{name}: {error.strerror}", "correct the variable that names it, or unset it")
    return Finding(
        subject, f"{name} sets no segment_size, so large images are lost", "add a SHM transport with one of 32 MB"
    )


def _check_shared_memory() -> Iterator[Finding]:
    if _SHARED_MEMORY.exists():
        free_mb = shutil.disk_usage(_SHARED_MEMORY).free >> 20
        fix = f"free {_SHARED_MEMORY_NEEDED_MB} MB (`fastdds shm clean`), or give a container --ipc host"
        yield Finding("shared memory", f"{free_mb} MB free", fix if free_mb < _SHARED_MEMORY_NEEDED_MB else "")


def _check_socket_buffer() -> Iterator[Finding]:
    if _SOCKET_BUFFER_LIMIT.exists():
        limit = int(_SOCKET_BUFFER_LIMIT.read_text())
        fix = f"for large images: sudo sysctl -w net.core.rmem_max={_SOCKET_BUFFER_NEEDED}"
        yield Finding("socket buffer", f"at most {limit} bytes", fix if limit < _SOCKET_BUFFER_NEEDED else "")
