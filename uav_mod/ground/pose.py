"""Where the camera is."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from uav_mod.errors import SettingsError
from uav_mod.ground.geodesy import GeoReference
from uav_mod.ground.rotations import to_matrix, unit_quaternion

POSITION_SIGMA_M = 1.0
ATTITUDE_SIGMA_DEG = 0.5


@dataclass(frozen=True, eq=False)
class Pose:
    """The optical frame in the world (ENU): position in metres, and orientation as a quaternion (x, y, z, w)."""

    position_m: np.ndarray
    orientation: np.ndarray
    position_sigma_m: float = POSITION_SIGMA_M
    """The standard deviation along each axis."""
    attitude_sigma_deg: float = ATTITUDE_SIGMA_DEG
    """The standard deviation about each axis."""
    ground_height_m: float | None = None
    """Where a rangefinder has measured it. It takes the place of the setting of the same name."""
    georeference: GeoReference | None = None
    """Where the world frame lies on the Earth. It gives objects their latitude and longitude."""
    has_heading: bool = True
    """False if only the tilt is known. The heading is then found from the picture's flow."""
    zero_is_ground: bool = True
    """False if z = 0 is no guess at the ground, as with heights above the sea. Metres then wait for the picture."""

    def __post_init__(self) -> None:
        position_m = np.array(self.position_m, dtype=float)
        if position_m.shape != (3,) or not math.isfinite(position_m.sum()):
            raise SettingsError(f"a position must be three finite numbers, not {position_m.tolist()}")
        object.__setattr__(self, "position_m", position_m)
        object.__setattr__(self, "orientation", unit_quaternion(self.orientation))

    @cached_property
    def world_from_camera(self) -> np.ndarray:
        """The orientation as a (3, 3) matrix."""
        return to_matrix(self.orientation)
