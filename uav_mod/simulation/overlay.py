"""An on-screen display: it stays put while the ground slides under it, and its digits change."""

from dataclasses import dataclass

import cv2
import numpy as np

from uav_mod.simulation.rng import Rng


@dataclass(frozen=True)
class _Readout:
    label: str
    start: float
    per_second: float
    corner: list[int]


class Overlay:
    def __init__(self, size: tuple[int, int], rng: Rng) -> None:
        self._size = np.array(size)
        self._colour = rng.pick(((255, 255, 255), (60, 255, 60), (40, 220, 255), (10, 10, 10)), (6, 1, 1, 0.5))
        self._font, self._scale = int(rng.integers(3)), rng.uniform(0.4, 1.1) * size[0] / 960
        self._thickness, self._outlined = int(rng.integers(1, 3)), rng.happens(0.4)
        self._readouts = [
            _Readout(
                "".join(rng.choice(list("0123456789 .:ALTNESWHDGmv%"), rng.integers(0, 9))),
                rng.log_uniform(1, 9000),
                rng.log_uniform(0.05, 40) * rng.happens(0.8),
                self._anywhere(rng),
            )
            for _ in range(rng.integers(3, 9))
        ]
        self._logos = [
            (
                self._anywhere(rng),
                int(rng.log_uniform(0.006, 0.04) * size[0]) + 1,
                rng.uniform(0, 255, 3).tolist(),
            )
            for _ in range(rng.integers(3))
        ]
        self._crosshair = rng.happens(0.6)

    def _anywhere(self, rng: Rng) -> list[int]:
        return (rng.uniform(0.02, 0.95, 2) * self._size).astype(int).tolist()

    def hide(self, ids: np.ndarray) -> None:
        """Erases what the logos cover."""
        for centre, radius, _ in self._logos:
            cv2.circle(ids, centre, radius, (0,), -1)

    def draw(self, image: np.ndarray, time_s: float) -> None:
        strokes = [((0, 0, 0), self._thickness + 2)] * self._outlined + [(self._colour, self._thickness)]
        for readout in self._readouts:
            text = f"{readout.label}{readout.start + readout.per_second * time_s:.1f}"
            for colour, thickness in strokes:
                cv2.putText(image, text, readout.corner, self._font, self._scale, colour, thickness, cv2.LINE_AA)
        for centre, radius, fill in self._logos:
            cv2.circle(image, centre, radius, fill, -1, cv2.LINE_AA)
            cv2.drawMarker(image, centre, (255, 255, 255), radius % 7, radius, 1 + radius // 8, cv2.LINE_AA)
        if self._crosshair:
            cv2.drawMarker(image, (self._size // 2).tolist(), self._colour, cv2.MARKER_CROSS, image.shape[1] // 25, 2)
