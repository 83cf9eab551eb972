"""The sightings under one of the detector's ids. A track is one such piece, or several in a row."""

import math
from array import array

import numpy as np

from uav_mod.ground.camera import Camera
from uav_mod.results import MovingObject

SAMPLE_GAP_S, LATER_SAMPLE_GAP_S = 0.095, 0.195
EARLY_S = 2.0
"""Sightings are kept at 10 Hz for this long and then at 5 Hz, to save memory on a long, crowded flight."""

SAMPLE = np.dtype(
    [
        ("index", float),
        ("time_s", float),
        ("centre_px", complex),
        ("size_px", complex),
        ("velocity_px", complex),
        ("position_m", complex),
        ("velocity_mps", complex),
        ("metres_per_px", float),
        ("lon_lat", complex),
    ]
)
"""`index` is the frame's in the flight's log. Pairs are complex numbers, and what is unknown is NaN."""
_NO_GROUND = (math.nan,) * 7


class Piece:
    def __init__(self, track_id: int, time_s: float) -> None:
        self.id = track_id
        self._early_until_s = time_s + EARLY_S
        self.sightings = 0
        self.score_sum = 0.0
        self._values = array("d")
        self._sampled_s = -math.inf
        self._unsampled: tuple[int, float, MovingObject, Camera | None] | None = None

    def add(self, index: int, time_s: float, found: MovingObject, camera: Camera | None) -> None:
        self.sightings += 1
        self.score_sum += found.score
        self._unsampled = index, time_s, found, camera
        if time_s - self._sampled_s >= (SAMPLE_GAP_S if time_s < self._early_until_s else LATER_SAMPLE_GAP_S):
            self.flush()

    def flush(self) -> None:
        """Keeps the latest sighting, so that the piece ends where the object was last seen."""
        if self._unsampled:
            (index, self._sampled_s, found, camera), self._unsampled = self._unsampled, None
            self._values.extend((index, self._sampled_s, *found.box.centre, *found.box[2:], *found.velocity))
            self._values.extend(_ground_values(found, camera))

    @property
    def samples(self) -> np.ndarray:
        return np.frombuffer(self._values, SAMPLE)


def _ground_values(found: MovingObject, camera: Camera | None) -> tuple[float, ...]:
    if (ground := found.ground) is None:
        return _NO_GROUND
    scale = ground.optical_position_m[2] / camera.matrix[0, 0] if camera else math.nan
    lon_lat = (math.nan, math.nan) if ground.lat is None or ground.lon is None else (ground.lon, ground.lat)
    return *ground.position_m[:2].tolist(), *ground.velocity_mps[:2].tolist(), scale, *lon_lat


def diameters_px(samples: np.ndarray) -> np.ndarray:
    """The side of a square of each box's area."""
    return np.sqrt(np.maximum(samples["size_px"].real * samples["size_px"].imag, 1))
