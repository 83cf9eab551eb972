"""How a rigid world would move: the parallax that anything standing above the ground shows once the ground is aligned.

That parallax points along one line at each pixel, away from where the camera is heading, and grows with height.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from uav_mod.motion.homography import SHRINK, spread_corners
from uav_mod.motion.sizes import transformed
from uav_mod.tracking.table import as_complex
from uav_mod.types import Clip

_FOCAL_WIDTHS = 0.8
"""A guess. A wrong one mistakes some of a turn for travel, but hardly moves the lines."""
_LEAST_DEPRESSION = 0.15
"""Radians. What stands near the horizon is taken to be no further off than the ground this far below it."""
_WINDOW_PX = 12
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.02)
_CLEAR_PARALLAX_PX = 1.0
_LINE_TOLERANCE = 0.15
"""Radians."""
_PRIOR_POINTS = 2.0
"""The homography's epipole counts for as many points of clear parallax."""
_CELLS = 160
_NEAR = np.arange(4)
_NO_POINT = 1e6


@dataclass(frozen=True, eq=False)
class Travel:
    """The camera's travel per second over its height, as it shows in the frame."""

    centre: complex
    focal_px: float
    heading: np.ndarray
    """(3,), in the camera's frame."""
    normal: np.ndarray
    """Towards the ground."""

    def parallax(self, points: np.ndarray) -> np.ndarray:
        """Pixels per second, for something at half the camera's height. At a tenth it is a ninth of that."""
        rays = (points - self.centre) / self.focal_px
        nearness = np.maximum(
            self.normal[0] * rays.real + self.normal[1] * rays.imag + self.normal[2], _LEAST_DEPRESSION
        )
        return (self.heading[2] * rays - complex(*self.heading[:2])) * nearness * self.focal_px


