"""The paper's inference: dense RAFT between whole frames, and three such flows into the 3D U-Net."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from uav_mod import boxes
from uav_mod.detection.decode import as_detections
from uav_mod.detection.ignore_mask import IgnoreMask
from uav_mod.detection.masks import find_blobs
from uav_mod.imageops.colour import grey
from uav_mod.imageops.opencv_ops import OpenCvOps
from uav_mod.motion.preprocess import make_frame
from uav_mod.motion.sizes import transformed
from uav_mod.motion.spacing import spans_gap
from uav_mod.motion.window import Window
from uav_mod.networks.shapes import work_size
from uav_mod.paper.flow import PairFlow
from uav_mod.runtime.engine import Runtime
from uav_mod.runtime.memory import check_whole_frame_fits
from uav_mod.types import Detections, Frame, Proposals, Size, Tracks

_SUREST_LOGIT = 9.2
_FLOW_SIGMA_PX = 0.5


@dataclass(frozen=True, eq=False)
class FlowClip:
    flows: np.ndarray
    """(3, H, W, 2) at the working size, newest first, each starting where the last one ends."""
    previous_from_newest: np.ndarray
    step_s: float
    """The camera's motion and the time over the newest flow."""


@dataclass(frozen=True, eq=False)
class _PastFrame:
    time_s: float
    image: np.ndarray
    from_newest: np.ndarray
    flows: tuple[np.ndarray, ...]
    """Its own, and the one before that."""


class PaperMethod:
    """A `Method`. The camera's motion plays no part in the mask: it serves only the tracks and their velocities."""

    def __init__(self, runtime: Runtime, frame_size: Size, ignore: IgnoreMask) -> None:
        self._size, self._work_size = frame_size, work_size(frame_size, runtime.models.settings.work_pixels)
        check_whole_frame_fits(runtime.models, frame_size, runtime.free_bytes())
        # Whole frames take so long that a graph saves nothing, and recording one would need their memory twice.
        raft, self._network = (runtime.batched(runtime.load(name), 1, record=False) for name in ("raft_pair", "paper"))
        self._flow, self._ops, self._ignored = (
            PairFlow(raft),
            OpenCvOps(self._work_size, None),
            ignore.sized(frame_size),
        )
        # Weights that state no gap learnt from consecutive frames.
        self._gap_s = runtime.models.weights.entry("paper").extras.get("flow_gap_s", 0.0)
        self._past: list[_PastFrame] = []

    def preprocess(self, image: np.ndarray) -> Frame:
        return replace(make_frame(self._ops, image), pyramid=None)

    def align(self, window: Window, image: np.ndarray) -> FlowClip | None:
        image, now_s = cv2.resize(grey(image), self._work_size, interpolation=cv2.INTER_AREA), window.placed[0].time_s
        past = self._past if len(window.placed) > 1 else []
        past = [replace(each, from_newest=each.from_newest @ window.previous_from_newest) for each in past]
        recent = [each for each in past if not spans_gap(now_s - each.time_s, window.last_step_s, self._gap_s)]
        older = past[len(recent)] if len(past) > len(recent) else None
        flows = (self._flow(image, older.image), *older.flows) if older else ()
        self._past = [_PastFrame(now_s, image, np.eye(3), flows[:2]), *past[: len(recent) + 1]]
        if older is None or len(flows) < 3:
            return None
        return FlowClip(np.stack(flows), older.from_newest, now_s - older.time_s)

    def propose(self, clip: FlowClip, predicted: Tracks) -> tuple[Proposals, np.ndarray]:
        """A blob is where the foreground layer wins the paper's argmax."""
        foreground, background = self._network(flows=clip.flows.transpose(0, 3, 1, 2)[None])[0][0, 0]
        across, down = np.divide(self._size, self._work_size)
        found = find_blobs((foreground - background).clip(-_SUREST_LOGIT, _SUREST_LOGIT), (0, 0), (across, down))
        return found, np.zeros(len(predicted), bool)

    def refine(self, clip: FlowClip, proposals: Proposals, predicted: Tracks, waiting: np.ndarray) -> Proposals:
        """Adds the velocities."""
        step = np.divide(self._size, self._work_size)
        centres = boxes.centres(proposals.xyxy) / step
        ground = transformed(clip.previous_from_newest, centres) - centres
        own = [np.median(clip.flows[0][each.own_cells()], axis=0) for each in proposals.outline]
        velocity = (ground - np.reshape(own, (-1, 2))) * step / clip.step_s
        sigma = np.full(len(own), _FLOW_SIGMA_PX * step[0] / clip.step_s)
        return replace(proposals, velocity=velocity, velocity_sigma=sigma)

    def decode(self, clip: FlowClip, proposals: Proposals) -> Detections:
        return as_detections(proposals, self._size, self._ignored)
