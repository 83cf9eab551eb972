"""How far the ids and the scores on one simulated flight can be trusted."""

import numpy as np

from uav_mod.evaluation.marks import Marks
from uav_mod.evaluation.matching import match_boxes
from uav_mod.results import Result
from uav_mod.simulation import SimulatedFrame

_REAL_IOU = 0.3


class TrackAudit:
    """A `watch` for `score_frames`."""

    def __init__(self) -> None:
        self.scores: list[float] = []
        self.real: list[bool] = []
        """For each object in each frame."""
        self._ids: set[int] = set()
        self._movers_found: set[int] = set()

    def __call__(self, frame: SimulatedFrame, result: Result) -> None:
        truth = Marks([mover.box for mover in frame.objects], [mover.id for mover in frame.objects])
        matches = match_boxes(truth, Marks.from_result(result), _REAL_IOU)
        self.scores += [found.score for found in result.objects]
        self.real += np.isin(np.arange(len(result.objects)), matches.found_hits).tolist()
        self._ids.update(found.track_id for found in result.objects)
        self._movers_found.update(truth.ids[matches.true_hits].tolist())

    @property
    def extra_ids(self) -> int:
        """Beyond one for each mover that was found."""
        return max(0, len(self._ids) - len(self._movers_found))
