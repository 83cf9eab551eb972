"""The pipeline: frame -> preprocess -> align -> propose -> refine -> decode -> track -> ground."""

from dataclasses import fields, replace
from typing import Any

import cv2
import numpy as np

from uav_mod.config import Settings
from uav_mod.detection.ignore_mask import IgnoreMask
from uav_mod.detection.method import Method, TiledMethod
from uav_mod.errors import SettingsError
from uav_mod.ground.camera import Camera
from uav_mod.ground.locator import GroundLocator
from uav_mod.ground.pose import Pose
from uav_mod.motion.preprocess import ToneMapper, checked, checked_stamp
from uav_mod.motion.window import Window
from uav_mod.paper.inference import PaperMethod
from uav_mod.results import Result, Status
from uav_mod.runtime.backends import open_runtime
from uav_mod.stopwatch import Stopwatch
from uav_mod.tracking.objects import measured_objects, predicted_objects, union_mask
from uav_mod.tracking.tracker import Tracker
from uav_mod.types import Arrival, CameraMotion, Clip, Detections, Frame, Size, Tracks

_LONGEST_REPEAT_S = 0.25
"""A picture that is frozen for longer no longer shows anything moving."""


class Detector:
    """Takes one camera's frames in order. `preset` is a name or whole `Settings`; keywords change its fields."""

    def __init__(self, preset: str | Settings = "fast", *, first_track_id: int = 1, **settings: Any) -> None:
        self.settings = (preset if isinstance(preset, Settings) else Settings.from_preset(preset)).changed(**settings)
        if self.settings.threads:
            cv2.setNumThreads(self.settings.threads)
        self._ignore = IgnoreMask(self.settings.ignore_mask)
        self._runtime = open_runtime(self.settings)
        self.description = self._runtime.description
        self.tracker = Tracker(
            first_id=first_track_id, trusting=self.settings.whole_frame, weights=self.settings.weights
        )
        self._ground, self._stopwatch = GroundLocator(), Stopwatch()
        self._size: Size | None = None
        self._method: Method
        self.reset()

    def process(
        self, frame: np.ndarray, stamp: float, *, camera: Camera | None = None, pose: Pose | None = None
    ) -> Result:
        """`frame` is uint8 or uint16, grey or BGR; `stamp` is in seconds. A FrameError changes nothing."""
        timed = self._stopwatch.start()
        image, stamp, camera = self._admit(frame, stamp, camera if pose else None)
        newest = timed("preprocess", self._method.preprocess, image)
        motion = timed("camera motion", self._estimate_motion, newest, stamp)
        if motion.arrival in (Arrival.LOST, Arrival.REPEATED):
            return self._finish(self._without_new_view(motion, stamp), camera, pose)
        clip = timed("align", self._method.align, self._window, image)
        detections, carried = None, None
        if clip:
            predicted = timed("track", self.tracker.predicted, motion)
            proposals, waiting = timed("propose", self._method.propose, clip, predicted)
            proposals = timed("refine", self._method.refine, clip, proposals, predicted, waiting)
            detections, carried = timed("decode", self._method.decode, clip, proposals), predicted.take(waiting)
        tracks = timed("track", self._track, detections, carried, motion, clip, image)
        result = timed("report", self._report, detections, tracks, motion, stamp)
        return timed("ground", self._finish, result, camera, pose)

    @property
    def next_track_id(self) -> int:
        return self.tracker.next_id

    @property
    def stage_ms(self) -> dict[str, float]:
        """The last frame's time in each stage."""
        return self._stopwatch.laps_ms

    def configure(self, **changes: Any) -> None:
        """Changes live settings between two frames."""
        changed = self.settings.changed(**changes)
        for entry in fields(changed):
            if not entry.metadata["live"] and getattr(changed, entry.name) != getattr(self.settings, entry.name):
                raise SettingsError(f"{entry.name} cannot change once the detector has started")
        self.settings = changed

    def reset(self) -> None:
        """Forgets frames and tracks. Ids are not reused."""
        self._window, self._to_eight_bits = Window(self.settings.frame_gap_s), ToneMapper()
        self.tracker.clear()
        self._ground.reset()
        self._last: Result | None = None

    def _admit(self, frame: np.ndarray, stamp: float, camera: Camera | None) -> tuple[np.ndarray, float, Camera | None]:
        """Checks everything before any state changes, then starts afresh if this frame does not follow the last."""
        frame, stamp = checked(frame), checked_stamp(stamp)
        size = (frame.shape[1], frame.shape[0])
        camera = camera.for_frame(size) if camera else None
        if size != self._size:
            method = PaperMethod if self.settings.whole_frame else TiledMethod
            self._method, self._size = method(self._runtime, size, self._ignore), size
            self.reset()
        elif self._window.clock.jumped_back(stamp):
            self.reset()
        return self._to_eight_bits(frame), stamp, camera

    def _estimate_motion(self, frame: Frame, stamp: float) -> CameraMotion:
        return self._window.add(frame, stamp, self._ignore.sized(frame.thumbnail.shape[::-1]))

    def _track(
        self, detections: Detections | None, carried: Tracks | None, motion: CameraMotion, clip: Any, image: np.ndarray
    ) -> Tracks:
        aligned, ignored = clip if isinstance(clip, Clip) else None, self._ignore.sized(motion.frame_size)
        return self.tracker.update(detections, motion, self.settings, image, aligned, ignored, carried)

    def _without_new_view(self, motion: CameraMotion, stamp: float) -> Result:
        last, empty = self._last, union_mask(motion.frame_size, ())
        if motion.arrival is Arrival.LOST:
            return Result(stamp, Status.CAMERA_MOTION_LOST, empty)
        if last is None or self._window.frozen_s(stamp) > _LONGEST_REPEAT_S:
            return Result(stamp, Status.FROZEN, empty)
        return replace(last, stamp=stamp, mask=last.mask.copy(), homography=motion.homography)

    def _report(self, detections: Detections | None, tracks: Tracks, motion: CameraMotion, stamp: float) -> Result:
        objects, masks = ((), ()) if detections is None else measured_objects(tracks)
        last_was_placed = self._last is not None and self._last.status in (Status.OK, Status.WARMING_UP)
        return Result(
            stamp,
            Status.WARMING_UP if detections is None else Status.OK,
            union_mask(motion.frame_size, masks),
            objects,
            predicted_objects(tracks),
            homography=motion.homography if motion.arrival is Arrival.FOLLOWED and last_was_placed else None,
        )

    def _finish(self, result: Result, camera: Camera | None, pose: Pose | None) -> Result:
        self._last = result = replace(result, previous_stamp=self._last.stamp if self._last else None)
        size = (result.mask.shape[1], result.mask.shape[0])
        return self._ground.locate(result, camera, pose, size, self.settings)
