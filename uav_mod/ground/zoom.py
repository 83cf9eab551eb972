"""Follows a zoom that the calibration does not know of.

At the principal point, flying level stretches the picture twice as much towards the horizon as along it, and turning
does not stretch it. So twice the stretch along the horizon, less that towards it, is the change of focal length over
height, whatever else the camera does.
"""

import math
from collections import deque
from itertools import pairwise
from statistics import median

import numpy as np

from uav_mod.ground.camera import Camera
from uav_mod.ground.pose import Pose

SPAN_S = 0.3
# What passes for no zoom: a floor, a share of the flow (slopes and parallax), and a multiple of the climb.
MIN_RATE_PER_S, FLOW_SHARE, CLIMB_FACTOR = 0.04, 0.25, 2.0
WAVERING_FACTOR = 3.0
# A zoom is followed for this long after it was last clear, because it may ease off.
TAIL_S = 0.5
# Back this near to the calibration, it is the calibration.
SNAP = 0.04
# A zoom that the calibration does report may show in the picture this much later.
REPORTED_S = 1.0


class ZoomFollower:
    def __init__(self) -> None:
        self.factor = 1.0
        """The focal length over the calibration's."""
        self._focal_px = math.nan
        self._recent: deque[tuple[float, float, float, float]] = deque()
        """For each frame that is not in `factor`: its stamp, its length, its stretch and its flow."""
        self._zooming_until_s = self._reported_until_s = -math.inf

    def update(
        self,
        stamp_s: float,
        step_s: float,
        homography: np.ndarray,
        camera: Camera,
        pose: Pose,
        flight_per_s: tuple[float, float],
        climb_doubt_per_s: float,
    ) -> None:
        """`flight_per_s` is the level speed and the rate of climb, in heights above the ground."""
        if (focal_px := camera.matrix[0, 0]) != self._focal_px:
            reported, self._focal_px = not math.isnan(self._focal_px), focal_px
            self.factor, self._reported_until_s = 1.0, stamp_s + REPORTED_S if reported else -math.inf
        if stamp_s < self._reported_until_s:
            self._recent.clear()
            return
        (speed, climb), recent = flight_per_s, self._recent
        stretch, shift_px = stretch_and_shift(homography, camera, pose)
        recent.append((stamp_s, step_s, stretch, shift_px / (focal_px * self.factor)))
        while recent[0][0] <= stamp_s - SPAN_S:
            recent.popleft()
        _, span_s, stretch, flow = map(sum, zip(*recent, strict=True))
        usual = MIN_RATE_PER_S + FLOW_SHARE * max(speed, flow / span_s) + CLIMB_FACTOR * climb_doubt_per_s
        was_zooming, rates = stamp_s <= self._zooming_until_s, [frame[2] / frame[1] for frame in recent]
        # A zoom is smooth. Homographies that slip between roofs, ground and a large mover are not.
        wavering = sum(abs(after - before) for before, after in pairwise(rates)) / len(rates)
        if len(rates) > 2 and span_s > SPAN_S / 2 and abs(median(rates)) > usual + WAVERING_FACTOR * wavering:
            self._zooming_until_s = stamp_s + TAIL_S
        if stamp_s <= self._zooming_until_s:
            self.factor *= math.exp(recent[-1][2] + climb * step_s if was_zooming else stretch + climb * span_s)
        elif abs(self.factor - 1) < SNAP:
            self.factor = 1.0

    def give_up(self, stamp_s: float) -> bool:
        """Goes back to the calibration, in case there was no zoom after all. Returns whether that changed anything."""
        if self.factor == 1 or stamp_s <= self._zooming_until_s:
            return False
        self.factor = 1.0
        return True


def stretch_and_shift(homography: np.ndarray, camera: Camera, pose: Pose) -> tuple[float, float]:
    """At the principal point: the logarithm of the change of focal length over height, and the flow in pixels."""
    (a, b, c), (d, e, f), (g, h, i) = homography.tolist()
    x, y = camera.matrix[0, 2] + 0.5, camera.matrix[1, 2] + 0.5
    w = g * x + h * y + i
    u, v = (a * x + b * y + c) / w, (d * x + e * y + f) / w
    xx, xy, yx, yy = (a - u * g) / w, (b - u * h) / w, (d - v * g) / w, (e - v * h) / w
    up_x, up_y, _ = pose.world_from_camera[2].tolist()
    angle = math.atan2(up_x, -up_y)
    cos, sin = math.cos(angle), math.sin(angle)
    along = math.hypot(xx * cos + xy * sin, yx * cos + yy * sin)
    towards = abs(xx * yy - xy * yx) / along
    return 2 * math.log(along) - math.log(towards), math.hypot(u - x, v - y)
