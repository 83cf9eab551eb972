"""Mends the times of an input's frames. Sound stamps pass unchanged."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, pairwise
from typing import Any, TypeVar

import numpy as np

from uav_mod.motion.clock import Cadence

SHORTEST_STEP_S, LONGEST_STEP_S = 0.0005, 5.0
STEPS_TO_DISTRUST, STEPS_TO_TRUST = 3, 30
SHORTEST_STALL_S = 0.04
LOOK_AHEAD_FRAMES = 64
SURELY_CROWDED_S = 0.005
"""A single step that is longer may be a variable frame rate."""
MOST_STRETCH, LEAST_STRETCH = 1.5, 0.3
"""How far the spacing inside a mended burst may be from the camera's period."""

Item = TypeVar("Item")


class StampCheck:
    """Gives the time of receipt in place of stamps that are missing, malformed or frozen."""

    def __init__(self, problem: str = "") -> None:
        self.problem = problem
        """Why the last stamp was not used, or nothing."""
        self.was_ever_sound = False
        self._distrust = problem
        self._last: tuple[float, float] | None = None
        self._offset_s = self._stalled_s = 0.0
        self._sound_steps = self._unsound_steps = 0

    def time_s(self, stamp: Any, received_s: float) -> float:
        """`stamp` is a builtin_interfaces/Time."""
        stamp_s = stamp.sec + stamp.nanosec / 1e9
        if stamp.sec < 0 or not 0 <= stamp.nanosec < 10**9:
            self._distrust, self._sound_steps = "the images' stamps are malformed", 0
        elif stamp_s and self._last:
            self._judge(stamp_s - self._last[0], received_s - self._last[1], stamp_s - received_s)
        if stamp_s:
            self._last = stamp_s, received_s
        self.problem = self._distrust if stamp_s else "images have no stamp"
        return received_s + self._offset_s if self.problem else stamp_s

    def _judge(self, step_s: float, received_step_s: float, offset_s: float) -> None:
        races = step_s > max(LONGEST_STEP_S, 30 * received_step_s)
        if step_s < SHORTEST_STEP_S or races:
            self._sound_steps, self._unsound_steps = 0, self._unsound_steps + 1
            self._stalled_s += received_step_s
            if self._unsound_steps >= STEPS_TO_DISTRUST and self._stalled_s >= SHORTEST_STALL_S:
                self._distrust = f"the images' stamps {'are in the wrong unit' if races else 'do not advance'}"
            return
        self._sound_steps, self._unsound_steps, self._stalled_s = self._sound_steps + 1, 0, 0.0
        if self._sound_steps >= STEPS_TO_TRUST:
            self._distrust = ""
        if not self._distrust:
            self._offset_s, self.was_ever_sound = offset_s, True


def evenly(
    stamped: Iterable[tuple[Item, float]], is_repeat: Callable[[Item, Item], bool] = lambda *_: False
) -> Iterator[tuple[Item, float]]:
    """Spreads out stamps that come in bursts, repeat or are slightly out of order, by looking at those that follow.

    It reads one item ahead, and more only around such stamps.
    """
    source, cadence = iter(stamped), Cadence()
    ahead: deque[tuple[Item, float]] = deque(islice(source, 2))
    last_stamp_s = last_time_s = None
    while ahead:
        if last_stamp_s is not None:
            cadence.add(ahead[0][1] - last_stamp_s)
        length = _burst_length(ahead, source, cadence.crowded_below_s)
        stamps_s = [stamp_s for _, stamp_s in ahead]
        burst = [ahead.popleft()[0] for _ in range(length)]
        steps_s = [later - earlier for earlier, later in pairwise(stamps_s)]
        for step_s in steps_s[: length - 1]:
            cadence.add(step_s)
        times_s = stamps_s[:length]
        is_burst = length > 2 or (length == 2 and steps_s[0] < SURELY_CROWDED_S)
        if is_burst and not (length == 2 and is_repeat(*burst)):
            times_s = _spread(last_time_s, stamps_s, length, cadence.period_s(tuple(steps_s[length - 1 :])))
        yield from zip(burst, times_s, strict=True)
        last_stamp_s, last_time_s = stamps_s[length - 1], times_s[-1]
        ahead.extend(islice(source, max(0, 2 - len(ahead))))


def _burst_length(ahead: deque[tuple[Any, float]], source: Iterator[tuple[Any, float]], crowded_below_s: float) -> int:
    """How many stamps at the front of `ahead` crowd each other. If any do, it is filled to the next burst's end."""
    if len(ahead) < 2 or ahead[1][1] - ahead[0][1] >= crowded_below_s:
        return 1
    ends: list[int] = []
    for index in range(1, LOOK_AHEAD_FRAMES):
        ahead.extend(islice(source, max(0, index + 2 - len(ahead))))
        if index + 1 == len(ahead) or ahead[index + 1][1] - ahead[index][1] >= crowded_below_s:
            ends.append(index + 1)
        if index + 1 == len(ahead) or len(ends) == 2:
            break
    return ends[0] if ends else LOOK_AHEAD_FRAMES


def _spread(before_s: float | None, stamps_s: list[float], length: int, period_s: float | None) -> list[float]:
    """Times for the first `length` stamps, which follow a frame at `before_s`."""
    if period_s is None or length == LOOK_AHEAD_FRAMES:
        return stamps_s[:length]
    if before_s is not None:
        # A late burst ends with a sound stamp, and an early one is followed by one.
        spacings_s = [(stamps_s[last] - before_s) / (last + 1) for last in (length - 1, length) if last < len(stamps_s)]
        spacing_s = min(spacings_s, key=lambda each: abs(each - period_s))
        if spacing_s < -period_s / length:  # Time has started again.
            return stamps_s[:length]
        if spacing_s < LEAST_STRETCH * period_s or length == len(stamps_s):
            spacing_s = period_s
        if spacing_s <= MOST_STRETCH * period_s:
            return [before_s + spacing_s * number for number in range(1, length + 1)]
    return [stamps_s[length - 1] - period_s * number for number in reversed(range(length))]


def usual_step_s(times_s: list[float]) -> float:
    """The median step, once mended. NaN if there is none."""
    mended = [time_s for _, time_s in evenly(enumerate(times_s))]
    return float(np.median(np.diff(mended))) if len(mended) > 1 else math.nan
