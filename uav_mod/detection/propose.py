"""Finds objects of every size, by showing one network several views of the clip.

The whole frame is seen at the working size and at a third of it. Finer strips take turns to notice what is too small
for those. Whatever is small in the view that noticed it, and every small track, then gets a crop at its own scale.
"""

import numpy as np

from uav_mod import boxes
from uav_mod.detection.cover import cover
from uav_mod.detection.crops import Crops
from uav_mod.detection.scouting import Scouting, lengths_in_view
from uav_mod.types import Clip, Proposals, Size, Tracks

_SMALL_PX = 14
"""In a view's own pixels. A shorter object is better seen in a finer view."""
_FINEST_STEP = 1.2
"""A crop shows no more than a view that is this fine."""
_MOST_WEAK_CUES = 6
_SCAN_PERIOD_S = 0.2


class Proposer:
    def __init__(self, scouting: Scouting) -> None:
        self.scouting, self._views, self._look, self._next_strip = scouting, scouting.views, scouting.look, 0

    def __call__(self, clip: Clip, tracks: Tracks | None = None) -> Proposals:
        views, found = self._views, self.scouting.whole(clip)
        if views.wide is None:
            return found
        if views.strip:
            found = found.joined(self._look(clip, self._due_strips(clip, views.strip)))
        small = (lengths_in_view(found) < _SMALL_PX) & (found.step > _FINEST_STEP)
        if views.strips == 1:  # That view was as fine as any crop.
            return found.take(~small)
        cues = np.vstack([_strongest(found.take(small)), self._small_tracks(clip, tracks)])
        if not len(cues):
            return found
        close = self._look(clip, cover(cues))
        close = close.take((boxes.intersection(close.xyxy, cues) > 0).any(axis=1))
        return found.take(~small).joined(close)

    def _due_strips(self, clip: Clip, size: Size) -> Crops:
        """A slower camera has time for more of them in each frame."""
        strips, step = self._views.strips, self._views.strip_step
        count = int(np.clip(round(strips * clip.step_s / _SCAN_PERIOD_S), 1, strips))
        numbers, self._next_strip = (self._next_strip + np.arange(count)) % strips, (self._next_strip + count) % strips
        tops = numbers * max(clip.size[1] // step - size[1], 0) // max(strips - 1, 1) * step
        return Crops(np.column_stack([np.zeros(count), tops]), np.full((count, 2), float(step)), size)

    def _small_tracks(self, clip: Clip, tracks: Tracks | None) -> np.ndarray:
        step = clip.frame_per_work[0]
        if tracks is None or step <= _FINEST_STEP:
            return np.empty((0, 4))
        small = tracks.take(boxes.sizes(tracks.xyxy).max(axis=1) < _SMALL_PX * step)
        return small.xyxy[_sure_and_some_weak(small.score, 0.5)]


def _strongest(proposals: Proposals) -> np.ndarray:
    return proposals.xyxy[_sure_and_some_weak(proposals.logit, 0.0)]


def _sure_and_some_weak(scores: np.ndarray, sure_above: float) -> np.ndarray:
    return np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > sure_above) + _MOST_WEAK_CUES]
