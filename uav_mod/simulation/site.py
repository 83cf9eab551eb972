"""The ground of a staged scene: earth, paving or photographs of towns, with roads of many lanes or a waterway."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from uav_mod.simulation.palette import EARTH, PAVING, WATER, draw_colour
from uav_mod.simulation.textures import Textures, fractal_noise

_TOWN_PIXELS_PER_METRE = 5.0
"""The scale that photographs of towns are taken to have."""
_SHORTEST_PERIOD_M = 44.0
_ZEBRA_M = 3.5


@dataclass(frozen=True)
class Road:
    axis: int
    """0: it runs along x."""
    offset_m: float
    lanes: int
    """In each direction."""
    lane_m: float
    median_m: float
    shoulder_m: float
    pavement_m: float

    @property
    def half_m(self) -> float:
        """From its middle to the kerb."""
        return self.median_m / 2 + self.lanes * self.lane_m + self.shoulder_m

    def lane_offset_m(self, lane: int) -> float:
        return self.median_m / 2 + (lane + 0.5) * self.lane_m

    def point(self, along_m: float | np.ndarray, across_m: float) -> np.ndarray:
        """(..., 2) in the world."""
        pair = np.broadcast_arrays(along_m, self.offset_m + across_m)
        return np.stack(pair[::-1] if self.axis else pair, axis=-1)


class Site:
    """A square picture, centred on the world's origin, that repeats for ever."""

    def __init__(self, textures: Textures, pixels_per_metre: float, frame_width: int) -> None:
        self._textures, self._rng = textures, textures.rng
        self._side = 2048 if frame_width > 1000 else 1024
        self.period_m = max(self._side / pixels_per_metre * self._rng.uniform(0.85, 1.25), _SHORTEST_PERIOD_M)
        self.pixels_per_metre = self._side / self.period_m
        self._metres = (np.arange(self._side, dtype=np.float32) + 0.5) / self.pixels_per_metre - self.period_m / 2
        self._picture: np.ndarray = np.empty((self._side, self._side, 3), np.uint8)
        self._water: np.ndarray | None = None
        self.roads: list[Road] = []
        self.is_photograph = False
        self.tarmac: np.ndarray | None = None
        """The colour of the roads, once they are painted."""
        self.water_half_m = 0.0
        """The waterway runs along x, this far to either side."""

    def pictures(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The ground and the mask of its water, with the origin at their corner."""
        shift = (self._side // 2,) * 2
        return np.roll(self._picture, shift, (0, 1)), None if self._water is None else np.roll(
            self._water, shift, (0, 1)
        )

    def cover(self, *, paved_share: float, town_share: float, thermal: bool) -> None:
        rng, textures = self._rng, self._textures
        zoom = self.pixels_per_metre / _TOWN_PIXELS_PER_METRE
        if thermal and textures.thermal and rng.happens(0.85):
            self._picture = textures.mosaic(textures.thermal, self._side, rng.uniform(0.9, 1.7))
            self._picture = cv2.convertScaleAbs(self._picture, alpha=rng.uniform(0.5, 1))
            self.is_photograph = True
        elif textures.towns and zoom < 2.6 and rng.happens(town_share):
            self._picture, self.is_photograph = textures.mosaic(textures.towns, self._side, max(zoom, 0.4)), True
        else:
            cuts = [np.sort(rng.integers(1, 16, rng.integers(3))) * self._side // 16 for _ in range(2)]
            rows, columns = (np.unique([0, *each, self._side]).tolist() for each in cuts)
            for top, bottom in pairwise(rows):
                for left, right in pairwise(columns):
                    surface = self._paving if rng.happens(paved_share) else self._earth
                    self._picture[top:bottom, left:right] = surface(right - left, bottom - top)

    def _earth(self, width: int, height: int) -> np.ndarray:
        colour = draw_colour(self._rng, EARTH) if self._rng.happens(0.6) else None
        return self._textures.patch(width, height, contrast=self._rng.log_uniform(0.4, 1.5), colour=colour)

    def _paving(self, width: int, height: int) -> np.ndarray:
        rng, colour = self._rng, draw_colour(self._rng, PAVING)
        slabs = self._textures.patch(width, height, contrast=rng.log_uniform(0.06, 0.5), colour=colour)
        step = max(4, round(rng.log_uniform(0.4, 7) * self.pixels_per_metre))
        joint, gain = 1 + step // 25, rng.uniform(0.7, 1.15) * rng.uniform(0.95, 1.05, 3)
        for joints in (np.s_[np.arange(height) % step < joint], np.s_[:, np.arange(width) % step < joint]):
            slabs[joints] = np.minimum(slabs[joints] * gain.astype(np.float32), 255)
        return slabs

    def flood(self, half_m: float, raggedness: float) -> None:
        rng = self._rng
        self.water_half_m = half_m = min(half_m, 0.42 * self.period_m)
        banks = np.abs(self._metres[:: self._side // 256, None]) + raggedness * half_m * fractal_noise(rng, 256)
        self._water = (cv2.resize(banks, (self._side,) * 2) < half_m).view(np.uint8) * np.uint8(255)
        water = self._textures.patch(self._side, self._side, contrast=0.06, colour=draw_colour(rng, WATER))
        cv2.copyTo(water, self._water, self._picture)

    def is_clear(self, position_m: np.ndarray, margin_m: float) -> bool:
        """Neither road nor water lies within the margin."""
        half = self.period_m / 2
        for road in self.roads:
            if abs((position_m[1 - road.axis] - road.offset_m + half) % self.period_m - half) < road.half_m + margin_m:
                return False
        return (
            not self.water_half_m or abs((position_m[1] + half) % self.period_m - half) > self.water_half_m + margin_m
        )

    def paint_roads(self) -> None:
        rng = self._rng
        self.tarmac = tarmac = rng.uniform(55, 185) * (1 + rng.normal(0, 0.03) * np.array([1, 0, -1]))
        verge, wear = draw_colour(rng, rng.pick((PAVING, PAVING, EARTH))), rng.log_uniform(0.04, 0.4)
        for road in self.roads:
            rows = self._rows(road, road.half_m + road.pavement_m)
            self._lay(road, rows, self._textures.patch(self._side, rows.stop - rows.start, contrast=0.4, colour=verge))
        for road in self.roads:
            rows = self._rows(road, road.half_m)
            surface = self._textures.patch(self._side, rows.stop - rows.start, contrast=wear, colour=tarmac)
            self._lay(road, rows, self._marked(road, surface, np.abs(self._metres[rows] - road.offset_m), verge))

    def _rows(self, road: Road, half_m: float) -> slice:
        first, last = np.searchsorted(self._metres, (road.offset_m - half_m, road.offset_m + half_m)).tolist()
        first = min(first, self._side - 1)
        return slice(first, max(last, first + 1))

    def _lay(self, road: Road, rows: slice, strip: np.ndarray) -> None:
        if road.axis:
            self._picture[:, rows] = cv2.transpose(strip)
        else:
            self._picture[rows] = strip

    def _line(self, distance_m: np.ndarray, width_m: float) -> np.ndarray:
        """How much of each pixel a line covers."""
        width_px = width_m * self.pixels_per_metre
        return np.clip(width_px / 2 + 0.5 - np.abs(distance_m) * self.pixels_per_metre, 0, min(1, width_px))

    def _marked(self, road: Road, surface: np.ndarray, across_m: np.ndarray, verge: np.ndarray) -> np.ndarray:
        """Adds tyre tracks, lines, zebra crossings and the central reservation."""
        rng, line_m = self._rng, self._rng.uniform(0.12, 0.3)
        to_junction_m = np.full(self._side, np.inf)
        for other in self.roads:
            if other.axis != road.axis:
                to_junction_m = np.minimum(to_junction_m, np.abs(self._metres - other.offset_m) - other.half_m)
        open_road, zebra = to_junction_m > _ZEBRA_M + 2, (to_junction_m > 0.5) & (to_junction_m < _ZEBRA_M + 0.5)
        in_lanes = (across_m - road.median_m / 2) / road.lane_m
        edges = self._line(in_lanes * road.lane_m, line_m) + self._line((in_lanes - road.lanes) * road.lane_m, line_m)
        dividers = self._line((in_lanes - np.rint(in_lanes)) * road.lane_m, line_m) * (
            np.abs(in_lanes - road.lanes / 2) < road.lanes / 2 - 0.5
        )
        dashes = self._metres % rng.uniform(4, 12) < rng.uniform(1.5, 3.5)
        across = np.column_stack([edges * rng.happens(0.8), dividers, self._line(across_m % 1 - 0.5, 0.45)])
        along = np.array([open_road, open_road & dashes, zebra], np.float32)
        paint = across.astype(np.float32) @ along * np.float32(rng.uniform(25, 130))
        paint += (rng.uniform(0, 7) * np.cos(in_lanes * rng.pick((2, 4)) * np.pi)).astype(np.float32)[:, None]
        surface = cv2.add(surface, cv2.cvtColor(paint, cv2.COLOR_GRAY2BGR), dtype=cv2.CV_8U)
        if (median := across_m < road.median_m / 2 - 0.3).any():
            strip = self._textures.patch(self._side, len(surface), contrast=0.6, colour=verge)
            cv2.copyTo(strip, np.outer(median, open_road).view(np.uint8), surface)
        return surface
