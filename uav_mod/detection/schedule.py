"""Spreads the work over a fast camera's frames, since those within a frame gap of each other show little news."""

import math
from typing import NamedTuple

import numpy as np

from uav_mod.detection.crops import Crops
from uav_mod.networks.shapes import Views
from uav_mod.types import Clip, Tracks

_LOOK_EVERY_S = 0.1
"""For the whole frame, and for each track."""
_SCAN_EVERY_S = 0.6
"""For all the strips."""
_SPREAD_FROM_STEP = 1.9
"""The frame's pixels to a working pixel: 720p by default. A smaller frame is seen whole every time."""
_MOST_LOOKS_PER_S, _LONGEST_WAIT_S = 700, 0.2
"""In a crowd each track waits longer."""


class Turn(NamedTuple):
    """What is due in one frame."""

    whole: bool
    strips: Crops | None
    spread: bool
    """Whether the frames take different work. If not, only a crowd's tracks wait."""


class SearchSchedule:
    """The whole frame takes turns with its finer strips and with the crops of small tracks."""

    def __init__(self, views: Views) -> None:
        self._views, self._since_whole_s, self._next_strip, self._strips_owed = views, math.inf, 0, 0.0

    def __call__(self, clip: Clip) -> Turn:
        if self._views.strips == 1:
            return Turn(True, self._strips(clip, 1), spread=False)
        views, step_s = self._views, clip.step_s
        self._since_whole_s += step_s
        self._strips_owed = min(self._strips_owed + views.strips * step_s / _SCAN_EVERY_S, views.strips)
        large = views.wide is not None and clip.frame_per_work[0] >= _SPREAD_FROM_STEP
        spread = large and not _is_due(step_s, step_s)
        if spread and _is_due(self._since_whole_s, step_s):
            self._since_whole_s = 0.0
            return Turn(True, None, spread)
        count = round(self._strips_owed)
        self._strips_owed -= count
        return Turn(not spread, self._strips(clip, count), spread)

    def _strips(self, clip: Clip, count: int) -> Crops | None:
        size, strips, step = self._views.strip, self._views.strips, self._views.strip_step
        if size is None or not count:
            return None
        numbers, self._next_strip = (self._next_strip + np.arange(count)) % strips, self._next_strip + count
        tops = numbers * max(clip.size[1] // step - size[1], 0) // max(strips - 1, 1) * step
        return Crops(np.column_stack([0 * tops, tops]).astype(float), np.full((len(tops), 2), float(step)), size)


def whose_turn(tracks: Tracks, step_s: float, turn: Turn) -> np.ndarray:
    """Which tracks to look at: those that have waited longest, from left to right so that neighbours share crops."""
    if _is_due(step_s, step_s):
        return np.ones(len(tracks), bool)
    wait_s = min(max(len(tracks) / _MOST_LOOKS_PER_S, _LOOK_EVERY_S if turn.spread else step_s), _LONGEST_WAIT_S)
    share = step_s / wait_s
    if turn.spread:  # The frames between two whole ones take all the turns.
        share *= (not turn.whole) * _LOOK_EVERY_S / (_LOOK_EVERY_S - step_s)
    # A track earns its id look by look, so until then a crowd must not slow it.
    waited_s = tracks.since_look_s * np.where(tracks.id == 0, max(wait_s / _LOOK_EVERY_S, 1), 1)
    ranks = np.lexsort((tracks.xyxy[:, 0], -waited_s)).argsort()
    return (ranks < share * len(tracks)) & (waited_s >= _due_after_s(wait_s, step_s))


def _is_due(waited_s: float, step_s: float) -> bool:
    return waited_s >= _due_after_s(_LOOK_EVERY_S, step_s)


def _due_after_s(period_s: float, step_s: float) -> float:
    """A little early, or jitter in the stamps would cost a whole frame."""
    return period_s - step_s / 3
