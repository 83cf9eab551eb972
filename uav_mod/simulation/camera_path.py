"""How the camera flies."""

from collections.abc import Callable

import numpy as np

from uav_mod.simulation.rng import Rng
from uav_mod.simulation.settings import MANOEUVRES, FlightSettings
from uav_mod.simulation.view import View, looking

_GLANCE_TIMES_S = (3, 4, 6, 7)
"""When the camera starts to turn away, is away, starts back and is back."""


class Wobble:
    """Smooth random motion of three values, each with a deviation of about `size`."""

    def __init__(self, rng: Rng, size: float, hertz: tuple[float, float]) -> None:
        self._size, self._rates = size, 2 * np.pi * rng.uniform(*hertz, (3, 2))
        self._phases = rng.uniform(0, 2 * np.pi, (3, 2))

    def __call__(self, time_s: float) -> np.ndarray:
        return self._size * np.sin(self._rates * time_s + self._phases).sum(1)


class CameraPath:
    """The camera starts out looking at the world's origin."""

    def __init__(
        self, settings: FlightSettings, rng: Rng, *, heading: float | None = None, longest_focal: float = 4.5
    ) -> None:
        """`longest_focal` is in frame widths."""
        self.size = (settings.width, settings.height)
        self.manoeuvre = rng.unless_set(settings.manoeuvre, MANOEUVRES, (1.4, 6, 1.5, 1.3, 0.5, 2.5))
        self.heading = rng.uniform(0, 2 * np.pi) if heading is None else heading
        self._choose_distance(settings, rng, longest_focal)
        self.leader: Callable[[float], np.ndarray] | None = None
        """Where the followed mover is at a time."""
        speed = min(rng.uniform(1, 18), self.range_m * rng.uniform(0.1, 0.45))
        speed *= {"forward": 1, "orbit": 0, "follow": 0}.get(self.manoeuvre, rng.pick((0, 0.1, 0.5)))
        course = self.heading + (rng.normal(0, 0.15) if rng.happens(0.6) else rng.uniform(-np.pi, np.pi))
        self._velocity = speed * np.array([np.cos(course), np.sin(course), 0])
        self._climb = rng.normal(0, 0.06) * rng.happens(0.25) * (settings.altitude_m == 0)
        turn = rng.pick((-1, 1)) * rng.uniform(0.05, 0.5)
        self._orbit = np.clip(turn, -16 / self.range_m, 16 / self.range_m) * (self.manoeuvre == "orbit")
        self._yaw = (
            turn
            * min(1, settings.width / self.focal_px / np.cos(self.pitch))
            * (1 if self.manoeuvre == "yaw" else 0.05)
        )
        self._zoom = rng.pick((-1, 1)) * rng.uniform(0.1, 0.5) * (self.manoeuvre == "zoom")
        unsteadiness_px = rng.log_uniform(0.2, 1.5 if settings.lens == "clean" else 8) * settings.width / 960
        self._sway = Wobble(rng, unsteadiness_px / self.focal_px, (0.2, 2.0))
        self._drift = Wobble(rng, self.range_m * (0.012 if self.manoeuvre == "follow" else 0.001), (0.05, 0.3))
        self._roll = rng.normal(0, 0.02)

    def _choose_distance(self, settings: FlightSettings, rng: Rng, longest_focal: float) -> None:
        pitch_deg = rng.pick((90, rng.uniform(35, 90), rng.uniform(12, 40), rng.uniform(3, 12)), (1.3, 4, 4, 1))
        self.pitch = np.radians(settings.pitch_deg or pitch_deg)
        scale = settings.pixels_per_metre or settings.width / rng.log_uniform(13, 330)
        wide = settings.lens == "wide"
        self.focal_px = settings.width * (0.5 if wide else rng.log_uniform(0.55, rng.pick((1.2, longest_focal))))
        self.altitude_m = settings.altitude_m or float(np.clip(self.focal_px / scale * np.sin(self.pitch), 1.6, 400))
        self.range_m = self.altitude_m / np.sin(self.pitch)
        if settings.pixels_per_metre and not wide:
            self.focal_px = settings.pixels_per_metre * self.range_m
        self.pixels_per_metre = self.focal_px / self.range_m

    def _glance(self, time_s: float) -> np.ndarray:
        """A pan by a whole field of view, and back."""
        away = np.interp(time_s, _GLANCE_TIMES_S, (0, 1, 1, 0))
        angle = (1 - np.cos(np.pi * away)) * np.arctan(self.size[0] / 2 / self.focal_px)
        cos, sin = np.cos(angle), np.sin(angle)
        return np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])

    def lock_on(self, leader: Callable[[float], np.ndarray]) -> None:
        """Follows it without slowly turning away."""
        self.leader, self._yaw = leader, 0.0

    def view(self, time_s: float) -> View:
        target = self._velocity * time_s if self.leader is None else np.append(self.leader(time_s), 0)
        bearing = self.heading + self._orbit * time_s
        # Sines keep a long climb or zoom within bounds.
        distance = self.range_m * np.exp(self._climb * 4 * np.sin(time_s / 4))
        position = (
            target - distance * looking(bearing, self.pitch, 0)[:, 2] + self._drift(time_s) * (1, 1, np.sin(self.pitch))
        )
        turn, nod, roll = self._sway(time_s)
        rotation = looking(bearing + self._yaw * time_s + turn, self.pitch + nod, self._roll + roll / 2)
        if self.manoeuvre == "glance":
            rotation = rotation @ self._glance(time_s)
        return View(position, rotation, self.focal_px * np.exp(self._zoom * np.sin(time_s)), self.size)
