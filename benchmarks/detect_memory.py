"""Peak memory of `uav-mod detect --masks --video` on an input, and on one ten times as long, for each kind of input.

    python benchmarks/detect_memory.py VIDEO [--frames 60]

The inputs play the first frames of VIDEO forwards and backwards, so that the long one has no cuts.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from uav_mod.io.bag_topics import COMPRESSED_IMAGE
from uav_mod.io.bag_writer import BagWriter
from uav_mod.io.sources import open_source
from uav_mod.io.video_writer import VideoWriter

# The kernel's own high-water mark. getrusage would start from that of this process, which forks the child.
DETECT_AND_PRINT_PEAK = """
import re, sys
from uav_mod.cli.main import main
status = main()
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
sys.exit(status)
"""


def write_video(path: Path, jpegs: Iterable[np.ndarray]) -> None:
    with VideoWriter(path) as video:
        for jpeg in jpegs:
            video.write(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))


def write_folder(path: Path, jpegs: Iterable[np.ndarray]) -> None:
    path.mkdir()
    for number, jpeg in enumerate(jpegs):
        jpeg.tofile(path / f"{number}.jpg")


def write_bag(path: Path, jpegs: Iterable[np.ndarray]) -> None:
    with BagWriter(path, compressed=False) as bag:
        for number, jpeg in enumerate(jpegs, 1):
            stamp_ns = number * 10**9 // 30
            image = bag.make(COMPRESSED_IMAGE, header=bag.builder.header(stamp_ns, "camera"), format="jpeg", data=jpeg)
            bag.write("/image/compressed", stamp_ns, image)


def peak_mb(path: Path) -> float:
    words = ["detect", str(path), "--out", str(path.with_name("out")), "--preset", "fast", "--masks", "--video"]
    printed = subprocess.check_output([sys.executable, "-c", DETECT_AND_PRINT_PEAK, *words], text=True)
    return int(printed.split()[-1]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("--frames", type=int, default=60)
    args = parser.parse_args()
    frames = itertools.islice(open_source(args.video), args.frames)
    jpegs = [cv2.imencode(".jpg", frame.image)[1].ravel() for frame in frames]
    print(f"| Input | Peak MB, {len(jpegs)} frames | Peak MB, {10 * len(jpegs)} frames |\n|---|---|---|")
    for kind, write in (("video", write_video), ("folder", write_folder), ("bag", write_bag)):
        peaks_mb = []
        for count in (len(jpegs), 10 * len(jpegs)):
            with tempfile.TemporaryDirectory() as scratch:
                write(Path(scratch, kind), itertools.islice(itertools.cycle(jpegs + jpegs[-2:0:-1]), count))
                peaks_mb.append(peak_mb(Path(scratch, kind)))
        print(f"| {kind} | {peaks_mb[0]:.0f} | {peaks_mb[1]:.0f} |")


if __name__ == "__main__":
    main()
