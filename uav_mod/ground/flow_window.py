"""The last seconds of the ground's flow through the picture, beside the poses that should explain it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uav_mod.ground.camera import Camera
from uav_mod.ground.pose import Pose
from uav_mod.ground.rotations import about_vertical, compose, to_matrix
from uav_mod.ground.zoom import stretch_and_shift

STEP_S = 0.1
MAX_STEPS = 120
# Where the flow is read, as shares of the frame: wide enough to see it converge, and clear of the worst distortion.
_GRID = np.array([(across, down) for down in (0.2, 0.5, 0.8) for across in (0.15, 0.38, 0.62, 0.85)])
_EARLY = 0.8
"""A step may be this much of STEP_S, lest rounding make it four frames at 30 Hz."""


class Steps(NamedTuple):
    """n steps of about STEP_S, oldest first, each with m rays at fixed places in the picture."""

    times_s: np.ndarray
    """(n + 1,), like the poses: the start of the first step, and the end of each."""
    positions_m: np.ndarray
    world_from_camera: np.ndarray
    rays_before: np.ndarray
    rays_after: np.ndarray
    """Both (n, m, 3): unit vectors in the optical frame, to the same points of the ground at a step's two ends."""
    stretches: np.ndarray
    """(n,): see `zoom`. Over flat ground they change smoothly, so they show how far the homographies can be trusted."""

    def last(self, count: int) -> "Steps":
        return Steps(*(poses[-count - 1 :] for poses in self[:3]), *(each[-count:] for each in self[3:]))

    def world_rays(self) -> tuple[np.ndarray, np.ndarray]:
        turns = self.world_from_camera.swapaxes(1, 2)
        return self.rays_before @ turns[:-1], self.rays_after @ turns[1:]


def grid_rays(homography: np.ndarray, before: Camera, after: Camera) -> np.ndarray:
    """(2, m, 3): unit rays to the ground at fixed places of the later picture, from the earlier camera and from it."""
    pixels, back = _GRID * (after.width, after.height), np.linalg.inv(homography)
    earlier = pixels @ back[:, :2].T + back[:, 2]
    # Boxes and homographies count from the first pixel's corner, and intrinsics from its centre.
    rays = np.array([before.rays(earlier[:, :2] / earlier[:, 2:] - 0.5), after.rays(pixels - 0.5)])
    return rays / np.sqrt((rays * rays).sum(2, keepdims=True))


class FlowWindow:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.steps: Steps | None = None
        self._start: tuple[float, Camera, Pose] | None = None
        self._motion = np.eye(3)
        """From the frame at which the step began to the newest."""

    def follow(self, homography: np.ndarray | None) -> None:
        """For every frame, with a pose or without."""
        if homography is None:
            self.clear()
        else:
            self._motion = homography @ self._motion

    def add(self, stamp_s: float, camera: Camera, pose: Pose, max_step_s: float) -> bool:
        """Whether this frame ends a step."""
        if self._start and stamp_s - self._start[0] < _EARLY * STEP_S:
            return False
        if self._start and stamp_s - self._start[0] > max_step_s:
            self.clear()
        if self._start:
            self._append(stamp_s, camera, pose, *self._start)
        self._start, self._motion = (stamp_s, camera, pose), np.eye(3)
        return self.steps is not None

    def turn(self, yaw_rad: float) -> Steps:
        """Corrects the heading of every pose so far."""
        assert self.steps and self._start
        turn, (start_s, camera, pose) = about_vertical(yaw_rad), self._start
        self._start = start_s, camera, replace(pose, orientation=compose(turn, pose.orientation))
        self.steps = self.steps._replace(world_from_camera=to_matrix(turn) @ self.steps.world_from_camera)
        return self.steps

    def _append(
        self, stamp_s: float, camera: Camera, pose: Pose, start_s: float, start_camera: Camera, start_pose: Pose
    ) -> None:
        rays = grid_rays(self._motion, start_camera, camera)
        start = np.array([start_s]), start_pose.position_m[None], start_pose.world_from_camera[None]
        old = self.steps or Steps(*start, rays[:0], rays[:0], np.zeros(0))
        stretch, _ = stretch_and_shift(self._motion, camera, pose)
        new = np.array(stamp_s), pose.position_m, pose.world_from_camera, rays[0], rays[1], np.array(stretch)
        joined = (np.concatenate([past, now[None]]) for past, now in zip(old, new, strict=True))
        self.steps = Steps(*joined).last(MAX_STEPS)
