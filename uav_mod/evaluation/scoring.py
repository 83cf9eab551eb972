"""Scores a clip frame by frame, in memory.

scorer = Scorer()
scorer.add(Marks(true_boxes, true_ids, mask=true_mask), Marks.from_result(result))  # for each frame
scorer.counts.f1  # the counts of several clips pool with +
"""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from uav_mod.errors import InputError
from uav_mod.evaluation.marks import Marks
from uav_mod.evaluation.matching import HIT_IOU, hits_with_kept_id, match_boxes

FIGURES = (
    *("f1", "precision", "recall", "recall_loose", "idf1"),
    *("ji", "pixel_f1", "false_per_frame", "boxes_per_frame"),
)


@dataclass(frozen=True)
class Counts:
    """A figure with nothing to measure it on is NaN."""

    frames: int = 0
    movers: int = 0
    boxes: int = 0
    hits: int = 0
    loose_hits: int = 0
    false_alarms: int = 0
    hits_with_kept_id: int = 0
    boxes_without_id: int = 0
    main_id_hits: int = 0
    extra_ids: int = 0
    minutes: float = 0.0
    """The time in which `extra_ids` were counted."""
    shared_px: int = 0
    union_px: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(**{name: count + getattr(other, name) for name, count in vars(self).items()})

    @property
    def ji(self) -> float:
        """Equation 7."""
        return _ratio(self.shared_px, self.union_px)

    @property
    def precision(self) -> float:
        """Equation 8, as are `recall` and `f1`."""
        return _ratio(self.hits, self.hits + self.false_alarms)

    @property
    def recall(self) -> float:
        return _ratio(self.hits, self.movers)

    @property
    def f1(self) -> float:
        return _ratio(2 * self.hits, self.movers + self.hits + self.false_alarms)

    @property
    def recall_loose(self) -> float:
        return _ratio(self.loose_hits, self.movers)

    @property
    def idf1(self) -> float:
        if self.boxes_without_id:
            return np.nan
        return _ratio(2 * self.hits_with_kept_id, self.movers + self.hits + self.false_alarms)

    @property
    def pixel_f1(self) -> float:
        return _ratio(2 * self.shared_px, self.shared_px + self.union_px)

    @property
    def false_per_frame(self) -> float:
        return _ratio(self.false_alarms, self.frames)

    @property
    def boxes_per_frame(self) -> float:
        return _ratio(self.boxes, self.frames)

    @property
    def one_id(self) -> float:
        """For a clip with one labelled target."""
        return _ratio(self.main_id_hits, self.movers)

    @property
    def extra_ids_per_minute(self) -> float:
        return _ratio(self.extra_ids, self.minutes)

    def figures(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in FIGURES}


class Scorer:
    """For one clip, since ids mean nothing in another."""

    def __init__(self, hit_iou: float = HIT_IOU) -> None:
        self._hit_iou = hit_iou
        self._loose_hits_by_id: Counter[int] = Counter()
        self._total = Counts()
        self._hits_by_ids: Counter[tuple[int, int]] = Counter()

    def add(self, truth: Marks, found: Marks) -> Counts:
        """Returns this frame's own counts."""
        if truth.void is not None and truth.void.all():
            return Counts()
        matches = match_boxes(truth, found, self._hit_iou)
        true_ids, found_ids = truth.ids[matches.true_hits].tolist(), found.ids[matches.found_hits].tolist()
        counts = _pixel_counts(truth.mask, found.mask, truth.void) + Counts(
            frames=1,
            movers=len(true_ids) + len(matches.missed),
            boxes=len(found.boxes),
            hits=len(true_ids),
            loose_hits=matches.loose_hits,
            false_alarms=len(matches.false),
            hits_with_kept_id=len(true_ids),
            boxes_without_id=int((truth.ids[~truth.ignored] < 0).sum() + (found.ids < 0).sum()),
        )
        self._hits_by_ids.update(zip(true_ids, found_ids, strict=True))
        self._loose_hits_by_id.update(found.ids[matches.loosely_found].tolist())
        self._total += counts
        return counts

    @property
    def counts(self) -> Counts:
        main_id_hits = max(self._loose_hits_by_id.values(), default=0)
        return replace(self._total, hits_with_kept_id=hits_with_kept_id(self._hits_by_ids), main_id_hits=main_id_hits)


def _pixel_counts(truth: np.ndarray | None, found: np.ndarray | None, void: np.ndarray | None) -> Counts:
    if truth is None or found is None:
        return Counts()
    if truth.shape != found.shape:
        sizes = ("x".join(map(str, mask.shape[::-1])) for mask in (truth, found))
        raise InputError("the labelled mask is {} and the detected one {}".format(*sizes))
    if void is not None:
        truth, found = np.logical_and(truth, ~void), np.logical_and(found, ~void)
    shared_px = int(np.count_nonzero(np.logical_and(truth, found)))
    return Counts(shared_px=shared_px, union_px=int(np.count_nonzero(truth) + np.count_nonzero(found)) - shared_px)


def _ratio(part: int, whole: float) -> float:
    return part / whole if whole else np.nan
