"""Recent frames, chained by the camera's motion, and the choice of four of them by time."""

from collections import deque
from dataclasses import dataclass, replace
from statistics import median

import cv2
import numpy as np

from uav_mod.motion.clock import Clock
from uav_mod.motion.homography import estimate_motion, is_featureless
from uav_mod.motion.sizes import rescaled
from uav_mod.types import Arrival, CameraMotion, Frame

_SHORTEST_SPAN_GAPS = 1.45
_MOST_FRAMES_PER_GAP = 6.5
_ROUNDING = 0.45
"""Not a half: at 15 and 25 Hz that is a tie, which rounding errors in the stamps would decide."""
_RECOMPRESSION_LEVELS = 12
"""How far an encoder that goes on refining one picture moves any pixel of the thumbnail."""
_FROM_CORNER = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
_TO_CORNER = np.linalg.inv(_FROM_CORNER)


@dataclass(frozen=True, eq=False)
class PlacedFrame:
    time_s: float
    frame: Frame
    from_newest: np.ndarray
    """The homography from the newest frame to this one, in working pixels."""


class Window:
    def __init__(self, gap_s: float) -> None:
        self._gap_s, self.clock = gap_s, Clock()
        self.placed: list[PlacedFrame] = []
        """Newest first."""
        self._stray: Frame | None = None
        """The last frame, if it could not be placed: one bad frame, or the first of a new scene."""
        self.previous_from_newest, self.last_step_s = np.eye(3), 0.0
        self._changes: deque[float] = deque(maxlen=7)
        """The mean change in grey level that each of the last new pictures brought."""
        self._repeats = 0

    def frozen_s(self, stamp: float) -> float:
        """How long the picture has stayed the same. Its stamp may have stopped with it."""
        return self.clock.since_s(stamp) or (self._repeats - 1) * self.clock.usual_step_s

    def add(self, frame: Frame, stamp: float, ignored: np.ndarray | None = None) -> CameraMotion:
        """`ignored` is at the thumbnail's size."""
        arrival = self._place(frame, stamp, ignored)
        self._repeats = self._repeats + 1 if arrival is Arrival.REPEATED else 0
        if arrival is not Arrival.FOLLOWED and is_featureless(frame):
            arrival = Arrival.LOST
        homography = self._last_motion(frame) if arrival is Arrival.FOLLOWED else np.eye(3)
        return CameraMotion(arrival, self.clock.now_s, frame.size, homography)

    def pick(self) -> list[PlacedFrame] | None:
        """Four evenly spaced frames, newest first; None until there are enough."""
        ages = [self.placed[0].time_s - each.time_s for each in self.placed]
        if len(ages) < 4 or ages[-1] < _SHORTEST_SPAN_GAPS * self._gap_s:
            return None
        step = ages[-1] / (len(ages) - 1)
        gap = min(max(1, int(self._gap_s / step + _ROUNDING)) * step, ages[-1] / 3)
        chosen = [0]
        for number in (1, 2, 3):
            misses = [round(abs(age - number * gap), 5) for age in ages]
            chosen.append(min(range(chosen[-1] + 1, len(ages) - 3 + number), key=misses.__getitem__))
        return [self.placed[index] for index in chosen]

    def _place(self, frame: Frame, stamp: float, ignored: np.ndarray | None) -> Arrival:
        if self._stray is None and self._is_repeat(frame):
            return Arrival.REPEATED
        longest_step_s = max(2.2 * self._gap_s, 2.5 * self.clock.usual_step_s)
        self.clock.advance(stamp)
        motion = None
        if self.placed:
            self.last_step_s = self.clock.now_s - self.placed[0].time_s
            motion = estimate_motion(frame, self.placed[0].frame, ignored, self.last_step_s / self._gap_s)
            if motion is None and (self._stray is None or estimate_motion(frame, self._stray, ignored) is None):
                self._stray = frame
                return Arrival.LOST
        self._stray, self.previous_from_newest = None, np.eye(3) if motion is None else motion
        if motion is None or self.last_step_s > longest_step_s:
            self.placed = []
        self._push(PlacedFrame(self.clock.now_s, frame, np.eye(3)))
        return Arrival.NEW_SCENE if motion is None else Arrival.FOLLOWED

    def _last_motion(self, frame: Frame) -> np.ndarray:
        motion = rescaled(np.linalg.inv(self.previous_from_newest), *np.divide(frame.size, frame.work.shape[::-1]))
        motion = _TO_CORNER @ motion @ _FROM_CORNER
        return motion / motion[2, 2]

    def _is_repeat(self, frame: Frame) -> bool:
        """Whether this is the newest picture over again, perhaps compressed anew."""
        if not self.placed:
            return False
        newest = self.placed[0].frame
        if cv2.norm(frame.work, newest.work, cv2.NORM_INF) <= 1:
            return True
        change = cv2.norm(frame.thumbnail, newest.thumbnail, cv2.NORM_L1) / frame.thumbnail.size
        # No camera stops dead within one frame. If one has, its movers soon show.
        usual_change = median(self._changes) if self._changes else 0.0
        stalled = change < min(0.15 * usual_change, 0.5)
        if stalled and cv2.norm(frame.thumbnail, newest.thumbnail, cv2.NORM_INF) <= _RECOMPRESSION_LEVELS:
            return True
        self._changes.append(change)
        return False

    def _push(self, newest: PlacedFrame) -> None:
        placed = [replace(each, from_newest=each.from_newest @ self.previous_from_newest) for each in self.placed]
        if len(placed) > 1 and placed[0].time_s - placed[1].time_s < self._gap_s / _MOST_FRAMES_PER_GAP:
            del placed[0]
        placed.insert(0, newest)
        while len(placed) > 4 and newest.time_s - placed[-2].time_s >= 3.2 * self._gap_s:
            placed.pop()
        self.placed = placed
