"""The camera's pose and zoom at each moment of a DJI video. Only a few seconds of its cues are in memory at a time."""

import bisect
import math
from collections import deque
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uav_mod.errors import InputError, SettingsError
from uav_mod.ground.geodesy import GeoReference
from uav_mod.ground.pose import Pose
from uav_mod.ground.rotations import LINK_FROM_OPTICAL, compose, from_euler, slerp
from uav_mod.ground.settings import PoseSettings
from uav_mod.io.dji_subtitles import Cue, Fix, read_cues

# The slowest files have a cue each second, and may start and end a cue short of the video.
MAX_REACH_S = 1.05
MAX_GAP_S = 2.5
MAX_SPARE_CUES = 2
# Fixes are smoothed over this long on each side for each metre of their rounding: 3.3 s for four decimals.
SMOOTHING_S_PER_M = 0.3
MIN_SMOOTHING_S, MAX_SMOOTHING_S = 0.1, 4.0
# A finer fix that repeats is an old one, for this long. A coarser one repeats because it is rounded.
MAX_REPEAT_S, FINE_ROUNDING_M = 1.0, 2.0
# The drone's clock is compared with the video's over this long, and wins if they differ as in slow motion.
PACE_SPAN_S, PACE_TOLERANCE = 20.0, 0.15


class _Sample(NamedTuple):
    time_s: float
    z_m: float
    gimbal_deg: tuple[float, float, float] | None
    zoom: float


class DjiTrack:
    """The world is ENU, with x and y from the first fix, and z as the file gives heights. Ask in order of time."""

    def __init__(self, path: Path, settings: PoseSettings | None = None) -> None:
        self._path, self._settings = path, settings or PoseSettings()
        unused = self._settings.mount_yaw_deg or any(self._settings.mount_offset_m)
        if unused or self._settings.camera_mount not in ("auto", "fixed"):
            raise SettingsError("with DJI's telemetry, give only the camera's mount_pitch_deg and mount_roll_deg")
        first = next((cue for cue in read_cues(path) if cue.fix), None)
        if first is None or first.fix is None:
            raise InputError(f"{path} has no latitude and longitude: the drone had no fix, or these are not DJI's cues")
        self._has_height = first.height_m is not None
        take_off_m = first.altitude_m - first.height_m if first.altitude_m and first.height_m is not None else 0.0
        self._georeference = GeoReference(first.fix.lat, first.fix.lon, take_off_m)
        self._rounding_m = first.fix.rounding_m
        self._smoothing_s = min(max(SMOOTHING_S_PER_M * self._rounding_m, MIN_SMOOTHING_S), MAX_SMOOTHING_S)
        self.problem = ""
        """Why the last `at` gave no pose."""
        self._cues: Iterator[Cue] = read_cues(path)
        self._last: Cue | None = None
        self._last_fix: Fix | None = None
        self._samples: deque[_Sample] = deque()
        self._places: deque[tuple[float, complex]] = deque()

    def pace(self) -> float:
        """Real seconds for each of the video's: 1 but in slow motion or a time lapse."""
        cues = takewhile(lambda cue: cue.time_s <= PACE_SPAN_S, read_cues(self._path))
        clocks = np.array([(cue.time_s, cue.clock_s) for cue in cues if cue.clock_s is not None]).reshape(-1, 2)
        if len(clocks) < 3 or len(np.unique(clocks[:, 1])) < 3:
            return 1.0
        span_s, passed_s = clocks[-1] - clocks[0]
        rounding_s = 0.002 if (clocks[:, 1] % 1).any() else 1.0
        # A clock that has been set in between is no guide.
        steady = np.abs(np.diff(clocks[:, 1]) * span_s - np.diff(clocks[:, 0]) * passed_s).max() <= span_s * max(
            2 * rounding_s, passed_s / len(clocks)
        )
        differs = abs(passed_s - span_s) > PACE_TOLERANCE * span_s + 2 * rounding_s
        return float(passed_s / span_s) if steady and differs and min(span_s, passed_s) > 0 else 1.0

    def frame_times_s(self, frame_count: int) -> np.ndarray | None:
        """For an input that states no time: each frame's, if there is a cue for each."""
        times_s = np.fromiter((cue.time_s for cue in read_cues(self._path)), float)
        return times_s if abs(len(times_s) - frame_count) <= MAX_SPARE_CUES < len(times_s) else None

    def at(self, video_time_s: float) -> tuple[Pose | None, float]:
        """The pose, and the focal length over that of the first cue."""
        time_s = video_time_s + self._settings.time_offset_s
        self._advance(time_s)
        samples, places = _around(self._samples, time_s), _around(self._places, time_s)
        if samples is None:
            self.problem = f"{self._path} has no cue near {time_s:.1f} s: is it this video's, and whole?"
            return None, self._samples[0].zoom if self._samples else 1.0
        before, after = samples
        share = min(max((time_s - before.time_s) / (after.time_s - before.time_s or math.inf), 0.0), 1.0)
        zoom, attitude = before.zoom + share * (after.zoom - before.zoom), self._attitude(before, after, share)
        if attitude is None:
            self.problem = f"{self._path} has no gimbal angles: give --mount-pitch-deg, 90 being straight down"
            return None, zoom
        if places is None:
            self.problem = f"{self._path} has no satellite fix near {time_s:.1f} s"
            return None, zoom
        place = self._smoothed_place(time_s, places)
        pose = Pose(
            np.array([place.real, place.imag, before.z_m + share * (after.z_m - before.z_m)]),
            compose(attitude, LINK_FROM_OPTICAL),
            max(self._settings.position_sigma_m, self._rounding_m / math.sqrt(12)),
            self._settings.attitude_sigma_deg,
            georeference=self._georeference,
            has_heading=not self._pitch_is_given,
            zero_is_ground=self._has_height,
        )
        return pose, zoom

    @property
    def _pitch_is_given(self) -> bool:
        return self._settings.camera_mount == "fixed" or any(self._settings.mount_angles_deg)

    def _attitude(self, before: _Sample, after: _Sample, share: float) -> np.ndarray | None:
        if self._pitch_is_given:
            return from_euler(*map(math.radians, self._settings.mount_angles_deg))
        if before.gimbal_deg is None or after.gimbal_deg is None:
            return None
        return slerp(_link_in_enu(*before.gimbal_deg), _link_in_enu(*after.gimbal_deg), share)

    def _smoothed_place(self, time_s: float, nearest: tuple[tuple[float, complex], ...]) -> complex:
        """A straight line through the fixes around this time, the nearer weighing more."""
        reach_s = max(self._smoothing_s, 1.01 * max(abs(each[0] - time_s) for each in nearest))
        times_s, places = np.array([each for each in self._places if abs(each[0] - time_s) <= reach_s]).T
        offsets_s = times_s.real - time_s
        weights = 1.01 * reach_s - np.abs(offsets_s)
        weights /= weights.sum()
        mean_s, mean = weights @ offsets_s, weights @ places
        spread = weights @ (offsets_s - mean_s) ** 2
        return complex(mean - mean_s * (weights @ ((offsets_s - mean_s) * places)) / (spread or math.inf))

    def _advance(self, time_s: float) -> None:
        reach_s = max(self._smoothing_s, MAX_GAP_S)
        while not self._samples or self._samples[-1].time_s < time_s + reach_s:
            if (cue := next(self._cues, None)) is None:
                break
            if self._last is None or cue.time_s > self._last.time_s:
                self._add(cue)
            while len(self._samples) > 2 and self._samples[2].time_s < time_s - reach_s:
                self._samples.popleft()
            while len(self._places) > 2 and self._places[2][0] < time_s - reach_s:
                self._places.popleft()

    def _add(self, cue: Cue) -> None:
        last = self._samples[-1] if self._samples else _Sample(0.0, 0.0, None, 1.0)
        z_m = cue.height_m if self._has_height else cue.altitude_m
        zoom = last.zoom * _zoom_step(self._last or cue, cue)
        self._samples.append(_Sample(cue.time_s, last.z_m if z_m is None else z_m, cue.gimbal_deg, zoom))
        if cue.fix and not self._is_repeat(cue):
            self._places.append((cue.time_s, self._georeference.east_north_m(cue.fix.lat, cue.fix.lon)))
        self._last, self._last_fix = _filled(cue, self._last or cue), cue.fix

    def _is_repeat(self, cue: Cue) -> bool:
        held = cue.fix == self._last_fix and self._rounding_m < FINE_ROUNDING_M
        return held and cue.time_s - self._places[-1][0] < MAX_REPEAT_S


