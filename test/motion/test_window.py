import cv2
import numpy as np
import pytest

from uav_mod.imageops.opencv_ops import OpenCvOps
from uav_mod.motion.clock import Clock
from uav_mod.motion.preprocess import make_frame
from uav_mod.motion.window import Window


@pytest.mark.parametrize(("fps", "gap_s"), [(1, 1.0), (10, 0.1), (25, 0.08), (30, 0.1), (60, 0.1), (240, 0.1)])
def test_picks_by_time_and_holds_few_frames(empty_town, fps, gap_s):
    ground, window = cv2.cvtColor(empty_town[0].image, cv2.COLOR_BGR2GRAY), Window(0.1)
    for number in range(max(8, fps // 2)):
        window.add(make_frame(OpenCvOps((256, 192)), ground[:192, number : number + 256]), number / fps)
    picked = window.pick()
    ages_s = np.array([picked[0].time_s - entry.time_s for entry in picked])
    assert ages_s == pytest.approx(np.arange(4) * gap_s, abs=0.021)
    assert [entry.from_newest[0, 2] for entry in picked] == pytest.approx(ages_s * fps, abs=0.5)
    assert len(window.placed) <= 24


def test_a_coarse_clock_keeps_true_time():
    clock = Clock()
    for number in range(301):
        clock.advance(number // 3 / 10)
    assert clock.now_s == pytest.approx(10, abs=0.1)
