"""The ground that a flight sees."""

from collections.abc import Iterator

import numpy as np

from uav_mod.simulation.camera_path import CameraPath
from uav_mod.simulation.rng import Rng

_FURTHEST_RANGES = 8
"""Nothing is placed further off than this many times the distance to the frame's centre."""


class Footprint:
    def __init__(self, path: CameraPath, seconds: float, rng: Rng) -> None:
        self._path, self._rng = path, rng
        self.moments = [(float(time_s), path.view(time_s)) for time_s in np.linspace(0, seconds, 2 + int(2 * seconds))]
        aims = np.array([view.position_m + view.world_from_camera[:, 2] * path.range_m for _, view in self.moments])
        self.views = 1 + np.linalg.norm(np.diff(aims, axis=0), axis=1).sum() * path.pixels_per_metre / path.size[1]
        """How many frames it takes to cover it."""
        self.renewals = max(self.views, 1 + seconds * 6 * path.pixels_per_metre / path.size[0])
        """The same for movers, which leave a view by themselves."""

    def spots(self, per_view: float, margin: float = 0.05) -> Iterator[tuple[np.ndarray, float, float]]:
        """Points on the ground, a time at which each is in view, and the scale there in pixels per metre."""
        for _ in range(round(per_view * self.views)):
            time_s, view = self.moments[self._rng.integers(len(self.moments))]
            for _ in range(4):
                ray = view.ray_from_pixel @ np.append(self._rng.uniform(-margin, 1 + margin, 2) * view.size, 1)
                depth = view.position_m[2] / max(-ray[2], 1e-9)
                if depth < _FURTHEST_RANGES * self._path.range_m:
                    yield (view.position_m + depth * ray)[:2], time_s, view.focal_px / depth
                    break
