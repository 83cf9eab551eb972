"""Moves an object's mask with its track through the frames in which the detector does not look for it."""

import numpy as np

from uav_mod.tracking.table import TrackTable
from uav_mod.types import Mask, Size


def carry_masks(tracks: TrackTable, now_s: float, frame_size: Size) -> None:
    """A mask that has left the frame altogether ends its object's report."""
    reported = tracks.reported_s == now_s
    fresh, rows = np.flatnonzero(reported & (tracks.look_s > 0)), np.flatnonzero(reported & (tracks.look_s == 0))
    tracks.mask_offset[fresh] = [complex(mask.left, mask.top) for mask in tracks.mask[fresh]] - tracks.centre[fresh]
    corners = np.round(tracks.centre[rows] + tracks.mask_offset[rows])
    for row, corner in zip(rows.tolist(), corners.tolist(), strict=True):
        pixels = tracks.mask[row].pixels
        tracks.mask[row] = mask = Mask(int(corner.real), int(corner.imag), pixels).within(frame_size)
        if mask.pixels is not pixels:
            tracks.mask_offset[row] += complex(mask.left, mask.top) - corner
            tracks.area_px[row] = np.count_nonzero(mask.pixels)
            tracks.reported_s[row] = now_s if tracks.area_px[row] else -np.inf
