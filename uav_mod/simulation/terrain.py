"""The ground, the water on it, and the sky."""

import cv2
import numpy as np

from uav_mod.simulation.carpet import Carpet
from uav_mod.simulation.textures import Textures, fractal_noise, to_bytes
from uav_mod.simulation.view import View
from uav_mod.simulation.water import Water


class Terrain:
    def __init__(self, textures: Textures, picture: np.ndarray, period_m: float, water: Water | None) -> None:
        rng = textures.rng
        self._ground, self.water = Carpet(cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA), period_m), water
        self.grain: Carpet | None = None
        """Detail about 128 that multiplies the ground, for views from closer than its picture allows."""
        self._haze, self._visibility_m = rng.colour(130, 245, 0.06), rng.log_uniform(2500, 25000)
        clouds = self._haze + rng.uniform(0, 14) * fractal_noise(rng, 128)[..., None]
        self._clouds = Carpet(cv2.cvtColor(to_bytes(clouds), cv2.COLOR_BGR2BGRA), 20_000, height_m=3000)

    def render(self, view: View, time_s: float) -> np.ndarray:
        """BGRA."""
        image = self._ground.render(view)
        if self.grain is not None:
            cv2.multiply(image, self.grain.render(view), image, scale=1 / 128)
        if self.water is not None:
            image = cv2.add(image, self.water.waves(view, time_s))
        return self._with_sky(image, view, time_s)

    def _with_sky(self, image: np.ndarray, view: View, time_s: float) -> np.ndarray:
        (width, height), (across, down, offset) = view.size, -view.ray_from_pixel[2]
        if min(0, across * width) + offset > 0.15:
            return image
        dip = (
            np.arange(width, dtype=np.float32) * float(across)
            + (np.arange(height) * down + offset).astype(np.float32)[:, None]
        )
        clear = np.exp(-float(view.position_m[2] / self._visibility_m) / np.maximum(dip, np.float32(1e-4)))
        sky = np.empty_like(image)
        cv2.rectangle(sky, (0, 0), (width, height), [*self._haze.tolist(), 255], -1)
        cv2.copyTo(self._clouds.render(view, 15 * time_s), (dip < -0.01).view(np.uint8), sky)
        return cv2.blendLinear(image, sky, clear, 1 - clear)
