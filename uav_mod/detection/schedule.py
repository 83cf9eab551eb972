"""Spreads the work over a fast camera's frames, since those within a frame gap of each other show little news."""

import math

import numpy as np

from uav_mod.detection.crops import Crops
from uav_mod.networks.shapes import Views
from uav_mod.types import Clip, Tracks

_LOOK_EVERY_S = 0.1
"""For the whole frame, and for each track."""
_SCAN_EVERY_S = 0.3
"""For all the strips."""
_ALWAYS_FOLLOWED = 3
"""So few tracks need not take turns."""
_MOST_LOOKS_PER_S, _LONGEST_WAIT_S = 1000, 0.2
"""In a crowd each track waits longer."""


class SearchSchedule:
    """The whole frame and its finer strips take turns."""

    def __init__(self, views: Views) -> None:
        self._views, self._since_whole_s, self._next_strip, self._strips_owed = views, math.inf, 0, 0.0

    def __call__(self, clip: Clip) -> tuple[bool, Crops | None]:
        """Whether the whole frame is due, and the strips that are."""
        views = self._views
        if views.strip is None:
            return True, None
        if views.strips == 1:
            return True, self._strips(clip, views.strip, np.zeros(1))
        self._since_whole_s += clip.step_s
        self._strips_owed = min(self._strips_owed + views.strips * clip.step_s / _SCAN_EVERY_S, views.strips)
        if whole := _is_due(self._since_whole_s, clip.step_s):
            self._since_whole_s = 0.0
        count = round(self._strips_owed) if not whole or _is_due(clip.step_s, clip.step_s) else 0
        numbers = (self._next_strip + np.arange(count)) % views.strips
        self._next_strip, self._strips_owed = self._next_strip + count, self._strips_owed - count
        return whole, self._strips(clip, views.strip, numbers) if count else None

    def _strips(self, clip: Clip, size: tuple[int, int], numbers: np.ndarray) -> Crops:
        step = self._views.strip_step
        tops = numbers * max(clip.size[1] // step - size[1], 0) // max(self._views.strips - 1, 1) * step
        return Crops(np.column_stack([0 * tops, tops]).astype(float), np.full((len(tops), 2), float(step)), size)


def whose_turn(tracks: Tracks, step_s: float) -> np.ndarray:
    """Which tracks to look at: those that have waited longest, from left to right so that neighbours share crops."""
    wait_s = min(max(len(tracks) / _MOST_LOOKS_PER_S, _LOOK_EVERY_S), _LONGEST_WAIT_S)
    share = 1.0 if _is_due(step_s, step_s) else step_s / wait_s
    order = np.lexsort((tracks.xyxy[:, 0], -tracks.since_look_s))
    return order.argsort() < max(math.ceil(share * len(tracks)), _ALWAYS_FOLLOWED)


def _is_due(waited_s: float, step_s: float) -> bool:
    return waited_s >= _LOOK_EVERY_S - step_s / 3
