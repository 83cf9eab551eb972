"""The pipeline's last stage: checks the pose against the picture, finds the ground, and puts the objects on it."""

import math
from dataclasses import replace

import numpy as np

from uav_mod.config import Settings
from uav_mod.ground.camera import Camera
from uav_mod.ground.flow_fit import choose_window, fit_plane
from uav_mod.ground.flow_window import FlowWindow
from uav_mod.ground.heading import HeadingFinder
from uav_mod.ground.plane import Plane
from uav_mod.ground.pose import Pose
from uav_mod.ground.pose_check import PoseCheck, doubt_about
from uav_mod.ground.projection import is_airborne, locate, min_depression_deg
from uav_mod.ground.terrain import HIGHEST_USUAL_M, Terrain
from uav_mod.ground.trends import trend_weights
from uav_mod.ground.zoom import ZoomFollower
from uav_mod.results import Result

NO_METRES, _DOUBTFUL = "no ground positions: ", "metres are doubtful: "
# Poses further apart than this do not make one step of the flow.
MAX_STEP_S = 0.6
# A young window changes much with each step. An older one is fitted only this often, to save time.
EAGER_STEPS, FIT_PERIOD_S = 20, 0.25
# A pose that moves faster than any drone has been reset.
MAX_SPEED_MPS, JUMP_SIGMAS = 100.0, 8.0
# Until the ground is measured, the drone may be this low whatever its z says.
LOWEST_UNMEASURED_M = 30.0
# A doubtful height is mentioned if it is still unchecked after this long.
PATIENCE_S = 2.0


