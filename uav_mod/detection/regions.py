"""Spends the budget of tiles: new and uncertain proposals first, settled tracks in rotation."""

import numpy as np

from uav_mod import boxes
from uav_mod.detection.masks import as_proposals
from uav_mod.types import Proposals, Tracks

_UNSEEN_LOGIT = -2.0
"""The scout's word on a track that it did not see."""
_NEW_AS_WAITED_S = 0.12
_LONGEST_WAIT_S = 0.6
_UNSEEN_URGENCY = 4.0
_SAME_IOU = 0.2
_PART_SHARE = 0.5
_USUAL_LENGTH_PX = 14
"""Of an object in the view that would have found it."""


def rank_regions(proposals: Proposals, tracks: Tracks, work_step: float) -> Proposals:
    """Most urgent first: the proposals, and the believed tracks that have none. Those have no `logit_map`."""
    waited_s = tracks.since_refined_s
    waited_s = np.where(np.isfinite(waited_s), np.minimum(waited_s, _LONGEST_WAIT_S), _NEW_AS_WAITED_S)
    urgencies = waited_s * (0.1 + tracks.score + 4 * tracks.score * (1 - tracks.score))
    # One more column stands for having no track.
    overlap = np.pad(boxes.iou(proposals.xyxy, tracks.xyxy), ((0, 0), (0, 1)), constant_values=_SAME_IOU)
    promise = 2 / (1 + np.exp(1 - proposals.logit))
    seen_urgencies = promise * np.append(urgencies, _NEW_AS_WAITED_S)[overlap.argmax(axis=1)]
    unseen = (tracks.score > 0.5) & (overlap[:, :-1].max(axis=0, initial=0) < 2 * _SAME_IOU)
    regions = proposals.joined(_unseen_regions(tracks.xyxy[unseen], proposals, work_step))
    return regions.take(np.argsort(-np.append(seen_urgencies, _UNSEEN_URGENCY * urgencies[unseen]), kind="stable"))


def _unseen_regions(xyxy: np.ndarray, proposals: Proposals, work_step: float) -> Proposals:
    """The scout may have seen parts of such an object, as the two ends of a plain lorry."""
    is_part = boxes.intersection(xyxy, proposals.xyxy) > _PART_SHARE * boxes.area(proposals.xyxy)
    logits = np.where(is_part, proposals.logit, _UNSEEN_LOGIT).max(axis=1, initial=_UNSEEN_LOGIT)
    steps = np.minimum(boxes.sizes(xyxy).max(axis=1) / _USUAL_LENGTH_PX, work_step)
    return as_proposals(xyxy, logits, steps, [None] * len(xyxy))
