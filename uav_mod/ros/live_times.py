"""Mends the stamps of a live camera. It sees every frame, also those that the detector will skip."""

from uav_mod.io.image_topic import TopicImage
from uav_mod.io.stamps import SURELY_CROWDED_S, StampCheck
from uav_mod.motion.clock import Clock

ROUNDING_S = 1e-5


class LiveTimes:
    def __init__(self) -> None:
        self._check, self._clock = StampCheck(), Clock()
        self._last: TopicImage | None = None
        self._correction_s = 0.0

    @property
    def problem(self) -> str:
        """Why the last stamp was not used, or nothing."""
        return self._check.problem

    def add(self, image: TopicImage) -> tuple[float, float]:
        """The image's stamp, and what must be added to it for a time that steps as the camera did."""
        had_problem = bool(self.problem)
        stamp_s = self._check.time_s(image.header.stamp, image.received_ns / 1e9)
        last, self._last = self._last, image
        if self._clock.jumped_back(stamp_s) or had_problem != bool(self.problem):
            self._clock, self._correction_s = Clock(), 0.0
        step_s, before_s = self._clock.since_s(stamp_s), self._clock.now_s
        if last and self._clock.has_started and step_s < SURELY_CROWDED_S and image.repeats(last):
            return stamp_s, self._correction_s
        self._clock.advance(stamp_s)
        if abs(change_s := self._clock.now_s - before_s - step_s) > ROUNDING_S:
            self._correction_s += change_s
        return stamp_s, self._correction_s
