"""Tracks in hindsight: joined, smoothed, measured and ranked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uav_mod.report.flight_log import FlightLog
from uav_mod.report.joining import join_pieces
from uav_mod.report.pieces import Piece, diameters_px
from uav_mod.report.smoothing import MAX_PATH_POINTS, Motion, simplified, smooth, smooth_motion

MAX_SCORE = 0.99
CONVINCING_REACH_DIAMETERS = 3.0
"""A thing that only sways, or shifts by parallax, seldom gets this far from where it was."""
STANDING_WEIGHT = 0.2


@dataclass(frozen=True, eq=False)
class Track:
    ids: tuple[int, ...]
    """Of its pieces, in order. The first is the track's own."""
    first: int
    last: int
    """Indices into the flight's log."""
    sightings: int
    score: float
    evidence: float
    size_px: tuple[float, float]
    size_m: tuple[float, float] | None
    motion_px: Motion
    """Over the ground, on the flight's sketch."""
    motion_m: Motion | None
    lon_lat: np.ndarray | None
    """The smoothed path, (N, 2) degrees."""


def ranked_tracks(pieces: Sequence[Piece], log: FlightLog) -> list[Track]:
    """The most convincing first. Every piece is in one of them."""
    tracks = [_track(chain, log) for chain in join_pieces(pieces, log)]
    return sorted(tracks, key=lambda track: -track.evidence)


def _track(chain: list[Piece], log: FlightLog) -> Track:
    samples = np.concatenate([piece.samples for piece in chain])
    samples = samples[np.unique(samples["index"], return_index=True)[1]]  # Pieces may overlap.
    grounded = samples[np.isfinite(samples["position_m"])]
    sightings = sum(piece.sightings for piece in chain)
    score = sum(piece.score_sum for piece in chain) / sightings
    motion_px = smooth_motion(samples["time_s"], _sketched(samples, log), samples["velocity_px"])
    motion_m = None
    if len(grounded):
        motion_m = smooth_motion(grounded["time_s"], grounded["position_m"], grounded["velocity_mps"])
    return Track(
        ids=tuple(piece.id for piece in chain),
        first=int(samples["index"][0]),
        last=int(samples["index"][-1]),
        sightings=sightings,
        score=score,
        evidence=_evidence(sightings * log.period_s, score, motion_px, float(np.median(diameters_px(samples)))),
        size_px=_median_size(samples["size_px"]) or (0.0, 0.0),
        size_m=_median_size(grounded["size_px"] * grounded["metres_per_px"]),
        motion_px=motion_px,
        motion_m=motion_m,
        lon_lat=_lon_lat(samples[np.isfinite(samples["lon_lat"])]),
    )


def _evidence(seen_s: float, score: float, motion_px: Motion, diameter_px: float) -> float:
    """Grows with the time in view, with the detector's confidence, and with how far the object got."""
    reach_px = float(np.abs(motion_px.points - motion_px.points[0]).max())
    travelled = min(1.0, reach_px / (CONVINCING_REACH_DIAMETERS * diameter_px))
    return seen_s * -math.log1p(-min(score, MAX_SCORE)) * (STANDING_WEIGHT + (1 - STANDING_WEIGHT) * travelled)


def _sketched(samples: np.ndarray, log: FlightLog) -> np.ndarray:
    """The path with the camera's motion taken out, step by step."""
    indices, centres = samples["index"].astype(int), samples["centre_px"]
    origins, rotations = log.sketch
    steps = centres[1:] - log.carry(centres[:-1], indices[:-1], indices[1:])
    steps = np.where(np.isfinite(steps), steps, samples["velocity_px"][1:] * np.diff(samples["time_s"]))
    path = np.r_[0, np.cumsum(steps * rotations[indices[1:]])]
    places = origins[indices] + rotations[indices] * (centres - complex(*log.size) / 2)
    return path + (places - path).mean()


def _median_size(sizes: np.ndarray) -> tuple[float, float] | None:
    sizes = sizes[np.isfinite(sizes)]
    return (float(np.median(sizes.real)), float(np.median(sizes.imag))) if len(sizes) else None


def _lon_lat(samples: np.ndarray) -> np.ndarray | None:
    if not len(samples):
        return None
    unwrapped = np.unwrap(samples["lon_lat"].real, period=360) + 1j * samples["lon_lat"].imag
    path = simplified(smooth(samples["time_s"], unwrapped)[0], MAX_PATH_POINTS)
    return np.column_stack([(path.real + 180) % 360 - 180, path.imag])
