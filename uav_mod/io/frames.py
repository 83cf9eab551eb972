"""What every kind of input yields."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uav_mod.errors import InputError
from uav_mod.ground.camera import Camera
from uav_mod.ground.pose import Pose

DEFAULT_FPS = 30.0

log = logging.getLogger(__name__)


class CutShortError(InputError):
    """The input ends early or is damaged. Every frame that could be read has been yielded before this is raised."""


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
    """Grey, uint8 or uint16, and perhaps read-only."""
    colour: Callable[[], np.ndarray]
    """Decodes the frame as BGR, or as grey if that is all there is. It costs more, and detection does not need it."""
    camera: Camera | None = None
    pose: Pose | None = None
    origin: BagOrigin | None = None


class Source(ABC):
    """Frames in order, one in memory at a time. Use it in a `with` block."""

    def __init__(self, path: Path, frame_count: int | None, fps: float) -> None:
        self.path = path
        self.frame_count = frame_count
        """As the input declares it, if it does."""
        self.fps = fps
        """The nominal rate. Time is in the stamps."""
        self.timed = True
        """False if nothing states the time. The stamps are then a guess, and so is every speed."""
        self.dropped = 0
        """How many frames were unreadable."""
        self._last_cause = "it is empty"
        self.has_camera = self.has_poses = False
        """Whether frames can be expected to carry these."""

    def __enter__(self) -> "Source":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Frame]:
        self.dropped, empty = 0, True
        for frame in self._read():
            empty = False
            yield frame
        if empty:
            raise self.nothing_usable()

    @abstractmethod
    def _read(self) -> Iterator[Frame]: ...

    def close(self) -> None:  # noqa: B027
        """Only a source that keeps a file open between passes has anything to do."""

    def drop(self, which: object, cause: Exception) -> None:
        """Counts an unusable frame, and tells of the first, second, fourth, eighth and so on."""
        self.dropped, self._last_cause = self.dropped + 1, str(cause)
        if self.dropped.bit_count() == 1:
            log.warning("dropped frame %s (%d so far): %s", which, self.dropped, cause)

    def nothing_usable(self) -> InputError:
        return InputError(f"{self.path} has no usable frame: {self._last_cause}")
