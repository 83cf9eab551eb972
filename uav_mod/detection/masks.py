"""From a network's map of logits to objects' masks in the frame's own pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from uav_mod import boxes
from uav_mod.types import Mask, Proposals, Size, object_array

_UNKNOWN_SPEED_PX_S = 1e4
_CLEAR_LOGIT = 3.0
"""Logits are clipped here, so that interpolation puts an edge half way between two sure pixels."""
_MOST_BLOBS = 1000


@dataclass(frozen=True, eq=False)
class Outline:
    """One object in a map that may hold many. Its mask at full size is made only if it survives suppression."""

    logits: np.ndarray
    edge_logit: float
    labels: np.ndarray
    label: int
    cells: Sequence[int]
    """Its box in the map, xyxy."""
    origin: Sequence[float]
    step: Sequence[float]
    """The map's top left corner, and the size of its cells, in the frame."""

    def covers(self, point: Sequence[float]) -> bool:
        x, y = (int((point[axis] - self.origin[axis]) // self.step[axis]) for axis in (0, 1))
        return bool((self.labels[max(y - 1, 0) : max(y + 2, 0), max(x - 1, 0) : max(x + 2, 0)] == self.label).any())

    def is_cut(self, frame_size: Size) -> bool:
        """Whether it reaches an edge of its map that lies within the frame."""
        (x, y), (left, top, right, bottom), (height, width) = self.origin, self.cells, self.labels.shape
        return (
            (left == 0 and x > 0)
            or (top == 0 and y > 0)
            or (right == width and x + (width + 1) * self.step[0] < frame_size[0])
            or (bottom == height and y + (height + 1) * self.step[1] < frame_size[1])
        )

    def own_cells(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows and columns."""
        left, top, right, bottom = self.cells
        rows, columns = np.nonzero(self.labels[top:bottom, left:right] == self.label)
        return rows + top, columns + left

    def paint(self, frame_size: Size) -> Mask:
        (x, y), (across, down), (first_column, first_row, end_column, end_row) = self.origin, self.step, self.cells
        left, top = max(0, int(x + (first_column - 1) * across)), max(0, int(y + (first_row - 1) * down))
        right = min(frame_size[0], int(x + (end_column + 1) * across))
        bottom = min(frame_size[1], int(y + (end_row + 1) * down))
        if right <= left or bottom <= top:
            return Mask(0, 0, np.zeros((0, 0), np.uint8))
        first_column, first_row = max(first_column - 2, 0), max(first_row - 2, 0)
        around = np.s_[first_row : end_row + 2, first_column : end_column + 2]
        logits = np.maximum(self.logits[around], self.edge_logit - _CLEAR_LOGIT) - self.edge_logit
        labels = self.labels[around]
        # A neighbour's cell counts as much against this object as it does for the neighbour.
        np.minimum(logits, _CLEAR_LOGIT, out=logits)
        np.negative(logits, out=logits, where=(labels != self.label) & (labels != 0))
        shift_x, shift_y = (left + 0.5 - x) / across - 0.5 - first_column, (top + 0.5 - y) / down - 0.5 - first_row
        matrix = np.array([[1 / across, 0, shift_x], [0, 1 / down, shift_y]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        pixels = cv2.warpAffine(logits, matrix, (right - left, bottom - top), None, flags, cv2.BORDER_REPLICATE)
        return Mask.tight(left, top, cv2.inRange(pixels, 1e-9, np.inf))


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells of a stack of maps, (N, H, W), that lie above a logit, and which object each belongs to."""

    labels: np.ndarray
    """(N, H, W), from 1."""
    maps: np.ndarray
    rows: np.ndarray
    columns: np.ndarray

    @classmethod
    def connected(cls, logits: np.ndarray, edge_logit: float) -> "Cells":
        count, height, width = logits.shape
        # An empty row keeps each map's blobs from the next one's.
        column = np.zeros((count, height + 1, width), bool)
        np.greater(logits, edge_logit, out=column[:, :height])
        labels = cv2.connectedComponents(column.view(np.uint8).reshape(-1, width))[1].reshape(column.shape)
        return cls(labels[:, :height], *np.unravel_index(np.flatnonzero(column), column.shape))

    @property
    def places(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.maps, self.rows, self.columns


@dataclass(frozen=True, eq=False)
class Blobs:
    """Cells, grouped by their labels."""

    cells: Cells
    order: np.ndarray
    starts: np.ndarray
    """Where each blob's cells begin in `order`."""
    counts: np.ndarray

    @classmethod
    def of(cls, cells: Cells) -> "Blobs":
        labels = cells.labels[cells.places]
        order = np.argsort(labels, kind="stable")
        counts = np.bincount(labels)
        counts = counts[counts > 0]
        return cls(cells, order, counts.cumsum() - counts, counts)

    def first(self, values: np.ndarray) -> np.ndarray:
        """Of each blob, from a value for each cell. So are `most` and `mean`."""
        return values[self.order[self.starts]]

    def most(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values[self.order], self.starts)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return (np.add.reduceat(values[self.order], self.starts).T / self.counts).T

    def xyxy(self) -> np.ndarray:
        """In cells."""
        rows, columns = self.cells.rows, self.cells.columns
        return self.most(np.column_stack([-columns, -rows, columns + 1, rows + 1])) * (-1, -1, 1, 1)

    def proposals(self, logits: np.ndarray, edge_logit: float, origins: np.ndarray, steps: np.ndarray) -> Proposals:
        """`origins` and `steps` place each map in the frame. A blob's logit is between its cells' mean and peak."""
        cells, xyxy = self.cells, self.xyxy()
        own, maps, labels = logits[cells.places], self.first(cells.maps), self.first(cells.labels[cells.places])
        sources = list(zip(logits, cells.labels, origins.tolist(), steps.tolist(), strict=True))
        outlines = [
            Outline(sources[number][0], edge_logit, sources[number][1], label, box, *sources[number][2:])
            for number, label, box in zip(maps.tolist(), labels.tolist(), xyxy.tolist(), strict=True)
        ]
        in_frame = boxes.placed(xyxy, origins[maps], steps[maps])
        return as_proposals(in_frame, (self.mean(own) + self.most(own)) / 2, steps[maps, 0] / 2, outlines)


def find_blobs(logits: np.ndarray, origin: Sequence[float], step: Sequence[float], edge_logit: float = 0) -> Proposals:
    """The connected regions of one map."""
    blobs = Blobs.of(Cells.connected(logits[None], edge_logit))
    return strongest(blobs.proposals(logits[None], edge_logit, np.array([origin], float), np.array([step], float)))


def strongest(proposals: Proposals) -> Proposals:
    """A ruined frame must not take long."""
    return proposals if len(proposals) <= _MOST_BLOBS else proposals.take(np.argsort(-proposals.logit)[:_MOST_BLOBS])


def as_proposals(
    xyxy: np.ndarray, logit: np.ndarray, step: np.ndarray, outlines: Sequence[Outline] | None = None
) -> Proposals:
    """Not refined, and of unknown velocity. Without `outlines` they are only places to look at."""
    count = len(xyxy)
    velocity, sigma = np.zeros((count, 2)), np.full(count, _UNKNOWN_SPEED_PX_S)
    column = np.full(count, None) if outlines is None else object_array(outlines)
    return Proposals(xyxy, logit, np.zeros(count, bool), velocity, sigma, step, column)
