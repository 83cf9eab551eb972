"""What a clip says about itself, and how each kind of clip is scored."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uav_mod.errors import InputError
from uav_mod.evaluation.marks import Size
from uav_mod.evaluation.matching import HIT_IOU
from uav_mod.evaluation.mot import MAX_FRAMES
from uav_mod.evaluation.scoring import FIGURES
from uav_mod.text_files import read_json, read_text

WARM_UP_FRAMES = 10
SMALL_OBJECT_IOU = 0.3
"""For objects of about 10 px, where one pixel is a tenth of the box."""


@dataclass(frozen=True)
class Kind:
    figures: tuple[str, ...] = FIGURES
    hit_iou: float = HIT_IOU
    warm_up_frames: int = WARM_UP_FRAMES
    averaged: bool = True
    """Whether each clip weighs the same in the total. If not, their counts are pooled."""

    @property
    def all_labelled(self) -> bool:
        """If only one mover among many is, the other boxes are not known to be false."""
        return "precision" in self.figures


OTHER_KIND = Kind(averaged=False)
KINDS = {
    "traffic": Kind(hit_iou=SMALL_OBJECT_IOU),
    "small": Kind(hit_iou=SMALL_OBJECT_IOU, warm_up_frames=2 * WARM_UP_FRAMES),
    "flight": Kind(("recall", "one_id", "extra_ids_per_minute")),
    "target": Kind(("recall", "recall_loose", "boxes_per_frame")),
    "still": Kind(),
    "ground": Kind(),
}


@dataclass(frozen=True)
class Description:
    """From clip.json, MOTChallenge's seqinfo.ini or CDnet's temporalROI.txt. What is not stated is empty."""

    kind: str = ""
    length: int = 0
    labelled: tuple[int, ...] | range = ()
    size: Size | None = None
    fps: float = 0.0
    movers: int | None = None
    """How many objects move in the whole clip."""


def describe(labels: Path) -> Description:
    """`labels` is the clip's folder, or its gt/gt.txt or groundtruth/."""
    if (file := labels / "clip.json").is_file():
        return _from_json(file)
    sequence = labels.parent.parent if labels.parts[-2:] == ("gt", "gt.txt") else labels
    if (file := sequence / "seqinfo.ini").is_file():
        stated = dict(re.findall(r"(seqLength|imWidth|imHeight)\s*=\s*(\d{1,9})", read_text(file)))
        width, height = int(stated.get("imWidth", 0)), int(stated.get("imHeight", 0))
        length = _count(file, "seqLength", int(stated.get("seqLength", 0)))
        return Description(length=length, size=(width, height) if width and height else None)
    sequence = labels.parent if labels.name == "groundtruth" else labels
    if (file := sequence / "temporalROI.txt").is_file():
        if len(ends := re.findall(r"\d{1,9}", read_text(file))) != 2:
            raise InputError(f"{file} must hold two numbers: the first and the last frame to score")
        first, last = (_count(file, "a frame", int(end)) for end in ends)
        return Description(labelled=range(first, last + 1))
    return Description()


def _from_json(file: Path) -> Description:
    content = read_json(file)
    labelled, fps = content.get("labelled", []), content.get("fps", 0.0)
    if not isinstance(labelled, list):
        raise InputError(f"{file}: labelled must be a list of frames, not {labelled!r}")
    if not isinstance(fps, int | float) or not 0 <= fps < math.inf:
        raise InputError(f"{file}: fps must be a positive number, not {fps!r}")
    return Description(
        kind=str(content.get("kind", "")),
        length=_count(file, "the number of frames", content.get("frames", 0)),
        labelled=tuple(sorted({_count(file, "a labelled frame", frame) for frame in labelled})),
        fps=fps,
        movers=_count(file, "movers", content["movers"]) if "movers" in content else None,
    )


def _count(file: Path, name: str, value: Any) -> int:
    if not isinstance(value, int | float) or not 0 <= value <= MAX_FRAMES or value % 1:
        raise InputError(f"{file}: {name} must be a whole number up to {MAX_FRAMES}, not {value!r}")
    return int(value)
