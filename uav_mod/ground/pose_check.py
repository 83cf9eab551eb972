"""Decides whether the picture contradicts the poses, and names the likely cause."""

import math

from uav_mod.ground.camera import Camera
from uav_mod.ground.clock_check import find_lag
from uav_mod.ground.flow_fit import Fit
from uav_mod.ground.flow_window import Steps
from uav_mod.ground.pose import Pose

# Poses are refuted above the first misfit, and cleared below the second.
REFUTED_SIGMAS, CLEARED_SIGMAS = 5.5, 3.5
# Only a flight or a turn this clear says anything.
CLEAR_MOTION_SIGMAS = 8.0
# With no clear flight, the poses' noise is not known until they have been watched for this long.
MIN_HOVER_SPAN_S = 1.5
# A fit clears the poses only if it is as sharp as the one that refuted them: by its range's error, within these.
SHARPEST_SHARE, BLUNTEST_SHARE = 0.04, 0.1
# Fits in a row that must say the same.
VOTES = 2
MAX_GRADIENT = math.tan(math.radians(35))
MAX_SCATTER_SIGMAS = 4.0
# A smaller lag is within a step's rounding, unless the camera turns fast.
MIN_LAG_S = 0.15
LAG_PERIOD_S = 0.5
# The principal point of a whole picture is within this share of its size from the centre.
MAX_CENTRE_SHARE = 0.15

_DISAGREE = "the picture and the poses disagree"


class PoseCheck:
    def __init__(self) -> None:
        self.problem = ""
        """Stands until a later flight clears it: a hover cannot."""
        self.is_confirmed = False
        self._votes, self._needs_flight = 0, False
        self._share_to_clear = BLUNTEST_SHARE
        self._lag, self._lag_due_s = (0.0, 0.0), -math.inf

    def judge(self, fit: Fit, steps: Steps, camera: Camera, pose: Pose) -> bool:
        """Whether this fit may be believed."""
        if steps.times_s[-1] >= self._lag_due_s:
            self._lag, self._lag_due_s = find_lag(steps, fit.plane) or self._lag, steps.times_s[-1] + LAG_PERIOD_S
        flies = fit.speed_sigmas > CLEAR_MOTION_SIGMAS
        cause = self._cause(fit, camera, pose, flies, float(steps.times_s[-1] - steps.times_s[0]))
        sharp = flies and fit.range_share <= self._share_to_clear
        telling = sharp or (fit.turn_sigmas > CLEAR_MOTION_SIGMAS and not self._needs_flight)
        if cause:
            self._votes = max(self._votes, 0) + 1
        elif telling and fit.misfit_sigmas < CLEARED_SIGMAS:
            self._votes = min(self._votes, 0) - 1
        else:
            self._votes = 0
        if self._votes >= VOTES:
            self.problem, self.is_confirmed = f"{_DISAGREE}: {cause}", False
            self._needs_flight = self._needs_flight or flies
            if flies:
                self._share_to_clear = min(self._share_to_clear, max(fit.range_share, SHARPEST_SHARE))
        elif self._votes <= -VOTES:
            self.problem, self.is_confirmed, self._needs_flight = "", self.is_confirmed or sharp, False
            self._share_to_clear = BLUNTEST_SHARE
        return not (cause or self.problem)

    def _cause(self, fit: Fit, camera: Camera, pose: Pose, flies: bool, span_s: float) -> str:
        nearness, (lag_s, lag_scatter_rad) = abs(float(fit.view @ fit.plane)), self._lag
        allowed_rad = math.hypot(math.radians(pose.attitude_sigma_deg), pose.position_sigma_m * nearness)
        if abs(lag_s) > MIN_LAG_S or lag_scatter_rad > 2 * allowed_rad:
            return f"their clocks differ: add {lag_s:+.1f} s to time_offset_s"
        measured = flies and fit.range_share < 1 / REFUTED_SIGMAS
        backwards = measured and fit.view @ fit.plane < 0
        steep = measured and math.hypot(*fit.plane[:2]) > MAX_GRADIENT * abs(fit.plane[2])
        shaky = fit.scatter_rad > MAX_SCATTER_SIGMAS * allowed_rad
        if not flies and span_s < MIN_HOVER_SPAN_S:
            return ""
        if flies and fit.is_still:
            return "the drone moves and the picture does not: is it frozen, or on another clock?"
        if not (fit.misfit_sigmas > REFUTED_SIGMAS or backwards or steep or shaky):
            return ""
        if doubt := doubt_about(camera):
            return doubt
        turned_deg, climb_deg = math.degrees(fit.heading_rad), math.degrees(fit.climb_rad)
        if shaky or not flies or (fit.turn_share > 0.5 and not backwards):
            return "they turn differently: check for a gimbal, the clocks (time_offset_s) and the focal length"
        if abs(turned_deg) > abs(climb_deg) and abs(turned_deg) > REFUTED_SIGMAS:
            side = "left" if turned_deg > 0 else "right"
            aside = f"the camera seems to point {abs(turned_deg):.0f} degrees further {side}"
            return f"{aside}: check the mount's yaw, a gimbal, the compass, and that the poses are ENU"
        return "the view seems tilted or zoomed: check the mount's pitch and roll, a gimbal, and the calibration"


def doubt_about(camera: Camera) -> str:
    """Empty unless the calibration looks like that of another size of picture."""
    across, down = camera.matrix[0, 2] / camera.width, camera.matrix[1, 2] / camera.height
    if max(abs(across - 0.5), abs(down - 0.5)) <= MAX_CENTRE_SHARE:
        return ""
    place = f"{across:.0%} across and {down:.0%} down"
    return f"the calibration's principal point is {place}, so it may be for another size of picture"
