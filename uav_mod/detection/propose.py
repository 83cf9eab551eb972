"""Finds objects of every size, by showing one network several views of the clip.

The whole frame is seen at the working size and at a third of it. Finer strips notice what is too small for those.
Whatever is small in the view that noticed it, and every small track, then gets a crop at its own scale.
"""

import numpy as np

from uav_mod import boxes
from uav_mod.detection.cover import cover, is_covered
from uav_mod.detection.groups import without_groups
from uav_mod.detection.masks import as_proposals
from uav_mod.detection.schedule import SearchSchedule, whose_turn
from uav_mod.detection.scouting import Scouting, lengths_in_view
from uav_mod.types import Clip, Proposals, Tracks

SMALL_PX = 14
"""In a view's own pixels. A shorter object is better seen in a finer view."""
_LARGE_PX = 18
"""Working pixels. The full-size view sees too little around a longer object, and loses it when it is fast."""
_FINEST_STEP = 1.2
"""A crop shows no more than a view that is this fine."""
_MOST_WEAK_CUES = 6


class Proposer:
    def __init__(self, scouting: Scouting) -> None:
        self.scouting = scouting
        self.restart()

    def restart(self) -> None:
        """A new scene's search must not depend on where the last one's had got to."""
        self._schedule = SearchSchedule(self.scouting.views)

    def __call__(self, clip: Clip, tracks: Tracks) -> tuple[Proposals, np.ndarray]:
        """Also returns which of the predicted `tracks` wait for a later frame."""
        turn = self._schedule(clip)
        found = self.scouting.whole(clip) if turn.whole else as_proposals(np.empty((0, 4)), np.empty(0), np.empty(0))
        if turn.strips:
            found = found.joined(self.scouting.look(clip, turn.strips))
        if self.scouting.views.wide is None:
            return found, np.zeros(len(tracks), bool)
        found = without_groups(found, clip.frame_per_work[0])
        small = (lengths_in_view(found) < SMALL_PX) & (found.step > _FINEST_STEP)
        if self.scouting.views.strips == 1:  # That view was as fine as any crop.
            too_fine = (found.step == 1) & (lengths_in_view(found) > _LARGE_PX * clip.frame_per_work[0])
            return found.take(~small & ~too_fine), np.zeros(len(tracks), bool)
        followed = _followed_in_crops(tracks, clip.frame_per_work[0])
        # A coarse view may have joined two of them, which only their own crops can show.
        cropped = followed & boxes.nested(tracks.xyxy, found.xyxy[~small]).any(axis=1)
        cropped[followed] |= whose_turn(tracks.take(followed), clip.step_s, turn)
        waiting = np.where(followed, ~cropped, not turn.whole)
        news = ~boxes.nested(found.xyxy, tracks.xyxy[waiting & tracks.believed]).any(axis=1)
        noticed = found.take(small & news)
        cues = np.vstack([noticed.xyxy[_sure_and_some_weak(noticed.logit, noticed.logit > 0)], tracks.xyxy[cropped]])
        found = found.take(~small & news)
        if not len(cues):
            return found, waiting
        crops = cover(cues)
        # Neighbours get their look for nothing, and from then on take their turns together.
        beside = waiting & followed & is_covered(tracks.xyxy, crops)
        close = self.scouting.look(clip, crops)
        asked = (boxes.intersection(close.xyxy, np.vstack([cues, tracks.xyxy[beside]])) > 0).any(axis=1)
        return found.joined(close.take(asked)), waiting & ~beside


def _followed_in_crops(tracks: Tracks, work_step: float) -> np.ndarray:
    """The others are looked for in the whole frame."""
    small = (boxes.lengths(tracks.xyxy) < SMALL_PX * work_step) & (work_step > _FINEST_STEP)
    followed = np.zeros(len(tracks), bool)
    followed[np.flatnonzero(small)[_sure_and_some_weak(tracks.score[small], tracks.believed[small])]] = True
    return followed


def _sure_and_some_weak(scores: np.ndarray, sure: np.ndarray) -> np.ndarray:
    return np.argsort(-scores, kind="stable")[: np.count_nonzero(sure) + _MOST_WEAK_CUES]
