"""What every kind of input yields."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uav_mod.errors import InputError
from uav_mod.ground.camera import Camera
from uav_mod.ground.pose import Pose

DEFAULT_FPS, MIN_FPS, MAX_FPS = 30.0, 0.1, 1000.0
ROUNDING_S = 1e-4

log = logging.getLogger(__name__)


class CutShortError(InputError):
    """The input ends early or is damaged. Every frame that could be read has been yielded before this is raised."""


class Span(NamedTuple):
    """A part of an input, in seconds from its first frame. The end is not in it."""

    start_s: float = 0.0
    end_s: float = math.inf

    def has_begun(self, offset_s: float) -> bool:
        return not self.start_s or offset_s >= self.start_s - ROUNDING_S

    def is_over(self, offset_s: float) -> bool:
        return offset_s >= self.end_s - ROUNDING_S


WHOLE = Span()


class BagOrigin(NamedTuple):
    """What a result bag repeats of the message that a frame came from."""

    stamp_ns: int
    frame_id: str
    recorded_ns: int
    world_frame_id: str = ""


@dataclass(frozen=True, eq=False)
class Frame:
    number: int
    """The place in the input, from 1. An unreadable frame leaves a gap."""
    stamp_s: float
    image: np.ndarray
    """BGR, or grey from a mono or thermal camera; uint8 or uint16, and perhaps read-only."""
    camera: Camera | None = None
    pose: Pose | None = None
    origin: BagOrigin | None = None
    pose_problem: str = ""
    camera_problem: str = ""
    """Each is one line on why the input has none for this frame, where one could be expected."""


class Source(ABC):
    """Frames in order, one in memory at a time. Use it in a `with` block."""

    def __init__(self, path: Path, frame_count: int | None, fps: float, span: Span = WHOLE) -> None:
        self.path, self.span = path, span
        self.frame_count = frame_count
        """As the input declares it, if it does."""
        self.fps = fps
        """The nominal rate. Time is in the stamps."""
        self.timed = True
        """False if nothing states the time. The stamps are then a guess, and so is every speed."""
        self.dropped = 0
        """How many frames were unreadable."""
        self.is_live = False
        self.skipped = 0
        """How many frames of a live input were passed over, to keep up with it."""
        self._last_cause = "it is empty" if span == WHOLE else "none lies between --start and --end"
        self.has_camera = self.has_poses = False
        """Whether frames can be expected to carry these."""
        self.has_fix = self.rectified = False
        """Whether poses can be expected to have a georeference, and whether the frames are said to be rectified."""

    def __enter__(self) -> "Source":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Frame]:
        self.dropped, empty = 0, True
        for frame in self._read():
            empty = False
            yield frame
        if empty and not self.is_live:
            raise self.nothing_usable()

    @abstractmethod
    def _read(self) -> Iterator[Frame]: ...

    def close(self) -> None:  # noqa: B027
        """Only a source that keeps a file open between passes has anything to do."""

    def stop(self) -> None:  # noqa: B027
        """Ends a live input's wait for its next frame. Any thread may call it."""

    def drop(self, which: object, cause: Exception, count: int = 1) -> None:
        """Counts unusable frames, and tells of the first, second, fourth, eighth and so on."""
        before, self.dropped, self._last_cause = self.dropped, self.dropped + count, str(cause)
        if self.dropped.bit_length() > before.bit_length():
            log.warning("dropped frame %s (%d so far): %s", which, self.dropped, cause)

    def nothing_usable(self) -> InputError:
        return InputError(f"{self.path} has no usable frame: {self._last_cause}")
