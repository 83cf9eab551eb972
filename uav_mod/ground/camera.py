"""A calibrated camera."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from uav_mod.errors import FrameError, SettingsError

# The first count is the model's own. OpenCV's calibration also writes the others, and ROS passes them on.
_COEFFICIENT_COUNTS = {"plumb_bob": (5, 4, 8, 12, 14), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
_MAX_ROUND_TRIP_PX = 0.1
_UNTIL_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-3)
# OpenCV 5 folded the first into the second.
_undistort_points: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)


@dataclass(frozen=True, eq=False)
class Camera:
    """The intrinsics of sensor_msgs/CameraInfo, which count from the centre of the first pixel."""

    width: int
    height: int
    matrix: np.ndarray
    distortion: np.ndarray = field(default_factory=lambda: np.zeros(5))
    model: str = "plumb_bob"

    def __post_init__(self) -> None:
        if not (self.width > 0 and self.height > 0):
            raise SettingsError(f"a camera's size must be positive, not {self.width}x{self.height}")
        object.__setattr__(self, "matrix", _checked_matrix(self.matrix))
        object.__setattr__(self, "distortion", _checked_distortion(self.distortion, self.model))

    @classmethod
    def from_info(cls, info: Any, *, rectified: bool = False) -> "Camera | None":
        """The camera of a ROS 1 or ROS 2 CameraInfo's raw or rectified images; None if it is not calibrated."""
        k, d, p = "kdp" if hasattr(info, "k") else "KDP"
        matrix, distortion, model = getattr(info, k), getattr(info, d), info.distortion_model or "plumb_bob"
        if rectified:
            matrix, distortion, model = getattr(info, p).reshape(3, 4)[:, :3].ravel(), [], "plumb_bob"
        if matrix[0] == 0:
            return None
        camera = cls(int(info.width), int(info.height), matrix, distortion, model)
        roi = info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height
        return camera.as_sent(roi, info.binning_x, info.binning_y)

    @classmethod
    def from_fov(cls, width: int, height: int, horizontal_fov_deg: float) -> "Camera":
        """With square pixels, the axis through the centre, and no distortion."""
        focal_px = width / 2 / math.tan(math.radians(horizontal_fov_deg) / 2)
        return cls(width, height, np.array([focal_px, 0, (width - 1) / 2, 0, focal_px, (height - 1) / 2, 0, 0, 1]))

    def as_sent(self, roi: Sequence[int], binning_x: int, binning_y: int) -> "Camera":
        """After a driver's region of interest (left, top, width, height) and its binning. Zeros mean none."""
        camera = self._cropped(*roi) if roi[2] and roi[3] else self
        across, down = max(binning_x, 1), max(binning_y, 1)
        if across == down == 1:
            return camera
        return camera._scaled(1 / across, 1 / down, camera.width // across, camera.height // down)

    @cached_property
    def distorts(self) -> bool:
        return self.model == "equidistant" or bool(self.distortion.any())

    def is_same(self, other: "Camera") -> bool:
        return all(np.array_equal(getattr(self, entry.name), getattr(other, entry.name)) for entry in fields(self))

    def zoomed(self, factor: float) -> "Camera":
        return self if factor == 1 else replace(self, matrix=self.matrix * (factor, factor, 1))

    def for_frame(self, frame_size: tuple[int, int]) -> "Camera":
        """The camera of a resized frame, given as (width, height). Raises FrameError if the shape differs too."""
        width, height = frame_size
        if (width, height) == (self.width, self.height):
            return self
        if abs(width * self.height - height * self.width) > max(self.width, self.height):  # A pixel, for rounding.
            raise FrameError(
                f"the calibration is for {self.width}x{self.height}, and a frame of {width}x{height} has another "
                "shape: calibrate the camera at the size that it sends"
            )
        return self._scaled(width / self.width, height / self.height, width, height)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """(n, 2) pixels to (n, 3) optical directions with z = 1; NaN where the lens model has no inverse."""
        (fx, skew, cx), (_, fy, cy), _ = self.matrix.tolist()
        rays = np.ones((len(pixels), 3))
        rays[:, 1] = (pixels[:, 1] - cy) / fy
        rays[:, 0] = (pixels[:, 0] - cx - skew * rays[:, 1]) / fx
        if len(pixels) and self.distorts:
            rays[:, :2] = self._undistorted(rays[:, :2], fx)
        return rays

    def _undistorted(self, points: np.ndarray, focal_px: float) -> np.ndarray:
        lens, scaled = np.diag([focal_px, focal_px, 1.0]), (points * focal_px)[:, None]
        if self.model == "equidistant":
            ideal = cv2.fisheye.undistortPoints(scaled, lens, self.distortion)
            again = cv2.fisheye.distortPoints(ideal, lens, self.distortion)
        else:
            ideal = _undistort_points(scaled, lens, self.distortion, R=None, P=None, criteria=_UNTIL_CONVERGED)
            rays = cv2.convertPointsToHomogeneous(ideal)
            again, _ = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), lens, self.distortion)
        # OpenCV answers even where it has not converged.
        miss_px = np.hypot(*(again.reshape(-1, 2) - scaled[:, 0]).T)
        return np.where(miss_px[:, None] < _MAX_ROUND_TRIP_PX, ideal.reshape(-1, 2), np.nan)

    def _cropped(self, left: int, top: int, width: int, height: int) -> "Camera":
        shift = np.array([[1.0, 0, -int(left)], [0, 1, -int(top)], [0, 0, 1]])
        return replace(self, width=int(width), height=int(height), matrix=shift @ self.matrix)

    def _scaled(self, across: float, down: float, width: int, height: int) -> "Camera":
        # Scaling holds the first pixel's corner still, half a pixel from the origin.
        scale = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
        return replace(self, width=int(width), height=int(height), matrix=scale @ self.matrix)


def _checked_matrix(values: ArrayLike) -> np.ndarray:
    k = np.array(values, dtype=float).ravel()
    if k.size != 9 or not np.isfinite(k).all() or min(k[0], k[4]) <= 0 or k[[3, 6, 7, 8]].tolist() != [0, 0, 0, 1]:
        raise SettingsError(f"a camera matrix must be [fx, s, cx, 0, fy, cy, 0, 0, 1], fx and fy > 0, not {k.tolist()}")
    return k.reshape(3, 3)


def _checked_distortion(values: ArrayLike, model: str) -> np.ndarray:
    if model not in _COEFFICIENT_COUNTS:
        raise SettingsError(f"the distortion model must be one of {', '.join(_COEFFICIENT_COUNTS)}, not {model!r}")
    coefficients, counts = np.array(values, dtype=float).ravel(), _COEFFICIENT_COUNTS[model]
    if not coefficients.any():
        return np.zeros(counts[0])
    if coefficients.size not in counts or not np.isfinite(coefficients).all():
        raise SettingsError(f"{model} takes {counts[0]} finite distortion coefficients, not {coefficients.tolist()}")
    return coefficients
