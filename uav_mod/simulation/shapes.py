"""The two things that the renderer can draw, and the things made of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

_STRIDE_M = 1.4


class Sprite:
    """A picture with transparency, kept at each size that it has been drawn at so that it does not alias."""

    def __init__(self, picture: np.ndarray, alpha: np.ndarray | None = None) -> None:
        self._full = cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA)
        if alpha is not None:
            self._full = cv2.multiply(self._full, cv2.merge([alpha] * 4), scale=1 / 255)
        self.is_solid = alpha is None
        self._sizes: dict[tuple[int, int, float], np.ndarray] = {}

    def sized(self, width: int, height: int, shade: float) -> np.ndarray:
        """BGRA, with the colours multiplied by alpha."""
        key = (width, height, shade)
        if key not in self._sizes:
            shrinks = width < self._full.shape[1] or height < self._full.shape[0]
            sized = cv2.resize(
                self._full, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
            )
            self._sizes[key] = cv2.multiply(sized, (shade, shade, shade, 1))
        return self._sizes[key]


@dataclass(eq=False)
class Card:
    """A sprite on a flat quadrilateral. The corners, (4, 3), run clockwise from the sprite's top left."""

    corners: np.ndarray
    sprite: Sprite
    two_sided: bool = False
    shade: float = 1.0


@dataclass(eq=False)
class Stick:
    """A line with round ends, (2, 3): a pole, a wire, a limb."""

    ends: np.ndarray
    thickness_m: float
    colour: Sequence[float]
    swing: np.ndarray | None = None
    """(2, 3): how far the ends move at the top of a stride."""
    glows: bool = False


@dataclass(eq=False)
class Shape:
    """Parts in drawing order, in metres: x ahead, y to the left, z up from the ground."""

    parts: list[Card | Stick]
    is_body: bool = False
    """Of a kind that can move, and so worth drawing with care when it is small."""
    points: np.ndarray = field(init=False)
    """(parts, 4, 3); a stick's ends are repeated."""
    swing: np.ndarray = field(init=False)
    radius_m: float = field(init=False)
    height_m: float = field(init=False)
    length_m: float = field(init=False)

    def __post_init__(self) -> None:
        self.points = np.array([p.corners if isinstance(p, Card) else p.ends[[0, 1, 1, 0]] for p in self.parts], float)
        self.swing = np.zeros_like(self.points)
        for swing, part in zip(self.swing, self.parts, strict=True):
            if isinstance(part, Stick) and part.swing is not None:
                swing[:] = part.swing[[0, 1, 1, 0]]
        self.radius_m = float(np.hypot(self.points[..., 0], self.points[..., 1]).max()) + 0.2
        self.height_m, self.length_m = float(self.points[..., 2].max()), float(np.ptp(self.points[..., 0]))

    def posed(self, travelled_m: float, phase: float) -> np.ndarray:
        return self.points + self.swing * np.sin(2 * np.pi * travelled_m / _STRIDE_M + phase)


def block(
    span_x: tuple[float, float],
    width: float,
    span_z: tuple[float, float],
    *,
    side: Sprite,
    end: Sprite,
    top: Sprite,
    taper: tuple[float, float, float] = (0, 0, 0),
    shades: Sequence[float] = (0.7, 0.8, 0.9, 1.0),
) -> list[Card | Stick]:
    """Four walls and a roof. `taper` draws the roof in at the back, at the front and at the sides."""

    def ring(back: float, front: float, half: float, z: float) -> np.ndarray:
        return np.array([(back, half, z), (front, half, z), (front, -half, z), (back, -half, z)])

    low = ring(*span_x, width / 2, span_z[0])
    high = ring(span_x[0] + taper[0], span_x[1] - taper[1], width / 2 - taper[2], span_z[1])
    walls = [
        Card(np.array([high[(i + 1) % 4], high[i], low[i], low[(i + 1) % 4]]), end if i % 2 else side, shade=shades[i])
        for i in range(4)
    ]
    return [*walls, Card(high, top)]


def upright(width: float, span_z: tuple[float, float], angle: float, centre: Sequence[float] = (0, 0)) -> np.ndarray:
    """The corners of a standing card."""
    (x, y), dx, dy = centre, np.cos(angle) * width / 2, np.sin(angle) * width / 2
    low, high = span_z
    return np.array([(x - dx, y - dy, high), (x + dx, y + dy, high), (x + dx, y + dy, low), (x - dx, y - dy, low)])


def level(length: float, width: float, centre: Sequence[float]) -> np.ndarray:
    """The corners of a lying card."""
    return np.array([(-1, 1, 0), (1, 1, 0), (1, -1, 0), (-1, -1, 0)]) * (length / 2, width / 2, 0) + np.array(centre)
