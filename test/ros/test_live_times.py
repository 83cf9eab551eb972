from types import SimpleNamespace

import numpy as np
import pytest

from uav_mod.io.image_topic import Header, TopicImage
from uav_mod.ros.live_times import LiveTimes

START_NS, STEP_NS = 1_700_000_000 * 10**9, 50_000_000


def times(stamps_ns, pictures=None):
    live, times_s = LiveTimes(), []
    for index, stamp_ns in enumerate(stamps_ns):
        sec, nanosec = divmod(START_NS + stamp_ns, 10**9)
        header, data = (
            Header(SimpleNamespace(sec=sec, nanosec=nanosec), ""),
            bytes([pictures[index] if pictures else index]),
        )
        times_s.append(sum(live.add(TopicImage(index, header, START_NS + index * STEP_NS, None, data, 1))))
    return np.array(times_s) - START_NS / 1e9


def test_sound_stamps_and_a_frame_sent_twice_pass_unchanged():
    pictures = [0, 1, 2, 2, 3, 7, 8, 9]
    assert times([each * STEP_NS for each in pictures], pictures) == pytest.approx(np.array(pictures) / 20, abs=1e-6)


@pytest.mark.parametrize("stamp_ns", [lambda index: 0, lambda index: index // 4 * 4 * STEP_NS + index % 4 * 10**6])
def test_frozen_stamps_and_bursts_step_as_the_camera_did(stamp_ns):
    assert np.diff(times(list(map(stamp_ns, range(40)))))[10:] == pytest.approx(0.05, abs=1e-4)
