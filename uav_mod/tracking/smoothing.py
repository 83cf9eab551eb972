"""Steadies each object's mask over its last few detections, since one alone may lose a limb or take in a shadow."""

import cv2
import numpy as np

from uav_mod.tracking.table import TrackTable
from uav_mod.types import Mask, Size

_GAIN = 0.35
"""The share of the occupancy that each detection replaces."""
_INSIDE_LEVEL, _FORGOTTEN_LEVEL = 115, 25
"""Of 255. The first is under half, since a mask more often lacks a part than has one too many."""
_LEAST_AREA_PX = 100
"""A smaller object's place is too uncertain, against its size, to lay one mask on another."""
_MOST_PER_FRAME = 16
"""The largest go first. Each takes twice as long as all else that the tracker does for an object."""
_LONGEST_GAP_S = 0.25
_LEAST_KEPT_SHARE = 0.5
"""Of the detection's area. If less is left, the object has changed and its past is dropped."""


def smooth_masks(tracks: TrackTable, now_s: float, frame_size: Size) -> None:
    """Replaces the masks of named tracks that have just been detected."""
    rows = np.flatnonzero((tracks.detection >= 0) & (tracks.id > 0) & (tracks.area_px >= _LEAST_AREA_PX))
    rows = rows[np.argsort(-tracks.area_px[rows], kind="stable")[:_MOST_PER_FRAME]]
    recent = now_s - tracks.occupancy_s[rows] <= _LONGEST_GAP_S
    corners = tracks.centre[rows] + tracks.occupancy_offset[rows]
    for row, corner, is_recent in zip(rows.tolist(), corners.tolist(), recent.tolist(), strict=True):
        occupancy = newest = tracks.mask[row]
        if is_recent:
            blended = _blended(Mask.at(corner, tracks.occupancy[row]), newest)
            mask = _above(blended, _INSIDE_LEVEL).within(frame_size)
            if (area_px := np.count_nonzero(mask.pixels)) >= _LEAST_KEPT_SHARE * tracks.area_px[row]:
                tracks.mask[row], tracks.area_px[row], occupancy = mask, area_px, blended
        tracks.occupancy[row] = occupancy.pixels
        tracks.occupancy_offset[row] = occupancy.corner - tracks.centre[row]
    tracks.occupancy_s[rows] = now_s


def _blended(past: Mask, newest: Mask) -> Mask:
    """`past` and the result have every level from 0 to 255."""
    left, top = min(past.left, newest.left), min(past.top, newest.top)
    right, bottom = max(past.right, newest.right), max(past.bottom, newest.bottom)
    old, new = (
        cv2.copyMakeBorder(
            m.pixels, m.top - top, bottom - m.bottom, m.left - left, right - m.right, cv2.BORDER_CONSTANT
        )
        for m in (past, newest)
    )
    levels = cv2.addWeighted(old, 1 - _GAIN, new, _GAIN, 0)
    return Mask.tight(left, top, cv2.threshold(levels, _FORGOTTEN_LEVEL, 0, cv2.THRESH_TOZERO)[1])


def _above(occupancy: Mask, level: int) -> Mask:
    return Mask.tight(occupancy.left, occupancy.top, cv2.threshold(occupancy.pixels, level, 255, cv2.THRESH_BINARY)[1])
