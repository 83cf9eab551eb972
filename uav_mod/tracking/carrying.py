"""Moves an object's mask with its track through the frames in which the detector does not look for it."""

import numpy as np

from uav_mod import boxes
from uav_mod.tracking.table import TrackTable
from uav_mod.types import Mask, Size

_LONGEST_MERGED_S = 0.35


def carry_merged(tracks: TrackTable, believed_xyxy: np.ndarray, now_s: float, last_s: float) -> None:
    """A look that has joined an object with its neighbour, or broken it up, has not missed it."""
    lost = tracks.established & (tracks.looked_s == now_s) & (tracks.seen_s == last_s) & ~tracks.stopped
    rows = np.flatnonzero(lost & (now_s - tracks.detected_s <= _LONGEST_MERGED_S))
    if len(rows):
        rows = rows[boxes.nested(tracks.xyxy[rows], believed_xyxy).any(axis=1)]
        tracks.seen_s[rows], tracks.look_s[rows] = now_s, 0


def carry_masks(tracks: TrackTable, now_s: float, frame_size: Size) -> None:
    """A mask that has left the frame altogether ends its object's report."""
    reported = tracks.reported_s == now_s
    fresh, rows = np.flatnonzero(reported & (tracks.look_s > 0)), np.flatnonzero(reported & (tracks.look_s == 0))
    tracks.mask_offset[fresh] = [mask.corner for mask in tracks.mask[fresh]] - tracks.centre[fresh]
    corners = tracks.centre[rows] + tracks.mask_offset[rows]
    for row, corner in zip(rows.tolist(), corners.tolist(), strict=True):
        moved = Mask.at(corner, tracks.mask[row].pixels)
        tracks.mask[row] = mask = moved.within(frame_size)
        if mask is not moved:
            tracks.mask_offset[row] += mask.corner - moved.corner
            tracks.area_px[row] = np.count_nonzero(mask.pixels)
            tracks.reported_s[row] = now_s if tracks.area_px[row] else -np.inf
