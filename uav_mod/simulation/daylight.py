"""The sun and the sky: how faces are shaded, and where shadows fall."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from uav_mod.simulation.mesh import Mesh
from uav_mod.simulation.rng import Rng

_SKY = np.array([255, 235, 215])
_HEADINGS_PER_RADIAN = 40


@dataclass(eq=False)
class Daylight:
    shadow_per_height: np.ndarray
    """(3,): a point's shadow lies this far from it for each metre of its height."""
    shadow_depth: np.ndarray
    """BGR: the share of the light that a shadow takes away."""
    blur_px: float
    thermal: bool = False
    _shaded: dict[tuple[Mesh, int], list[list[float]]] = field(default_factory=dict)

    @classmethod
    def white(cls, rng: Rng, look: str) -> "Daylight":
        azimuth, length = rng.uniform(0, 2 * np.pi), rng.log_uniform(0.25, 2.2)
        depth = int(rng.uniform(50, 200)) * (look == "day" and rng.happens(0.75))
        return cls(slant(azimuth, length), np.full(3, depth / 255), rng.log_uniform(0.5, 2))

    @classmethod
    def natural(cls, rng: Rng, look: str, sunny_share: float) -> "Daylight":
        """Hard, bluish shadows, or under cloud a soft darkening close to each thing."""
        azimuth, thermal = rng.uniform(0, 2 * np.pi), look == "thermal"
        if look == "day" and rng.happens(sunny_share):
            depth = rng.uniform(0.42, 0.84) * (1 - rng.uniform(0, 0.25) * np.array([1, 0.35, 0]))
            return cls(slant(azimuth, rng.log_uniform(0.4, 2.8)), depth, rng.log_uniform(0.35, 0.9))
        depth = np.full(3, rng.uniform(0.15, 0.55) * rng.happens(0.6 if look == "day" else 0.2))
        return cls(slant(azimuth, rng.uniform(0.05, 0.35)), depth, rng.uniform(1.2, 2.5), thermal)

    @classmethod
    def low(cls, rng: Rng) -> "Daylight":
        """A shadow is then as large as its car, and as dark as a black one."""
        depth = rng.uniform(0.72, 0.96) * (1 - rng.uniform(0, 0.2) * np.array([1, 0.3, 0]))
        return cls(slant(rng.uniform(0, 2 * np.pi), rng.log_uniform(1.3, 3.2)), depth, rng.log_uniform(0.35, 0.8))

    def on_ground(self, points_m: np.ndarray) -> np.ndarray:
        return points_m + points_m[..., 2:] * self.shadow_per_height

    def light(self, shadow: np.ndarray) -> np.ndarray:
        """BGRA, 255 in full light."""
        soft = cv2.GaussianBlur(shadow, (5, 5) if self.blur_px < 2 else (9, 9), self.blur_px)
        channels = [cv2.convertScaleAbs(soft, alpha=-depth, beta=255) for depth in (*self.shadow_depth, 0)]
        return cv2.merge(channels)

    def colours(self, mesh: Mesh, heading: float) -> Sequence[Sequence[float]]:
        """BGRA for each face."""
        key = (mesh, round(heading * _HEADINGS_PER_RADIAN))
        if key not in self._shaded:
            shaded = self._shade(mesh, key[1] / _HEADINGS_PER_RADIAN)
            self._shaded[key] = np.column_stack([shaded, np.full(len(shaded), 255)]).tolist()
        return self._shaded[key]

    def _shade(self, mesh: Mesh, heading: float) -> np.ndarray:
        upness = mesh.normals[:, 2:]
        if self.thermal:
            return np.repeat(0.35 * mesh.colours.mean(1, keepdims=True) + 70 + mesh.warmth - 25 * upness, 3, axis=1)
        (x, y, z), cos, sin = -self.shadow_per_height, np.cos(heading), np.sin(heading)
        to_sun = np.array([x * cos + y * sin, y * cos - x * sin, z]) / np.hypot(np.hypot(x, y), z)
        sunlit, direct = np.maximum(mesh.normals @ to_sun, 0)[:, None], 0.8 * self.shadow_depth
        light = (1 - direct) * (0.8 + 0.2 * upness) + direct * sunlit / max(to_sun[2], 0.7)
        return mesh.colours * light + mesh.gloss * _SKY * (0.5 * np.maximum(upness, 0.15) + 1.5 * sunlit**12)


def slant(azimuth: float, length: float) -> np.ndarray:
    return np.array([length * np.cos(azimuth), length * np.sin(azimuth), -1])
