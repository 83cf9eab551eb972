"""Where `uav-mod detect` gets each frame's calibration and pose."""

import argparse
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from uav_mod.cli.options import add_setting_options, chosen_settings
from uav_mod.detector import Detector
from uav_mod.errors import SettingsError
from uav_mod.ground.calibration_file import read_camera
from uav_mod.ground.poses_file import PosesFile
from uav_mod.ground.settings import PoseSettings
from uav_mod.io.frames import Frame, Source
from uav_mod.io.side_topics import SideTopics
from uav_mod.results import Result

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--camera", type=Path, metavar="FILE", help="A ROS camera calibration, in YAML.")
    parser.add_argument("--poses", type=Path, metavar="FILE", help="A CSV file: frame,stamp,x,y,z,qx,qy,qz,qw.")
    add_setting_options(parser, SideTopics, "a bag's other topics")
    add_setting_options(parser, PoseSettings, "from odometry to the camera's pose")


def source_options(args: argparse.Namespace) -> dict[str, Any]:
    """Keywords for `open_source`."""
    return {"side_topics": chosen_settings(args, SideTopics), "pose_settings": chosen_settings(args, PoseSettings)}


class Geometry:
    def __init__(self, args: argparse.Namespace, source: Source) -> None:
        if args.poses and not (args.camera or source.has_camera):
            raise SettingsError("--poses needs --camera as well: metres cannot be had without the calibration")
        self.ground = bool(args.poses) or (source.has_poses and (source.has_camera or bool(args.camera)))
        self._camera = read_camera(args.camera) if args.camera else None
        self._poses = PosesFile(args.poses, chosen_settings(args, PoseSettings)) if args.poses else None
        self._without_pose = 0

    def amend(self, frame: Frame) -> Frame:
        """The frame, with the files' calibration and pose in place of its own. Called on the reader's thread."""
        height, width = frame.image.shape
        return replace(
            frame,
            camera=self._camera.for_frame((width, height)) if self._camera else frame.camera,
            pose=self._poses.at(frame.number, frame.stamp_s) if self._poses else frame.pose,
        )

    def process(self, detector: Detector, frame: Frame) -> Result:
        self._without_pose += frame.pose is None or frame.camera is None
        return detector.process(frame.image, frame.stamp_s, camera=frame.camera, pose=frame.pose)

    def summary(self) -> None:
        if self.ground and self._without_pose:
            log.warning("%d frames had no pose or no calibration, so their x,y,vx,vy are empty", self._without_pose)
