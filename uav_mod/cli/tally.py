"""The summary of one run of `uav-mod detect`."""

import logging
import time
from collections import Counter
from dataclasses import dataclass, field

from uav_mod.io.frames import Frame, Source
from uav_mod.results import Result, Status

log = logging.getLogger(__name__)


@dataclass
class Tally:
    frames: int = 0
    statuses: Counter[Status] = field(default_factory=Counter)
    detections: int = 0
    track_ids: set[int] = field(default_factory=set)
    start_s: float = field(default_factory=time.perf_counter)

    def add(self, frame: Frame, result: Result) -> None:
        self.frames += 1
        self.statuses[result.status] += 1
        self.detections += len(result.objects)
        self.track_ids.update(found.track_id for found in result.objects)

    def headline(self) -> str:
        rate_hz = self.frames / (time.perf_counter() - self.start_s)
        found = f"{self.detections} detections of {len(self.track_ids)} objects"
        return f"{self.frames} frames at {rate_hz:.0f} per second: {found}"

    def warn(self, source: Source) -> None:
        if source.dropped:
            log.warning("%d frames were dropped", source.dropped)
        if source.skipped:
            log.warning("%d frames were skipped to keep up with the stream", source.skipped)
        if not source.timed:
            log.warning("nothing states the frames' times, so stamps and speeds are left empty: give --fps")
        if self.statuses[Status.WARMING_UP] == self.frames:
            log.warning("the detector never finished warming up: the input is too short, or its frames too far apart")
        if frozen := self.statuses[Status.FROZEN]:
            log.warning("the picture was frozen in %d frames, so nothing was detected in them", frozen)
        if lost := self.statuses[Status.CAMERA_MOTION_LOST]:
            log.warning("the camera's motion was lost in %d frames, so nothing was detected in them", lost)
