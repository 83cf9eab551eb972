"""Time per frame beside the usual OpenCV recipe, homography and DIS flow, taking turns on the same frames.

    python benchmarks/peer_speed.py BASELINES.py VIDEO [VIDEO ...] [--size WxH ...]

BASELINES.py is the evaluation set's script of that name. The first video is also timed at each further size.
"""

import argparse
import runpy
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from uav_mod import Detector
from uav_mod.io.sources import open_source

WARM_UP = 10


def timed_ms(work: Callable[..., object], *arguments: object) -> float:
    start_s = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - start_s)


def compare(make_peer: Callable, video: Path, size: tuple[int, ...] | None) -> None:
    with open_source(video) as source:
        frames, fps = [frame.image for frame in islice(source, 60)], source.fps
    frames = [cv2.resize(frame, size) for frame in frames] if size else frames
    ours, theirs = [], []
    for _ in range(3):
        detector, peer = Detector("fast"), make_peer("flow", fps)
        ours += [timed_ms(detector.process, frame, number / fps) for number, frame in enumerate(frames)][WARM_UP:]
        theirs += [timed_ms(peer.process, frame) for frame in frames][WARM_UP:]
    mean, p99, peer_mean = np.mean(ours), np.percentile(ours, 99), np.mean(theirs)
    name = f"{video.parent.name}/{video.stem} {frames[0].shape[1]}x{frames[0].shape[0]}"
    print(f"{name:44} fast {mean:5.1f} ms, p99 {p99:5.1f}; peer {peer_mean:5.1f}; ratio {mean / peer_mean:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("baselines")
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--size", action="append", default=[], type=lambda text: tuple(map(int, text.split("x"))))
    args = parser.parse_args()
    baseline = runpy.run_path(args.baselines)["Baseline"]
    for video, size in [*((video, None) for video in args.videos), *((args.videos[0], size) for size in args.size)]:
        compare(baseline, video, size)
