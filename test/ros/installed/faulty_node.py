"""The real node, whose detector fails on a 100x100 frame and never returns from a 200x200 one.

It prints the first pixel of a 64x64 frame.
"""

import sys
import time

from uav_mod import Detector
from uav_mod.ros.main import main

process = Detector.process


def faulty_process(self, frame, *args, **kwargs):
    if frame.shape[:2] == (64, 64):
        print("first pixel", frame[0, 0].tolist(), flush=True)
    if frame.shape == (100, 100):
        raise RuntimeError("injected fault")
    if frame.shape == (200, 200):
        print("stuck", flush=True)
        time.sleep(1000)
    return process(self, frame, *args, **kwargs)


Detector.process = faulty_process
sys.exit(main())
