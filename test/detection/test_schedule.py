from types import SimpleNamespace

import numpy as np
import pytest

from uav_mod import Settings
from uav_mod.detection.schedule import SearchSchedule, whose_turn
from uav_mod.networks.shapes import Views

RATES = [5, 10, 12.5, 15, 20, 25, 30, 60]


def searches(size, fps, full_size=False):
    views = Views.of(size, Settings(full_size=full_size), instances=True)
    clip = SimpleNamespace(size=size, step_s=1 / fps, frame_per_work=np.divide(size, views.work))
    schedule = SearchSchedule(views)
    return [schedule(clip) for _ in range(round(4 * fps))]


def longest_gap(looked):
    """In frames."""
    return np.diff(np.flatnonzero([True, *looked, True])).max()


@pytest.mark.parametrize("fps", RATES)
@pytest.mark.parametrize("size", [(1920, 1080), (3840, 2160), (2704, 1521)])
def test_no_row_of_the_frame_goes_long_unsearched(size, fps):
    turns = searches(size, fps)
    assert longest_gap([turn.whole for turn in turns]) <= max(1, 0.14 * fps)
    for row in np.linspace(0, size[1] - 2, 40):
        spans = [turn.strips.xyxy[:, 1::2] if turn.strips else [] for turn in turns]
        assert longest_gap([any(top <= row < bottom for top, bottom in each) for each in spans]) <= 0.71 * fps


@pytest.mark.parametrize("size", [(1280, 720), (1920, 1080)])
def test_at_30_hz_every_third_frame_is_searched_whole_and_none_has_two_searches(size):
    turns = searches(size, 30)
    assert [turn.whole for turn in turns] == [True, False, False] * 40
    assert max(turn.whole + len(turn.strips or ()) for turn in turns) == 1


@pytest.mark.parametrize(("size", "full_size"), [((960, 540), False), ((1920, 1080), True)])
def test_small_frames_and_full_size_are_searched_whole_each_time(size, full_size):
    assert all(turn.whole for turn in searches(size, 30, full_size))


class Waiting(SimpleNamespace):
    def __len__(self):
        return len(self.xyxy)


def crowd(count):
    xyxy = np.random.default_rng(count).uniform(0, 1000, (count, 4))
    return Waiting(xyxy=xyxy, since_look_s=np.zeros(count), id=np.arange(1, count + 1))


@pytest.mark.parametrize("fps", RATES)
@pytest.mark.parametrize(
    ("size", "count", "longest_s"),
    [
        ((960, 540), 12, 0),
        ((960, 540), 400, 0.24),
        *(((1920, 1080), *each) for each in ((1, 0.14), (40, 0.14), (400, 0.27))),
    ],
)
def test_no_track_waits_long(size, count, longest_s, fps):
    tracks = crowd(count)
    for number, turn in enumerate(searches(size, fps)):
        tracks.since_look_s += 1 / fps
        # Tracks that start together need one round to fall out of step.
        assert tracks.since_look_s.max() <= max(longest_s * (2 if number < fps else 1), 1 / fps)
        tracks.since_look_s[whose_turn(tracks, 1 / fps, turn)] = 0


def test_in_a_crowd_a_track_with_no_id_gets_more_looks():
    tracks, looks = crowd(200), np.zeros(200)
    tracks.id[:5] = 0
    for turn in searches((1920, 1080), 30):
        tracks.since_look_s += 1 / 30
        due = whose_turn(tracks, 1 / 30, turn)
        tracks.since_look_s[due], looks = 0, looks + due
    assert looks[:5].min() > 1.4 * looks[5:].max()
