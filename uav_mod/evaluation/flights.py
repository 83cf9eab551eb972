"""Scores a detector on simulated frames."""

from collections.abc import Callable, Iterable

from uav_mod.detector import Detector
from uav_mod.evaluation.marks import Marks
from uav_mod.evaluation.scoring import HIT_IOU, Counts, Scorer
from uav_mod.results import Result
from uav_mod.simulation import SimulatedFrame

WARM_UP_S = 1 / 3


def true_marks(frame: SimulatedFrame) -> Marks:
    movers = frame.objects
    return Marks([m.box for m in movers], [m.id for m in movers], [not m.plain for m in movers], frame.ids > 0)


def score_frames(
    detector: Detector,
    frames: Iterable[SimulatedFrame],
    watch: Callable[[SimulatedFrame, Result], object] | None = None,
    hit_iou: float = HIT_IOU,
) -> Counts:
    """One flight, from its start. `watch` is shown every frame, those of the unscored warm-up included."""
    scorer = Scorer(hit_iou)
    detector.reset()
    for frame in frames:
        result = detector.process(frame.image, frame.stamp_s)
        if frame.stamp_s >= WARM_UP_S:
            scorer.add(true_marks(frame), Marks.from_result(result))
        if watch:
            watch(frame, result)
    return scorer.counts
