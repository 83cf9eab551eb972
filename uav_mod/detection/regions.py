"""Spends the budget of tiles: new and uncertain candidates first, settled tracks in rotation."""

import math
from dataclasses import dataclass, field

import numpy as np

from uav_mod import boxes
from uav_mod.types import Proposals, Tracks

_NEW_AS_WAITED_S = 0.12
_LONGEST_WAIT_S = 0.6
_PASSING_SIZES_PER_S = 0.5


@dataclass(eq=False)
class Region:
    xyxy: list[float]
    urgency: float
    proposals: list[int] = field(default_factory=list)
    rivals: list[list[float]] = field(default_factory=list)
    """The boxes of tracks that are passing this one closely, and may have run together with it."""


def rank_regions(proposals: Proposals, tracks: Tracks) -> list[Region]:
    """Most urgent first. The scout may see only the ends of a plain lorry, so a believed track gathers its parts."""
    waited_s = tracks.since_refined_s
    waited_s = np.where(np.isfinite(waited_s), np.minimum(waited_s, _LONGEST_WAIT_S), _NEW_AS_WAITED_S)
    doubt = 4 * tracks.score * (1 - tracks.score)
    urgencies, places = (waited_s * (0.1 + tracks.score + doubt)).tolist(), tracks.xyxy.tolist()
    tracked = {row: Region(places[row], urgencies[row]) for row in np.flatnonzero(tracks.score > 0.5).tolist()}
    for row, rival in _passing(tracks):
        tracked[row].rivals.append(places[rival])
    regions = list(tracked.values())
    for row, (xyxy, owner) in enumerate(zip(proposals.xyxy.tolist(), _owners(proposals, tracks), strict=True)):
        if region := tracked.get(owner):
            region.proposals.append(row)
            if not region.rivals:
                region.xyxy = [pick(*pair) for pick, *pair in zip((min, min, max, max), region.xyxy, xyxy, strict=True)]
        else:
            promise = 2 / (1 + math.exp(1 - proposals.logit[row]))
            regions.append(Region(xyxy, promise * (urgencies[owner] if owner >= 0 else _NEW_AS_WAITED_S), [row]))
    # Without a tile, a track has no good answer where the scout saw nothing, or pieces, or two as one.
    return sorted(regions, key=lambda r: -r.urgency * (1 if len(r.proposals) == 1 and not r.rivals else 4))


def _owners(proposals: Proposals, tracks: Tracks) -> list[int]:
    if not len(tracks):
        return [-1] * len(proposals)
    shared = boxes.intersection(proposals.xyxy, tracks.xyxy)
    own, theirs, believed = boxes.area(proposals.xyxy)[:, None], boxes.area(tracks.xyxy), tracks.score > 0.5
    fits = (shared > 0.35 * own) | (believed & (shared > 0.7 * theirs) & (shared > 0.15 * own))
    fit = np.where(fits, shared / (own + theirs - shared) + believed * (shared > 0.7 * np.minimum(own, theirs)), 0)
    return np.where(fit.max(axis=1) > 0, fit.argmax(axis=1), -1).tolist()


def _passing(tracks: Tracks) -> list[tuple[int, int]]:
    """Pairs of sure tracks that all but touch and move differently. Two parts of one object move alike."""
    rows = np.flatnonzero(tracks.score > 0.75)
    if len(rows) < 2:
        return []
    xyxy = tracks.xyxy[rows]
    sizes = (xyxy[:, 2:] - xyxy[:, :2]).mean(axis=1)
    first, second = np.nonzero(boxes.intersection(xyxy + np.outer(sizes, (-0.25, -0.25, 0.25, 0.25)), xyxy))
    apart = np.hypot(*(tracks.velocity[rows[first]] - tracks.velocity[rows[second]]).T)
    passing = apart > _PASSING_SIZES_PER_S * np.maximum(sizes[first], sizes[second])
    return list(zip(rows[first[passing]].tolist(), rows[second[passing]].tolist(), strict=True))
