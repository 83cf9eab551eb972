"""MOTChallenge rows: frame, id, left, top, width, height, and a flag or score. Frames and pixels count from 1."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from uav_mod.errors import InputError
from uav_mod.evaluation.marks import Marks
from uav_mod.evaluation.matching import is_in_regions
from uav_mod.text_files import Row, read_rows, to_number

MAX_FRAMES = 1_000_000
_COLUMNS = ("frame", "id", "left", "top", "width", "height")
_HINTS = ("frame", "id", "left|x", "top|y", "w", "^h|height|_h$")
_VISDRONE_UNSCORED = (0, 11)
"""The categories "ignored region" and "others"."""
_UAVDT_NAME = re.compile(r"(.+_gt)(?:_whole)?\.txt")


def read_mot(path: Path) -> dict[int, Marks]:
    """By frame. A 0 in the seventh column marks a box as ignored, which only labels heed."""
    return {frame: _marks(rows) for frame, rows in _tables(path).items()}


def read_box_labels(path: Path) -> dict[int, Marks]:
    """As `read_mot`, with the regions that VisDrone and UAVDT leave unscored."""
    tables = _tables(path)
    if _is_visdrone(tables):
        return {frame: _visdrone_marks(rows) for frame, rows in tables.items()}
    labels = {frame: _marks(rows) for frame, rows in tables.items()}
    if (name := _UAVDT_NAME.fullmatch(path.name)) and (file := path.with_name(f"{name[1]}_ignore.txt")).is_file():
        for frame, regions in read_mot(file).items():
            labels[frame] = replace(labels.get(frame, Marks()), regions=regions.boxes)
    return labels


def _tables(path: Path) -> dict[int, np.ndarray]:
    """Each frame's rows, from the id on."""
    by_frame = defaultdict(list)
    for row in _data_rows(path):
        frame, *values = _values(row)
        codes = [to_number(cell) for cell in row.cells[7:10]]
        by_frame[int(frame)].append([*values, *codes, *[math.nan] * (3 - len(codes))])
    return {frame: np.array(rows) for frame, rows in by_frame.items()}


def _marks(rows: np.ndarray) -> Marks:
    return Marks(rows[:, 1:5] - (1, 1, 0, 0), rows[:, 0], rows[:, 5] == 0)


def _is_visdrone(tables: dict[int, np.ndarray]) -> bool:
    """Its rows end in a category, a truncation and an occlusion, where MOTChallenge has -1, metres or nothing."""
    codes = np.concatenate([np.empty((0, 3)), *(rows[:, 6:] for rows in tables.values())])
    return bool(np.isin(codes[:, 0], range(12)).all() and np.isin(codes[:, 1:], range(3)).all() and codes[:, 0].any())


def _visdrone_marks(rows: np.ndarray) -> Marks:
    is_region = np.isin(rows[:, 6], _VISDRONE_UNSCORED)
    objects, regions = _marks(rows[~is_region]), _marks(rows[is_region]).boxes
    return replace(objects, ignored=objects.ignored | is_in_regions(objects.boxes, regions), regions=regions)


def _data_rows(path: Path) -> Iterator[Row]:
    """Passes over comments, and over a title or a header above the first row."""
    started = titled = headed = False
    for row in read_rows(path):
        if row.comment:
            continue
        if started := started or sum(not math.isnan(to_number(cell)) for cell in row.cells) >= 4:
            yield row
        else:
            titled, headed = True, _is_header(row) or headed
    if titled and not (started or headed):
        raise InputError(f"{path} has text but no UTF-8 rows of {','.join(_COLUMNS)}")


def _is_header(row: Row) -> bool:
    """Raises if its names show that the columns are not MOTChallenge's."""
    names = [cell.lower() for cell in row.cells if cell]
    if len(names) < len(_COLUMNS):
        return False
    if not all(re.search(hint, name) for hint, name in zip(_HINTS, names, strict=False)):
        if any("frame" in name for name in names):
            raise row.error(f"the columns must be in the order {','.join(_COLUMNS)}")
        return False
    return True


def _values(row: Row) -> list[float]:
    frame, track_id, *box = (row.number(place, name) for place, name in enumerate(_COLUMNS))
    if not (frame.is_integer() and 1 <= frame <= MAX_FRAMES):
        raise row.error(f"frames count from 1 to at most {MAX_FRAMES}, not {frame:g}")
    if not (track_id.is_integer() and abs(track_id) < 2**53):
        raise row.error(f"an id must be a whole number, not {track_id:g}")
    if min(box[2:]) < 0:
        raise row.error(f"a box's size cannot be negative, as {box[2]:g}x{box[3]:g} is")
    return [frame, track_id, *box, row.number(6, "the seventh column") if any(row.cells[6:7]) else 1.0]
