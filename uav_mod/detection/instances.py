"""Reads the scout's answer. An object is a blob of its mask, and a blob that holds several centres is split among them.

The centres are in the `objects` output, as in CenterNet. For each cell of 4x4 pixels its channels are: the logit that
an object's centre is there; the way to that centre, in the object's widths and heights; the logarithms of those, in
cells; and the inverse sinh of its shift in a frame gap.
"""

from dataclasses import replace

import cv2
import numpy as np

from uav_mod import boxes
from uav_mod.detection.crops import Crops
from uav_mod.detection.masks import Blobs, Cells, as_proposals, strongest
from uav_mod.types import Proposals

CELL_PX = 4
LARGEST_PX = 88
"""In a view's own pixels. The scout marks no centre on a longer object."""
_CORE_LOGIT, _EDGE_LOGIT = 0.3, -0.8
"""Blobs are told apart at the first, and drawn out to the second."""
_FAINT_CENTRE_LOGIT = -1.9
_SPLITTING_CENTRE_LOGIT = -0.8
_CENTRE_GAIN, _CENTRE_OFFSET_LOGIT = 2.0, 0.9
"""A focal loss leaves centres timid. These bring them to the scale of the masks' logits."""
_CENTRE_SHARE = 0.5
_SHIFT_SIGMA_PX, _SHIFT_SIGMA_SHARE = 0.4, 0.3
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def read_instances(logits: np.ndarray, objects: np.ndarray, crops: Crops, gap_s: float) -> Proposals:
    """`logits` is (N, H/2, W/2). A centre that has no blob is kept too, with no outline, as a place to look at."""
    cells = Cells.connected(logits, _CORE_LOGIT)
    maps, heat, xyxy = _centres(objects)
    columns, rows = (
        np.minimum(np.maximum(boxes.centres(xyxy) // 2, 0), np.subtract(logits.shape[:0:-1], 1)).astype(int).T
    )
    owners = cells.labels[maps, rows, columns]
    sure = (heat > _SPLITTING_CENTRE_LOGIT) & (owners > 0)
    _split(cells, owners[sure], xyxy[sure] / 2)
    found = _described(Blobs.of(cells), logits, objects, crops, gap_s)
    bare = owners == 0
    corners, steps = crops.corners[maps[bare]], crops.steps[maps[bare]]
    faint = as_proposals(
        boxes.placed(xyxy[bare], corners, steps), np.minimum(_as_mask_logit(heat[bare]), 0), steps[:, 0]
    )
    return strongest(found.joined(faint))


def _centres(objects: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Highest first: each peak's crop, its logit, and its box in the crop's pixels."""
    heat = np.ascontiguousarray(objects[:, 0])
    highest = cv2.dilate(heat.reshape(-1, heat.shape[2]), _NEIGHBOURS).reshape(heat.shape)
    peaks = np.flatnonzero(heat >= np.maximum(highest, _FAINT_CENTRE_LOGIT))
    maps, rows, columns = np.unravel_index(peaks[np.argsort(-heat.ravel()[peaks])], heat.shape)
    values = objects[maps, :5, rows, columns].astype(float)
    sizes = CELL_PX * np.exp(np.minimum(values[:, 3:], 6))
    centres = CELL_PX * (np.column_stack([columns, rows]) + 0.5) + values[:, 1:3] * sizes
    return maps, values[:, 0], boxes.around(centres, sizes)


def _split(cells: Cells, owners: np.ndarray, xyxy: np.ndarray) -> None:
    """Relabels each blob that `owners` names twice. A cell goes to the box, in cells, that it lies deepest in."""
    shared_labels = np.flatnonzero(np.bincount(owners) > 1)
    if not len(shared_labels):
        return
    labels = cells.labels[cells.places]
    next_label = labels.max() + 1
    for label in shared_labels.tolist():
        rivals = xyxy[owners == label]
        # Two centres whose boxes are nested are one object's.
        rivals = rivals[boxes.nested(rivals, rivals).argmax(axis=1) == np.arange(len(rivals))]
        own = np.flatnonzero(labels == label)
        points = np.column_stack([cells.columns[own], cells.rows[own]]) + 0.5
        depths = (((points[:, None] - boxes.centres(rivals)) / boxes.sizes(rivals)) ** 2).sum(axis=2)
        labels[own], next_label = next_label + depths.argmin(axis=1), next_label + len(rivals)
    cells.labels[cells.places] = labels


def _described(blobs: Blobs, logits: np.ndarray, objects: np.ndarray, crops: Crops, gap_s: float) -> Proposals:
    found, cells = blobs.proposals(logits, _EDGE_LOGIT, crops.corners, 2 * crops.steps), blobs.cells
    values = objects[cells.maps, :, cells.rows // 2, cells.columns // 2]
    # The shift is learnt near the centre.
    weights, steps = np.exp(np.clip(2 * values[:, :1], -20, 10)), crops.steps[blobs.first(cells.maps)]
    shifts = np.sinh(np.clip(blobs.mean(weights * values[:, 5:]) / blobs.mean(weights), -6, 6))
    share = _CENTRE_SHARE * (boxes.lengths(found.xyxy) < LARGEST_PX * found.step)
    return replace(
        found,
        logit=share * _as_mask_logit(blobs.most(values[:, 0])) + (1 - share) * found.logit,
        velocity=shifts * steps / gap_s,
        velocity_sigma=(_SHIFT_SIGMA_PX + _SHIFT_SIGMA_SHARE * np.hypot(*shifts.T)) * found.step / gap_s,
    )


def _as_mask_logit(heat: np.ndarray) -> np.ndarray:
    return _CENTRE_GAIN * (heat + _CENTRE_OFFSET_LOGIT)
