"""What `accurate` leaves to the host when a GPU does the rest, measured with no GPU.

    python benchmarks/host_share.py VIDEO [--raft-weights F]

A first pass records what the device's steps return, and a second is timed with those answers played back. `uav-mod
bench --backend torch` gives a larger figure on a CPU, because RAFT then empties the host's caches for every frame.
"""

import argparse
import time
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import numpy as np

from uav_mod import Detector
from uav_mod.io.sources import open_source
from uav_mod.runtime.device import Device, Step

FRAMES, WARM_UP, REPEATS = 40, 10, 5


def host_times_ms(detector, frames):
    detector.reset()
    times_ms = []
    for image, stamp_s in frames:
        start_s, device_start_s = time.perf_counter(), Device.busy_s
        detector.process(image, stamp_s)
        times_ms.append(1000 * (time.perf_counter() - start_s - Device.busy_s + device_start_s))
    return times_ms[WARM_UP:]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("--raft-weights", default="")
    args = parser.parse_args()
    with open_source(args.video) as source:
        frames = [(frame.image, frame.stamp_s) for frame in islice(source, FRAMES)]
    detector, answers, run_step = (
        Detector("accurate", backend="torch", raft_weights=args.raft_weights),
        [],
        Step.__call__,
    )

    def record(step, **inputs):
        answers.append(run_step(step, **inputs))
        return answers[-1]

    def play_back(step, **inputs):
        for name, array in inputs.items():
            step.inputs[name][...] = array
        return [array.copy() for array in next(recording)]

    with patch.object(Step, "__call__", record):
        host_times_ms(detector, frames)
    recording = iter(answers * REPEATS)
    with patch.object(Step, "__call__", play_back):
        median, p99 = np.percentile([host_times_ms(detector, frames) for _ in range(REPEATS)], (50, 99))
    print(
        f"the host's share of a {frames[0][0].shape[1]}x{frames[0][0].shape[0]} frame: {median:.1f} ms, p99 {p99:.1f}"
    )


if __name__ == "__main__":
    main()
