"""Overlap of boxes. Each is a row of left, top, right and bottom (xyxy)."""

import numpy as np


def area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sizes(boxes: np.ndarray) -> np.ndarray:
    """Width and height."""
    return boxes[..., 2:] - boxes[..., :2]


def lengths(boxes: np.ndarray) -> np.ndarray:
    """The longer side."""
    return sizes(boxes).max(axis=-1)


def around(centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], axis=-1)


def placed(boxes: np.ndarray, corners: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """From the pixels of crops to the frame's. Each box has its crop's corner and steps, (N, 2)."""
    return (boxes.reshape(-1, 2, 2) * steps[:, None] + corners[:, None]).reshape(-1, 4)


def intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The area that each of (N, 4) shares with each of (M, 4), as (N, M)."""
    left, top, right, bottom = first.T[:, :, None]
    other_left, other_top, other_right, other_bottom = second.T[:, None]
    across = np.maximum(np.minimum(right, other_right) - np.maximum(left, other_left), 0)
    down = np.maximum(np.minimum(bottom, other_bottom) - np.maximum(top, other_top), 0)
    return across * down


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union, (N, M). It is 0 between two empty boxes."""
    shared = intersection(first, second)
    return shared / np.maximum(area(first)[:, None] + area(second) - shared, 1e-12)


def nested(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(N, M): whether most of the smaller box lies in the other."""
    return intersection(first, second) > np.minimum(area(first)[:, None], area(second)) / 2


def overlapping_pairs(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair that overlaps, once, in the order of its later row: that row, the earlier one, and the area shared."""
    left, top, right, bottom = boxes.T
    apart = (left[:, None] >= right) | (top[:, None] >= bottom)
    later, earlier = np.nonzero(~(apart | apart.T))
    later, earlier = later[later > earlier], earlier[later > earlier]
    first, second = boxes[later], boxes[earlier]
    return later, earlier, (np.minimum(first, second)[:, 2:] - np.maximum(first, second)[:, :2]).prod(axis=1)
