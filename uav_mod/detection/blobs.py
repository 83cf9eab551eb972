"""From a map of logits to separate objects in the frame's own pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from uav_mod.types import Mask, Proposals, Size, object_array

UNKNOWN_SPEED_PX_S = 1e4


@dataclass(frozen=True, eq=False)
class LogitMap:
    logits: np.ndarray
    labels: np.ndarray
    origin: tuple[float, float]
    step: tuple[float, float]
    """The map's top left corner, and the size of its pixels, in the frame."""


@dataclass(frozen=True, eq=False)
class Blob:
    source: LogitMap
    label: int
    cells: tuple[slice, slice]
    xyxy: tuple[float, float, float, float]
    logit: float

    def own_cells(self) -> np.ndarray:
        return self.source.labels[self.cells] == self.label

    def covers(self, point: np.ndarray) -> bool:
        x, y = np.maximum((point - self.source.origin) / self.source.step, 1).astype(int)
        return bool((self.source.labels[y - 1 : y + 2, x - 1 : x + 2] == self.label).any())

    def paint(self, frame_size: Size) -> Mask:
        source, (rows, columns) = self.source, self.cells
        rows, columns = (slice(max(0, cells.start - 1), cells.stop + 1) for cells in (rows, columns))
        labels, logits = source.labels[rows, columns], np.minimum(np.maximum(source.logits[rows, columns], -3), 3)
        logits[(labels != self.label) & (labels > 0)] = -3
        (x, y), (across, down) = source.origin, source.step
        left, top = max(0, int(self.xyxy[0] - across / 2)), max(0, int(self.xyxy[1] - down / 2))
        right, bottom = min(frame_size[0], int(self.xyxy[2] + across)), min(frame_size[1], int(self.xyxy[3] + down))
        matrix = np.array(
            [
                [across, 0, x + (columns.start + 0.5) * across - 0.5 - left],
                [0, down, y + (rows.start + 0.5) * down - 0.5 - top],
            ]
        )
        size = (max(1, right - left), max(1, bottom - top))
        mask = cv2.inRange(cv2.warpAffine(logits, matrix, size, borderMode=cv2.BORDER_REPLICATE), 1e-9, 9)
        x, y, width, height = cv2.boundingRect(mask)
        return Mask(left + int(x), top + int(y), mask[int(y) : int(y) + height, int(x) : int(x) + width])


def find_blobs(
    logits: np.ndarray, origin: tuple[float, float], step: tuple[float, float], *, floor: float = 0.0, most: int = 500
) -> list[Blob]:
    """The blobs above `floor`, or the largest of them. The logit of each lies between its mean and its peak."""
    labels, boxes = _components((logits > floor).view(np.uint8))
    source = LogitMap(logits - np.float32(floor / 2) if floor else logits, labels, origin, step)
    (x, y), (across, down), blobs = origin, step, []
    for label, left, top, width, height in sorted(boxes, key=lambda box: -box[3] * box[4])[:most]:
        cells = (slice(top, top + height), slice(left, left + width))
        own = logits[cells][labels[cells] == label]
        xyxy = (x + left * across, y + top * down, x + (left + width) * across, y + (top + height) * down)
        blobs.append(Blob(source, label, cells, xyxy, float(own.sum() / len(own) + own.max()) / 2))
    return blobs


def _components(mask: np.ndarray) -> tuple[np.ndarray, list[tuple[int, ...]]]:
    """The labels, and each blob's label and box. On a sparse mask this is far quicker than OpenCV's statistics."""
    labels: np.ndarray = cv2.connectedComponents(mask)[1]
    contours, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    outer = (contour for number, contour in enumerate(contours) if nesting[0, number, 3] < 0)
    return labels, [(labels.item(int(each.item(1)), int(each.item(0))), *cv2.boundingRect(each)) for each in outer]


def as_proposals(blobs: Sequence[Blob]) -> Proposals:
    return Proposals(
        xyxy=np.array([blob.xyxy for blob in blobs], float).reshape(-1, 4),
        logit=np.array([blob.logit for blob in blobs], float),
        refined=np.zeros(len(blobs), bool),
        velocity=np.zeros((len(blobs), 2)),
        velocity_sigma=np.full(len(blobs), UNKNOWN_SPEED_PX_S),
        outline=object_array(blobs),
    )