@dataclass(frozen=True, eq=False)
class RigidWorld:
    by_ground: Travel
    """From the homography alone, so it is known over bare ground too."""
    by_parallax: Travel
    """The same, turned to fit the parallax of the scenery."""
    scenery: np.ndarray
    """A grid with a margin of two cells: the velocity of one corner in each that no object covers."""
    cell_px: float
    strong_parallax: float
    """Pixels per second that a twentieth of the scenery exceeds."""
    pixel: float
    """A working pixel, in the frame's."""

    @classmethod
    def measure(cls, clip: Clip, objects_xyxy: np.ndarray) -> "RigidWorld":
        """Over the same two gaps as a detection's velocity. Objects are left out, or a crowd would be the scenery."""
        pixel, span_s = float(clip.frame_per_work[0]), float(clip.ages_s[1])
        height, width = clip.frames[0].work.shape
        points, shifts = _follow_scenery(clip, objects_xyxy / pixel)
        centre, focal_px = complex(width, height) / 2, _FOCAL_WIDTHS * max(width, height)
        heading, normal = _decompose(clip.earlier_from_newest[1], centre, focal_px)
        fitted = _fit_heading(heading, (points - centre) / focal_px, shifts)

        cell_px = (width * height / _CELLS) ** 0.5
        scenery = np.full((int(height / cell_px) + 5, int(width / cell_px) + 5), _NO_POINT, complex)
        velocities = shifts * (pixel / span_s)
        scenery[(points.imag / cell_px).astype(int) + 2, (points.real / cell_px).astype(int) + 2] = velocities
        speeds = np.sort(np.abs(velocities))
        return cls(
            by_ground=Travel(centre * pixel, focal_px * pixel, heading / span_s, normal),
            by_parallax=Travel(centre * pixel, focal_px * pixel, fitted / span_s, normal),
            scenery=scenery,
            cell_px=cell_px * pixel,
            strong_parallax=float(speeds[len(speeds) * 19 // 20]) if len(speeds) else 0.0,
            pixel=pixel,
        )

    @classmethod
    def unknown(cls) -> "RigidWorld":
        """As from a camera that stands still."""
        still = Travel(0j, 1.0, np.zeros(3), np.zeros(3))
        return cls(still, still, np.full((5, 5), _NO_POINT, complex), 1.0, 0.0, 1.0)

    def unlike_neighbours(self, points: np.ndarray, velocities: np.ndarray) -> np.ndarray:
        """Pixels per second between each velocity and the two most like it among the 16 corners around."""
        rows, columns = self.scenery.shape
        top = np.minimum(np.maximum(points.imag / self.cell_px + 0.5, 0), rows - 4).astype(int)
        left = np.minimum(np.maximum(points.real / self.cell_px + 0.5, 0), columns - 4).astype(int)
        near = self.scenery.take((top * columns + left)[:, None] + (_NEAR[:, None] * columns + _NEAR).ravel())
        apart = np.sort(np.abs((near - velocities[:, None]).astype(np.complex64)), axis=1)
        speeds = np.abs(velocities)
        return (np.minimum(apart[:, 0], speeds) + np.minimum(apart[:, 1], speeds)) / 2


def beyond_parallax(velocities: np.ndarray, parallax: np.ndarray, lowest: float, highest: float) -> np.ndarray:
    """The speed that is left when the best multiple of the parallax within these limits is taken away."""
    multiple = (velocities * parallax.conj()).real / (np.abs(parallax) ** 2 + 1e-9)
    return np.abs(velocities - np.minimum(np.maximum(multiple, lowest), highest) * parallax)


def _follow_scenery(clip: Clip, objects_xyxy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Corners, and how far each has moved against the ground, in working pixels."""
    newest, earlier, homography = clip.frames[0], clip.frames[2], clip.earlier_from_newest[1]
    here = spread_corners(newest)
    left, top, right, bottom = (
        (objects_xyxy + np.array([-1, -1, 1, 1]) * _WINDOW_PX / 3).astype(np.float32).T[..., None]
    )
    x, y = here.T.copy()
    here = here[~((x > left) & (x < right) & (y > top) & (y < bottom)).any(axis=0)]
    if not len(here):
        return np.zeros(0, complex), np.zeros(0, complex)
    column, row = (here // SHRINK).astype(int).T
    guess = transformed(homography, here + 2 * clip.flow[row, column]).astype(np.float32)
    there, found, _ = cv2.calcOpticalFlowPyrLK(
        newest.work,
        earlier.work,
        here,
        guess,
        winSize=(_WINDOW_PX, _WINDOW_PX),
        maxLevel=1,
        criteria=_STOP,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    here, there = here[found[:, 0] > 0], there[found[:, 0] > 0]
    return as_complex(here), as_complex(here - transformed(np.linalg.inv(homography), there))


def _decompose(earlier_from_newest: np.ndarray, centre: complex, focal_px: float) -> tuple[np.ndarray, np.ndarray]:
    """The camera's travel over its height, and the ground's normal. Of the solutions, the one with a level horizon."""
    camera = np.array([[focal_px, 0, centre.real], [0, focal_px, centre.imag], [0, 0, 1]])
    _, rotations, translations, normals = cv2.decomposeHomographyMat(earlier_from_newest, camera)
    oddness = [abs(x) + 3 * max(-y, 0) + 3 * max(-z, 0) for x, y, z in np.reshape(normals, (-1, 3)).tolist()]
    best = int(np.argmin(oddness))
    heading, normal = np.ravel(rotations[best].T @ translations[best]), np.ravel(normals[best])
    return (heading, normal) if np.isfinite(heading + normal).all() else (np.zeros(3), np.zeros(3))


def _fit_heading(heading: np.ndarray, rays: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Turns the heading until the lines of parallax pass through it, by reweighted least squares."""
    length = float(np.linalg.norm(heading))
    if length == 0:
        return heading
    fitted = first = heading / length
    unit = shifts / np.maximum(np.abs(shifts), 1e-9)
    lines = np.column_stack([-unit.imag, unit.real, (rays.conj() * unit).imag])
    clearness = np.minimum(np.abs(shifts) / _CLEAR_PARALLAX_PX, 1) ** 4
    prior = _PRIOR_POINTS * (np.eye(3) - np.outer(first, first))
    for _ in range(3):
        reach_squared = np.abs(complex(*fitted[:2]) - fitted[2] * rays) ** 2 + 0.01
        misses = (lines @ fitted) ** 2 / (reach_squared * _LINE_TOLERANCE**2)
        weights = clearness / (reach_squared * (1 + misses) ** 2)
        fitted = cv2.eigen(lines.T * weights @ lines + prior)[2][-1]
    return fitted * np.copysign(length, fitted @ first)
