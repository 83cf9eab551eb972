"""Hands frames from the subscription's thread to the detector's."""

import math
import threading
from collections import deque
from typing import NamedTuple

from uav_mod.io.image_topic import TopicImage
from uav_mod.ros.health import Health, Level

MAX_QUEUED_BYTES = 2 << 30


class Arrival(NamedTuple):
    message: TopicImage
    stamp_s: float
    arrived_s: float
    """On the monotonic clock."""
    correction_s: float = 0.0
    """Added to the stamp, it gives a time that steps as the camera did."""


class Inbox:
    """Holds the newest frame only, so that lag cannot grow; or, with `every_frame`, all of them in order."""

    def __init__(self, health: Health, every_frame: bool, max_bytes: int = MAX_QUEUED_BYTES) -> None:
        self._health, self._every_frame, self._max_bytes = health, every_frame, max_bytes
        self._arrivals: deque[Arrival] = deque()
        self._queued_bytes = 0
        self._due_s = -math.inf
        self._open = True
        self._changed = threading.Condition()

    def __len__(self) -> int:
        return len(self._arrivals)

    def put(self, arrival: Arrival, max_rate_hz: float = 0.0) -> None:
        if max_rate_hz and not self._is_due(arrival.arrived_s, 1 / max_rate_hz):
            self._health.count("skipped")
            return
        with self._changed:
            if self._open:
                self._arrivals.append(arrival)
                self._queued_bytes += arrival.message.size_bytes
                self._make_room()
                self._changed.notify()

    def take(self) -> Arrival | None:
        """Waits for a frame. None once the inbox is closed and empty."""
        with self._changed:
            self._changed.wait_for(lambda: self._arrivals or not self._open)
            return self._pop() if self._arrivals else None

    def close(self, *, discard: bool) -> None:
        with self._changed:
            self._open = False
            if discard:
                self._arrivals.clear()
            self._changed.notify()

    def _is_due(self, now_s: float, period_s: float) -> bool:
        if now_s < self._due_s <= now_s + 2 * period_s:
            return False
        # Half a period of credit lets a camera that runs at just this rate jitter without losing frames.
        self._due_s = max(min(self._due_s, now_s) + period_s, now_s + period_s / 2)
        return True

    def _make_room(self) -> None:
        while len(self) > 1 and (not self._every_frame or self._queued_bytes > self._max_bytes):
            self._pop()
            self._health.count("skipped")
            if self._every_frame:
                self._health.report("the queue is full and frames are skipped: play the bag slower", Level.ERROR)

    def _pop(self) -> Arrival:
        arrival = self._arrivals.popleft()
        self._queued_bytes -= arrival.message.size_bytes
        return arrival
