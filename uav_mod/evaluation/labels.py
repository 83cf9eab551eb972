"""Finds a clip's labels, in whichever format they are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from uav_mod.errors import InputError
from uav_mod.evaluation.label_files import MASK_SUFFIXES, by_frame, numbered_files
from uav_mod.evaluation.labelme import LabelMeFrame
from uav_mod.evaluation.marks import Marks, Size
from uav_mod.evaluation.masks import choose_rule, read_values
from uav_mod.evaluation.mot import read_box_labels
from uav_mod.evaluation.mots import is_mots, mots_marks, read_mots
from uav_mod.io.folder_source import image_sequence

_BOX_FILES = ("gt.txt", "gt/gt.txt")
_FOLDERS = ("masks", "GroundTruth", "groundtruth", "instances", ".")


@dataclass(frozen=True)
class Labels:
    frames: Sequence[int]
    """Those that have a row or a file, in order, counted from 1."""
    read: Callable[[int], Marks]
    has_boxes: bool = False
    """Whether they are rows of a table, where a frame with no row may be one in which nothing moves."""
    sampled: bool = True
    """Whether the other frames seem never to have been labelled."""
    size: Size | None = None
    """That of the images on which they were drawn, if they tell it."""
    folder: Path | None = None
    """Where their masks are."""


def has_labels(folder: Path) -> bool:
    return bool(_box_file(folder) or _label_files(folder))


def open_labels(
    path: Path, first_number: int | None = None, footage: Path | None = None, mask_values: str = "auto"
) -> Labels:
    """`first_number`, or else the names of the images in `footage`, says which frame a label file belongs to."""
    box_file = _box_file(path) if path.is_dir() else path
    if box_file and is_mots(box_file):
        return _mots_labels(box_file, first_number)
    # Beside boxes, only a folder of masks holds labels: other images are the footage.
    if files := _label_files(path, _FOLDERS[:1] if box_file else _FOLDERS):
        files = by_frame(files, first_number, image_sequence(footage) if footage and footage.is_dir() else [])
    if box_file and ((boxes := read_box_labels(box_file)) or not files):
        return _box_labels(boxes, _mask_labels(files, mask_values) if files else None)
    if not files:
        raise InputError(f"{path} holds no labels: expected gt.txt, numbered masks or numbered LabelMe files")
    if next(iter(files.values())).suffix.lower() == ".json":
        return _labelme_labels(files)
    return _mask_labels(files, mask_values)


def _box_file(folder: Path) -> Path | None:
    return next((folder / name for name in _BOX_FILES if (folder / name).is_file()), None)


def _label_files(folder: Path, places: Sequence[str] = _FOLDERS) -> dict[int, Path]:
    for place in (folder / name for name in places if (folder / name).is_dir()):
        # LabelMe saves its files beside the images.
        if files := numbered_files(place, [".json"]) or numbered_files(place, MASK_SUFFIXES):
            return files
    return {}


def _mask_labels(files: dict[int, Path], mask_values: str) -> Labels:
    paths = list(files.values())
    rule, (height, width) = choose_rule(paths, mask_values), read_values(paths[0]).shape
    return Labels(sorted(files), lambda frame: rule.read(files[frame]), size=(width, height), folder=paths[0].parent)


def _box_labels(boxes: dict[int, Marks], masks: Labels | None) -> Labels:
    masked = set(masks.frames if masks else ())

    def read(frame: int) -> Marks:
        marks = boxes.get(frame, Marks())
        if not masks or frame not in masked:
            return marks
        pixels = masks.read(frame)
        return replace(marks, mask=pixels.mask, void=pixels.void)

    # The format cannot tell an empty frame from an unlabelled one. But a mover lasts longer than a frame.
    sampled = len(boxes) > 1 and not any(frame + 1 in boxes for frame in boxes)
    size, folder = (masks.size, masks.folder) if masks else (None, None)
    return Labels(sorted({*boxes, *masked}), read, has_boxes=True, sampled=sampled, size=size, folder=folder)


def _mots_labels(path: Path, first_number: int | None) -> Labels:
    rows = read_mots(path)
    first_number = min(1, *rows) if first_number is None else first_number
    frames = {number - first_number + 1: objects for number, objects in rows.items()}
    height, width = next(iter(rows.values()))[0].shape

    def read(frame: int) -> Marks:
        return mots_marks(frames[frame]) if frame in frames else Marks(mask=np.zeros((height, width), bool))

    return Labels(sorted(frames), read, has_boxes=True, sampled=False, size=(width, height))


def _labelme_labels(files: dict[int, Path]) -> Labels:
    frames = {frame: LabelMeFrame(file) for frame, file in files.items()}
    outlined = not any(each.has_boxes for each in frames.values())
    size = max(each.size for each in frames.values())

    def read(frame: int) -> Marks:
        marks = frames[frame].marks(with_mask=outlined)
        return marks if frames[frame].size == size else marks.resized(frames[frame].size, size)

    return Labels(sorted(frames), read, size=size)
