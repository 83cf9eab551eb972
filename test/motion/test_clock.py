import numpy as np
import pytest

from uav_mod.motion.clock import Clock


def steps(stamps):
    clock, times = Clock(), []
    for stamp in stamps:
        assert not clock.jumped_back(stamp)
        clock.advance(stamp)
        times.append(clock.now_s)
    return np.diff(times)


@pytest.mark.parametrize("rate_hz", [1, 10, 30, 60, 240])
def test_sound_stamps_pass_unchanged_whatever_is_lost(rate_hz):
    rng = np.random.default_rng(rate_hz)
    stamps = (np.flatnonzero(rng.random(400) < 0.7) + rng.uniform(-0.1, 0.1)) / rate_hz
    assert steps(stamps) == pytest.approx(np.diff(stamps))


@pytest.mark.parametrize("rate_hz", [10, 30, 60])
@pytest.mark.parametrize("size", [2, 5, 8])
def test_bursts_give_the_cameras_period(rate_hz, size):
    stamps = [(index // size + 1) * size / rate_hz + index % size / 1000 for index in range(80)]
    assert steps(stamps)[2 * size + 2 :] == pytest.approx(1 / rate_hz, rel=0.02)


def test_bursts_of_any_size_give_it_too():
    ends = np.cumsum(np.random.default_rng(0).integers(1, 9, 40))
    stamps = [ends[ends > index][0] / 20 + (index - ends[ends > index][0]) / 500 for index in range(ends[-1])]
    assert steps(stamps)[30:] == pytest.approx(1 / 20, rel=0.02)


def test_a_stamp_before_the_last_costs_nothing():
    stamps = np.arange(40) / 15
    stamps[20] = stamps[19] - 0.001
    assert steps(stamps) == pytest.approx(1 / 15)


def test_a_loop_is_a_jump_back():
    clock = Clock()
    for number in range(20):
        clock.advance(number / 30)
    assert clock.jumped_back(0) and not Clock().jumped_back(-5)
