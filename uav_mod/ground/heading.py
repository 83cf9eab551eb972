"""The heading of a camera whose pose has only its tilt: turns from the picture, and north from the track."""

import cmath
import math
from dataclasses import replace

import numpy as np

from uav_mod.ground.camera import Camera
from uav_mod.ground.flow_fit import MIN_RAY_DROP, MIN_RAYS
from uav_mod.ground.flow_window import grid_rays
from uav_mod.ground.pose import Pose
from uav_mod.ground.rotations import about_vertical, compose

# A heading is taken once it is this good, and given up when it has become this poor.
MAX_SIGMA_DEG = 8.0
MIN_SIGMA_DEG = 1.0
# The error that a turn seen in the picture adds: a share of the turn, and a drift.
TURN_SHARE, DRIFT_DEG_PER_ROOT_S = 0.03, 0.2


class HeadingFinder:
    def __init__(self) -> None:
        self._turn_rad = 0.0
        """From the pose's arbitrary heading to the real one."""
        self._fixed_sigma_deg, self._fixed_turn_rad, self._since_s = math.inf, 0.0, 0.0

    @property
    def sigma_deg(self) -> float:
        turned_deg = math.degrees(self._turn_rad - self._fixed_turn_rad)
        return math.hypot(self._fixed_sigma_deg, TURN_SHARE * turned_deg, DRIFT_DEG_PER_ROOT_S * self._since_s**0.5)

    @property
    def is_known(self) -> bool:
        return self.sigma_deg <= MAX_SIGMA_DEG

    def follow(self, homography: np.ndarray | None, step_s: float, camera: Camera, pose: Pose) -> None:
        """Seen from above, the ground turns against the camera."""
        if homography is None:
            self._fixed_sigma_deg = math.inf
            return
        rays = grid_rays(homography, camera, camera) @ pose.world_from_camera.T
        rays = rays[:, (rays[..., 2] < -MIN_RAY_DROP).all(0)]
        if rays.shape[1] < MIN_RAYS:
            self._fixed_sigma_deg = math.inf
            return
        before, after = (rays[..., 0] + 1j * rays[..., 1]) / -rays[..., 2]
        # Rays near the horizon reach far, and say little.
        weights = rays[1, :, 2] ** 4
        weights /= weights.sum()
        self._turn_rad += cmath.phase(np.vdot((after - weights @ after) * weights, before - weights @ before))
        self._since_s += step_s

    def correct(self, error_rad: float, sigma_deg: float) -> bool:
        """By the flow against the track. Returns whether that was better than what was known."""
        if (sigma_deg := max(sigma_deg, MIN_SIGMA_DEG)) > self.sigma_deg:
            return False
        self._turn_rad += error_rad
        self._fixed_sigma_deg, self._fixed_turn_rad, self._since_s = sigma_deg, self._turn_rad, 0.0
        return True

    def turned(self, pose: Pose) -> Pose:
        return replace(pose, orientation=compose(about_vertical(self._turn_rad), pose.orientation))
