"""A pinhole camera at one moment."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class View:
    position_m: np.ndarray
    world_from_camera: np.ndarray
    focal_px: float
    size: tuple[int, int]

    @cached_property
    def matrix(self) -> np.ndarray:
        width, height = self.size
        return np.array([[self.focal_px, 0, (width - 1) / 2], [0, self.focal_px, (height - 1) / 2], [0, 0, 1]])

    @cached_property
    def ray_from_pixel(self) -> np.ndarray:
        return self.world_from_camera @ np.linalg.inv(self.matrix)

    def project(self, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(..., 3) -> pixels (..., 2) and depths (...)."""
        # With the coordinates as rows, NumPy's inner loops are long.
        local = self.world_from_camera.T @ (points_m - self.position_m).reshape(-1, 3).T
        pixels = local[:2] * (self.focal_px / np.maximum(local[2], 1e-3)) + self.matrix[:2, 2:]
        shape = points_m.shape[:-1]
        return np.ascontiguousarray(pixels.T).reshape(*shape, 2), local[2].reshape(shape)

    def plane_from_pixel(self, height_m: float = 0.0) -> np.ndarray:
        """The homography to x and y on a level plane."""
        x, y, z = self.position_m
        return np.array([[z - height_m, 0, -x], [0, z - height_m, -y], [0, 0, -1]]) @ self.ray_from_pixel


def looking(heading: float, pitch: float, roll: float) -> np.ndarray:
    """world_from_camera for an optical frame. Heading counts from east, and pitch down from the horizon."""
    ahead = np.array([np.cos(heading) * np.cos(pitch), np.sin(heading) * np.cos(pitch), -np.sin(pitch)])
    right = np.array([np.sin(heading), -np.cos(heading), 0])
    down = np.cross(ahead, right)
    return np.column_stack(
        [right * np.cos(roll) + down * np.sin(roll), down * np.cos(roll) - right * np.sin(roll), ahead]
    )
