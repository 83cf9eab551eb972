"""From proposals to detections: non-maximum suppression, then a mask in the frame's own pixels for each."""

import numpy as np

from uav_mod import boxes
from uav_mod.types import Detections, Proposals, Size, object_array


def suppress(proposals: Proposals) -> Proposals:
    """Tiles overlap, and a part of a large object may have had a tile of its own."""
    xyxy = proposals.xyxy
    shared, areas = boxes.intersection(xyxy, xyxy), boxes.area(xyxy)
    priority = areas * (np.where(proposals.refined, 1.6, 1) * np.where(proposals.logit > 0, 1, 0.02))
    rank, kept = np.argsort(np.argsort(-priority, kind="stable")), np.ones(len(xyxy), bool)
    lesser, greater = np.nonzero((shared > 0.5 * np.minimum(areas[:, None], areas)) & (rank[:, None] > rank))
    for small, large in sorted(zip(lesser.tolist(), greater.tolist(), strict=True), key=lambda pair: rank[pair[0]]):
        alike = shared[small, large] > 0.45 * max(areas[small], areas[large])
        if kept[large] and (alike or proposals.outline[large].covers(boxes.centres(xyxy[small]))):
            kept[small] = False
    return proposals.take(kept)


def paint(proposals: Proposals, frame_size: Size, ignored: np.ndarray | None) -> Detections:
    """`ignored` is at the frame's size."""
    masks = [outline.paint(frame_size) for outline in proposals.outline]
    areas = np.array([np.count_nonzero(mask.pixels) for mask in masks], int)
    if ignored is not None:
        areas *= np.array([np.count_nonzero(mask.pixels[ignored[mask.place]]) for mask in masks], int) < areas / 2
    return Detections(
        proposals.xyxy,
        proposals.logit,
        proposals.refined,
        proposals.velocity,
        proposals.velocity_sigma,
        object_array(masks),
        areas,
    )
