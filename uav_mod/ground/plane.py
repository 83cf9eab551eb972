"""The ground, taken as a plane."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Plane:
    height_m: float
    """In the world frame, at `place_m`."""
    sigma_m: float = 0.0
    """The standard deviation of that height."""
    place_m: tuple[float, float] = (0.0, 0.0)
    gradient: tuple[float, float] = (0.0, 0.0)
    """The rise for each metre east, and north."""

    def height_at_m(self, x_m: float, y_m: float) -> float:
        return self.height_m + self.gradient[0] * (x_m - self.place_m[0]) + self.gradient[1] * (y_m - self.place_m[1])

    def clearance_m(self, position_m: np.ndarray) -> float:
        x_m, y_m, z_m = position_m.tolist()
        return z_m - self.height_at_m(x_m, y_m)
