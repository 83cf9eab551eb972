"""Keeps the best knowledge of the ground: the poses' zero until the picture refutes it, then what was measured."""

import math
from dataclasses import replace

from uav_mod.ground.flow_fit import Fit
from uav_mod.ground.plane import Plane
from uav_mod.ground.pose import Pose

# A range is measured once it is known to this share. It is never better than the second: the ground is not a plane.
MAX_RANGE_SHARE, MIN_RANGE_SHARE = 0.3, 0.015
MIN_SPEED_SIGMAS = 5.0
# The zero is given up beyond the first of these many sigmas, and taken up again within the second.
REFUTED_SIGMAS, CONFIRMED_SIGMAS = 2.0, 1.0
# Roofs and trees lift the measured plane, by up to this much, and this share of the height. Nothing lowers it.
CLUTTER_M, CLUTTER_SHARE = 5.0, 0.15
USUAL_CLUTTER_M = 1.0
# Until then, the zero may be off by this share of the height above it.
UNCHECKED_SHARE = 0.25
# Whatever z has beyond this is as likely to be the ground's own height above the sea.
HIGHEST_USUAL_M = 200.0
# The ground rises or falls this much for each metre that the view moves on (one sigma).
RELIEF = 0.1
# Less of a gradient than this is more likely made by roofs and trees than by a hill.
MIN_GRADIENT = 0.04


class Terrain:
    def __init__(self) -> None:
        self._measured: Plane | None = None
        self._zero_holds = True

    @property
    def is_measured(self) -> bool:
        return self._measured is not None

    def measure(self, fit: Fit, pose: Pose) -> None:
        nearness = float(fit.view @ fit.plane)
        flies = fit.speed_sigmas > MIN_SPEED_SIGMAS and fit.range_share <= MAX_RANGE_SHARE
        if not flies or nearness <= 0 or fit.plane[2] >= 0:
            return
        x_m, y_m, z_m = (pose.position_m + fit.view / nearness).tolist()
        drop_m, gradient = pose.position_m[2] - z_m, -fit.plane[:2] / fit.plane[2]
        z_m -= min(USUAL_CLUTTER_M, MIN_RANGE_SHARE * drop_m)
        gradient *= min(max(math.hypot(*gradient) / (MIN_GRADIENT + fit.gradient_sigma) - 1, 0.0), 1.0)
        sigma_m = max(fit.range_share, MIN_RANGE_SHARE) * float(drop_m)
        if self._measured and sigma_m > _moved_on(self._measured, (x_m, y_m)).sigma_m + 1e-3 * drop_m:
            return
        self._measured = Plane(z_m, sigma_m, (x_m, y_m), (float(gradient[0]), float(gradient[1])))
        excess_m = max(-z_m, z_m - min(CLUTTER_M, CLUTTER_SHARE * drop_m), 0.0)
        # The errors are those of the flow, which goes as one over the height.
        excess_m *= drop_m / max(pose.position_m[2], 1e-3)
        self._zero_holds = excess_m <= sigma_m * (REFUTED_SIGMAS if self._zero_holds else CONFIRMED_SIGMAS)

    def plane(self, pose: Pose) -> Plane | None:
        """For what the camera now sees. None if nothing is known."""
        if self._measured is None:
            z_m = abs(float(pose.position_m[2]))
            return Plane(0.0, max(UNCHECKED_SHARE * z_m, z_m - HIGHEST_USUAL_M)) if pose.zero_is_ground else None
        plane = _moved_on(self._measured, _place_in_view(self._measured, pose))
        return Plane(0.0, plane.sigma_m) if self._zero_holds and pose.zero_is_ground else plane


def _moved_on(plane: Plane, place_m: tuple[float, float]) -> Plane:
    return replace(plane, sigma_m=math.hypot(plane.sigma_m, RELIEF * math.dist(place_m, plane.place_m)))


def _place_in_view(plane: Plane, pose: Pose) -> tuple[float, float]:
    """The nearest to the measured place that is both as far from the camera, and ahead of it."""
    x_m, y_m, z_m = pose.position_m.tolist()
    east, north, up = pose.world_from_camera[:, 2].tolist()
    reach = (z_m - plane.height_m) / max(-up, 0.25)
    return x_m + east * reach, y_m + north * reach
