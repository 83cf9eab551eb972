"""The dense stage: where something might move."""

import numpy as np

from uav_mod.detection.blobs import as_proposals, find_blobs
from uav_mod.imageops.interface import WORK_LEVEL, Array, ImageOps
from uav_mod.runtime.engine import Runtime
from uav_mod.types import Clip, Proposals

SCOUT_FLOOR = -0.7
"""The scout is tuned for recall: a blob above this logit is a proposal."""
_IGNORED_LOGIT = np.float32(-9)


def scout_request(clip: Clip) -> dict[str, np.ndarray]:
    """What `scout_inputs` needs from the host."""
    flow, geometry = (np.ascontiguousarray(field.transpose(2, 0, 1))[None] for field in (clip.flow, clip.geometry))
    homographies = np.concatenate([np.eye(3)[None], clip.earlier_from_newest])[None]
    return {"levels": np.array([WORK_LEVEL]), "level_from_crop": homographies, "flow": flow, "geometry": geometry}


def scout_inputs(
    ops: ImageOps, levels: Array, level_from_crop: Array, flow: Array, geometry: Array
) -> dict[str, Array]:
    frames = ops.crop(levels, level_from_crop, (4 * flow.shape[3], 4 * flow.shape[2]))
    return {"frames": ops.follow_flow(frames, flow), "flow": flow, "geometry": geometry}


class Proposer:
    def __init__(self, runtime: Runtime, ops: ImageOps, ignored: np.ndarray | None, floor: float = SCOUT_FLOOR) -> None:
        """`ignored` is at half the working size."""
        scout, self._ignored, self._floor = runtime.load("scout"), ignored, floor
        self.scout = runtime.batched(lambda **request: scout(**scout_inputs(ops, **request)), batch=1)

    def __call__(self, clip: Clip) -> Proposals:
        logits = self.scout(**scout_request(clip))[0][0, 0]
        if self._ignored is not None:
            logits = np.where(self._ignored, _IGNORED_LOGIT, logits)
        step = (clip.size[0] / logits.shape[1], clip.size[1] / logits.shape[0])
        return as_proposals(find_blobs(logits, (0, 0), step, floor=self._floor))
