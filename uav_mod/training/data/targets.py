"""What the networks should answer for a crop of a labelled scene."""

import cv2
import numpy as np

from uav_mod import boxes
from uav_mod.detection.instances import CELL_PX, LARGEST_PX
from uav_mod.training.data.samples import Sample
from uav_mod.training.data.scenes import IGNORED

WEIGHT_UNIT = 32
"""A stored weight of this much counts as 1."""
_USUAL_AREA_PX = 700
_SHORTEST_PX = 3
_SLOWEST_PX = 0.25
_CLEARLY_LARGE = 1.3
"""An object up to this many times the largest may be found or not."""
_SPREAD = 0.17
"""The deviation of an object's peak, in its sizes."""
_LEAST_SPREAD_CELLS = 0.45


def shrunk(values: np.ndarray, times: int) -> np.ndarray:
    return cv2.resize(values.astype(np.uint8), None, fx=1 / times, fy=1 / times, interpolation=cv2.INTER_AREA)


def mask_targets(ids: np.ndarray) -> Sample:
    """At half the size of `ids`. Small objects weigh more."""
    weight_of = np.clip(np.sqrt(_USUAL_AREA_PX / (np.bincount(ids.ravel(), minlength=256) + 1)), 0.7, 2.5)
    weight_of[0], weight_of[IGNORED] = 1, 0
    weight = cv2.LUT(cv2.dilate(ids, np.ones((3, 3), np.uint8)), (weight_of * WEIGHT_UNIT).astype(np.uint8))
    return {"target": shrunk(((ids > 0) & (ids != IGNORED)) * 255, 2), "weight": shrunk(weight, 2)}


def scout_targets(ids: np.ndarray, xyxy: np.ndarray, shifts: np.ndarray) -> Sample:
    """`xyxy` and `shifts` are by id, in the crop's pixels, and NaN where unknown. See detection/instances.py.

    `objects` holds the centres' heat, and the other channels' true values. `object_weights` has three channels: where
    the heat counts, where the box does, and where the shift does.
    """
    lengths, speeds = boxes.lengths(xyxy), np.hypot(*shifts.T)
    faint = (lengths < _SHORTEST_PX) | (speeds < _SLOWEST_PX)
    ids = cv2.LUT(ids, np.where(faint & (np.arange(256) > 0), IGNORED, np.arange(256)).astype(np.uint8))
    unclear = (lengths > LARGEST_PX) & (lengths < _CLEARLY_LARGE * LARGEST_PX)
    unclear[IGNORED] = True
    cells = ids.shape[0] // CELL_PX, ids.shape[1] // CELL_PX
    objects, weights = np.zeros((7, *cells), np.float32), np.zeros((3, *cells), np.float32)
    weights[0] = shrunk(cv2.dilate(cv2.LUT(ids, unclear * np.uint8(255)), np.ones((5, 5), np.uint8)), CELL_PX) == 0
    present = np.bincount(ids.ravel(), minlength=256) > 0
    present[[0, IGNORED]] = False
    for label in np.flatnonzero(present & (lengths <= LARGEST_PX)):
        _draw_object(objects, weights, xyxy[label] / CELL_PX, shifts[label])
    weights[0, objects[0] == 1] = 1
    return mask_targets(ids) | {"objects": objects.astype(np.float16), "object_weights": weights.astype(np.float16)}


def _draw_object(objects: np.ndarray, weights: np.ndarray, xyxy: np.ndarray, shift: np.ndarray) -> None:
    """`xyxy` is in cells. Where two objects' peaks meet, a cell describes the one that is higher there."""
    centre, size = boxes.centres(xyxy), np.maximum(boxes.sizes(xyxy), 0.25)
    spread = np.maximum(_SPREAD * size, _LEAST_SPREAD_CELLS)
    first = np.maximum(centre - 3 * spread, 0).astype(int)
    last = np.minimum(centre + 3 * spread + 1, objects.shape[:0:-1]).astype(int)
    if (last <= first).any():
        return
    across, down = (centre[axis] - np.arange(first[axis], last[axis]) - 0.5 for axis in (0, 1))
    heat = np.exp(-0.5 * ((across / spread[0]) ** 2 + (down[:, None] / spread[1]) ** 2))
    if ((centre >= 0) & (centre < objects.shape[:0:-1])).all():
        heat /= heat.max()
    place = np.s_[:, first[1] : last[1], first[0] : last[0]]
    own = heat > objects[place][0]
    knows_shift = np.isfinite(shift).all()
    channels = (heat, across / size[0], down[:, None] / size[1], *np.log(size), *np.arcsinh(np.nan_to_num(shift)))
    np.copyto(objects[place], np.broadcast_arrays(*channels), where=own)
    share = heat**2 / max(1.0, float((heat**2).sum()))
    np.copyto(weights[place][1:], [share, share * knows_shift], where=own)
