"""A way from frames to detections, and ours. The paper's is in paper/inference.py."""

from typing import Any, Protocol

import numpy as np

from uav_mod import boxes
from uav_mod.detection.decode import as_detections, suppress
from uav_mod.detection.ignore_mask import IgnoreMask
from uav_mod.detection.propose import Proposer
from uav_mod.detection.refine import Refiner
from uav_mod.detection.scouting import Scouting
from uav_mod.imageops.interface import ImageOps
from uav_mod.imageops.opencv_ops import OpenCvOps
from uav_mod.motion.alignment import Aligner
from uav_mod.motion.preprocess import make_frame
from uav_mod.motion.window import Window
from uav_mod.networks.shapes import Views
from uav_mod.runtime.engine import Runtime
from uav_mod.types import Clip, Detections, Frame, Proposals, Size, Tracks


class Method(Protocol):
    """For frames of one size. `image` is the newest, in uint8."""

    def preprocess(self, image: np.ndarray) -> Frame: ...

    def align(self, window: Window, image: np.ndarray) -> Any:
        """The method's clip, or None while it has too few frames."""

    def propose(self, clip: Any, predicted: Tracks) -> tuple[Proposals, np.ndarray]:
        """Also says which of `predicted` were not looked for, and wait for a later frame."""

    def refine(self, clip: Any, proposals: Proposals, predicted: Tracks, waiting: np.ndarray) -> Proposals: ...

    def decode(self, clip: Any, proposals: Proposals) -> Detections: ...


class TiledMethod:
    def __init__(self, runtime: Runtime, frame_size: Size, ignore: IgnoreMask) -> None:
        models = runtime.models
        views = Views.of(frame_size, models.settings, instances=models.weights.entry("scout").instances)
        self.ops, self._ignored = _image_ops(runtime, frame_size, views.work), ignore.sized(frame_size)
        self._align, self.refine = Aligner(), Refiner(runtime, self.ops)
        self.proposer = Proposer(Scouting(runtime.load("scout"), runtime.batched, self.ops, views))

    def preprocess(self, image: np.ndarray) -> Frame:
        return make_frame(self.ops, image)

    def align(self, window: Window, image: np.ndarray) -> Clip | None:
        if clip := self._align(window):
            self.ops.select(clip)
        else:
            self.proposer.restart()
        return clip

    def propose(self, clip: Clip, predicted: Tracks) -> tuple[Proposals, np.ndarray]:
        found, waiting = self.proposer(clip, predicted)
        if self._ignored is None:
            return found, waiting
        x, y = boxes.centres(found.xyxy).clip(0, np.subtract(clip.size, 1)).astype(int).T
        return found.take(~self._ignored[y, x]), waiting

    def decode(self, clip: Clip, proposals: Proposals) -> Detections:
        return as_detections(suppress(proposals), clip.size, self._ignored)


def _image_ops(runtime: Runtime, frame_size: Size, work_size: Size) -> ImageOps:
    if runtime.device is None:
        return OpenCvOps(work_size)
    from uav_mod.imageops.torch_ops import TorchOps

    return TorchOps(runtime.device, frame_size, work_size)