class GroundLocator:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forgets earlier frames."""
        self._window, self._zoom, self._heading = FlowWindow(), ZoomFollower(), HeadingFinder()
        self._terrain, self._check = Terrain(), PoseCheck()
        self._velocity_mps, self._noise_m, self._fitted_s = np.zeros(3), 0.0, -math.inf
        self._first_s: float | None = None
        self._last: tuple[float, Camera, Pose] | None = None

    def locate(
        self, result: Result, camera: Camera | None, pose: Pose | None, frame_size: tuple[int, int], settings: Settings
    ) -> Result:
        """For every frame, with a pose or without. `frame_size` is (width, height)."""
        camera = camera and camera.for_frame(frame_size)
        self._follow_picture(result, camera, pose)
        if camera is None or pose is None:
            return result
        camera = camera.zoomed(self._zoom.factor)
        pose = self._learn(result.stamp, camera, pose, settings)
        plane = self._plane(pose, settings)
        if (cause := self._why_no_metres(camera, pose, plane, settings)) or plane is None:
            return replace(result, ground_problem=NO_METRES + cause)
        heading_sigma_deg = 0.0 if pose.has_heading else self._heading.sigma_deg
        located = locate(result.objects + result.predicted, camera, pose, frame_size, plane, heading_sigma_deg)
        return replace(
            result,
            objects=located[: len(result.objects)],
            predicted=located[len(result.objects) :],
            ground_height_m=plane.height_m,
            ground_problem=self._doubt(result.stamp, camera, pose, settings),
        )

    def _follow_picture(self, result: Result, camera: Camera | None, pose: Pose | None) -> None:
        """What the homography alone tells. A frame with no pose makes do with the last one's tilt."""
        if camera and pose:
            if self._last and _has_jumped(result.stamp - self._last[0], self._last[2], pose):
                self._window, self._terrain = FlowWindow(), Terrain()
            self._last = result.stamp, camera, pose
            self._first_s = result.stamp if self._first_s is None else self._first_s
        if self._last is None:
            return
        _, camera, pose = self._last
        step_s = 0.0 if result.previous_stamp is None else result.stamp - result.previous_stamp
        self._window.follow(result.homography)
        if result.homography is not None and step_s > 0:
            plane = self._terrain.plane(pose)
            height_m = max(plane.clearance_m(pose.position_m) if plane else LOWEST_UNMEASURED_M, 1.0)
            lowest_m = height_m if self._terrain.is_measured else min(height_m, LOWEST_UNMEASURED_M)
            east, north, up = self._velocity_mps.tolist()
            up -= plane.gradient[0] * east + plane.gradient[1] * north if plane else 0.0
            flight_per_s = math.hypot(east, north) / height_m, up / height_m
            self._zoom.update(result.stamp, step_s, result.homography, camera, pose, flight_per_s, abs(up) / lowest_m)
        if not pose.has_heading:
            self._heading.follow(result.homography, step_s, camera.zoomed(self._zoom.factor), pose)

    def _learn(self, stamp_s: float, camera: Camera, given: Pose, settings: Settings) -> Pose:
        """Returns the pose, with its heading if it had none."""
        pose = given if given.has_heading else self._heading.turned(given)
        if not self._window.add(stamp_s, camera, pose, MAX_STEP_S) or not (every := self._window.steps):
            return pose
        recent = every.last(10)
        self._velocity_mps = trend_weights(recent.times_s) @ np.diff(recent.positions_m, axis=0)
        if len(every.stretches) > EAGER_STEPS and stamp_s < self._fitted_s + FIT_PERIOD_S:
            return pose
        self._fitted_s = stamp_s
        fit = fit_plane(choose_window(every, pose, self._noise_m), pose, camera.distorts)
        if fit and not pose.has_heading:
            if not self._heading.correct(fit.heading_rad, math.degrees(fit.heading_sigma_rad)):
                return pose
            every, pose = self._window.turn(fit.heading_rad), self._heading.turned(given)
            if abs(fit.heading_rad) > 0.05:
                fit = fit_plane(choose_window(every, pose, self._noise_m), pose, camera.distorts)
        if fit:
            self._noise_m = min(fit.noise_m, 10 * pose.position_sigma_m)
            if self._check.judge(fit, every, camera, pose) or not settings.check_poses:
                self._terrain.measure(fit, pose)
            elif self._check.problem and self._zoom.give_up(stamp_s):
                self._window.clear()
        return pose

    def _plane(self, pose: Pose, settings: Settings) -> Plane | None:
        if pose.ground_height_m is not None:
            return Plane(pose.ground_height_m)
        if not isinstance(settings.ground_height_m, str):
            return Plane(settings.ground_height_m)
        return self._terrain.plane(pose)

    def _why_no_metres(self, camera: Camera, pose: Pose, plane: Plane | None, settings: Settings) -> str:
        if plane and not is_airborne(pose, plane):
            clearance_m = plane.clearance_m(pose.position_m)
            if clearance_m < -pose.position_sigma_m:
                return f"the camera is {-clearance_m:.0f} m under the ground: are the poses ENU, and is z up?"
            return f"the camera is only {clearance_m:.1f} m above the ground, too low for position_sigma_m"
        if not _sees_ground(camera, pose):
            return "by its pose the camera looks at the sky or the horizon: check the mount, and the axes"
        if self._check.problem and settings.check_poses:
            return self._check.problem
        if not (pose.has_heading or self._heading.is_known):
            return "the poses have no heading, and the picture gives it only once the drone has flown some way"
        if plane is None:
            return "the height above the ground is unknown until the drone has flown some way: see ground_height_m"
        return ""

    def _doubt(self, stamp_s: float, camera: Camera, pose: Pose, settings: Settings) -> str:
        if self._check.is_confirmed or not settings.check_poses:
            return ""
        guessed = pose.ground_height_m is None and settings.ground_height_m == "auto" and not self._terrain.is_measured
        if guessed and pose.position_m[2] > HIGHEST_USUAL_M and stamp_s - (self._first_s or 0.0) > PATIENCE_S:
            guess = f"the ground is taken to be {pose.position_m[2]:.0f} m below"
            return f"{_DOUBTFUL}{guess}, which a hover cannot check: see ground_height_m"
        return (doubt := doubt_about(camera)) and _DOUBTFUL + doubt


def _has_jumped(passed_s: float, before: Pose, now: Pose) -> bool:
    allowed_m = MAX_SPEED_MPS * passed_s + JUMP_SIGMAS * now.position_sigma_m
    return math.dist(before.position_m.tolist(), now.position_m.tolist()) > allowed_m


def _sees_ground(camera: Camera, pose: Pose) -> bool:
    """Whether the picture's middle, or that of any edge, looks far enough down."""
    up = pose.world_from_camera[2].tolist()
    (fx, _, cx), (_, fy, cy), _ = camera.matrix.tolist()
    least_drop = math.sin(math.radians(min_depression_deg(pose)))
    for x, y in ((cx, camera.height), (cx, cy), (0, cy), (camera.width, cy), (cx, 0)):
        ray = (x - cx) / fx, (y - cy) / fy, 1.0
        if -sum(a * b for a, b in zip(up, ray, strict=True)) > least_drop * math.hypot(*ray):
            return True
    return False
