"""Finds anything that moves in video from a flying camera."""

import pkgutil

# colcon generates uav_mod.msg in another folder than this one.
__path__ = pkgutil.extend_path(__path__, __name__)
__version__ = "0.1.0"

from uav_mod.config import Settings
from uav_mod.detector import Detector
from uav_mod.errors import BackendError, FrameError, InputError, SettingsError, TrainingError, UavModError, WeightsError
from uav_mod.ground.camera import Camera
from uav_mod.ground.pose import Pose
from uav_mod.results import Box, MovingObject, Result, Status

__all__ = [
    "BackendError",
    "Box",
    "Camera",
    "Detector",
    "FrameError",
    "InputError",
    "MovingObject",
    "Pose",
    "Result",
    "Settings",
    "SettingsError",
    "Status",
    "TrainingError",
    "UavModError",
    "WeightsError",
]
