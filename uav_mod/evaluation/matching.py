"""Which detection is which labelled object: by box within a frame, and by id across a clip."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from uav_mod.boxes import area, intersection, iou
from uav_mod.errors import InputError
from uav_mod.evaluation.marks import Marks

HIT_IOU = 0.5
LOOSE_IOU = 0.2
IGNORE_IOU = 0.1
INSIDE_SHARE = 0.5
MAX_BOXES_PER_FRAME = 4000


class Matches(NamedTuple):
    """Indices into the true and the found boxes. `true_hits` and `found_hits` pair up."""

    true_hits: np.ndarray
    found_hits: np.ndarray
    missed: np.ndarray
    false: np.ndarray
    loose_hits: int
    loosely_found: np.ndarray


def match_boxes(truth: Marks, found: Marks, hit_iou: float = HIT_IOU) -> Matches:
    """The largest one-to-one set of pairs that overlap by more than `hit_iou`."""
    if (count := max(len(truth.boxes) + len(truth.regions), len(found.boxes))) > MAX_BOXES_PER_FRAME:
        raise InputError(f"a frame has {count} objects, and at most {MAX_BOXES_PER_FRAME} can be scored")
    movers = np.flatnonzero(~truth.ignored)
    overlap = iou(_xyxy(truth.boxes[movers]), _xyxy(found.boxes))
    close, loose = overlap > hit_iou, overlap > LOOSE_IOU
    rows, columns = linear_sum_assignment(close, maximize=True)
    rows, columns = rows[close[rows, columns]], columns[close[rows, columns]]
    unpaired = np.delete(np.arange(len(found.boxes)), columns)
    false = unpaired[~_is_excused(found.boxes[unpaired], truth)]
    loose_hits = int(loose.any(axis=1).sum())
    return Matches(movers[rows], columns, np.delete(movers, rows), false, loose_hits, np.flatnonzero(loose.any(axis=0)))


def _is_excused(boxes: np.ndarray, truth: Marks) -> np.ndarray:
    """Whether each lies on something that the labels do not score."""
    corners, ignored = _xyxy(boxes), _xyxy(truth.boxes[truth.ignored])
    inside = intersection(corners, ignored) > INSIDE_SHARE * area(corners)[:, None]
    excused = (inside | (iou(corners, ignored) > IGNORE_IOU)).any(axis=1) | is_in_regions(boxes, truth.regions)
    if truth.void is not None:
        for place, (left, top, right, bottom) in enumerate(np.rint(corners.clip(0, 1e6)).astype(int)):
            patch = truth.void[top:bottom, left:right]
            excused[place] |= np.count_nonzero(patch) > INSIDE_SHARE * patch.size
    return excused


def is_in_regions(boxes: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Whether at least half of each box lies in the union of the regions."""
    if not len(regions):
        return np.zeros(len(boxes), bool)
    # The regions' edges part the frame into cells, each of which is covered wholly or not at all.
    corners, limits = _xyxy(boxes), _xyxy(regions)
    xs, ys = np.unique(limits[:, ::2]), np.unique(limits[:, 1::2])
    covered = np.zeros((len(ys) - 1, len(xs) - 1))
    for left, top, right, bottom in limits:
        covered[slice(*ys.searchsorted((top, bottom))), slice(*xs.searchsorted((left, right)))] = 1
    widths = np.diff(np.clip(xs, corners[:, 0:1], corners[:, 2:3]))
    heights = np.diff(np.clip(ys, corners[:, 1:2], corners[:, 3:4]))
    return (heights @ covered * widths).sum(axis=1) >= np.maximum(INSIDE_SHARE * area(corners), 1e-9)


def _xyxy(boxes: np.ndarray) -> np.ndarray:
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def hits_with_kept_id(hits_by_ids: Counter[tuple[int, int]]) -> int:
    """The hits that remain when each true id may have only one found id, and the reverse."""
    if not hits_by_ids:
        return 0
    rows, columns = (np.unique(ids, return_inverse=True)[1] for ids in np.array(list(hits_by_ids)).T)
    # Sparse, as a long flight has thousands of ids. The solver must match every row, so each gets a spare column;
    # and it takes zero for no edge, so every weight is one too large.
    spare = np.arange(rows.max() + 1)
    weights = np.r_[list(hits_by_ids.values()), np.zeros(len(spare))] + 1
    edges = np.r_[rows, spare].astype(np.int32), np.r_[columns, spare + columns.max() + 1].astype(np.int32)
    graph = csr_matrix((weights, edges))
    return int(graph[min_weight_full_bipartite_matching(graph, maximize=True)].sum()) - len(spare)
