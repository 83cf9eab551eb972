"""What `--report` costs on a long flight: time, peak memory and the page's size.

    python benchmarks/report_cost.py VIDEO [--minutes 20]
    python benchmarks/report_cost.py VIDEO --made-up 2000 [--life-s 6] [--keep DIR]

The first runs `uav-mod detect` with and without `--report`, on VIDEO's first frames played forwards and backwards.
The second times the report alone, with that many made-up tracks on VIDEO's frames and no detector.
"""

import argparse
import itertools
import math
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
from detect_memory import DETECT_AND_PRINT_PEAK

from uav_mod.io.frames import Frame
from uav_mod.io.sources import open_source
from uav_mod.io.video_writer import VideoWriter
from uav_mod.report.files import PAGE, report_files
from uav_mod.report.recorder import Recorder
from uav_mod.results import Box, GroundState, MovingObject, Result, Status

FPS = 30
LOOP_FRAMES = 60
METRES_PER_PX, DEGREES_PER_PX = 0.1, 1e-6
IDENTITY = np.eye(3)


def write_long_video(path: Path, frames: list[Frame], count: int) -> None:
    """One pass there and back is encoded, and its packets are repeated."""
    there_and_back, loop = frames + frames[-2:0:-1], path.with_name("loop.mp4")
    with VideoWriter(loop, FPS) as video:
        for frame in there_and_back:
            video.write(frame.image)
    with av.open(path, "w") as output:
        for turn in range(math.ceil(count / len(there_and_back))):
            with av.open(loop) as source:
                stream = output.streams[0] if turn else output.add_stream_from_template(source.streams.video[0])
                for packet in (packet for packet in source.demux() if packet.size):
                    offset = round(turn * len(there_and_back) / FPS / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, stream
                    output.mux(packet)


def measure_detect(video: Path, out: Path, *options: str) -> tuple[float, float, float]:
    """Wall-clock seconds, CPU seconds and peak MB."""
    words = ["detect", str(video), "--out", str(out), "--preset", "fast", *options]
    start_s, start_cpu_s = time.perf_counter(), os.times().children_user + os.times().children_system
    printed = subprocess.check_output([sys.executable, "-c", DETECT_AND_PRINT_PEAK, *words], text=True)
    cpu_s = os.times().children_user + os.times().children_system - start_cpu_s
    return time.perf_counter() - start_s, cpu_s, int(printed.split()[-1]) / 1024


def real(frames: list[Frame], count: int, folder: Path) -> None:
    write_long_video(folder / "flight.mp4", frames, count)
    plain = measure_detect(folder / "flight.mp4", folder / "plain")
    report = measure_detect(folder / "flight.mp4", folder / "report", "--report")
    for name, without, with_report in zip(("wall-clock s", "CPU s", "peak MB"), plain, report, strict=True):
        print(f"{name}: {without:.1f} without --report and {with_report:.1f} with it, {with_report / without - 1:+.1%}")
    tracks = len((folder / "report/tracks.csv").read_text().splitlines()) - 1
    print(f"{tracks} tracks, in a page of {(folder / 'report' / PAGE).stat().st_size / 1e6:.1f} MB")


def made_up_results(frames: list[Frame], count: int, tracks: int, life_s: float) -> Iterator[tuple[Frame, Result]]:
    """Each object crosses the frame in a straight line, and has a place on the ground."""
    rng, size = np.random.default_rng(0), frames[0].image.shape[1::-1]
    starts, ends = rng.uniform(0, 0.95, (2, tracks, 2)) * size
    births, lives = np.sort(rng.integers(0, count, tracks)), rng.exponential(life_s * FPS, tracks) + 1
    velocities, sides_px = (ends - starts) / np.maximum(lives[:, None] / FPS, 5), rng.uniform(12, 90, tracks)
    for index, frame in enumerate(itertools.islice(itertools.cycle(frames), count)):
        objects = []
        for each in np.flatnonzero((births <= index) & (index < births + lives)).tolist():
            age_s, side_px, (vx, vy) = (index - births[each]) / FPS, sides_px[each].item(), velocities[each].tolist()
            x, y = (starts[each] + velocities[each] * age_s).tolist()
            place, velocity = np.array([[x, -y, 0], [vx, -vy, 0]]) * METRES_PER_PX
            lat_lon = 47 - y * DEGREES_PER_PX, 8 + x * DEGREES_PER_PX
            ground = GroundState(place, IDENTITY, velocity, IDENTITY, place, IDENTITY, *lat_lon)
            box = Box(x, y, side_px, 0.7 * side_px)
            objects.append(MovingObject(box, rng.uniform(0.5, 1), each + 1, (vx, vy), 1, 99, age_s, ground=ground))
        result = Result(index / FPS, Status.OK, frame.image, tuple(objects), homography=IDENTITY)
        yield replace(frame, number=index + 1, stamp_s=index / FPS), result


def made_up(frames: list[Frame], count: int, tracks: int, life_s: float, folder: Path) -> None:
    recorder, adding_s = Recorder(FPS), 0.0
    before_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    for frame, result in made_up_results(frames, count, tracks, life_s):
        start_s = time.process_time()
        recorder.add(frame, result)
        adding_s += time.process_time() - start_s
    start_s = time.process_time()
    for name, content in report_files(recorder.review("made-up flight")):
        (folder / name).write_bytes(content)
    writing_s, peak_mb = time.process_time() - start_s, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    frame_ms = (adding_s + writing_s) / count * 1e3
    print(f"CPU: {adding_s:.1f} s in flight and {writing_s:.1f} s after it, or {frame_ms:.2f} ms a frame")
    print(f"{peak_mb - before_mb:.0f} MB more memory, and a page of {(folder / PAGE).stat().st_size / 1e6:.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--made-up", type=int, metavar="TRACKS")
    parser.add_argument("--life-s", type=float, default=6, help="The mean life of a made-up track.")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="A new folder, in which the files stay.")
    args = parser.parse_args()
    with open_source(args.video) as source, tempfile.TemporaryDirectory() as scratch:
        frames, count = list(itertools.islice(source, LOOP_FRAMES)), round(args.minutes * 60 * FPS)
        folder = args.keep or Path(scratch, "flight")
        folder.mkdir()
        if args.made_up:
            made_up(frames, count, args.made_up, args.life_s, folder)
        else:
            real(frames, count, folder)


if __name__ == "__main__":
    main()
