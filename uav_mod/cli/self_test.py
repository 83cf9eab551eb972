"""`uav-mod doctor --self-test`: each back end against the CPU, its score on a simulated flight, and its time."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from tqdm import tqdm

from uav_mod.cli.bench import measure
from uav_mod.config import Settings
from uav_mod.detector import Detector
from uav_mod.errors import UavModError
from uav_mod.evaluation.flights import score_frames
from uav_mod.runtime import backends, isolated
from uav_mod.runtime.checkup import Finding
from uav_mod.runtime.prebuild import engines_for
from uav_mod.runtime.samples import sample_inputs
from uav_mod.runtime.verification import MAX_RELATIVE_ERROR, difference
from uav_mod.simulation import Flight, FlightSettings, SimulatedFrame
from uav_mod.types import Size

PASSING_F1 = 0.6
# bfloat16 has three bits fewer than float16.
MAX_BFLOAT16_ERROR = 0.1
TIMING_S = 5.0
FIX = "attach the saved file to a bug report, and meanwhile name a back end that passes"

Outputs = list[list[np.ndarray]]


def self_test(settings: Settings, size: Size) -> Iterator[Finding]:
    """Each back end runs in a process of its own, which it may abort, and which holds no other's memory."""
    try:
        on_cpu = backends.on_cpu(settings)
        reference = isolated.call(network_outputs, on_cpu, size)
    except UavModError as error:
        yield Finding("self-test", f"the networks do not run on the CPU: {error}", "mend the problems listed here")
        return
    flight = Flight(FlightSettings.demo(width=size[0], height=size[1], fps=20, seconds=1.5))
    frames = list(tqdm(flight, "rendering", disable=None, leave=False))
    for choice in backends.each_working(settings):
        name = choice.backend.name
        if choice.backend is backends.TENSORRT:
            print("Trying TensorRT. Missing engines take minutes to build.", file=sys.stderr, flush=True)
        try:
            figures = isolated.call(trial, settings.changed(backend=name), size, frames, reference)
        except UavModError as error:
            yield Finding("self-test", f"{name} fails: {error}", FIX)
        else:
            yield judge(figures | {"reference": on_cpu.backend}, choice.precision, settings)


def network_outputs(settings: Settings, size: Size) -> Outputs:
    runtime, outputs = backends.open_runtime(settings), []
    for name, shapes in runtime.models.runs(size):
        batch = next(iter(shapes.values()))[0]
        outputs.append(runtime.batched(runtime.load(name), batch)(**sample_inputs(shapes)))
    return outputs


def trial(settings: Settings, size: Size, frames: list[SimulatedFrame], reference: Outputs) -> dict[str, Any]:
    if engines := engines_for(settings, size):
        engines.build(print, retry=True)
    differences = list(map(difference, network_outputs(settings, size), reference))
    detector = Detector(settings)
    counts = score_frames(detector, frames)
    detector.reset()
    timings = measure(detector, [(frame.image, frame.stamp_s) for frame in frames], TIMING_S)
    return timings | {"f1": counts.f1, "ji": counts.ji, "differences": differences}


def judge(figures: dict[str, Any], precision: str, settings: Settings) -> Finding:
    worst, allowed = max(figures["differences"]), MAX_BFLOAT16_ERROR if precision == "bf16" else MAX_RELATIVE_ERROR
    state = (
        f"F1 {figures['f1']:.2f}, JI {figures['ji']:.2f}, {figures['ms']['total']['p50']:.1f} ms a frame, "
        f"{worst:.2%} from the CPU's FP32, with {figures['description']}"
    )
    if worst > allowed:
        return Finding("self-test", f"{state}; {allowed:.0%} is allowed", FIX, figures)
    # The paper's method is a reference, with no pass mark.
    if figures["f1"] < PASSING_F1 and not settings.whole_frame:
        return Finding("self-test", f"{state}; F1 must reach {PASSING_F1}", "check the weights and settings", figures)
    return Finding("self-test", state, figures=figures)
