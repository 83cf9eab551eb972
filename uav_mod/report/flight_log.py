"""What the camera and the detector did in each frame of a flight."""

import math
from array import array
from functools import cached_property
from typing import NamedTuple

import numpy as np

from uav_mod.io.frames import Frame
from uav_mod.results import Result, Status

NO_FRAMES = "NO_FRAMES"
MIN_HOLE_S = 0.5
MIN_HOLE_PERIODS = 3.5
"""A wait for the next frame that is longer than both of these is a hole in the footage."""
_UNKNOWN_HOMOGRAPHY = (math.nan,) * 9


class BlindStretch(NamedTuple):
    start_s: float
    end_s: float
    first_frame: int
    last_frame: int
    cause: str
    """The name of a `Status`, or NO_FRAMES."""


class FlightLog:
    """Frames are known by their index, in the order of `add`. Times run from the first frame, and never backwards."""

    def __init__(self, fps: float) -> None:
        self.period_s = 1 / fps
        self.size = (0, 0)
        self.numbers, self.stamps_s, self.times_s = array("q"), array("d"), array("d")
        self.blind: list[BlindStretch] = []
        self._homographies, self._positions_m = array("d"), array("d")
        self._clock_offset_s = 0.0

    def add(self, frame: Frame, result: Result) -> None:
        if not self.numbers:
            self.size = frame.image.shape[1], frame.image.shape[0]
            self._clock_offset_s = -frame.stamp_s
        elif frame.stamp_s <= self.stamps_s[-1]:
            self._clock_offset_s = self.times_s[-1] + self.period_s - frame.stamp_s
        time_s = frame.stamp_s + self._clock_offset_s
        self._note_blindness(frame.number, time_s, result.status)
        self.numbers.append(frame.number)
        self.stamps_s.append(frame.stamp_s)
        self.times_s.append(time_s)
        self._homographies.extend(_UNKNOWN_HOMOGRAPHY if result.homography is None else result.homography.flat)
        self._positions_m.extend(frame.pose.position_m[:2] if frame.pose else (math.nan, math.nan))

    def _note_blindness(self, number: int, time_s: float, status: Status) -> None:
        if self.numbers and time_s - self.times_s[-1] > max(MIN_HOLE_S, MIN_HOLE_PERIODS * self.period_s):
            self.blind.append(BlindStretch(self.duration_s, time_s, self.numbers[-1], number, NO_FRAMES))
        if status is Status.OK:
            return
        stretch = BlindStretch(time_s, time_s + self.period_s, number, number, status.name)
        if self.blind and (self.blind[-1].cause, self.blind[-1].last_frame) == (status.name, self.numbers[-1]):
            stretch = self.blind.pop()._replace(end_s=stretch.end_s, last_frame=number)
        self.blind.append(stretch)

    @property
    def duration_s(self) -> float:
        return self.times_s[-1] + self.period_s

    @property
    def blind_share(self) -> float:
        return min(1.0, sum(stretch.end_s - stretch.start_s for stretch in self.blind) / self.duration_s)

    # The rest is for after the last frame. Points in a plane are complex numbers, x + iy.

    @property
    def positions_m(self) -> np.ndarray:
        """The camera's, east and north. NaN where there is no pose."""
        return np.frombuffer(self._positions_m, complex)

    def carry(self, points_px: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Where the ground at each point of frame `start` is in frame `end`, if later. NaN across lost motion."""
        homographies = np.frombuffer(self._homographies).reshape(-1, 3, 3)
        points, lag = points_px.astype(complex), 1
        moving = np.flatnonzero(starts < ends)
        while len(moving):
            h = homographies[starts[moving] + lag]
            x, y, w = (h[:, :, 0] * points.real[moving, None] + h[:, :, 1] * points.imag[moving, None] + h[:, :, 2]).T
            with np.errstate(all="ignore"):
                points[moving] = (x + 1j * y) / w
            moving = moving[starts[moving] + lag < ends[moving]]
            lag += 1
        return points

    @cached_property
    def sketch(self) -> tuple[np.ndarray, np.ndarray]:
        """Each frame's centre and rotation on a rough mosaic, in pixels.

        Only shifts and turns are chained: whole homographies drift without bound over minutes.
        """
        before, centre = np.arange(len(self.numbers) - 1), complex(*self.size) / 2
        middle, beside = (self.carry(np.full(len(before), centre + dx), before, before + 1) for dx in (0, 1))
        known = np.isfinite(middle + beside)
        rotations = np.exp(-1j * np.cumsum(np.r_[0, np.where(known, np.angle(beside - middle), 0)]))
        return np.cumsum(rotations * np.r_[0, np.where(known, centre - middle, 0)]), rotations
