"""What moves on water and is no object: ripples, reflections, foam and wakes."""

import cv2
import numpy as np

from uav_mod.simulation.canvas import Canvas
from uav_mod.simulation.carpet import Carpet
from uav_mod.simulation.drawing import NEAREST_M
from uav_mod.simulation.rng import Rng
from uav_mod.simulation.shapes import Card, Sprite, level
from uav_mod.simulation.textures import Textures, fractal_noise, to_bytes
from uav_mod.simulation.things import Thing
from uav_mod.simulation.view import View

_WAKES_PER_SECOND = 10
"""A wake churns by changing from one picture to the next."""
_FULL_WAKE_MPS = 5.0


class Surface:
    """How water looks, wherever it lies."""

    def __init__(self, textures: Textures, pixels_per_metre: float) -> None:
        rng = textures.rng
        ripples = to_bytes(128 + rng.log_uniform(3, 30) * fractal_noise(rng, 128, roughness=1.0, coarsest=16))
        self.ripples = Carpet(ripples, 300 / pixels_per_metre)
        self.current_mps = rng.uniform(2, 25) / pixels_per_metre
        mirrored = textures.patch(256, 256, contrast=rng.log_uniform(0.1, 1.5), colour=rng.colour(10, 50))
        self.sky = Carpet(mirrored[..., 1].copy(), 700 / pixels_per_metre, height_m=-rng.log_uniform(2, 40))


def _wake(rng: Rng, side: int = 64) -> Sprite:
    behind, across = np.meshgrid(np.linspace(1, 0, side), np.linspace(-1, 1, side))
    arms = np.exp(-(((np.abs(across) - 0.15 - 0.7 * behind) / 0.08) ** 2))
    wash = np.exp(-((across / (0.12 + 0.2 * behind)) ** 2))
    froth = 1 + 0.6 * fractal_noise(rng, side, roughness=1.0, coarsest=8)
    fade = (1 - behind) * np.minimum(8 * behind, 1)
    return Sprite(np.full((side, side, 3), 240, np.uint8), to_bytes(230 * (0.5 * arms + wash) * fade * froth))


class Water:
    def __init__(self, surface: Surface, mask: np.ndarray, period_m: float) -> None:
        self._surface, self._mask, self._period_m = surface, Carpet(mask, period_m), period_m
        self.mirror_share, self._wobble_px = 0.0, 0.0
        self._wakes: list[Sprite] = []
        self._swell = surface.ripples
        self._foam: tuple[Carpet, Carpet, float] | None = None

    def stir(self, rng: Rng, pixels_per_metre: float, *, foams: bool) -> None:
        """Adds wakes, reflections of what stands by it, and perhaps rapids."""
        self.mirror_share = rng.uniform(0.15, 0.6) * rng.happens(0.4 if foams else 0.85)
        self._wobble_px = rng.log_uniform(0.7, 5)
        self._wakes = [_wake(rng) for _ in range(3)]
        self._swell = Carpet(to_bytes(128 + 40 * fractal_noise(rng, 64, coarsest=16)), 160 / pixels_per_metre)
        if foams:
            rapids = to_bytes(rng.uniform(50, 115) + 60 * fractal_noise(rng, 128, roughness=0.8, coarsest=16))
            froth = to_bytes(128 + 45 * fractal_noise(rng, 128, roughness=0.85, coarsest=8))
            speed_mps = rng.uniform(8, 60) / pixels_per_metre
            self._foam = Carpet(rapids, self._period_m), Carpet(froth, 220 / pixels_per_metre), speed_mps

    def waves(self, view: View, time_s: float) -> np.ndarray:
        """BGRA light to add to the ground."""
        surface = self._surface
        there, back = (surface.ripples.render(view, speed * surface.current_mps * time_s) for speed in (1, -0.6))
        light = cv2.add(cv2.absdiff(there, back), surface.sky.render(view))
        if self._foam is not None:
            rapids, froth, speed_mps = self._foam
            fast, slow = (froth.render(view, pace * speed_mps * time_s + 7 * pace) for pace in (1, 0.4))
            churn = cv2.addWeighted(fast, 0.6, slow, 0.4, 0)
            light = cv2.add(light, cv2.addWeighted(rapids.render(view), 2.5, churn, 2.5, -660))
        return cv2.cvtColor(cv2.multiply(light, self._mask.render(view), scale=1 / 255), cv2.COLOR_GRAY2BGRA)

    def reflect(self, image: np.ndarray, mirrored: np.ndarray, view: View, time_s: float) -> None:
        """Blends a wobbling copy of `mirrored` into the water of `image`."""
        drift_m = 1.5 * self._surface.current_mps * time_s
        across, down = (
            (self._swell.render(view, shift_m).astype(np.float32) - 128) * (self._wobble_px / 40)
            for shift_m in (drift_m, 3 - drift_m)
        )
        across += np.arange(view.size[0], dtype=np.float32)
        down += np.arange(view.size[1], dtype=np.float32)[:, None]
        wobbled = cv2.remap(mirrored, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        blended = cv2.addWeighted(wobbled, self.mirror_share, image, 1 - self.mirror_share, 0)
        cv2.copyTo(blended, (self._mask.render(view) > 200).view(np.uint8), image)

    def draw_wakes(self, canvas: Canvas, things: list[Thing], view: View, time_s: float) -> None:
        for boat in things:
            if not (self._wakes and boat.reflects and boat.route):
                continue
            vigour = min(1.0, np.hypot(*boat.route.state(time_s)[2:4]) / _FULL_WAKE_MPS)
            length = boat.shape.length_m * 3.5 * vigour
            wake = level(length, boat.shape.length_m * 1.3, (0.3 * boat.shape.length_m - length / 2, 0, 0))
            corners, depth = view.project(boat.to_world(wake, time_s))
            if depth.min() > NEAREST_M:
                sprite = self._wakes[round(time_s * _WAKES_PER_SECOND + boat.mover_id) % len(self._wakes)]
                canvas.card(Card(wake, sprite), corners, 0)
