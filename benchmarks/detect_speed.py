"""Times `uav-mod detect` against decoding alone and detecting alone, on a video and on a raw bgr8 bag made from it.

    python benchmarks/detect_speed.py VIDEO [--preset fast] [--repeats 3]

Start-up is left out. The video's frames are held in memory and the bag is uncompressed, so keep VIDEO short.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from uav_mod import Camera, Detector, Pose
from uav_mod.cli.detect_one import add_arguments, detect_all
from uav_mod.cli.geometry import Geometry
from uav_mod.io.flight_bag import write_flight_bag
from uav_mod.io.frames import Frame
from uav_mod.io.output_folder import OutputFolder
from uav_mod.io.result_folder import BAG_FILES, MASK_FILES, TABLE_FILES, VIDEO_FILE, Output, Run
from uav_mod.io.sources import is_bag, open_source


def write_bag(video: Path, bag: Path) -> None:
    """With a made-up calibration and pose, so that ground positions are part of the cost."""
    height, width = next(iter(open_source(video))).image.shape[:2]
    camera = Camera(width, height, np.array([[width, 0, width / 2], [0, width, height / 2], [0, 0, 1]]))
    pose = Pose(np.array([0, 0, 100.0]), np.array([1.0, 0, 0, 0]))
    frames = (SimpleNamespace(image=frame.image, stamp_s=frame.stamp_s, pose=pose) for frame in open_source(video))
    write_flight_bag(bag, frames, camera)


def decode_only(path: Path, _: Detector) -> None:
    with open_source(path) as source:
        for _frame in source:
            pass


def detect_only(frames: list[Frame], detector: Detector) -> None:
    for frame in frames:
        detector.process(frame.image, frame.stamp_s, camera=frame.camera, pose=frame.pose)


def detect(path: Path, out: Path, extra: list[Output], detector: Detector) -> None:
    parser = argparse.ArgumentParser()
    add_arguments(parser)
    outputs = [TABLE_FILES, *([BAG_FILES] if is_bag(path) else []), *extra]
    with open_source(path) as source, OutputFolder(out, "detect", [], overwrite=True) as folder:
        places = Geometry(parser.parse_args([]), source)
        detect_all(detector, places, outputs, Run(folder, source, places.ground), progress=False)


def measure(job: Callable[[Detector], None], preset: str) -> tuple[float, float]:
    """Wall-clock and CPU seconds."""
    detector = Detector(preset)
    start_s, start_cpu_s = time.perf_counter(), time.process_time()
    job(detector)
    return time.perf_counter() - start_s, time.process_time() - start_cpu_s


def report(path: Path, out: Path, preset: str, repeats: int) -> None:
    frames = [Frame(f.number, f.stamp_s, f.image.copy(), f.camera, f.pose) for f in open_source(path)]
    jobs = {
        "decoding alone": partial(decode_only, path),
        "detecting alone": partial(detect_only, frames),
        "detect": partial(detect, path, out, []),
        "detect --masks": partial(detect, path, out, [MASK_FILES]),
        "detect --video": partial(detect, path, out, [VIDEO_FILE]),
    }
    rounds = [[measure(job, preset) for job in jobs.values()] for _ in range(repeats)]
    times_ms = np.median(rounds, axis=0) * 1000 / len(frames)
    for name, (wall_ms, cpu_ms) in zip(jobs, times_ms, strict=True):
        kind = "bag" if is_bag(path) else "video"
        print(f"| {kind} | {name} | {wall_ms:.1f} | {cpu_ms:.1f} | {wall_ms / times_ms[1, 0]:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print("| Input | Job | ms per frame | CPU ms per frame | Times detecting alone |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        report(args.video, Path(scratch, "out"), args.preset, args.repeats)
        write_bag(args.video, Path(scratch, "bag"))
        report(Path(scratch, "bag"), Path(scratch, "out"), args.preset, args.repeats)


if __name__ == "__main__":
    main()
