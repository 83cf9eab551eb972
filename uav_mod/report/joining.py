"""Joins the pieces of one object, which the tracker could not do without seeing the future."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from uav_mod.report.flight_log import FlightLog
from uav_mod.report.pieces import Piece, diameters_px

MAX_GAP_S = 5.0
MAX_OVERLAP_S = 0.5
"""A new id can start just before the old one ends."""
OVERLAP_TOLERANCE_DIAMETERS = 0.5
END_SAMPLES = 8
"""The size and the velocity at a piece's end come from this many."""
MAX_SIZE_RATIO = 2.0
PLACE_TOLERANCE_DIAMETERS = 1.0
TRAVEL_TOLERANCE_SHARE = 0.3
"""Of the way that the object would have gone while it was unseen."""
VELOCITY_TOLERANCE_SHARE = 0.6
VELOCITY_TOLERANCE_DIAMETERS_PER_S = 0.5
MIN_LEAD = 0.2
"""A join's cost, from 0 to 1, must be this much below its rivals'. Two tracks are better than one wrong one."""
_BATCH = 256


class _Ends(NamedTuple):
    """One end of each piece."""

    samples: np.ndarray
    diameter_px: np.ndarray
    velocity_px: np.ndarray
    velocity_mps: np.ndarray

    def take(self, rows: np.ndarray) -> "_Ends":
        return _Ends(*(column[rows] for column in self))


class _Link(NamedTuple):
    cost: float
    earlier: int
    later: int
    earlier_span_s: tuple[float, float]
    later_span_s: tuple[float, float]


def join_pieces(pieces: Sequence[Piece], log: FlightLog) -> list[list[Piece]]:
    """`pieces` are in the order of their first frames. Each is in exactly one of the chains."""
    if not pieces:
        return []
    heads = _ends([piece.samples[:END_SAMPLES] for piece in pieces])
    tails = _ends([piece.samples[::-1][:END_SAMPLES] for piece in pieces])
    batches = (range(row, min(row + _BATCH, len(pieces))) for row in range(0, len(pieces), _BATCH))
    following = _clear_links([link for rows in batches for link in _plausible_links(rows, tails, heads, log)])
    chains, continued = [], set(following.values())
    for row in range(len(pieces)):
        if row not in continued:
            chain = [row]
            while chain[-1] in following:
                chain.append(following[chain[-1]])
            chains.append([pieces[member] for member in chain])
    return chains


def _ends(runs: list[np.ndarray]) -> _Ends:
    """Each run of samples starts at the end in question."""
    return _Ends(
        np.concatenate([run[:1] for run in runs]),
        np.array([np.median(diameters_px(run)) for run in runs]),
        np.array([run["velocity_px"].mean() for run in runs]),
        np.array([run["velocity_mps"].mean() for run in runs]),
    )


def _plausible_links(rows: range, tails: _Ends, heads: _Ends, log: FlightLog) -> list[_Link]:
    starts_s, ends_s = heads.samples["time_s"], tails.samples["time_s"]
    windows = starts_s.searchsorted(ends_s[rows, None] + np.array([-MAX_OVERLAP_S, MAX_GAP_S]), side="right")
    earlier = np.repeat(rows, windows[:, 1] - windows[:, 0])
    later = np.concatenate([np.arange(*window) for window in windows])
    alike = np.abs(np.log(heads.diameter_px[later] / tails.diameter_px[earlier])) < np.log(MAX_SIZE_RATIO)
    in_order = (starts_s[earlier] < starts_s[later]) & (ends_s[earlier] < ends_s[later])
    earlier, later = earlier[alike & in_order], later[alike & in_order]
    costs = _costs(tails.take(earlier), heads.take(later), log)
    good = costs < 1
    return [
        _Link(cost, first, second, (starts_s[first], ends_s[first]), (starts_s[second], ends_s[second]))
        for cost, first, second in zip(costs[good], earlier[good].tolist(), later[good].tolist(), strict=True)
    ]


def _costs(tails: _Ends, heads: _Ends, log: FlightLog) -> np.ndarray:
    """Below 1 where a head continues its tail: in the picture or, where the camera's motion was lost, in metres."""
    before, after = tails.samples, heads.samples
    gap_s, diameter_px = after["time_s"] - before["time_s"], (tails.diameter_px + heads.diameter_px) / 2
    starts, ends = before["index"].astype(int), after["index"].astype(int)
    _, rotations = log.sketch
    moved_px = log.carry(after["centre_px"], ends, starts) - log.carry(before["centre_px"], starts, ends)
    turned_velocity = tails.velocity_px * rotations[starts] / rotations[ends]
    in_picture = _cost(moved_px, turned_velocity, heads.velocity_px, gap_s, diameter_px)
    moved_m, diameter_m = after["position_m"] - before["position_m"], diameter_px * after["metres_per_px"]
    on_ground = _cost(moved_m, tails.velocity_mps, heads.velocity_mps, gap_s, diameter_m)
    return np.where(np.isnan(in_picture), on_ground, in_picture)


def _cost(moved: np.ndarray, before: np.ndarray, after: np.ndarray, gap_s: np.ndarray, size: np.ndarray) -> np.ndarray:
    """`before` and `after` are velocities."""
    speed = (np.abs(before) + np.abs(after)) / 2
    place_error = np.abs(moved - (before + after) / 2 * gap_s)
    unseen_tolerance = PLACE_TOLERANCE_DIAMETERS * size + TRAVEL_TOLERANCE_SHARE * speed * gap_s
    place_tolerance = np.where(gap_s > 0, unseen_tolerance, OVERLAP_TOLERANCE_DIAMETERS * size)
    velocity_tolerance = VELOCITY_TOLERANCE_DIAMETERS_PER_S * size + VELOCITY_TOLERANCE_SHARE * speed
    return np.maximum(place_error / place_tolerance, np.abs(after - before) / velocity_tolerance)


def _clear_links(links: list[_Link]) -> dict[int, int]:
    """Each piece's successor. Short gaps go first, so that a middle piece is not jumped over."""
    onward, backward = defaultdict(list), defaultdict(list)
    for link in links:
        onward[link.earlier].append((link.later, link.cost, link.later_span_s))
        backward[link.later].append((link.earlier, link.cost, link.earlier_span_s))
    following: dict[int, int] = {}
    continued = set()
    for link in sorted(links, key=lambda link: (link.later_span_s[0] - link.earlier_span_s[1], link.cost)):
        if link.earlier in following or link.later in continued:
            continue
        rivals = [
            *(cost for row, cost, span in onward[link.earlier] if row != link.later and _meet(span, link.later_span_s)),
            *(
                cost
                for row, cost, span in backward[link.later]
                if row != link.earlier and _meet(span, link.earlier_span_s)
            ),
        ]
        if all(cost > link.cost + MIN_LEAD for cost in rivals):
            following[link.earlier] = link.later
            continued.add(link.later)
    return following


def _meet(first_s: tuple[float, float], second_s: tuple[float, float]) -> bool:
    """Pieces that are seen at the same time are different objects."""
    return first_s[0] <= second_s[1] and second_s[0] <= first_s[1]
