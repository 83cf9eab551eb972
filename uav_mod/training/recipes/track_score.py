"""Trains the track score: runs the detector over labelled flights, and fits its tracks' cues to the labels."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from tqdm import tqdm

from uav_mod import boxes
from uav_mod.detector import Detector
from uav_mod.simulation import FlightSettings
from uav_mod.tracking.score import TrackScore
from uav_mod.tracking.tracker import Tracker
from uav_mod.training.data.long_flights import FLIGHTS, LabelledFrame, labelled_frames, plan_flight
from uav_mod.training.data.scenes import IGNORED, mover_boxes
from uav_mod.training.data.takes import GAP_S
from uav_mod.training.engine.processes import Map
from uav_mod.training.track_fit import Examples, fit_score
from uav_mod.weights.folder import WeightsFolder

_FIRST_ROUND_SHARE = 0.2
_VERSION_1_REAL_WEIGHT = 6.0
"""Those networks are unsure of today's simulator, and a score that learnt their doubt would lose recall."""
_REAL_IOU = 0.3
_DOUBTFUL_IOU = 0.1
_FEW_TRACKS = 6
"""Beyond this many tracks in a frame, each counts for less, or a few crowds would outvote every other flight."""


def train_track_score(
    weights: Path, cache: Path, *, textures: str = "", seed: int = 0, size: float = 1.0, mapped: Map = map
) -> None:
    """Adds the score to a weights folder that can run `fast`. Rendered flights are kept in `cache`."""
    flights = [plan_flight(number, seed, textures) for number in range(math.ceil(FLIGHTS * size))]
    score, first, examples = TrackScore.untrained(), math.ceil(_FIRST_ROUND_SHARE * len(flights)), []
    real_weight = 1.0 if WeightsFolder(weights).entry("scout").instances else _VERSION_1_REAL_WEIGHT
    # Which tracks get tiles and ids depends on the score, so most flights are flown with a first fit of it.
    for part in (flights[:first], flights[first:]):
        for flown in tqdm(
            mapped(partial(_fly_plan, weights, cache, score), part), "track_score", len(part), unit="flight"
        ):
            examples += [each._replace(weight=each.weight * np.where(each.real, real_weight, 1)) for each in flown]
        score = fit_score(examples, seed)
    score.save(weights, {"recipe": "bundled", "stage": "track_score", "flights": len(flights), "seed": seed})


def _fly_plan(weights: Path, cache: Path, score: TrackScore, flight: FlightSettings) -> list[Examples]:
    detector = Detector(weights=weights, threads=1)
    detector.tracker.score = score
    return fly(detector, labelled_frames(flight, cache))


def score_from_hindsight(
    detector: Detector, takes: Iterable[tuple[Sequence[np.ndarray], np.ndarray]], seed: int
) -> TrackScore:
    """Each take is pictures one gap apart, and their maps of ids."""
    examples = []
    for pictures, maps in takes:
        frames = (_labelled(picture, number * GAP_S, maps[number]) for number, picture in enumerate(pictures))
        examples += fly(detector, frames)
    return fit_score(examples, seed)


def _labelled(picture: np.ndarray, stamp_s: float, ids: np.ndarray) -> LabelledFrame:
    xyxy = mover_boxes(ids)
    movers = np.flatnonzero(np.isfinite(xyxy[:, 0]))
    return LabelledFrame(picture, stamp_s, xyxy[movers], movers, np.ones(len(movers), bool), ids == IGNORED)


def fly(detector: Detector, frames: Iterable[LabelledFrame]) -> list[Examples]:
    detector.reset()
    examples = []
    for frame in frames:
        cues = detector.tracker.cues
        detector.process(frame.image, frame.stamp_s)
        if detector.tracker.cues is not cues and len(detector.tracker.cues):
            examples.append(label_tracks(detector.tracker, frame))
    return examples


def label_tracks(tracker: Tracker, frame: LabelledFrame) -> Examples:
    """Each mover makes one track real. One that only grazes a mover which has no track is left out."""
    tracks = tracker.tracks
    rows = np.flatnonzero((tracks.seen_s == tracker.now_s) & ~tracks.stopped)
    overlap = boxes.iou(tracks.xyxy[rows], frame.xyxy)
    merit = (overlap >= _REAL_IOU) * (overlap + (tracks.id[rows, None] > 0))
    paired, movers = linear_sum_assignment(merit, maximize=True)
    matched = merit[paired, movers] > 0
    real = np.isin(np.arange(len(rows)), paired[matched])
    clear = real | ~(np.delete(overlap, movers[matched], axis=1) > _DOUBTFUL_IOU).any(axis=1)
    if frame.unclear is not None:
        x, y = boxes.centres(tracks.xyxy[rows]).clip(0, np.subtract(frame.unclear.shape[::-1], 1)).astype(int).T
        clear &= ~frame.unclear[y, x]
    weight = min(1.0, _FEW_TRACKS / max(len(rows), 1)) ** 0.5 * tracks.look_s[rows]
    return Examples(tracker.cues[rows[clear]], real[clear], weight[clear])
