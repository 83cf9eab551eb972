"""The pipeline's last stage: puts a frame's objects on the ground."""

from dataclasses import replace
from typing import Any

from uav_mod.ground.camera import Camera
from uav_mod.ground.pose import Pose
from uav_mod.ground.projection import locate
from uav_mod.results import Result


class GroundLocator:
    def reset(self) -> None:
        """Forgets earlier frames."""

    def locate(
        self,
        result: Result,
        camera: Camera | None,
        pose: Pose | None,
        frame_size: tuple[int, int],
        settings: Any,
    ) -> Result:
        if camera is None or pose is None:
            return result
        ground_height_m = getattr(settings, "ground_height_m", settings)
        height_m = 0.0 if isinstance(ground_height_m, str) else ground_height_m
        located = locate(result.objects + result.predicted, camera, pose, frame_size, height_m)
        return replace(result, objects=located[: len(result.objects)], predicted=located[len(result.objects) :])
