"""`uav-mod bench`: time per stage, and memory, on frames that are already decoded."""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import yaml
from tqdm import tqdm

from uav_mod.cli.frame_size import add_size_option
from uav_mod.cli.options import add_detector_options, detector_choice
from uav_mod.config import Settings
from uav_mod.detector import Detector
from uav_mod.errors import InputError, SettingsError
from uav_mod.io.sources import open_source
from uav_mod.results import Status
from uav_mod.simulation import Flight, FlightSettings
from uav_mod.weights.atomic import write_atomically

MAX_FRAMES = 1000
Frames = list[tuple[np.ndarray, float]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", nargs="?", type=Path, metavar="INPUT", help="As for detect. Default: a simulated flight."
    )
    parser.add_argument("--topic", help="A bag's image topic.")
    add_size_option(parser, "The simulated flight's frame size.")
    parser.add_argument(
        "--frames", type=int, default=90, metavar="N", help="Frames to use, warm-up included. Default: 90."
    )
    parser.add_argument(
        "--seconds", type=float, default=30, metavar="X", help="Most time to measure a preset for. Default: 30."
    )
    parser.add_argument(
        "--against",
        action="append",
        default=[],
        metavar="PRESET[:SETTING=VALUE,...]",
        help="Also time this on the same frames, with the same options. May be repeated.",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="Also write the figures as JSON.")
    add_detector_options(parser)


def run(args: argparse.Namespace) -> int:
    if not 1 <= args.frames <= MAX_FRAMES:
        raise SettingsError(f"--frames must be from 1 to {MAX_FRAMES}, not {args.frames}")
    preset, changes = detector_choice(args)
    contenders = [(preset, changes), *(parse_contender(text, changes) for text in args.against)]
    frames, reports = load_frames(args), []
    for preset, changes in contenders:
        reports.append(
            {"preset": preset, "settings": changes, **measure(Detector(preset, **changes), frames, args.seconds)}
        )
        reports[-1]["times_the_first"] = reports[-1]["ms"]["total"]["p50"] / reports[0]["ms"]["total"]["p50"]
        print(table(reports[-1], reports[0]), flush=True)
    if args.json:
        write_atomically(args.json, json.dumps(reports, indent=2).encode() + b"\n")
    return 0


def parse_contender(text: str, common: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    preset, _, rest = text.partition(":")
    try:
        pairs = [pair.split("=", 1) for pair in rest.split(",") if pair]
        changes = common | {name.strip().replace("-", "_"): yaml.safe_load(value) for name, value in pairs}
    except (ValueError, yaml.YAMLError) as error:
        raise SettingsError(f"--against must be like paper:work_pixels=2073600, not {text!r}") from error
    Settings.from_preset(preset, **changes)  # Refused now, and not after the others have run.
    return preset, changes


def load_frames(args: argparse.Namespace) -> Frames:
    if args.input:
        with open_source(args.input, args.topic) as source:
            return [(frame.image, frame.stamp_s) for frame in islice(source, args.frames)]
    flight = Flight(FlightSettings.demo(width=args.size[0], height=args.size[1], fps=30, seconds=args.frames / 30))
    return [(frame.image, frame.stamp_s) for frame in tqdm(flight, "rendering", disable=None, leave=False)]


def measure(detector: Detector, frames: Frames, seconds: float) -> dict[str, Any]:
    rows: list[dict[str, float]] = []
    resident_bytes, process = 0, psutil.Process()
    for row in timed_frames(detector, frames):
        rows.append(row)
        resident_bytes = max(resident_bytes, process.memory_info().rss)
        if sum(row["total"] for row in rows) > 1000 * seconds:
            break
    if not rows:
        raise InputError(f"none of the {len(frames)} frames was left to time after the warm-up")
    return {
        "description": detector.description,
        "frame_size": frames[0][0].shape[1::-1],
        "frames": len(rows),
        "ms": percentiles(rows),
        "resident_mb": (resident_bytes - sum(image.nbytes for image, _ in frames)) / 1e6,
        "gpu_mb": gpu_memory_mb(),
    }


def timed_frames(detector: Detector, frames: Frames) -> Iterator[dict[str, float]]:
    """Milliseconds by stage. The first full frame, which allocates and records, is left out with the warm-up."""
    warm = False
    for image, stamp_s in frames:
        start_s, device_start_s = time.perf_counter(), device_time_s()
        status = detector.process(image, stamp_s).status
        total_s, device_s = time.perf_counter() - start_s, device_time_s() - device_start_s
        if warm and status == Status.OK:
            host = {"host's share": 1000 * (total_s - device_s)} if device_s else {}
            yield {**detector.stage_ms, "total": 1000 * total_s, **host}
        warm = warm or status == Status.OK


def device_time_s() -> float:
    # Importing it here would load torch, and spoil the memory figure of a back end that needs none.
    device = sys.modules.get("uav_mod.runtime.device")
    return device.Device.busy_s if device else 0.0


def gpu_memory_mb() -> float | None:
    """In use by all processes: TensorRT's own is hidden from torch's counters."""
    torch = sys.modules.get("torch")
    if not (torch and torch.cuda.is_initialized()):
        return None
    free, total = torch.cuda.mem_get_info()
    return (total - free) / 1e6


def percentiles(rows: list[dict[str, float]]) -> dict[str, dict[str, float]]:
    stages = dict.fromkeys(stage for row in sorted(rows, key=len, reverse=True) for stage in row)
    times = {stage: np.percentile([row.get(stage, 0.0) for row in rows], (50, 99)).tolist() for stage in stages}
    return {stage: {"p50": p50, "p99": p99} for stage, (p50, p99) in times.items()}


def table(report: dict[str, Any], first: dict[str, Any]) -> str:
    width, height = report["frame_size"]
    lines = [f"{report['preset']}: {report['description']}; {report['frames']} frames of {width}x{height}"]
    lines.append(f"  {'stage':16}{'p50 ms':>10}{'p99 ms':>10}")
    lines += [f"  {stage:16}{ms['p50']:10.2f}{ms['p99']:10.2f}" for stage, ms in report["ms"].items()]
    gpu = "" if report["gpu_mb"] is None else f"; {report['gpu_mb']:.0f} MB in use on the GPU"
    lines.append(f"  {report['resident_mb']:.0f} MB resident, without the frames{gpu}")
    if report is not first:
        lines.append(f"  {report['times_the_first']:.3g} times as long as {first['preset']}")
    return "\n".join(lines)
