"""The paper's inference: dense RAFT between consecutive frames, and three such flows into the 3D U-Net."""

from collections import deque
from dataclasses import dataclass, replace

import cv2
import numpy as np

from uav_mod import boxes
from uav_mod.detection.blobs import as_proposals, find_blobs
from uav_mod.detection.decode import paint
from uav_mod.detection.ignore_mask import IgnoreMask
from uav_mod.imageops.opencv_ops import OpenCvOps
from uav_mod.motion.preprocess import make_frame
from uav_mod.motion.sizes import transformed
from uav_mod.motion.window import Window
from uav_mod.networks.shapes import work_size
from uav_mod.paper.flow import PairFlow
from uav_mod.runtime.engine import Runtime
from uav_mod.runtime.memory import check_correlation_fits
from uav_mod.types import Detections, Frame, Proposals, Size, Tracks

_SUREST_LOGIT = 9.2
_FLOW_SIGMA_PX = 0.5


@dataclass(frozen=True, eq=False)
class FlowClip:
    flows: np.ndarray
    """(3, H, W, 2) at the working size, newest first, each to the frame before."""
    previous_from_newest: np.ndarray
    step_s: float


class PaperMethod:
    """A `Method`. The camera's motion plays no part in the mask: it serves only the tracks and their velocities."""

    def __init__(self, runtime: Runtime, frame_size: Size, ignore: IgnoreMask) -> None:
        self._size, self._work_size = frame_size, work_size(frame_size, runtime.models.settings.work_pixels)
        check_correlation_fits(self._work_size, runtime.free_bytes())
        # Whole frames take so long that a graph saves nothing, and recording one would need their memory twice.
        raft, self._network = (runtime.batched(runtime.load(name), 1, record=False) for name in ("raft_pair", "paper"))
        self._flow, self._ops, self._ignored = (
            PairFlow(raft),
            OpenCvOps(self._work_size, None),
            ignore.sized(frame_size),
        )
        self._previous = np.empty(0)
        self._flows: deque[np.ndarray] = deque(maxlen=3)

    def preprocess(self, image: np.ndarray) -> Frame:
        return replace(make_frame(self._ops, image), pyramid=None)

    def align(self, window: Window, image: np.ndarray) -> FlowClip | None:
        older, self._previous = self._previous, cv2.resize(image, self._work_size, interpolation=cv2.INTER_AREA)
        if len(window.placed) == 1:
            self._flows.clear()
        else:
            self._flows.appendleft(self._flow(self._previous, older))
        if len(self._flows) < 3:
            return None
        return FlowClip(np.stack(self._flows), window.previous_from_newest, window.last_step_s)

    def propose(self, clip: FlowClip, predicted: Tracks) -> Proposals:
        """A blob is where the foreground layer wins the paper's argmax."""
        foreground, background = self._network(flows=clip.flows.transpose(0, 3, 1, 2)[None])[0][0, 0]
        across, down = np.divide(self._size, self._work_size)
        return as_proposals(
            find_blobs((foreground - background).clip(-_SUREST_LOGIT, _SUREST_LOGIT), (0, 0), (across, down))
        )

    def refine(self, clip: FlowClip, proposals: Proposals, predicted: Tracks) -> Proposals:
        """Adds the velocities."""
        step = np.divide(self._size, self._work_size)
        centres = boxes.centres(proposals.xyxy) / step
        ground = transformed(clip.previous_from_newest, centres) - centres
        own = [np.median(clip.flows[0][blob.cells][blob.own_cells()], axis=0) for blob in proposals.outline]
        velocity = (ground - np.reshape(own, (-1, 2))) * step / clip.step_s
        sigma = np.full(len(own), _FLOW_SIGMA_PX * step[0] / clip.step_s)
        return replace(proposals, velocity=velocity, velocity_sigma=sigma)

    def decode(self, clip: FlowClip, proposals: Proposals) -> Detections:
        return paint(proposals, self._size, self._ignored)
