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
_WHOLE_IOU, _WHOLE_SHARE = 0.35, 0.65
"""A proposal that overlaps its track less, or has less of its area, is at best a part of it."""
_PART_SHARE = 0.5
_MEMBER_SHARE, _SURE_LOGIT = 0.45, 2.0
"""A proposal with less of its track's area, and surer, is an object of its own. A mere part is seldom so sure."""
_USUAL_LENGTH_PX = 14
"""Of an object in the view that would have found it."""


def rank_regions(proposals: Proposals, tracks: Tracks, work_step: float, *, instances: bool = True) -> Proposals:
    """Most urgent first: the proposals, and the believed tracks that have none. Those have no `outline`.

    Without `instances`, proposals are blobs, and even a sure one may be a part.
    """
    waited_s = tracks.since_refined_s
    waited_s = np.where(np.isfinite(waited_s), np.minimum(waited_s, _LONGEST_WAIT_S), _NEW_AS_WAITED_S)
    urgencies = waited_s * (0.1 + tracks.score + 4 * tracks.score * (1 - tracks.score))
    # One more column stands for having no track.
    overlap = np.pad(boxes.iou(proposals.xyxy, tracks.xyxy), ((0, 0), (0, 1)), constant_values=_SAME_IOU)
    own, promise = overlap.argmax(axis=1), 2 / (1 + np.exp(1 - proposals.logit))
    # A fine view is full of doubtful specks, which would leave no tile for a faint lorry.
    size = _usual_steps(proposals.xyxy, work_step) / work_step
    weight = np.where(np.append(tracks.believed, False)[own], 1, size)
    seen_urgencies = promise * np.append(urgencies, _NEW_AS_WAITED_S)[own] * weight
    is_whole = (overlap[:, :-1] > _WHOLE_IOU) & (
        boxes.area(proposals.xyxy)[:, None] > _WHOLE_SHARE * boxes.area(tracks.xyxy)
    )
    # A track that has grown over its neighbours would otherwise feed on its own box for good.
    inside = boxes.intersection(proposals.xyxy, tracks.xyxy) > _PART_SHARE * boxes.area(proposals.xyxy)[:, None]
    is_member = inside & (proposals.logit > _SURE_LOGIT)[:, None] & instances
    is_member &= boxes.area(proposals.xyxy)[:, None] < _MEMBER_SHARE * boxes.area(tracks.xyxy)
    unseen = tracks.believed & ~(is_whole | is_member).any(axis=0)
    regions = proposals.joined(_unseen_regions(tracks.xyxy[unseen], inside.T[unseen], proposals.logit, work_step))
    return regions.take(np.argsort(-np.append(seen_urgencies, _UNSEEN_URGENCY * urgencies[unseen]), kind="stable"))


def _unseen_regions(xyxy: np.ndarray, is_part: np.ndarray, logits: np.ndarray, work_step: float) -> Proposals:
    """The scout may have seen parts of such an object, as the two ends of a plain lorry."""
    logits = np.where(is_part, logits, _UNSEEN_LOGIT).max(axis=1, initial=_UNSEEN_LOGIT)
    return as_proposals(xyxy, logits, _usual_steps(xyxy, work_step))


def _usual_steps(xyxy: np.ndarray, work_step: float) -> np.ndarray:
    """Of the view that would have found each box."""
    return np.minimum(boxes.lengths(xyxy) / _USUAL_LENGTH_PX, work_step)
