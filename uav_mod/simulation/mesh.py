"""Solid bodies made of flat, coloured faces."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

Colours = np.ndarray | Sequence[float] | Sequence[np.ndarray]
"""BGR: one colour, or anything that broadcasts to one for each face."""


@dataclass(eq=False)
class Part:
    """Faces that are drawn in their order. Corners run clockwise, seen from outside."""

    corners: np.ndarray
    """(faces, 4, 3)."""
    colours: np.ndarray
    motion: np.ndarray | None = None
    """(faces, 4, 6): what the sine and the cosine of the stride add to each corner."""


def loft(rings: np.ndarray, colours: Colours) -> Part:
    """A skin over rings, (rings, points, 3 or 9), that run anticlockwise and are stacked from the bottom up.

    A point's last six values are its motion. Colours broadcast to (rings - 1, points, 3).
    """
    following = np.roll(rings, -1, axis=1)
    faces = np.stack([rings[1:], following[1:], following[:-1], rings[:-1]], axis=2)
    painted = np.broadcast_to(np.asarray(colours, float), (*faces.shape[:2], 3)).reshape(-1, 3)
    faces = faces.reshape(-1, 4, rings.shape[2])
    return Part(faces[..., :3], painted, faces[..., 3:] if rings.shape[2] > 3 else None)


def column(rows: Sequence[Sequence[float]], colours: Colours, sides: int = 6) -> Part:
    """A limb or a post. Each row is an ellipse: x, y, z, two radii, and perhaps how far it swings and lifts."""
    table, angles = np.array(rows, float), (np.arange(sides) + 0.5) * 2 * np.pi / sides
    rings = np.zeros((len(table), sides, 9))
    rings[..., :3] = table[:, None, :3]
    rings[..., 0] += table[:, 3:4] * np.cos(angles)
    rings[..., 1] += table[:, 4:5] * np.sin(angles)
    if table.shape[1] > 5:
        rings[..., 3], rings[..., 8] = table[:, 5:6], table[:, 6:7]
    return loft(rings, colours)


def box(x: Sequence[float], y: Sequence[float], z: Sequence[float], colours: Colours) -> Part:
    """Four walls and a top, between these bounds."""
    vertices = np.array([(a, b, c) for c in z for a, b in ((x[1], y[0]), (x[1], y[1]), (x[0], y[1]), (x[0], y[0]))])
    faces = [(4, 5, 1, 0), (5, 6, 2, 1), (6, 7, 3, 2), (7, 4, 0, 3), (7, 6, 5, 4)]
    return Part(vertices[np.array(faces)], np.broadcast_to(np.asarray(colours, float), (5, 3)))


def joined(*parts: Part) -> Part:
    """One part, in which later faces always cover earlier ones."""
    motions = [np.zeros((len(part.corners), 4, 6)) if part.motion is None else part.motion for part in parts]
    return Part(
        np.concatenate([part.corners for part in parts]),
        np.concatenate([part.colours for part in parts]),
        np.concatenate(motions),
    )


@dataclass(eq=False)
class Mesh:
    """Parts that hide each other by depth, in metres: x ahead, y to the left, z up from the ground."""

    parts: Sequence[Part]
    stride_m: float = 1.4
    """The distance over which its limbs or wheels go round once."""
    convex: bool = False
    """Its outline will do for its shadow."""
    gloss: float = 0.0
    """How much of the sky it reflects."""
    warmth: float = 0.0
    """Grey levels that a thermal camera adds."""
    grain: np.ndarray | None = None
    """A BGRA pattern about 128 that multiplies it: folds, dirt, reflections."""
    lamps: Sequence[tuple[float, float, float]] = ()
    """Those ahead of its centre are headlamps."""
    radius_m: float = field(init=False)
    height_m: float = field(init=False)
    length_m: float = field(init=False)

    def __post_init__(self) -> None:
        whole = joined(*self.parts)
        self.points, self.colours = whole.corners, whole.colours
        self._motion = whole.motion if whole.motion is not None and whole.motion.any() else None
        self.part_sizes = np.array([len(part.corners) for part in self.parts])
        self.part_of_face = np.repeat(np.arange(len(self.parts)), self.part_sizes)
        at_rest = self.posed(0, 0)
        normals = np.cross(at_rest[:, 3] - at_rest[:, 1], at_rest[:, 2] - at_rest[:, 0])
        self.normals = normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9)
        self.radius_m = float(np.hypot(self.points[..., 0], self.points[..., 1]).max()) + 0.2
        self.height_m, self.length_m = float(self.points[..., 2].max()), float(np.ptp(self.points[..., 0]))

    def posed(self, travelled_m: float, phase: float) -> np.ndarray:
        if self._motion is None:
            return self.points
        angle = 2 * np.pi * travelled_m / self.stride_m + phase
        return self.points + self._motion[..., :3] * np.sin(angle) + self._motion[..., 3:] * np.cos(angle)
