"""What bends the picture: barrel distortion, and a rolling shutter that vibrates."""

from dataclasses import replace

import cv2
import numpy as np

from uav_mod.simulation.rng import Rng
from uav_mod.simulation.view import View

_GRID_STEP_PX = 4


class Lens:
    def __init__(self, kind: str, first_view: View, rng: Rng) -> None:
        wide, free = kind == "wide", kind == "any"
        barrel = rng.uniform(0.15, 0.22) if wide else rng.uniform(0.02, 0.2) * (free and rng.happens(0.2))
        shakes = wide or (free and rng.happens(0.2))
        self._jello_px = rng.uniform(0.2, 1.0) * first_view.size[0] / 960 * shakes
        self._jello_hz, self._readout_s = rng.uniform(25, 110), rng.uniform(0.008, 0.03)
        k1 = -barrel / (np.hypot(*first_view.size) / 2 / first_view.focal_px) ** 2
        self.distortion = np.array([k1, 0.55 * k1 * k1, 0, 0, 0])
        """OpenCV's coefficients."""
        self._bends = bool(barrel or shakes)

    def _straightened(self, radius: np.ndarray) -> np.ndarray:
        straight = np.linspace(0, 2 * radius.max(), 512)
        k1, k2 = self.distortion[:2]
        return np.interp(radius, straight * (1 + k1 * straight**2 + k2 * straight**4), straight)

    def pinhole(self, view: View) -> View:
        """The view to render, wide enough to hold all that the lens sees."""
        if not self._bends:
            return view
        corner = np.array([np.hypot(*view.size) / 2 / view.focal_px])
        return replace(view, focal_px=view.focal_px * 0.99 * float((corner / self._straightened(corner))[0]))

    def bend(self, image: np.ndarray, ids: np.ndarray, view: View, time_s: float) -> tuple[np.ndarray, np.ndarray]:
        """From what `pinhole` saw to what the sensor records."""
        if not self._bends:
            return image, ids
        xs, ys = (((np.arange(n // _GRID_STEP_PX) + 0.5) / (n // _GRID_STEP_PX) - 0.5) * n for n in view.size)
        rays = np.dstack(np.meshgrid(xs, ys)) / view.focal_px
        radius = np.linalg.norm(rays, axis=2, keepdims=True) + 1e-9
        points = rays * self._straightened(radius) / radius * self.pinhole(view).focal_px + view.matrix[:2, 2]
        phase = 2 * np.pi * self._jello_hz * (time_s + self._readout_s * ys / view.size[1])
        points += self._jello_px * np.column_stack([np.sin(phase), 0.6 * np.cos(1.3 * phase)])[:, None]
        points = cv2.resize(points.astype(np.float32), view.size)
        return (
            cv2.remap(image, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE),
            cv2.remap(ids, points, None, cv2.INTER_NEAREST),
        )
