"""Pairs labels on disk with the output of `uav-mod detect`, and scores them."""

import heapq
import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uav_mod.errors import InputError
from uav_mod.evaluation.kinds import KINDS, OTHER_KIND, describe
from uav_mod.evaluation.label_files import MASK_SUFFIXES, numbered_files
from uav_mod.evaluation.labels import has_labels, open_labels
from uav_mod.evaluation.marks import Marks, Size
from uav_mod.evaluation.masks import read_values
from uav_mod.evaluation.mot import read_mot
from uav_mod.evaluation.scoring import Counts, Scorer
from uav_mod.io.frame_size_file import read_frame_size
from uav_mod.io.sources import open_source

DETECTIONS_FILE = "detections.txt"
ASPECT_TOLERANCE = 0.02
"""Resizing rounds the sides, as from 1920x1080 to 854x480. More than this is a crop or other footage."""
OVERHANG_SHARE = 0.05
"""How far outside the frame the centre of a detected box can be."""
_FOOTAGE = ("video.mp4", "img1", "input")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ClipOptions:
    """With None, the clip's kind or its labels decide."""

    which_frames: str = "auto"
    """Whether boxes were drawn on `all` frames or only on the `labelled` ones."""
    warm_up: int | None = None
    hit_iou: float | None = None
    first_number: int | None = None
    mask_values: str = "auto"


class Clip:
    def __init__(self, labels: Path, results: Path, footage: Path | None, options: ClipOptions) -> None:
        self.name = clip_name(labels)
        self.footage = footage or next((labels / name for name in _FOOTAGE if (labels / name).exists()), None)
        self.about = describe(labels.absolute())
        self.kind = KINDS.get(self.about.kind, OTHER_KIND)
        self.hit_iou = options.hit_iou or self.kind.hit_iou
        self._options = options
        self._labels = open_labels(labels, options.first_number, self.footage, options.mask_values)
        self._found = read_mot(results if results.is_file() else results / DETECTIONS_FILE)
        self._found_masks = self._masks_in(results / "masks")
        self.sizes = self._differing_sizes(results)
        """The labels' frame size and the results', unless they are the same."""

    def frames(self) -> Sequence[int]:
        """Those to score."""
        which, warm_up, frames = self._options.which_frames, self._options.warm_up, self._labels.frames
        if which != "all" and self.about.labelled:
            has_file = set(frames)
            frames = [frame for frame in self.about.labelled if self._labels.has_boxes or frame in has_file]
            warm_up = warm_up or 0
        elif self._labels.has_boxes and (which == "all" or (which == "auto" and not self._labels.sampled)):
            frames = range(1, (self.about.length or max([0, *frames, *self._found, *self._found_masks])) + 1)
        warm_up = self.kind.warm_up_frames if warm_up is None else warm_up
        if not (frames := [frame for frame in frames if frame > warm_up]):
            raise InputError(f"{self.name} has no labelled frame after the {warm_up} of --warm-up")
        return frames

    def marks(self, frame: int) -> tuple[Marks, Marks]:
        """The labels, at the results' size, and the detections."""
        truth, found = self._labels.read(frame), self._found.get(frame, Marks())
        if self.sizes:
            truth = truth.resized(*self.sizes)
        if truth.mask is None or not self._has_masks:
            return truth, found
        file = self._found_masks.get(frame)
        return truth, replace(found, mask=read_values(file) if file else np.zeros_like(truth.mask))

    def extra_ids(self) -> Counts:
        """The ids beyond the number of movers, in the whole clip."""
        if self.about.movers is None or not self.about.fps:
            return Counts()
        frames = [found for frame, found in self._found.items() if frame <= self.about.length]
        ids = {track_id for found in frames for track_id in found.ids.tolist()}
        return Counts(extra_ids=max(0, len(ids) - self.about.movers), minutes=self.about.length / self.about.fps / 60)

    def _masks_in(self, folder: Path) -> dict[int, Path]:
        # Results that were written into the clip's own folder lie beside the labels' masks.
        self._has_masks = folder.is_dir() and not (self._labels.folder and folder.samefile(self._labels.folder))
        return numbered_files(folder, MASK_SUFFIXES) if self._has_masks else {}

    def _differing_sizes(self, results: Path) -> tuple[Size, Size] | None:
        drawn, detected = self._labels.size or self.about.size, read_frame_size(results)
        if not detected and self._found_masks:
            height, width = read_values(next(iter(self._found_masks.values()))).shape
            detected = width, height
        if self.footage and bool(drawn) != bool(detected):
            footage = _frame_size(self.footage)
            drawn, detected = drawn or footage, detected or footage
        if drawn and not detected:
            self._check_within(drawn)
        if not drawn or not detected or drawn == detected:
            return None
        sizes = "{}: the labels were drawn at {}x{} and the results are {}x{}".format(self.name, *drawn, *detected)
        if not math.isclose(drawn[0] / drawn[1], detected[0] / detected[1], rel_tol=ASPECT_TOLERANCE):
            raise InputError(f"{sizes}, which is another shape")
        log.info("%s, so the labels are scaled", sizes)
        return drawn, detected

    def _check_within(self, size: Size) -> None:
        for frame, found in self._found.items():
            if (found.boxes[:, :2] + found.boxes[:, 2:] / 2 > np.multiply(size, 1 + OVERHANG_SHARE)).any():
                raise InputError(
                    f"{self.name}: the labels were drawn at {size[0]}x{size[1]}, and frame {frame} has a detection "
                    "outside that: give the footage that the detector saw as --input"
                )


def clip_name(labels: Path) -> str:
    return labels.resolve().stem if labels.is_file() else labels.resolve().name


def _frame_size(footage: Path) -> Size:
    with open_source(footage) as source:
        height, width = next(iter(source)).image.shape[:2]
    return width, height


class ClipScore(NamedTuple):
    name: str
    kind: str
    counts: Counts
    worst_frames: list[int]
    """The worst first."""


def score_clip(clip: Clip, frames: Iterable[int], worst_count: int = 0) -> ClipScore:
    scorer, faults = Scorer(clip.hit_iou), []
    for frame in frames:
        truth, found = clip.marks(frame)
        try:
            counts = scorer.add(truth, found)
        except InputError as error:
            raise InputError(f"{clip.name}, frame {frame}: {error}") from error
        false_alarms = counts.false_alarms if clip.kind.all_labelled else 0
        faults.append((counts.movers - counts.hits + false_alarms, counts.union_px - counts.shared_px, -frame))
    worst = [-fault[2] for fault in heapq.nlargest(worst_count, faults) if any(fault[:2])]
    return ClipScore(clip.name, clip.about.kind, scorer.counts + clip.extra_ids(), worst)


def pair_folders(labels: Path, results: Path, partial: bool = False) -> list[tuple[Path, Path]]:
    """One pair if `results` is one clip's. Otherwise both hold a folder for each clip, under the same names."""
    for path in (labels, results):
        if not path.exists():
            raise InputError(f"{path} does not exist")
    if labels.is_file() or results.is_file() or (results / DETECTIONS_FILE).exists():
        return [(labels, results)]
    clips = [folder for folder in sorted(labels.iterdir()) if folder.is_dir() and has_labels(folder)]
    missing = [clip.name for clip in clips if not (results / clip.name).is_dir()]
    if len(missing) == len(clips):
        raise InputError(f"{results} holds neither {DETECTIONS_FILE} nor a folder for any clip in {labels}")
    if missing and not partial:
        raise InputError(f"{results} has no results for {', '.join(missing)}; --partial scores the rest")
    return [(clip, results / clip.name) for clip in clips if clip.name not in missing]
