"""The ground of the `simple` scene: square fields, a grid of two-lane roads, and ponds."""

from itertools import pairwise

import cv2
import numpy as np

from uav_mod.simulation.textures import Textures, fractal_noise


class Patchwork:
    def __init__(self, textures: Textures, kind: str, pixels_per_metre: float, frame_width: int) -> None:
        rng = self._rng = textures.rng
        self._textures, self._side = textures, 2048 if frame_width > 1000 else 1024
        self.period_m = float(np.clip(self._side / pixels_per_metre * rng.uniform(0.9, 1.6), 24, 600))
        self.road_width_m = rng.uniform(6, 13)
        blocks = max(1, round(self.period_m / rng.uniform(35, 90)))
        self.road_spacing_m = self.period_m / blocks
        self.road_axes = (0, 1) if kind == "town" else rng.pick(((), (0,)))
        """0: roads run along x, at every multiple of the spacing in y."""
        self.picture = self._fields(blocks if kind == "town" and rng.happens(0.7) else int(rng.integers(1, 3)))
        self.water = self._flood(self.picture, kind) if kind == "shore" or rng.happens(0.12) else None
        self._lay_roads(self.picture, blocks)

    def _fields(self, count: int) -> np.ndarray:
        rng, picture = self._rng, np.empty((self._side, self._side, 3), np.uint8)
        edges = np.linspace(0, self._side, count + 1).astype(int).tolist()
        for top, bottom in pairwise(edges):
            for left, right in pairwise(edges):
                colour = rng.colour(40, 210, 0.15) if rng.happens(0.5) else None
                contrast = rng.log_uniform(0.35, 2.2)
                picture[top:bottom, left:right] = self._textures.patch(
                    right - left, bottom - top, contrast=contrast, colour=colour
                )
        return picture

    def _flood(self, picture: np.ndarray, kind: str) -> np.ndarray:
        rng = self._rng
        sea = kind == "shore"
        depth = fractal_noise(rng, 128, roughness=0.45 if sea else 0.8) + (rng.uniform(-0.5, 1.5) if sea else -1)
        water = cv2.compare(cv2.resize(depth, picture.shape[:2]), 0, cv2.CMP_GT)  # type: ignore[call-overload]
        colour = np.array([1.1, 1.0, 0.6]) * rng.uniform(50, 150)
        cv2.copyTo(self._textures.patch(self._side, self._side, contrast=0.05, colour=colour), water, picture)
        return water

    def _lay_roads(self, picture: np.ndarray, blocks: int) -> None:
        rng, per_metre = self._rng, self._side / self.period_m
        rows = max(4, round(self.road_width_m * per_metre))
        tarmac = rng.colour(45, 185, 0.04)
        road = self._textures.patch(self._side, rows, contrast=rng.log_uniform(0.02, 0.4), colour=tarmac)
        line, paint = max(1, round(0.15 * per_metre)), np.minimum(tarmac + rng.uniform(0, 140), 255)
        road[rows // 2 : rows // 2 + line, np.arange(self._side) / per_metre % rng.uniform(4, 9) < 2.5] = paint
        road[:line] = road[-line:] = rng.pick((paint, tarmac))
        for axis in self.road_axes:
            facing = picture.swapaxes(0, 1) if axis else picture
            for number in range(blocks):
                facing[(np.arange(rows) + round(number * self._side / blocks - rows / 2)) % self._side] = road

    def road_offset_m(self, position_m: np.ndarray, axis: int) -> float:
        """How far to the side of the nearest road along `axis` a point lies."""
        return float((position_m[1 - axis] + self.road_spacing_m / 2) % self.road_spacing_m - self.road_spacing_m / 2)
