"""Where the world frame lies on the Earth (WGS 84)."""

import cmath
import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np
import pymap3d

FIX_PERIOD_S = 0.5
"""Fixes that come faster share their errors, and add nothing."""
# Many fixes give the turn. Only the newest give the shift, because odometry drifts.
TURN_FIXES = 120
SHIFT_FIXES = 20
# The turn is the track's, so the track must be this wide (standard deviation), and wide beside the fixes' scatter.
MIN_SPREAD_M = 3.0
MAX_TURN_SIGMA_DEG = 5.0
MIN_FIX_SIGMA_M = 0.25
# A world frame is taken to be ENU, as it should be, until the track is this far from that.
MIN_TURN_SIGMAS = 3.0
# A fix this far from where the odometry expects it means that the odometry has been reset.
JUMP_M = 30.0


@dataclass(frozen=True)
class GeoReference:
    """A place on the Earth, and how to get from the world frame to east, north and up of that place."""

    lat: float
    lon: float
    altitude_m: float = 0.0
    shift_m: tuple[float, float, float] = (0.0, 0.0, 0.0)
    turn_rad: float = 0.0
    """Anticlockwise from east to the world's x axis. Applied before the shift."""

    def to_geodetic(self, points_m: np.ndarray) -> np.ndarray:
        """(n, 3) points of the world frame to (n, 3) latitudes, longitudes and altitudes."""
        x, y, z = np.asarray(points_m, dtype=float).T
        level = (x + 1j * y) * cmath.exp(1j * self.turn_rad)
        east, north, up = level.real + self.shift_m[0], level.imag + self.shift_m[1], z + self.shift_m[2]
        lat, lon, _ = pymap3d.enu2geodetic(east, north, up, self.lat, self.lon, self.altitude_m)
        # An autopilot's z follows the Earth's curve.
        return np.column_stack([lat, lon, self.altitude_m + up])

    def east_north_m(self, lat: float, lon: float) -> complex:
        """Of another place, from this one."""
        east, north, _ = pymap3d.geodetic2enu(lat, lon, self.altitude_m, self.lat, self.lon, self.altitude_m)
        return complex(east, north)


def is_place(lat: float, lon: float) -> bool:
    """A receiver with no fix reports NaN or zeros."""
    return abs(lat) <= 90 and abs(lon) <= 180 and (lat, lon) != (0, 0)


class FixAlignment:
    """Lays the vehicle's track in the world frame over its track of satellite fixes."""

    def __init__(self) -> None:
        self.reference: GeoReference | None = None
        self.turn_is_measured = False
        self._pairs: deque[tuple[complex, complex, float]] = deque(maxlen=TURN_FIXES)
        """The place in the world, the fix's east and north, and how much higher the fix is."""

    def add(self, position_m: np.ndarray, lat: float, lon: float, altitude_m: float) -> None:
        x, y, z = position_m.tolist()
        altitude_m = altitude_m if math.isfinite(altitude_m) else z
        if self.reference is None or self._has_jumped(self.reference, complex(x, y), lat, lon):
            self._pairs.clear()
            self.reference, self.turn_is_measured = GeoReference(lat, lon, altitude_m), False
        fix = self.reference.east_north_m(lat, lon)
        self._pairs.append((complex(x, y), fix, altitude_m - self.reference.altitude_m - z))
        world, fixes, rises = np.array(self._pairs).T
        turn_rad = self._turn_rad(world - world.mean(), fixes - fixes.mean(), self.reference.turn_rad)
        shift = (fixes - world * cmath.exp(1j * turn_rad))[-SHIFT_FIXES:].mean()
        shift_m = float(shift.real), float(shift.imag), float(rises[-SHIFT_FIXES:].real.mean())
        self.reference = replace(self.reference, shift_m=shift_m, turn_rad=turn_rad)

    def _has_jumped(self, reference: GeoReference, place: complex, lat: float, lon: float) -> bool:
        """Compares the lengths of the last step, which hold whatever the turn."""
        last_place, last_fix, _ = self._pairs[-1]
        return abs(abs(place - last_place) - abs(reference.east_north_m(lat, lon) - last_fix)) > JUMP_M

    def _turn_rad(self, world: np.ndarray, fixes: np.ndarray, last_rad: float) -> float:
        spread_m, turn_rad = float(min(world.std(), fixes.std())), cmath.phase(np.vdot(world, fixes))
        if spread_m < MIN_SPREAD_M or len(world) < 3:
            return last_rad
        # Not divided by the root of the count: a receiver's errors last for many fixes.
        sigma_rad = max(float((fixes - world * cmath.exp(1j * turn_rad)).std()), MIN_FIX_SIGMA_M) / spread_m
        if abs(turn_rad - last_rad) < MIN_TURN_SIGMAS * sigma_rad and sigma_rad > math.radians(MAX_TURN_SIGMA_DEG):
            return last_rad
        self.turn_is_measured = True
        return turn_rad if abs(turn_rad) > MIN_TURN_SIGMAS * sigma_rad or last_rad else 0.0
