"""LabelMe's JSON files, one for each labelled frame."""

import base64
import math
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uav_mod.errors import InputError
from uav_mod.evaluation.marks import NO_ID, Marks
from uav_mod.io.image_files import check_size, decode_file
from uav_mod.text_files import read_json

_IGNORE, _BACKGROUND = "ignore", "_background_"


class _Shape(NamedTuple):
    outline: np.ndarray
    group: int
    label: str
    is_box: bool
    patch: bytes = b""
    """For a `mask` shape, its pixels from the outline's first point on, as a PNG file."""


class LabelMeFrame:
    """Shapes that share a group_id are one object with that id. The label "ignore" marks a region to ignore."""

    def __init__(self, path: Path) -> None:
        content = read_json(path)
        try:
            self.size = int(content["imageWidth"]), int(content["imageHeight"])
            check_size(*self.size)
            self._shapes = [_shape(entry) for entry in content["shapes"]]
        except KeyError as error:
            raise InputError(f"{path} is not a LabelMe file: it has no {error}") from error
        except (TypeError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(f"{path}: {error}") from error

    @property
    def has_boxes(self) -> bool:
        """A box does not say which pixels move."""
        return any(shape.is_box and shape.label not in (_IGNORE, _BACKGROUND) for shape in self._shapes)

    def marks(self, with_mask: bool) -> Marks:
        groups = defaultdict(list)
        for place, shape in enumerate(self._shapes):
            ignored = shape.label == _IGNORE
            if shape.label != _BACKGROUND and (shape.is_box or not ignored) and len(extent := _extent(shape)):
                groups[shape.group, ignored, place if shape.group == NO_ID else 0].append(extent)
        corners = [np.concatenate(outlines).clip(0, self.size) for outlines in groups.values()]
        boxes = [(*points.min(axis=0), *np.ptp(points, axis=0)) for points in corners]
        mask, void = self._masks(with_mask)
        return Marks(boxes, [key[0] for key in groups], [key[1] for key in groups], mask, void)

    def _masks(self, with_mask: bool) -> tuple[np.ndarray | None, np.ndarray | None]:
        """What moves, and what is ignored."""
        moving, ignored, holes = np.zeros((3, *self.size[::-1]), np.uint8)
        for shape in self._shapes:
            layer = {_IGNORE: ignored, _BACKGROUND: holes}.get(shape.label, moving)
            if shape.patch:
                xs, ys = _patch_pixels(shape).T
                within = (xs >= 0) & (xs < self.size[0]) & (ys >= 0) & (ys < self.size[1])
                layer[ys[within], xs[within]] = 1
            else:
                _fill(layer, shape.outline)
        return moving > holes if with_mask else None, ignored > moving if ignored.any() else None


def _patch_pixels(shape: _Shape) -> np.ndarray:
    is_set = np.atleast_3d(decode_file(shape.patch)).any(axis=2)
    return np.argwhere(is_set)[:, ::-1] + shape.outline[0].astype(int)


def _extent(shape: _Shape) -> np.ndarray:
    """Points that have the shape's bounding box."""
    if not shape.patch:
        return shape.outline
    pixels = _patch_pixels(shape)
    return np.concatenate([pixels, pixels + 1])


def _fill(mask: np.ndarray, outline: np.ndarray) -> None:
    """Sets the pixels whose centre is inside. OpenCV adds those on the outline: a fifth more, on a small object."""
    (left, top), (right, bottom) = _first_pixels(np.array([outline.min(0), outline.max(0)]), mask.shape[::-1])
    crossings = np.zeros((bottom - top, right - left + 1), np.uint8)
    for (x0, y0), (x1, y1) in zip(outline, np.roll(outline, 1, axis=0), strict=True):
        rows = np.arange(*sorted(_first_pixels(np.array([y0, y1]), bottom)))
        columns = _first_pixels(x0 + (rows + 0.5 - y0) * (x1 - x0) / (y1 - y0), right)
        crossings[rows - top, np.maximum(columns - left, 0)] ^= 1
    mask[top:bottom, left:right] |= np.bitwise_xor.accumulate(crossings, axis=1)[:, :-1]


def _first_pixels(coordinates: np.ndarray, limit: Any) -> np.ndarray:
    """The first whose centre is at or past each coordinate."""
    return np.ceil(coordinates - 0.5).clip(0, limit).astype(int)


def _shape(entry: dict[str, Any]) -> _Shape:
    kind, points = entry.get("shape_type") or "polygon", np.array(entry["points"], dtype=float)
    if points.ndim != 2 or points.shape[1] != 2 or not (np.abs(points) < 1e6).all():
        raise ValueError("a shape's points must be pairs of pixel coordinates")
    group = NO_ID if entry.get("group_id") is None else int(np.int64(entry["group_id"]))
    label = str(entry.get("label", "")).strip().lower()
    label = _IGNORE if label.strip("_") == _IGNORE else label
    if kind == "mask":
        patch = base64.b64decode(entry["mask"])
        decode_file(patch)  # So that a damaged one is reported with its file's name.
        return _Shape(points, group, label, False, patch)
    return _Shape(_outline(kind, points), group, label, kind.endswith("rectangle"))


def _outline(kind: str, points: np.ndarray) -> np.ndarray:
    if kind == "circle":
        centre, edge = points
        angles = np.linspace(0, math.tau, 64, endpoint=False)
        return centre + math.dist(centre, edge) * np.column_stack([np.cos(angles), np.sin(angles)])
    if kind == "rectangle":
        (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
        return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    if kind not in ("polygon", "oriented_rectangle"):
        raise ValueError(f"only polygons, rectangles, circles and masks can be scored, not a {kind!r}")
    return points
