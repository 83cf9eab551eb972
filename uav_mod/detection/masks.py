"""From a network's map of logits to objects' masks in the frame's own pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from uav_mod import boxes
from uav_mod.types import Mask, Proposals, Size, object_array

_UNKNOWN_SPEED_PX_S = 1e4
_MOST_BLOBS = 500
_CLEAR_LOGIT = 3.0
"""Logits are clipped here, so that interpolation puts an edge half way between two sure pixels."""
_LEAST_FILL = 0.45
"""A mask whose own box is a smaller share of its object's has missed most of it."""


@dataclass(frozen=True, eq=False)
class LogitMap:
    logits: np.ndarray
    origin: tuple[float, float]
    step: tuple[float, float]
    """The map's top left corner, and the size of its pixels, in the frame."""

    def covers(self, point: np.ndarray) -> bool:
        x, y = np.floor((point - self.origin) / self.step).astype(int)
        return bool((self.logits[max(y - 1, 0) : max(y + 2, 0), max(x - 1, 0) : max(x + 2, 0)] > 0).any())

    def cells(self, corner: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of its objects, in a larger map of the same step that starts at `corner`."""
        rows, columns = np.nonzero(self.logits > 0)
        left, top = np.rint(np.subtract(self.origin, corner) / self.step).astype(int)
        return rows + top, columns + left

    def sampled(self, left: int, top: int, size: Size) -> np.ndarray:
        """At these pixels of the frame."""
        (x, y), (across, down) = self.origin, self.step
        matrix = np.array(
            [[1 / across, 0, (left + 0.5 - x) / across - 0.5], [0, 1 / down, (top + 0.5 - y) / down - 0.5]]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self.logits, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def edge_logits(logits: np.ndarray, edge_logit: float) -> np.ndarray:
    """For a `LogitMap`, whose objects end at zero."""
    return np.clip(logits - np.float32(edge_logit), -_CLEAR_LOGIT, _CLEAR_LOGIT)


def alone(logits: np.ndarray, own: np.ndarray, edge_logit: float) -> np.ndarray:
    """The `edge_logits`, without any object but the one that is `own`."""
    logits = edge_logits(logits, edge_logit)
    logits[~own & (logits > 0)] = -_CLEAR_LOGIT
    return logits


def components(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The labels, and a row for each blob: its label and xyxy. On a sparse mask this beats OpenCV's statistics."""
    labels: np.ndarray = cv2.connectedComponents(mask.view(np.uint8))[1]
    contours, nesting = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    outer = (contour for number, contour in enumerate(contours) if nesting[0, number, 3] < 0)
    blobs = np.array([(labels[each.item(1), each.item(0)], *cv2.boundingRect(each)) for each in outer], int).reshape(
        -1, 5
    )
    blobs[:, 3:] += blobs[:, 1:3]
    return labels, blobs


def blob_logit(logits: np.ndarray) -> float:
    """Between the mean and the peak of its pixels'."""
    return float(logits.sum() / len(logits) + logits.max()) / 2


def find_blobs(
    logits: np.ndarray, origin: tuple[float, float], step: tuple[float, float], floor: float = 0
) -> Proposals:
    """The connected regions above `floor`, or the largest of them."""
    labels, blobs = components(logits > floor)
    blobs = blobs[np.argsort(-boxes.area(blobs[:, 1:]), kind="stable")[:_MOST_BLOBS]]
    scores, maps = [], []
    for label, left, top, right, bottom in blobs.tolist():
        left, top = max(left - 1, 0), max(top - 1, 0)
        cells = np.s_[top : bottom + 1, left : right + 1]
        own, corner = labels[cells] == label, (origin[0] + left * step[0], origin[1] + top * step[1])
        scores.append(blob_logit(logits[cells][own]))
        maps.append(LogitMap(alone(logits[cells], own, floor), corner, step))
    xyxy = blobs[:, 1:] * np.tile(step, 2).astype(float) + np.tile(origin, 2)
    return as_proposals(xyxy, np.array(scores), np.full(len(maps), step[0] / 2), maps)


def as_proposals(xyxy: np.ndarray, logit: np.ndarray, step: np.ndarray, maps: Sequence[LogitMap | None]) -> Proposals:
    """Not refined, and of unknown velocity."""
    count = len(xyxy)
    velocity, sigma = np.zeros((count, 2)), np.full(count, _UNKNOWN_SPEED_PX_S)
    return Proposals(xyxy, logit, np.zeros(count, bool), velocity, sigma, step, object_array(maps))


def paint(logit_map: LogitMap, bounds: list[int], rivals: np.ndarray | None = None) -> Mask:
    """The map's object within `bounds`, which are xyxy. `rivals` are the boxes of others that reach into them."""
    left, top, right, bottom = bounds
    size = (right - left, bottom - top)
    pixels = cv2.inRange(logit_map.sampled(left, top, size), 1e-9, np.inf)
    x, y, width, height = cv2.boundingRect(pixels)
    if width * height < _LEAST_FILL * size[0] * size[1]:
        cv2.ellipse(pixels, (((size[0] - 1) / 2, (size[1] - 1) / 2), size, 0), (255,), -1)
    if rivals is not None:
        pixels &= _deepest_in_first(np.vstack([bounds, rivals]) - (left, top, left, top), size)
    x, y, width, height = map(int, cv2.boundingRect(pixels))
    return Mask(left + x, top + y, pixels[y : y + height, x : x + width])


def _deepest_in_first(xyxy: np.ndarray, size: Size) -> np.ndarray:
    """255 on the pixels that no other box holds nearer to its middle than the first does."""
    centres, halves = boxes.centres(xyxy), boxes.sizes(xyxy) / 2
    across, down = (
        ((np.arange(side) + 0.5 - centres[:, n, None]) / halves[:, n, None]) ** 2 for n, side in enumerate(size)
    )
    depths = across[:, None] + down[..., None]
    others = np.where(np.maximum(across[1:, None], down[1:, :, None]) < 1, depths[1:], np.inf)
    return (depths[0] <= others.min(axis=0)) * np.uint8(255)
