from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uav_mod.ros.health import Health
from uav_mod.ros.inbox import Arrival, Inbox


@pytest.fixture
def health():
    return Health(lambda *_: None)


def fill(inbox, times_s, max_rate_hz=0.0):
    for time_s in times_s:
        inbox.put(Arrival(SimpleNamespace(size_bytes=10), time_s, time_s), max_rate_hz)


def drained(inbox):
    inbox.close(discard=False)
    return [arrival.stamp_s for arrival in iter(inbox.take, None)]


def test_only_the_newest_frame_waits(health):
    fill(inbox := Inbox(health, every_frame=False), range(5))
    assert drained(inbox) == [4]
    assert health.totals["skipped"] == 4
    assert not health.problems()


def test_every_frame_waits_up_to_the_limit_and_a_loss_is_an_error(health):
    fill(inbox := Inbox(health, every_frame=True, max_bytes=30), range(3))
    assert not health.problems()
    fill(inbox, [3])
    assert drained(inbox) == [1, 2, 3]
    assert "play the bag slower" in health.problems()[0].message


def test_a_closed_inbox_takes_nothing(health):
    fill(inbox := Inbox(health, every_frame=True), [0])
    inbox.close(discard=True)
    fill(inbox, [1])
    assert inbox.take() is None


@settings(max_examples=40, derandomize=True, deadline=None)
@given(camera_hz=st.floats(5, 60), limit_hz=st.floats(1, 60), seed=st.integers(0, 99))
def test_the_rate_limit_is_kept_and_nearly_reached(camera_hz, limit_hz, seed):
    count = round(10 * camera_hz)
    times_s = (np.arange(count) + np.random.default_rng(seed).uniform(-0.1, 0.1, count)) / camera_hz
    fill(inbox := Inbox(Health(lambda *_: None), every_frame=True), times_s, limit_hz)
    assert 0.85 * 10 * min(camera_hz, limit_hz) <= len(inbox) <= 10 * limit_hz + 2


def test_a_raised_limit_acts_at_once(health):
    fill(inbox := Inbox(health, every_frame=True), [0, 1], max_rate_hz=0.01)
    fill(inbox, [2], max_rate_hz=10)
    assert drained(inbox) == [0, 2]
