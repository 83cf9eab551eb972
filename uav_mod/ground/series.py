"""A bounded run of timed samples that can be read between them."""

import bisect
from collections.abc import Callable
from typing import Generic, TypeVar

Value = TypeVar("Value")

# A sample this much older than the newest is not late: the clock has restarted.
CLOCK_JUMP_S = 1.0
# Stamps this close are the same instant, rounded differently.
SAME_INSTANT_S = 1e-3


class Series(Generic[Value]):
    def __init__(self, blend: Callable[[Value, Value, float], Value], capacity: int) -> None:
        self._blend, self._capacity = blend, capacity
        self._stamps_s: list[float] = []
        self._values: list[Value] = []

    def __len__(self) -> int:
        return len(self._stamps_s)

    def clear(self) -> None:
        self._stamps_s.clear()
        self._values.clear()

    def add(self, stamp_s: float, value: Value) -> None:
        if self._stamps_s and stamp_s < self._stamps_s[-1] - CLOCK_JUMP_S:
            self.clear()
        same = slice(bisect.bisect_left(self._stamps_s, stamp_s), bisect.bisect_right(self._stamps_s, stamp_s))
        self._stamps_s[same], self._values[same] = [stamp_s], [value]
        if len(self) > self._capacity:
            del self._stamps_s[0], self._values[0]

    def reaches(self, stamp_s: float) -> bool:
        return bool(self._stamps_s) and self._stamps_s[-1] >= stamp_s - SAME_INSTANT_S

    def newest(self, count: int) -> list[Value]:
        return self._values[-count:]

    def lead_s(self, stamp_s: float) -> float:
        """How far the samples all lie after the stamp, or if negative before it. 0 if it is among them."""
        return min(max(stamp_s, self._stamps_s[0]), self._stamps_s[-1]) - stamp_s

    def at(self, stamp_s: float, max_gap_s: float, max_age_s: float, *, past_next_due: bool = False) -> Value | None:
        """Interpolates across `max_gap_s` at most, and carries on for `max_age_s` past the newest sample.

        With `past_next_due` the age counts from when the next sample was due, which suits a slow source.
        """
        stamps_s = self._stamps_s
        if past_next_due and len(stamps_s) > 1:
            max_age_s += min(stamps_s[-1] - stamps_s[-2], max_gap_s)
        later = bisect.bisect_left(stamps_s, stamp_s - SAME_INSTANT_S)
        if later < len(stamps_s) and stamps_s[later] <= stamp_s + SAME_INSTANT_S:
            return self._values[later]
        earlier = later - 1
        if later == len(stamps_s):
            if not stamps_s or stamp_s - stamps_s[-1] > max_age_s:
                return None
            # Reach as far back as forward: two samples of one burst would magnify their noise.
            earlier, later = bisect.bisect_right(stamps_s, 2 * stamps_s[-1] - stamp_s) - 1, later - 1
        if earlier < 0 or (gap_s := stamps_s[later] - stamps_s[earlier]) > max_gap_s + SAME_INSTANT_S:
            return None
        return self._blend(self._values[earlier], self._values[later], (stamp_s - stamps_s[earlier]) / gap_s)
