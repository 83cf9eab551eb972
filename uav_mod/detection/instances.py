"""Reads the scout's `objects` output, as CenterNet's is read: an object is a peak, with its box and its velocity.

For each cell of 4x4 pixels the channels are: the logit that an object's centre is there; the way to that centre, in
the object's widths and heights; the logarithms of those, in cells; and the inverse sinh of its shift in a frame gap.
"""

import cv2
import numpy as np

from uav_mod import boxes
from uav_mod.detection.crops import Crops
from uav_mod.detection.masks import LogitMap, edge_logits
from uav_mod.types import Proposals, object_array

CELL_PX = 4
LARGEST_PX = 88
"""In a view's own pixels. The scout leaves a longer object to a coarser view."""
_FLOOR_LOGIT = -2.2
_EDGE_LOGIT = -0.3
_LOGIT_GAIN, _LOGIT_OFFSET = 2.0, 0.9
"""A focal loss leaves peaks timid. These bring them to the scale of the other networks' logits."""
_SHIFT_SIGMA_PX, _SHIFT_SIGMA_SHARE = 0.4, 0.3
_MOST_PEAKS = 1000
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def read_instances(logits: np.ndarray, objects: np.ndarray, crops: Crops, gap_s: float) -> Proposals:
    heat = np.ascontiguousarray(objects[:, 0])
    highest = cv2.dilate(heat.reshape(-1, heat.shape[2]), _NEIGHBOURS).reshape(heat.shape)
    peaks = np.flatnonzero(heat >= np.maximum(highest, _FLOOR_LOGIT))
    crop, row, column = np.unravel_index(peaks[np.argsort(-heat.ravel()[peaks])[:_MOST_PEAKS]], heat.shape)
    values, steps = objects[crop, :, row, column].astype(float).clip(-8, 8), crops.steps[crop]
    sizes = CELL_PX * np.exp(values[:, 3:5])
    centres = CELL_PX * (np.column_stack([column, row]) + 0.5) + values[:, 1:3] * sizes
    shifts = np.sinh(values[:, 5:7])
    maps = [
        LogitMap(each, tuple(corner), tuple(step))
        for each, corner, step in zip(
            edge_logits(logits[:, 0], _EDGE_LOGIT), crops.corners.tolist(), (2 * crops.steps).tolist(), strict=True
        )
    ]
    return Proposals(
        xyxy=boxes.around(crops.corners[crop] + centres * steps, sizes * steps),
        logit=_LOGIT_GAIN * (values[:, 0] + _LOGIT_OFFSET),
        refined=np.zeros(len(crop), bool),
        velocity=shifts * steps / gap_s,
        velocity_sigma=(_SHIFT_SIGMA_PX + _SHIFT_SIGMA_SHARE * np.hypot(*shifts.T)) * steps[:, 0] / gap_s,
        step=steps[:, 0],
        logit_map=object_array(maps)[crop],
    )
