"""What the detector reports for a frame."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Status(IntEnum):
    """The values are those of the MovingObjectArray message."""

    OK = 0
    WARMING_UP = 1
    CAMERA_MOTION_LOST = 2
    FROZEN = 3


class Box(NamedTuple):
    """Pixels, counted from the top left corner of the frame."""

    left: float
    top: float
    width: float
    height: float

    @property
    def centre(self) -> tuple[float, float]:
        return self.left + self.width / 2, self.top + self.height / 2


@dataclass(frozen=True, eq=False)
class GroundState:
    """Where an object is in the world (ENU, metres), and how it moves there. Vectors are (3,), covariances (3, 3)."""

    position_m: np.ndarray
    position_covariance: np.ndarray
    velocity_mps: np.ndarray
    velocity_covariance: np.ndarray
    optical_position_m: np.ndarray
    optical_covariance: np.ndarray
    lat: float | None = None
    lon: float | None = None
    """WGS 84 degrees, where the pose has a georeference."""
    size_m: float = 0.0
    """The longer side of the box, at the object's distance."""


@dataclass(frozen=True)
class MovingObject:
    box: Box
    score: float
    track_id: int
    velocity: tuple[float, float]
    """Pixels per second, relative to the ground."""
    velocity_sigma: float
    """The standard deviation of each part of `velocity`."""
    area_px: int
    age_s: float
    measured: bool = True
    ground: GroundState | None = None
    stopped: bool = False
    """In `Result.predicted`: it stands in view. Otherwise it is hidden, or out of the picture."""
    mask: np.ndarray | None = field(default=None, compare=False, repr=False)
    """uint8, the size of `box`: 255 on this object alone, else 0. None unless it was measured."""


@dataclass(frozen=True, eq=False)
class Result:
    stamp: float
    status: Status
    mask: np.ndarray
    """uint8, the frame's size: 255 on `objects`, else 0."""
    objects: tuple[MovingObject, ...] = ()
    """Seen moving in this frame, or carried on from a look within the last 0.2 s, and seldom 0.4 s."""
    predicted: tuple[MovingObject, ...] = ()
    """Hidden or stopped in this frame: where their tracks expect them."""
    previous_stamp: float | None = None
    homography: np.ndarray | None = None
    """(3, 3). Takes ground points of the previous result's frame to this one, in the coordinates of `Box`."""
    ground_height_m: float | None = None
    """The height in the world frame at which the objects were placed."""
    ground_problem: str = ""
    """One line on why metres are missing or doubtful, though a camera and a pose were given."""
