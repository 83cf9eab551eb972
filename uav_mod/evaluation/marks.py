"""What is marked on one frame, by the labels or by a detector."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from uav_mod.results import Result

NO_ID = -1

Size = tuple[int, int]
"""Width and height, in pixels."""


@dataclass(frozen=True, eq=False, init=False)
class Marks:
    boxes: np.ndarray
    """(n, 4): left, top, width and height, from the frame's corner."""
    ids: np.ndarray
    """(n,). With a negative one there is no IDF1."""
    ignored: np.ndarray
    """(n,), for labels: such a box need not be found, and a detection on it is not false."""
    mask: np.ndarray | None
    """Nonzero where something moves. With None there are no pixel figures."""
    void: np.ndarray | None
    """For labels: true on the pixels that are not scored. A detection that lies mostly on them is not false."""
    regions: np.ndarray
    """(m, 4), for labels: nor is one that lies mostly within these boxes, taken together."""

    def __init__(
        self,
        boxes: ArrayLike = (),
        ids: ArrayLike | None = None,
        ignored: ArrayLike | None = None,
        mask: np.ndarray | None = None,
        void: np.ndarray | None = None,
        regions: ArrayLike = (),
    ) -> None:
        table = np.asarray(boxes, dtype=float).reshape(-1, 4)
        self.__dict__.update(
            boxes=table,
            ids=np.broadcast_to(np.asarray(NO_ID if ids is None else ids, dtype=np.int64), len(table)),
            ignored=np.broadcast_to(np.asarray(False if ignored is None else ignored, dtype=bool), len(table)),
            mask=mask,
            void=void,
            regions=np.asarray(regions, dtype=float).reshape(-1, 4),
        )

    @classmethod
    def from_result(cls, result: Result) -> "Marks":
        return cls([each.box for each in result.objects], [each.track_id for each in result.objects], mask=result.mask)

    @classmethod
    def from_mask(cls, mask: np.ndarray, void: np.ndarray | None = None) -> "Marks":
        """Each connected region is an object, as in the paper."""
        moving = (mask != 0).view(np.uint8)
        left, top, width, height = cv2.boundingRect(moving)
        if not width:
            return cls(mask=mask, void=void)
        _, _, regions, _ = cv2.connectedComponentsWithStats(moving[top : top + height, left : left + width])
        return cls(regions[1:, :4] + (left, top, 0, 0), mask=mask, void=void)

    @classmethod
    def from_instances(cls, ids: np.ndarray, void: np.ndarray | None = None) -> "Marks":
        """Each value but 0 is an object, however many pieces it is in."""
        rows, columns = np.nonzero(ids)
        order = np.argsort(ids[rows, columns])
        points = np.column_stack([columns, rows])[order]
        values, starts = np.unique(ids[rows, columns][order], return_index=True)
        low, high = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts) + 1
        return cls(np.hstack([low, high - low]), values, mask=ids != 0, void=void)

    def resized(self, drawn_at: Size, size: Size) -> "Marks":
        def stretched(mask: np.ndarray | None) -> np.ndarray | None:
            if mask is None:
                return None
            return cv2.resize((mask != 0).view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT) != 0

        scale = np.tile(np.divide(size, drawn_at), 2)
        boxes, regions = self.boxes * scale, self.regions * scale
        return replace(self, boxes=boxes, regions=regions, mask=stretched(self.mask), void=stretched(self.void))
