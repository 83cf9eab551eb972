"""From proposals to detections: non-maximum suppression, then a mask in the frame's own pixels for each."""

import numpy as np

from uav_mod import boxes
from uav_mod.types import Detections, Proposals, Size, object_array

_SAME_IOU = 0.45
_PART_SHARE = 0.7
"""Of its box, that a part has inside the whole's."""
_WHOLE_TIMES = 10.0
"""A believed object with this many times the area of one on it is the whole, even if it is less sure."""
_UNOUTLINED_WHOLE_TIMES = 1.8
"""A place with no outline, and this many times its rival's area, may be the whole of that. Only a tile can tell."""
_LOGIT_PER_DOUBLED_AREA = -0.2
"""A coarse view is as sure of two objects together, or of one with its shadow, as a fine view is of each."""


def suppress(proposals: Proposals) -> Proposals:
    """Views and tiles overlap, and a part of a large object may have been found by itself."""
    areas, logits, outlined = boxes.area(proposals.xyxy), proposals.logit, proposals.outlined
    # A tile's outline has been seen at its own scale, so among those the larger is the whole.
    merit = np.where(proposals.refined, areas, logits + _LOGIT_PER_DOUBLED_AREA * np.log2(areas + 1))
    order = np.lexsort((-merit, ~proposals.refined, logits <= 0, ~outlined))
    ranked, areas, outlined = proposals.take(order), areas[order], outlined[order]
    lesser, greater, shared = boxes.overlapping_pairs(ranked.xyxy)
    same = shared > _SAME_IOU * (areas[lesser] + areas[greater] - shared)
    nested = shared > _PART_SHARE * np.minimum(areas[lesser], areas[greater])
    contested = (same | nested) & (outlined[lesser] | (areas[lesser] < _UNOUTLINED_WHOLE_TIMES * areas[greater]))
    kept, centres = np.ones(len(ranked), bool), boxes.centres(ranked.xyxy)
    for row, rival, is_same in zip(*(each[contested].tolist() for each in (lesser, greater, same)), strict=True):
        if kept[row] and kept[rival]:
            is_part = (outline := ranked.outline[rival]) is None or outline.covers(centres[row])
            kept[row] = not (is_same or is_part)
            if kept[row] and ranked.logit[row] > 0 and areas[row] > _WHOLE_TIMES * areas[rival]:
                kept[rival] = (outline := ranked.outline[row]) is None or not outline.covers(centres[rival])
    return ranked.take(kept)


def as_detections(proposals: Proposals, frame_size: Size, ignored: np.ndarray | None) -> Detections:
    """`ignored` is at the frame's size."""
    proposals = proposals.take(proposals.outlined)
    masks = [outline.paint(frame_size) for outline in proposals.outline]
    areas = np.array([np.count_nonzero(mask.pixels) for mask in masks], int)
    if ignored is not None:
        areas *= np.array([np.count_nonzero(mask.pixels[ignored[mask.place]]) for mask in masks], int) < areas / 2
    found = Detections(
        proposals.xyxy,
        proposals.logit,
        proposals.refined,
        proposals.velocity,
        proposals.velocity_sigma,
        object_array(masks),
        areas,
    )
    return found.take(areas > 0)
