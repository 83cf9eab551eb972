"""Steady time from stamps that may stall, come in bursts or step back a little."""

from collections import deque
from statistics import fmean, median

_ASSUMED_STEP_S = 1 / 30
_FASTEST_STEP_S = 0.004
"""Until the camera's rate is known, closer stamps are not believed."""
_CROWDED_SHARE = 0.3
_WIDEST_CROWDING_S = 0.015
_SHORTEST_HISTORY_S = 0.1
_HISTORY_STEPS = 150
_STEPS_THAT_SHOW_BURSTS = 3
_LONGEST_DELAY_S = 1.5
"""A longer step is a pause, not a late frame."""
_MOST_DISORDER_S = 0.25


class Cadence:
    """The recent steps between stamps. A step is crowded if it is far shorter than the camera's period."""

    def __init__(self) -> None:
        self._steps_s: deque[float] = deque(maxlen=_HISTORY_STEPS)

    def add(self, step_s: float) -> None:
        if -_MOST_DISORDER_S <= step_s <= _LONGEST_DELAY_S:
            self._steps_s.append(step_s)

    @property
    def crowded_below_s(self) -> float:
        if sum(self._steps_s) < _SHORTEST_HISTORY_S:
            return _FASTEST_STEP_S
        return min(_CROWDED_SHARE * fmean(self._steps_s), _WIDEST_CROWDING_S)

    @property
    def comes_in_bursts(self) -> bool:
        limit_s = self.crowded_below_s
        return sum(step_s < limit_s for step_s in self._steps_s) >= _STEPS_THAT_SHOW_BURSTS

    def period_s(self, upcoming_steps_s: tuple[float, ...] = ()) -> float | None:
        """The mean step from the end of one burst to the end of another: those frames were delayed least."""
        limit_s = self.crowded_below_s
        steps_s = [*self._steps_s, *(step for step in upcoming_steps_s if abs(step) <= _LONGEST_DELAY_S)]
        gaps = [index for index, step_s in enumerate(steps_s) if step_s >= limit_s]
        if not gaps:
            return None
        whole_bursts = steps_s[gaps[0] : gaps[-1]] if len(gaps) > 1 else steps_s[: gaps[0] + 1]
        return fmean(whole_bursts) if sum(whole_bursts) > 0 else None


class Clock:
    """Sound stamps pass unchanged. It sees no later stamps, so the first stall of a link counts as lost frames."""

    def __init__(self) -> None:
        self.now_s = 0.0
        self._stamp: float | None = None
        self._cadence = Cadence()
        self._steps: deque[float] = deque(maxlen=9)
        self._borrowed_s = 0.0

    @property
    def has_started(self) -> bool:
        return self._stamp is not None

    @property
    def usual_step_s(self) -> float:
        return median(self._steps) if self._steps else _ASSUMED_STEP_S

    def advance(self, stamp: float) -> None:
        """To a new picture."""
        if self._stamp is not None:
            step_s = self._true_step_s(stamp - self._stamp)
            self.now_s += step_s
            self._steps.append(step_s)
        self._stamp = stamp

    def since_s(self, stamp: float) -> float:
        return 0.0 if self._stamp is None else stamp - self._stamp

    def jumped_back(self, stamp: float) -> bool:
        """Whether time has started again, as when a bag loops. A stamp that is only a little early has not."""
        return self.since_s(stamp) < -max(_MOST_DISORDER_S, 2.5 * self.usual_step_s)

    def _true_step_s(self, step_s: float) -> float:
        self._cadence.add(step_s)
        period_s = self._cadence.period_s() if self._cadence.comes_in_bursts else None
        if step_s < self._cadence.crowded_below_s:
            # The time is borrowed from the next long step.
            true_step_s = period_s or self.usual_step_s
            self._borrowed_s += true_step_s - step_s
            return true_step_s
        borrowed_s, self._borrowed_s = self._borrowed_s, 0.0
        if period_s and step_s <= _LONGEST_DELAY_S:
            return period_s
        return max(step_s - borrowed_s, min(step_s, self.usual_step_s))
