from types import SimpleNamespace

import numpy as np
import pytest

from uav_mod import Settings
from uav_mod.detection.schedule import SearchSchedule, whose_turn
from uav_mod.networks.shapes import Views

RATES = [5, 10, 12.5, 15, 20, 25, 30, 60]


def searches(size, fps, full_size=False):
    schedule = SearchSchedule(Views.of(size, Settings(full_size=full_size), instances=True))
    return [schedule(SimpleNamespace(size=size, step_s=1 / fps)) for _ in range(round(4 * fps))]


def longest_gap(looked):
    """In frames."""
    return np.diff(np.flatnonzero([True, *looked, True])).max()


@pytest.mark.parametrize("fps", RATES)
@pytest.mark.parametrize("size", [(1920, 1080), (3840, 2160), (2704, 1521)])
def test_no_row_of_the_frame_goes_long_unsearched(size, fps):
    plans = searches(size, fps)
    assert longest_gap([whole for whole, _ in plans]) <= max(1, 0.14 * fps)
    for row in np.linspace(0, size[1] - 2, 40):
        spans = [[] if strips is None else strips.xyxy[:, 1::2] for _, strips in plans]
        assert longest_gap([any(top <= row < bottom for top, bottom in each) for each in spans]) <= 0.41 * fps


def test_at_30_hz_each_frame_has_one_search():
    assert {whole + len(strips or ()) for whole, strips in searches((1920, 1080), 30)} == {1}


@pytest.mark.parametrize(("size", "full_size"), [((1280, 720), False), ((1920, 1080), True)])
def test_with_no_strips_to_share_the_time_each_frame_is_searched_whole(size, full_size):
    assert all(whole for whole, _ in searches(size, 30, full_size))


class Waiting(SimpleNamespace):
    def __len__(self):
        return len(self.xyxy)


@pytest.mark.parametrize("fps", RATES)
@pytest.mark.parametrize(("count", "longest_s"), [(3, 0), (40, 0.14), (400, 0.24)])
def test_no_track_waits_long(count, longest_s, fps):
    tracks = Waiting(xyxy=np.random.default_rng(count).uniform(0, 1000, (count, 4)), since_look_s=np.zeros(count))
    for _ in range(30):
        tracks.since_look_s += 1 / fps
        assert tracks.since_look_s.max() <= max(longest_s, 1 / fps)
        tracks.since_look_s[whose_turn(tracks, 1 / fps)] = 0
