"""Before and after: runs two detectors over held-out footage, and says whether training helped."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field

import cv2
import numpy as np

from uav_mod.detector import Detector
from uav_mod.evaluation.marks import Marks
from uav_mod.evaluation.pictures import draw_faults
from uav_mod.evaluation.scoring import Counts, Scorer
from uav_mod.io.drawing import draw_label
from uav_mod.io.frames import Frame

HINDSIGHT_IOU = 0.3
"""Looser than the labels' 0.5, since hindsight's outlines are the detectors' own."""
_HINDSIGHT_NOISE = 0.01
"""Of F1. Equally good weights differ by this much."""
_SHORT_TRACK_S = 1.0
_PICTURE_ROWS, _PICTURE_WIDTH_PX = 4, 960
_WHITE = (255, 255, 255)


@dataclass(frozen=True)
class HeldOut:
    """Consecutive frames of one input."""

    frames: Iterable[Frame]
    first_scored: int
    """The frames before this number only warm the detectors up."""
    hindsight: Callable[[Frame], Marks | None]
    labels: Callable[[Frame], Marks | None]


@dataclass
class Figures:
    hindsight: Counts = field(default_factory=Counts)
    labels: Counts = field(default_factory=Counts)
    ids: int = 0
    short_tracks: int = 0

    def rows(self) -> dict[str, float]:
        counts = self.hindsight
        rows = {"ids": self.ids, "ids that last under 1 s": self.short_tracks}
        rows |= {"misses, by hindsight": counts.movers - counts.hits, "false boxes, by hindsight": counts.false_alarms}
        return (
            rows | {"F1, by hindsight": counts.f1} | ({"F1, by labels": self.labels.f1} if self.labels.frames else {})
        )


class Comparison:
    """`detectors` are named "before", unless there were no weights before, and "after"."""

    def __init__(self, detectors: Mapping[str, Detector]) -> None:
        self._detectors, self.seconds = detectors, 0.0
        self.figures = {name: Figures() for name in detectors}
        self._changes: list[tuple[int, float, np.ndarray]] = []

    def add(self, part: HeldOut) -> None:
        lives_s: dict[str, Counter[int]] = {name: Counter() for name in self._detectors}
        last_s = None
        for detector in self._detectors.values():
            detector.reset()
        for frame in part.frames:
            picture, step_s = frame.image, 0.0 if last_s is None else max(0.0, frame.stamp_s - last_s)
            results = {name: each.process(picture, frame.stamp_s) for name, each in self._detectors.items()}
            last_s = frame.stamp_s
            for name, result in results.items():
                lives_s[name].update({each.track_id: step_s for each in result.objects})
            self.seconds += step_s
            if frame.number >= part.first_scored:
                self._score(frame, picture, {name: Marks.from_result(each) for name, each in results.items()}, part)
        for name, lives in lives_s.items():
            self.figures[name].ids += len(lives)
            self.figures[name].short_tracks += sum(life_s < _SHORT_TRACK_S for life_s in lives.values())

    @property
    def is_worse(self) -> bool:
        """By the labels if there are any. Where nothing moves, the false boxes decide."""
        if "before" not in self.figures:
            return False
        labelled = self.figures["before"].labels.frames > 0
        before, after = (
            self.figures[name].labels if labelled else self.figures[name].hindsight for name in ("before", "after")
        )
        if not before.movers:
            return after.false_alarms > before.false_alarms
        return after.f1 < before.f1 - (0 if labelled else _HINDSIGHT_NOISE)

    def table(self) -> str:
        columns = [figures.rows() for figures in self.figures.values()]
        lines = [
            f"{f'On {self.seconds:.1f} s of held-out footage':32}" + "".join(f"{name:>8}" for name in self.figures)
        ]
        lines += [f"{row:32}" + "".join(f"{_shown(column[row]):>8}" for column in columns) for row in columns[0]]
        return "\n".join(lines)

    def as_json(self) -> bytes:
        counts = {name: asdict(figures) for name, figures in self.figures.items()}
        kept = "before" if self.is_worse else "after"
        return json.dumps({"seconds": self.seconds, "kept": kept, **counts}, indent=2).encode()

    def picture(self) -> bytes:
        """A JPEG of the frames in which the errors changed most, with a column for each detector."""
        rows = [row for *_, row in sorted(self._changes, key=lambda each: each[1])] or [np.zeros((8, 8, 3), np.uint8)]
        return cv2.imencode(".jpg", np.vstack(rows))[1].tobytes()

    def _score(self, frame: Frame, picture: np.ndarray, found: Mapping[str, Marks], part: HeldOut) -> None:
        hindsight, labels = part.hindsight(frame), part.labels(frame)
        for name, marks in found.items():
            if hindsight:
                self.figures[name].hindsight += Scorer(HINDSIGHT_IOU).add(hindsight, marks)
            if labels:
                self.figures[name].labels += Scorer().add(labels, marks)
        if truth := hindsight or labels:
            self._keep_if_changed(frame, picture, truth, found)

    def _keep_if_changed(self, frame: Frame, picture: np.ndarray, truth: Marks, found: Mapping[str, Marks]) -> None:
        counts = [Scorer(HINDSIGHT_IOU).add(truth, marks) for marks in found.values()]
        errors = [each.movers - each.hits + each.false_alarms for each in counts]
        change = abs(errors[-1] - sum(errors[:-1]))
        # One frame a second at most, or all rows would show the same moment.
        same_second = [each for each in self._changes if self.seconds - each[1] < 1]
        rivals = same_second or (self._changes if len(self._changes) == _PICTURE_ROWS else [])
        if not rivals or change > min(each[0] for each in rivals):
            beaten = min(rivals, key=lambda each: each[0], default=None)
            row = [_panel(picture, truth, marks, f"{name}, frame {frame.number}") for name, marks in found.items()]
            self._changes = [
                *(each for each in self._changes if each is not beaten),
                (change, self.seconds, np.hstack(row)),
            ]


def _panel(picture: np.ndarray, truth: Marks, found: Marks, title: str) -> np.ndarray:
    size = _PICTURE_WIDTH_PX, max(1, round(_PICTURE_WIDTH_PX * picture.shape[0] / picture.shape[1]))
    panel = cv2.resize(draw_faults(picture, truth, found, HINDSIGHT_IOU), size, interpolation=cv2.INTER_AREA)
    draw_label(panel, title, (_PICTURE_WIDTH_PX // 2, 18), _WHITE, 1)
    return panel


def _shown(value: float) -> str:
    return str(value) if isinstance(value, int) else "-" if math.isnan(value) else f"{value:.3f}"
