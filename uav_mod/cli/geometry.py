"""Where `uav-mod detect` gets each frame's calibration and pose, and what it says when there are no metres."""

import argparse
import logging
import re
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from uav_mod.cli.options import add_setting_options, chosen_settings
from uav_mod.detector import Detector
from uav_mod.errors import InputError, SettingsError
from uav_mod.ground.calibration_file import read_camera
from uav_mod.ground.camera import Camera
from uav_mod.ground.locator import NO_METRES
from uav_mod.ground.settings import PoseSettings
from uav_mod.io.dji_subtitles import find_subtitles
from uav_mod.io.dji_track import DjiTrack
from uav_mod.io.frames import Frame, Source
from uav_mod.io.poses_file import PosesFile
from uav_mod.io.result_tables import GroundColumns
from uav_mod.io.side_topics import SideTopics
from uav_mod.io.sources import is_bag
from uav_mod.results import Result

MIN_FOV_DEG, MAX_FOV_DEG = 0.5, 170.0
_ONLY_FOR_TOPICS = ("gimbal_frame", "rangefinder", "world_frame")
_NO_CALIBRATION = "metres cannot be had without the calibration: give --camera, or --fov"

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    lens = parser.add_mutually_exclusive_group()
    lens.add_argument("--camera", type=Path, metavar="FILE", help="A calibration from ROS (YAML or INI) or OpenCV.")
    lens.add_argument("--fov", type=float, metavar="DEGREES", help="The horizontal field of view, for want of one.")
    parser.add_argument(
        "--rectified",
        action="store_true",
        help="The frames are rectified, so --camera's projection matrix holds. Default: by the topic's name.",
    )
    parser.add_argument(
        "--poses",
        type=Path,
        metavar="FILE",
        help="DJI's .SRT, TUM rows, or CSV: frame,stamp,x,y,z,qx,qy,qz,qw. Default: a video's own DJI telemetry.",
    )
    add_setting_options(parser, SideTopics, "a bag's other topics")
    add_setting_options(parser, PoseSettings, "from odometry to the camera's pose")


def source_options(args: argparse.Namespace) -> dict[str, Any]:
    """Keywords for `open_source`."""
    return {"side_topics": chosen_settings(args, SideTopics), "pose_settings": chosen_settings(args, PoseSettings)}


