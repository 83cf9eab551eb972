"""What the pipeline's stages hand to each other. Boxes are xyxy, in pixels from the frame's corner."""

from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np

Size = tuple[int, int]
"""Width and height."""

T = TypeVar("T", bound="Table")


@dataclass(frozen=True, eq=False)
class Frame:
    size: Size
    work: np.ndarray
    """Grey, at the working size."""
    thumbnail: np.ndarray
    """A quarter as wide as `work`."""
    pyramid: Any = None
    """The frame at every size, for the `ImageOps` that made it. It may be on a GPU."""


class Arrival(Enum):
    """How a frame relates to those before it."""

    FOLLOWED = auto()
    REPEATED = auto()
    NEW_SCENE = auto()
    LOST = auto()


@dataclass(frozen=True, eq=False)
class CameraMotion:
    arrival: Arrival
    time_s: float
    """Steady time, whatever the stamps do."""
    frame_size: Size
    homography: np.ndarray
    """Takes the ground in the last frame that was placed to this one, in the coordinates of boxes."""


@dataclass(frozen=True, eq=False)
class Clip:
    """Four frames about a frame gap apart, newest first, and the camera's motion between them in working pixels."""

    frames: tuple[Frame, ...]
    ages_s: np.ndarray
    """(3,), of the earlier frames."""
    step_s: float
    """Since the frame before the newest, which need not be in the clip."""
    earlier_from_newest: np.ndarray
    """(3, 3, 3) homographies of the ground."""
    flow: np.ndarray
    """(H/4, W/4, 2): the backward flow per gap that the homography leaves."""
    geometry: np.ndarray
    """(H/4, W/4, 4): the ground's own backward flow per gap, then the epipolar direction times its confidence."""

    @property
    def size(self) -> Size:
        return self.frames[0].size

    @property
    def gap_s(self) -> float:
        return float(self.ages_s[2]) / 3

    @property
    def frame_per_work(self) -> np.ndarray:
        """The frame's pixels to a working pixel, across and down."""
        return np.divide(self.size, self.frames[0].work.shape[::-1])


class Mask(NamedTuple):
    """An object's pixels, 0 or 255, within its tight box."""

    left: int
    top: int
    pixels: np.ndarray

    @classmethod
    def at(cls, corner: complex, pixels: np.ndarray) -> "Mask":
        """With its top left corner at the nearest whole pixel to x + iy."""
        return cls(round(corner.real), round(corner.imag), pixels)

    @property
    def corner(self) -> complex:
        return complex(self.left, self.top)

    @property
    def right(self) -> int:
        return self.left + self.pixels.shape[1]

    @property
    def bottom(self) -> int:
        return self.top + self.pixels.shape[0]

    @property
    def place(self) -> tuple[slice, slice]:
        return np.s_[self.top : self.bottom, self.left : self.right]

    def within(self, frame_size: Size) -> "Mask":
        """Cut to the frame, where it reaches beyond."""
        (left, top, pixels), (width, height) = self, frame_size
        if left >= 0 and top >= 0 and self.right <= width and self.bottom <= height:
            return self
        pixels = pixels[max(-top, 0) : max(height - top, 0), max(-left, 0) : max(width - left, 0)]
        return Mask.tight(max(left, 0), max(top, 0), pixels)

    @classmethod
    def tight(cls, left: int, top: int, pixels: np.ndarray) -> "Mask":
        x, y, width, height = map(int, cv2.boundingRect(pixels)) if pixels.size else (0, 0, 0, 0)
        return cls(left + x, top + y, pixels[y : y + height, x : x + width])


@dataclass(frozen=True, eq=False)
class Table:
    """Each field has one row for each object."""

    xyxy: np.ndarray

    def __len__(self) -> int:
        return len(self.xyxy)

    def take(self: T, rows: Any) -> T:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def joined(self: T, *others: T) -> T:
        columns = zip(*(vars(table).values() for table in (self, *others)), strict=True)
        return type(self)(*map(np.concatenate, columns))


@dataclass(frozen=True, eq=False)
class Proposals(Table):
    """Objects as a network sees them."""

    logit: np.ndarray
    """Log odds that each is a mover."""
    refined: np.ndarray
    """Whether a tile has examined it."""
    velocity: np.ndarray
    """(N, 2) pixels per second, relative to the ground."""
    velocity_sigma: np.ndarray
    step: np.ndarray
    """The frame's pixels to one of the view that found it."""
    outline: np.ndarray
    """Of `detection.masks.Outline`. None for what is only a place to look at."""

    @property
    def outlined(self) -> np.ndarray:
        return self.outline.astype(bool)


@dataclass(frozen=True, eq=False)
class Detections(Table):
    """One frame's objects. The fields are those of `Proposals`, but with masks in the frame's own pixels."""

    logit: np.ndarray
    refined: np.ndarray
    velocity: np.ndarray
    velocity_sigma: np.ndarray
    mask: np.ndarray
    """Of `Mask`."""
    area_px: np.ndarray


class TrackState(IntEnum):
    TENTATIVE = 0
    """Not yet, or no longer, believed."""
    CONFIRMED = 1
    """Believed, and found when it was last looked for."""
    LOST = 2
    STOPPED = 3


@dataclass(frozen=True, eq=False)
class Tracks(Table):
    id: np.ndarray
    """0 until a track is first confirmed."""
    state: np.ndarray
    score: np.ndarray
    velocity: np.ndarray
    velocity_sigma: np.ndarray
    area_px: np.ndarray
    age_s: np.ndarray
    since_refined_s: np.ndarray
    """Infinite before its first tile."""
    since_look_s: np.ndarray
    row: np.ndarray
    """In the tracker's table, until its next update."""
    detection: np.ndarray
    """Its row in this frame's `Detections`, or -1."""
    mask: np.ndarray
    """Of `Mask`: where each was last reported."""

    @property
    def believed(self) -> np.ndarray:
        """More likely a mover than not, whatever `min_score` lets through."""
        return self.score > 0.5


def object_array(items: Any) -> np.ndarray:
    """A column of a `Table`, from a sequence that NumPy must not look into."""
    column = np.empty(len(items), object)
    for row, item in enumerate(items):
        column[row] = item
    return column
