"""Builds a TensorRT engine from an ONNX graph with static shapes. `trt` is the `tensorrt` module, 10.3 or later."""

import time
from functools import cache
from typing import Any

from uav_mod.errors import BackendError
from uav_mod.runtime.engine import Progress

_REPORT_EVERY_S = 5.0


@cache
def shared_logger(trt: Any) -> Any:
    """TensorRT keeps the first logger that it is given, for the life of the process."""
    return trt.Logger(trt.Logger.WARNING)


def create(trt: Any, kind: str) -> Any:
    """A `Builder` or a `Runtime`."""
    try:
        return getattr(trt, kind)(shared_logger(trt))
    except TypeError as error:  # pybind11's word for a constructor that returns nothing.
        raise BackendError(f"version {trt.__version__} does not start, as when the driver is too old") from error


def build_plan(trt: Any, model: bytes, timings: bytes, progress: Progress) -> tuple[bytes, bytes]:
    """The serialised engine, and the timing cache with what this build added to `timings`."""
    builder = create(trt, "Builder")
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, shared_logger(trt))  # It owns the weights until the build ends.
    if not parser.parse(model):
        raise BackendError(f"TensorRT cannot parse the network: {' '.join(str(parser.get_error(0)).split())}")
    config, monitor = _configuration(trt, builder), _monitor(trt, progress)
    config.progress_monitor = monitor
    timing_cache = _attach_timings(config, timings)
    plan = builder.build_serialized_network(network, config)
    if monitor.interruption:
        raise monitor.interruption
    if plan is None:
        raise BackendError("TensorRT could not build the engine; its own messages above give the cause")
    return bytes(plan), bytes(timing_cache.serialize())


def _configuration(trt: Any, builder: Any) -> Any:
    config = builder.create_builder_config()
    # TF32 has float16's ten bits, and what the graph keeps in float32 needs more.
    config.clear_flag(trt.BuilderFlag.TF32)
    config.max_aux_streams = 0
    return config


def _attach_timings(config: Any, timings: bytes) -> Any:
    timing_cache = config.create_timing_cache(timings)
    if timing_cache is not None and config.set_timing_cache(timing_cache, False):
        return timing_cache
    if not timings:
        raise BackendError("TensorRT refused an empty timing cache")
    return _attach_timings(config, b"")


def _monitor(trt: Any, progress: Progress) -> Any:
    class Monitor(trt.IProgressMonitor):
        def __init__(self) -> None:
            trt.IProgressMonitor.__init__(self)
            self.interruption: BaseException | None = None
            self._steps: dict[str, int] = {}
            self._start_s = self._reported_s = time.monotonic()

        def phase_start(self, phase_name: str, parent_phase: str | None, num_steps: int) -> None:
            self._steps[phase_name] = num_steps

        def phase_finish(self, phase_name: str) -> None:
            self._steps.pop(phase_name, None)

        def step_complete(self, phase_name: str, step: int) -> bool:
            try:
                if (now_s := time.monotonic()) - self._reported_s >= _REPORT_EVERY_S:
                    self._reported_s = now_s
                    progress(
                        f"{now_s - self._start_s:.0f} s: {phase_name}, {step + 1} of {self._steps.get(phase_name)}"
                    )
            except BaseException as error:  # It cannot cross TensorRT's own code, so it is raised afterwards.
                self.interruption = error
            return self.interruption is None

    return Monitor()