class Geometry:
    """Files and options win over what the input holds."""

    def __init__(self, args: argparse.Namespace, source: Source) -> None:
        settings, has_camera = chosen_settings(args, PoseSettings), bool(args.camera or args.fov or source.has_camera)
        self._fov_deg, self._camera = args.fov, _given_camera(args, source)
        if args.poses and not has_camera:
            raise SettingsError(f"--poses needs more: {_NO_CALIBRATION}")
        self._no_poses = "the input has no poses: give --poses" if args.camera or args.fov else ""
        self._poses = _open_poses(args.poses, settings) if args.poses else self._own_telemetry(source, settings)
        _refuse_unused(args, source, bool(self._poses))
        self._pace, self._times_s = 1.0, None if source.timed else self._time_frames(source)
        if isinstance(self._poses, DjiTrack) and not args.fps and (pace := self._poses.pace()) != 1:
            log.warning("each second of this video took %.3g s by the drone's clock, which is used", pace)
            self._pace = pace
        self._has_poses = bool(self._poses or source.has_poses)
        on_map = isinstance(self._poses, DjiTrack) if self._poses else source.has_fix
        self.ground = GroundColumns(1 + on_map if has_camera and self._has_poses else 0)
        self._told: set[str] = set()
        self._frames_without_metres, self._ground_height_m = 0, 0.0

    def amend(self, frame: Frame) -> Frame:
        """The frame, with the files' calibration, pose and time in place of its own. Called on the reader's thread."""
        height, width = frame.image.shape[:2]
        if self._fov_deg and not (self._camera and (self._camera.width, self._camera.height) == (width, height)):
            self._camera = Camera.from_fov(width, height, self._fov_deg)
        if self._camera:
            frame = replace(frame, camera=self._camera.for_frame((width, height)), camera_problem="")
        if not self._poses:
            return frame
        stamp_s, camera = frame.stamp_s, frame.camera
        if self._times_s is not None:
            stamp_s = float(self._times_s[min(frame.number, len(self._times_s)) - 1])
        if isinstance(self._poses, DjiTrack):
            pose, zoom = self._poses.at(stamp_s)
            camera = camera and camera.zoomed(zoom)
        else:
            pose = self._poses.at(frame.number, stamp_s)
        problem = "" if pose else NO_METRES + self._poses.problem
        return replace(frame, stamp_s=stamp_s * self._pace, camera=camera, pose=pose, pose_problem=problem)

    def process(self, detector: Detector, frame: Frame) -> Result:
        result = detector.process(frame.image, frame.stamp_s, camera=frame.camera, pose=frame.pose)
        self._tell(frame.number, self._problem(frame, result))
        self._frames_without_metres += result.ground_height_m is None
        if result.ground_height_m is not None and detector.settings.ground_height_m == "auto":
            self._ground_height_m = result.ground_height_m
        return result

    def summary(self) -> None:
        if self.ground and self._frames_without_metres:
            log.warning("%d frames have no metres, so their x,y,vx,vy are empty", self._frames_without_metres)
        if self._ground_height_m:
            log.info("the ground in view was last measured at a height of %.1f m", self._ground_height_m)

    def _problem(self, frame: Frame, result: Result) -> str:
        if not self._has_poses:
            return self._no_poses and NO_METRES + self._no_poses
        if not frame.camera:
            return frame.camera_problem or NO_METRES + _NO_CALIBRATION
        return result.ground_problem or frame.pose_problem

    def _tell(self, frame_number: int, problem: str) -> None:
        """Each cause once. Those that differ only in their numbers are one."""
        if problem and (cause := re.sub(r"[-+\d.]+", "", problem)) not in self._told:
            self._told.add(cause)
            log.warning("from frame %d, %s", frame_number, problem)

    def _own_telemetry(self, source: Source, settings: PoseSettings) -> DjiTrack | None:
        """Nobody has asked for it, so a fault in it does not stop the run."""
        if not (isinstance(source.path, Path) and source.path.is_file()) or is_bag(source.path):
            return None
        subtitles = find_subtitles(source.path)
        try:
            return DjiTrack(subtitles, settings) if subtitles else None
        except InputError as error:
            self._no_poses = str(error)
            return None

    def _time_frames(self, source: Source) -> np.ndarray | None:
        """Poses that belong to frames state their time, where the input itself does not."""
        if not self._poses:
            return None
        times_s = self._poses.frame_times_s(source.frame_count or sum(1 for _ in source))
        if times_s is None:
            self._poses, self._no_poses = None, "nothing says when each frame was taken, to find its pose: give --fps"
        source.timed = times_s is not None
        return times_s


def _given_camera(args: argparse.Namespace, source: Source) -> Camera | None:
    if args.fov is not None and not MIN_FOV_DEG <= args.fov <= MAX_FOV_DEG:
        raise SettingsError(f"--fov must be from {MIN_FOV_DEG:g} to {MAX_FOV_DEG:g} degrees, not {args.fov:g}")
    if args.rectified and not args.camera:
        raise SettingsError("--rectified says how to read --camera, which is not given")
    return read_camera(args.camera, rectified=args.rectified or source.rectified) if args.camera else None


def _open_poses(path: Path, settings: PoseSettings) -> DjiTrack | PosesFile:
    return DjiTrack(path, settings) if path.suffix.lower() == ".srt" else PosesFile(path, settings)


def _refuse_unused(args: argparse.Namespace, source: Source, has_file: bool) -> None:
    """Only options that were typed: one settings file serves the node and every kind of input."""
    topics = [entry.name for entry in fields(SideTopics)]
    if has_file:
        unused, why = [*topics[1:], *_ONLY_FOR_TOPICS], "the poses come from a file"
    else:
        unused, why = [] if source.has_poses else [entry.name for entry in fields(PoseSettings)], "there are no poses"
    if not (isinstance(source.path, Path) and is_bag(source.path)):
        _refuse(args, topics, "the input is not a bag")
    _refuse(args, unused, why)
    _refuse(args, topics[:1] if args.camera or args.fov else [], "another calibration is given")


def _refuse(args: argparse.Namespace, names: list[str], why: str) -> None:
    for name in names:
        if getattr(args, name, None) is not None:
            raise SettingsError(f"--{name.replace('_', '-')} has no effect, because {why}")
