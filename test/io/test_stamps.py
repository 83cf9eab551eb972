import numpy as np
import pytest

from uav_mod.io.stamps import evenly


def mended(stamps, *is_repeat):
    return np.array([time_s for _, time_s in evenly(enumerate(stamps), *is_repeat)])


@pytest.mark.parametrize("rate_hz", [1, 30, 120, 240])
def test_sound_stamps_pass_unchanged(rate_hz):
    rng = np.random.default_rng(rate_hz)
    stamps = (np.flatnonzero(rng.random(300) < 0.7) + rng.uniform(-0.1, 0.1)) / rate_hz
    assert np.array_equal(mended(stamps), stamps)


@pytest.mark.parametrize("seed", range(20))
def test_a_link_that_stalls_and_catches_up_gives_the_cameras_times(seed):
    rng = np.random.default_rng(seed)
    period_s, spacing_s = 1 / rng.choice([10, 15, 30]), rng.choice([0, 0.001, 0.002])
    true = np.arange(120) * period_s
    stamps, ends = true.copy(), np.cumsum(rng.choice([1, 1, 2, 5, 12], 120))
    for index in range(120):
        end = min(ends[ends > index][0], 120) - 1
        stamps[index] = true[end] - (end - index) * spacing_s
    assert mended(stamps) == pytest.approx(true, abs=period_s / 10)


@pytest.mark.parametrize(
    "changes", [{20: 1.899}, {20: 1.9}, {20: 2.1, 21: 2.0}, {20: 2.101}, {20: 3600.0}, {20: -50.0}, {20: 1.9, 21: 1.9}]
)
def test_a_stray_stamp_is_put_back(changes):
    true = np.arange(40) / 10
    assert mended([changes.get(index, stamp) for index, stamp in enumerate(true)]) == pytest.approx(true)


def test_a_loop_and_a_frame_sent_twice_are_left_alone():
    loop, twice = [*np.arange(20) / 10] * 2, sorted([*np.arange(20) / 10, 1.0])
    assert list(mended(loop)) == loop and list(mended(twice, lambda *_: True)) == twice