def _around(timed: deque, time_s: float) -> tuple | None:
    """The two entries on either side of the time, or the nearest two at an end. None if they are too far from it."""
    if not timed:
        return None
    later = bisect.bisect(timed, time_s, key=lambda entry: entry[0])
    if 0 < later < len(timed) and timed[later][0] - timed[later - 1][0] <= MAX_GAP_S:
        return timed[later - 1], timed[later]
    nearest = min({max(later - 1, 0), min(later, len(timed) - 1)}, key=lambda index: abs(timed[index][0] - time_s))
    if abs(timed[nearest][0] - time_s) > MAX_REACH_S:
        return None
    other = min(max(nearest + (1 if nearest == later else -1), 0), len(timed) - 1)
    other = other if abs(timed[other][0] - timed[nearest][0]) <= MAX_GAP_S else nearest
    return timed[min(nearest, other)], timed[max(nearest, other)]


def _link_in_enu(roll_deg: float, pitch_up_deg: float, compass_deg: float) -> np.ndarray:
    return from_euler(math.radians(roll_deg), -math.radians(pitch_up_deg), math.radians(90 - compass_deg))


def _zoom_step(before: Cue, after: Cue) -> float:
    """Where both change, the focal length has the digital zoom in it."""
    for old, new in ((before.focal_length, after.focal_length), (before.digital_zoom, after.digital_zoom)):
        if old and new and old != new:
            return new / old
    return 1.0


def _filled(cue: Cue, last: Cue) -> Cue:
    return cue._replace(
        focal_length=cue.focal_length or last.focal_length, digital_zoom=cue.digital_zoom or last.digital_zoom
    )
