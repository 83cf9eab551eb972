"""The camera's pose at an image's stamp, from recent transforms, odometry, gimbal attitudes, ranges and fixes."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from uav_mod.ground.geodesy import FIX_PERIOD_S, FixAlignment, GeoReference
from uav_mod.ground.pose import Pose
from uav_mod.ground.rotations import LINK_FROM_OPTICAL, compose, from_euler, heading, slerp, to_matrix
from uav_mod.ground.series import CLOCK_JUMP_S, SAME_INSTANT_S, Series, Value
from uav_mod.ground.settings import PoseSettings
from uav_mod.ground.transforms import StaleLinkError, Transform, TransformTree, blend_transforms

ODOMETRY, GIMBAL, RANGE, TF = "odometry", "gimbal attitude", "range", "tf"
# A beam further than 60 degrees from the vertical says little about the height.
_MIN_BEAM_DROP = 0.5
# An upright optical frame that looks less than 20 degrees down has its y axis steeper than 30 degrees.
_MAX_LINK_Z_DROP, _MAX_LINK_Y_SLOPE = 0.35, 0.5


class _NoPoseError(Exception):
    """Says why there is none."""


class _Route(NamedTuple):
    """How to get from the world to the camera."""

    world: str
    body: str
    """The frame whose pose comes first."""
    body_by_tf: bool
    """Otherwise by odometry."""
    mount: str
    """From the body on: fixed, gimbal, tf, or optical if the body is the camera."""


class PoseHistory:
    """`settings` may be replaced at any time. It is not for threads to share."""

    def __init__(self, settings: PoseSettings | None = None, *, capacity: int = 4096) -> None:
        self.settings = settings or PoseSettings()
        self.transforms = TransformTree(capacity)
        self.world_frame_id = ""
        """That of the last `at`."""
        self.problem = ""
        """Why the last `at` gave None, in one line; empty if it gave a pose."""
        self.remark = ""
        """What the last `at` could not use, though it gave a pose."""
        self.faults: dict[str, str] = {}
        """For ODOMETRY, GIMBAL and TF, what was wrong with the last message, if it could not be added."""
        self._odometry_frames, self._north_is_known = ("", ""), True
        self._gimbal_frame_id: str | None = None
        self._gimbal_relative_to = ""
        self._last_reading_s: float | None = None
        self._bodies = Series(blend_transforms, capacity)
        self._gimbals = Series(slerp, capacity)
        self._ranges_m = Series(_blend_ranges, capacity)
        self._fixes: deque[tuple[float, float, float, float]] = deque(maxlen=capacity)
        self._last_fix_s, self._alignment = -math.inf, FixAlignment()

    @property
    def has_odometry(self) -> bool:
        return bool(len(self._bodies))

    def add_pose(
        self, stamp_s: float, body: Transform, world_frame_id: str = "", body_frame_id: str = "", *, enu: bool = True
    ) -> None:
        """Of the body, or of the optical frame if `camera_mount` or `body_frame_id` says so.

        `enu` is False for a level world whose x axis is known not to point east.
        """
        if (world_frame_id, body_frame_id) != self._odometry_frames:
            self._bodies.clear()
        self._odometry_frames, self._north_is_known = (world_frame_id, body_frame_id), enu
        self._bodies.add(stamp_s, body)

    def add_gimbal_attitude(self, stamp_s: float, attitude: np.ndarray, frame_id: str, relative_to: str = "") -> None:
        """It turns a frame with x along the lens, y left and z up. `relative_to` is a `gimbal_frame`, if stated."""
        if relative_to != self._gimbal_relative_to:
            self._gimbals.clear()
        self._gimbal_frame_id, self._gimbal_relative_to = frame_id, relative_to
        self._gimbals.add(stamp_s, attitude)

    def add_range(self, stamp_s: float, range_m: float | None) -> None:
        """None if the sensor sees nothing."""
        self._last_reading_s = stamp_s
        if range_m is not None:
            self._ranges_m.add(stamp_s, range_m)

    def add_fix(self, stamp_s: float, lat: float, lon: float, altitude_m: float) -> None:
        if stamp_s < self._last_fix_s - CLOCK_JUMP_S:
            self._fixes.clear()
        elif stamp_s < self._last_fix_s + FIX_PERIOD_S:
            return
        self._last_fix_s = stamp_s
        self._fixes.append((stamp_s, lat, lon, altitude_m))

    def reaches(self, image_stamp_s: float, image_frame_id: str = "") -> bool:
        """Whether every source heard so far has passed this stamp, so that waiting would not change `at`."""
        stamp_s = image_stamp_s + self.settings.time_offset_s
        # A rangefinder that is out of range has answered too.
        if self.settings.rangefinder != "off" and (self._last_reading_s or math.inf) < stamp_s - SAME_INSTANT_S:
            return False
        try:
            route = self._route(image_frame_id)
        except _NoPoseError:
            return not self.transforms.moves and self._bodies.reaches(stamp_s)
        if route.mount == "gimbal" and len(self._gimbals) and not self._gimbals.reaches(stamp_s):
            return False
        if route.mount == "tf" and not self.transforms.reaches(route.body, image_frame_id, stamp_s):
            return False
        if route.body_by_tf:
            return self.transforms.reaches(route.world, route.body, stamp_s)
        return self._bodies.reaches(stamp_s)

    def at(self, image_stamp_s: float, image_frame_id: str = "") -> Pose | None:
        """The optical frame's pose. None, with the reason in `problem`, if anything it needs is stale or missing."""
        self.problem = self.remark = ""
        try:
            return self._pose(image_stamp_s + self.settings.time_offset_s, image_frame_id)
        except _NoPoseError as reason:
            self.problem, self.world_frame_id = str(reason), self.world_frame_id or self._odometry_frames[0]
            return None

    def _pose(self, stamp_s: float, image_frame_id: str) -> Pose:
        route, settings = self._route(image_frame_id), self.settings
        if route.world != self.world_frame_id:
            self.world_frame_id, self._alignment = route.world, FixAlignment()
        body = self._body(route, stamp_s)
        if route.world.lower().endswith("_ned"):
            raise _NoPoseError(f"the poses are in {route.world!r}, and must be in an ENU frame: see world_frame")
        camera = self._camera(route, body, stamp_s, image_frame_id)
        if route.mount in ("optical", "gimbal") and any(settings.mount_angles_deg):
            self.remark = f"the mount angles are not used, because the camera's mount was found to be {route.mount}"
        ground_m = self._ground_height_m(stamp_s, None if route.mount == "optical" else body, camera)
        sigmas = settings.position_sigma_m, settings.attitude_sigma_deg
        return Pose(*camera, *sigmas, ground_m, self._georeference(route, stamp_s))

    def _route(self, camera_frame: str) -> _Route:
        """A mount that the user gave wins, then tf all the way, then odometry with tf from the body on."""
        tree, (odometry_world, odometry_body) = self.transforms, self._odometry_frames
        world = self.settings.world_frame or odometry_world
        body = odometry_body or tree.body_frame() or ""
        mount = self._stated_mount(camera_frame)
        in_tree = not mount and "base_link" not in camera_frame and not self.settings.gives_mount
        if in_tree or (mount == "optical" and not self.has_odometry):
            on_body = in_tree and tree.connects(body, camera_frame)
            if found := self._world_in_tree(camera_frame, world, may_differ=not (on_body and self.has_odometry)):
                return _Route(found, body, True, "tf") if on_body else _Route(found, camera_frame, True, "optical")
            mount = "tf" if on_body else mount
        found = None if self.has_odometry else self._world_in_tree(body, world, may_differ=True)
        if not (found or self.has_odometry):
            raise _NoPoseError(self._why_no_body(camera_frame))
        if not mount:
            raise _NoPoseError(self._why_no_mount(camera_frame))
        return _Route(found or world, body, bool(found), mount)

    def _world_in_tree(self, frame: str, wanted: str, may_differ: bool) -> str | None:
        if self.transforms.connects(wanted, frame):
            return wanted
        return self.transforms.world_of(frame) if may_differ and not self.settings.world_frame else None

    def _stated_mount(self, image_frame_id: str) -> str:
        if self.settings.camera_mount != "auto":
            return self.settings.camera_mount
        child = self._odometry_frames[1]
        if "optical" in child or (child == image_frame_id and child and "base_link" not in child):
            return "optical"
        if self._gimbal_frame_id is not None or GIMBAL in self.faults:
            return "gimbal"
        return "fixed" if any(self.settings.mount_angles_deg) else ""

    def _why_no_body(self, camera_frame: str) -> str:
        if fault := self.faults.get(ODOMETRY) or self.faults.get(TF):
            return f"no usable odometry or tf has arrived: {fault}"
        if not self.transforms.moves:
            return "no usable odometry or tf has arrived"
        line = self.transforms.ancestry(camera_frame)
        world = repr(self.settings.world_frame) if self.settings.world_frame else "a world frame"
        if len(line) == 1:
            return f"tf does not have the image's frame {camera_frame!r}: publish its mount, or set mount_pitch_deg"
        return f"tf leads from {camera_frame!r} up to {line[-1]!r}, and not to {world}: see world_frame"

    def _why_no_mount(self, camera_frame: str) -> str:
        advice = f"set mount_pitch_deg or camera_mount, add a gimbal, or put the frame {camera_frame!r} in tf"
        return f"where the camera points is unknown: {advice}"

    def _body(self, route: _Route, stamp_s: float) -> Transform:
        if route.body_by_tf:
            return self._lookup(route.world, route.body, stamp_s)
        body, odometry_world = self._sample(self._bodies, stamp_s, ODOMETRY), self._odometry_frames[0]
        if route.world == odometry_world:
            return body
        if not self.transforms.connects(route.world, odometry_world):
            raise _NoPoseError(f"the odometry is in {odometry_world!r}, which tf does not join to {route.world!r}")
        return self._lookup(route.world, odometry_world, stamp_s).then(body)

    def _camera(self, route: _Route, body: Transform, stamp_s: float, camera_frame: str) -> Transform:
        if route.mount == "tf":
            return _as_optical(body.then(self._lookup(route.body, camera_frame, stamp_s)), camera_frame)
        if route.mount == "optical":
            return _as_optical(body, camera_frame) if route.body_by_tf else body
        position_m = body.position_m + to_matrix(body.orientation) @ self.settings.mount_offset_m
        return Transform(position_m, compose(self._world_from_link(route, body, stamp_s), LINK_FROM_OPTICAL))

    def _world_from_link(self, route: _Route, body: Transform, stamp_s: float) -> np.ndarray:
        if route.mount == "fixed":
            return compose(body.orientation, from_euler(*map(math.radians, self.settings.mount_angles_deg)))
        # MAVLink's gimbals, which state their frame, report at about 5 Hz.
        attitude = self._sample(self._gimbals, stamp_s, GIMBAL, slow=bool(self._gimbal_relative_to))
        if (frame := self._gimbal_frame(route)) == "world":
            return attitude
        return compose(body.orientation if frame == "body" else heading(body.orientation), attitude)

    def _gimbal_frame(self, route: _Route) -> str:
        if self.settings.gimbal_frame != "auto":
            return self.settings.gimbal_frame
        if self._gimbal_relative_to:
            return self._gimbal_relative_to
        if self._gimbal_frame_id in ("", route.world, self._odometry_frames[0]):
            return "world"
        if self._gimbal_frame_id == (route.body or "base_link"):
            return "body"
        raise _NoPoseError(f"the odometry has no frame {self._gimbal_frame_id!r}, the gimbal's: set gimbal_frame")

    def _ground_height_m(self, stamp_s: float, body: Transform | None, camera: Transform) -> float | None:
        pointing = self.settings.rangefinder
        if pointing == "off" or (pointing == "auto" and self._last_reading_s is None):
            return None
        origin, sign = (camera, -1) if pointing == "camera" else (body, 1)
        if origin is None:
            raise _NoPoseError("optical odometry does not say where the body's down is: set rangefinder")
        if (drop := sign * to_matrix(origin.orientation)[2, 2]) < _MIN_BEAM_DROP:
            raise _NoPoseError("the rangefinder points too near the horizon")
        if self._last_reading_s is not None and not self._ranges_m.reaches(self._last_reading_s):
            self.faults[RANGE] = "the rangefinder sees nothing; to fly above its range, set rangefinder to off"
        else:
            self.faults.pop(RANGE, None)
        return float(origin.position_m[2] - drop * self._sample(self._ranges_m, stamp_s, RANGE))

    def _georeference(self, route: _Route, stamp_s: float) -> GeoReference | None:
        while self._fixes and self._fixes[0][0] <= stamp_s + SAME_INSTANT_S:
            fix_s, *place = self._fixes.popleft()
            try:
                self._alignment.add(self._body(route, fix_s).position_m, *place)
            except _NoPoseError:
                continue
        if not (self._north_is_known or self._alignment.turn_is_measured) and self._alignment.reference:
            self.remark = "no latitude or longitude until the drone has flown some way: the odometry's north is unknown"
            return None
        if not self._alignment.reference and CLOCK_JUMP_S < abs(self._last_fix_s - stamp_s) < math.inf:
            lead_s = self._last_fix_s - stamp_s
            self.remark = f"no latitude or longitude: the fixes are stamped {lead_s:+.1f} s from the poses"
        return self._alignment.reference

    def _lookup(self, target: str, source: str, stamp_s: float) -> Transform:
        limits_s = self.settings.max_pose_gap_s, self.settings.max_pose_age_s
        try:
            return self.transforms.lookup(target, source, stamp_s, *limits_s)
        except StaleLinkError as stale:
            raise _stale(stale.name, stale.series.lead_s(stamp_s), self.faults.get(TF)) from None

    def _sample(self, series: Series[Value], stamp_s: float, name: str, slow: bool = False) -> Value:
        fault = self.faults.get(name)
        if not len(series):
            raise _NoPoseError(f"no usable {name} has arrived" + (f": {fault}" if fault else ""))
        value = series.at(stamp_s, self.settings.max_pose_gap_s, self.settings.max_pose_age_s, past_next_due=slow)
        if value is None:
            raise _stale(name, series.lead_s(stamp_s), fault)
        return value


def _stale(name: str, lead_s: float, fault: str | None) -> _NoPoseError:
    if fault:
        cause = fault
    elif lead_s > 0:
        cause = f"it begins {lead_s:.2f} s later; if it is on another clock, set time_offset_s"
    elif lead_s < 0:
        cause = f"the newest is {-lead_s:.2f} s older; check its rate, or if it is on another clock set time_offset_s"
    else:
        cause = "it has a gap longer than max_pose_gap_s"
    return _NoPoseError(f"no {name} near the image's stamp: {cause}")


def _as_optical(frame: Transform, name: str) -> Transform:
    """Simulators and some drivers stamp images with the camera's link, whose x axis is along the lens."""
    _, y_up, z_up = to_matrix(frame.orientation)[2]
    if "optical" in name or z_up < -_MAX_LINK_Z_DROP or abs(y_up) > _MAX_LINK_Y_SLOPE:
        return frame
    return Transform(frame.position_m, compose(frame.orientation, LINK_FROM_OPTICAL))


def _blend_ranges(start_m: float, end_m: float, fraction: float) -> float:
    # Never extrapolated: the edge of a roof is a step, not a trend.
    return start_m + min(fraction, 1.0) * (end_m - start_m)
