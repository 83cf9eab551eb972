"""MOTS's text form: frame, id, class, height, width, and the object's pixels in COCO's run-length code."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uav_mod.errors import FrameError, InputError
from uav_mod.evaluation.marks import Marks
from uav_mod.evaluation.masks import MOTS
from uav_mod.io.image_files import check_size
from uav_mod.text_files import read_text

_ROW = re.compile(r"\s*(\d{1,6}) (\d{1,9}) \d+ (\d{1,9}) (\d{1,9}) ([0-o]+)\s*")


class MotsObject(NamedTuple):
    where: str
    id: int
    shape: tuple[int, int]
    code: str


def is_mots(path: Path) -> bool:
    """A row of MOTChallenge with six columns looks the same, but ends in a number."""
    row = _ROW.fullmatch(read_text(path).lstrip().partition("\n")[0])
    return row is not None and not row[5].isdigit()


def read_mots(path: Path) -> dict[int, list[MotsObject]]:
    """By the file's own frame numbers, which KITTI counts from 0."""
    frames = defaultdict(list)
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if row := _ROW.fullmatch(line):
            frame, object_id, height, width = map(int, row.groups()[:4])
            frames[frame].append(MotsObject(f"{path}, line {number}", object_id, (height, width), row[5]))
        elif line.strip():
            raise InputError(f"{path}, line {number}: not a MOTS row of frame, id, class, height, width and code")
    return frames


def mots_marks(objects: list[MotsObject]) -> Marks:
    height, width = objects[0].shape
    try:
        check_size(width, height)
    except FrameError as error:
        raise InputError(f"{objects[0].where}: {error}") from error
    values = np.zeros(height * width, np.int32)
    for each in objects:
        runs = _run_lengths(each.code)
        if min(runs, default=-1) < 0 or sum(runs) != values.size:
            raise InputError(f"{each.where}: the run-length code does not fill {width}x{height} pixels")
        values[np.repeat(np.arange(len(runs)) % 2 == 1, runs)] = each.id
    return MOTS.marks(np.ascontiguousarray(values.reshape(width, height).T))


def _run_lengths(code: str) -> list[int]:
    """A character holds five bits of a signed number, lowest first, and a sixth that says that more follow."""
    runs: list[int] = []
    for word in re.findall("[P-o]{0,7}[0-O]", code):
        bits = 5 * len(word)
        value = sum((ord(letter) - ord("0") & 31) << 5 * place for place, letter in enumerate(word))
        value -= (value >> bits - 1) << bits
        runs.append(value + (runs[-2] if len(runs) > 2 else 0))  # From the fourth on, they are differences.
    return runs
