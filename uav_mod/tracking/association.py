"""Which detection continues which track. Costs are about twice the negative log likelihood."""

import numpy as np

from uav_mod.tracking.appearance import colour_distance
from uav_mod.tracking.table import TrackTable, as_pairs, extent

_GATE = 18.0
_BOX_JITTER = 0.2
"""Of a box's width across, and of its height down."""
_MOST_GROWTH = 1.5
"""A detection that is larger still gets no wider gate for it."""
_SIZE_SIGMA = 0.45
"""Of the log ratio."""
_VELOCITY_SIZES_PER_S = 0.3
_MOST_FOR_SIZE, _MOST_FOR_COLOUR, _MOST_FOR_VELOCITY = 7.0, 7.0, 8.0
"""No one of these ends a track in plain sight: outlines split, shade falls, and limbs swing."""
_MISFIT = 0.45
"""The log ratio of extents."""
_WELL_KNOWN_S = 1.5
_UNNAMED_COST = 4.0
"""A track that has never been reported is likely clutter."""
_FRESH_S = 0.35
_LONGEST_GAP_S = 1.0
"""After that a track takes no single detection. It waits for a successor, whose velocity and colour are surer."""

_SUCCESSION_GATE = 16.0
_RENAMING_COST = 6.0
"""For an heir that has an id of its own. It has failed the gate before, and tries again in every frame."""
_LONGEST_HANDOVER_S = 0.15
_SHORTEST_ABSENCE_S = 0.25
_HANDOVER_SIZES = 0.5
_SIDEWAYS_WEIGHT = 2.0
"""A hidden object changes its speed more readily than its road."""


def associate(tracks: TrackTable, detected: TrackTable, unseen_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows of both. `unseen_s` is how long each track had been missing at the last frame."""
    jitter = _BOX_JITTER * _MOST_GROWTH * np.maximum(*tracks.size.T) + 1
    reach = np.sqrt(_GATE * (tracks.position_var + jitter**2)) * ((unseen_s <= _LONGEST_GAP_S) | tracks.stopped)
    rows, columns = pairs_within(tracks.centre, detected.centre, reach)
    size, other_size = tracks.size.take(rows, axis=0), detected.size.take(columns, axis=0)
    offset, position_var = detected.centre[columns] - tracks.centre[rows], tracks.position_var[rows]
    across, down = ((_BOX_JITTER * np.maximum(size, other_size) + 1) ** 2).T
    moved = offset.real**2 / (position_var + across) + offset.imag**2 / (position_var + down)

    close = np.flatnonzero(moved < _GATE)
    rows, columns, moved, position_var = rows[close], columns[close], moved[close], position_var[close]
    side, velocity, other_velocity = tracks.extent[rows], tracks.velocity[rows], detected.velocity[columns]
    resized = (np.log(side / detected.extent[columns]) / _SIZE_SIGMA) ** 2
    recoloured = colour_distance(tracks.colour.take(rows, axis=0), detected.colour.take(columns, axis=0)) / 2
    spread = tracks.velocity_var[rows] + detected.velocity_var[columns] + (_VELOCITY_SIZES_PER_S * side) ** 2
    turned = np.abs(velocity - other_velocity) ** 2 / spread
    vagueness = 1.5 * np.log1p(10 * position_var / side**2)

    strict = moved + resized + recoloured + turned + vagueness
    lenient = (
        moved
        + np.minimum(resized, _MOST_FOR_SIZE)
        + np.minimum(recoloured, _MOST_FOR_COLOUR)
        + np.minimum(turned, _MOST_FOR_VELOCITY)
    )
    oncoming = (turned > _GATE) & ((velocity * other_velocity.conj()).real < 0)
    fresh = ((unseen_s <= _FRESH_S) & ~tracks.stopped)[rows] & ~oncoming
    allowed = np.where(fresh, lenient, 1.5 * strict) < _GATE
    # A fragment of a well-known object, or a blur of it with its neighbour, is a worse guide than its template.
    misfit = np.abs(np.log(extent(tracks.usual_size)[rows] / detected.extent[columns])) > _MISFIT
    well_known = (tracks.reported_for_s > _WELL_KNOWN_S) & np.isfinite(tracks.template_s) & ~tracks.search_failed
    allowed &= ~(misfit & well_known[rows])
    costs = np.minimum(strict, lenient + vagueness + 12) + _UNNAMED_COST * (tracks.id[rows] == 0)
    return _best_first(rows[allowed], columns[allowed], costs[allowed])


def successions(
    tracks: TrackTable, heirs: np.ndarray, missing: np.ndarray, now_s: float
) -> tuple[np.ndarray, np.ndarray]:
    """Which of the young tracks `heirs` are objects that the `missing` tracks had followed. All are rows."""
    sigma = np.sqrt(tracks.position_var[missing]) + tracks.extent[missing]
    first, second = pairs_within(tracks.centre[missing], tracks.centre[heirs], 4 * sigma)
    old, new = missing[first], heirs[second]
    side, new_side = extent(tracks.usual_size[old]), tracks.extent[new]
    larger, velocity = np.maximum(side, new_side), tracks.velocity[old]

    offset = (tracks.centre[new] - tracks.centre[old]) * np.exp(-1j * np.angle(velocity))
    spread = tracks.position_var[old] + (_HANDOVER_SIZES * larger) ** 2
    moved = (offset.real**2 + _SIDEWAYS_WEIGHT * offset.imag**2) / spread
    velocity_spread = tracks.velocity_var[old] + tracks.velocity_var[new] + (_VELOCITY_SIZES_PER_S * larger) ** 2
    turned = np.abs(tracks.velocity[new] - velocity) ** 2 / velocity_spread
    resized = (np.log(side / new_side) / _SIZE_SIGMA) ** 2
    recoloured = colour_distance(tracks.colour[old], tracks.colour[new]) / 2
    costs = moved + turned + resized + recoloured + 1.5 * np.log1p(tracks.position_var[old] / side**2)
    costs += _RENAMING_COST * (tracks.id[new] > 0)

    # Two that were seen side by side are two objects, and so is the neighbour of one that was missed just now.
    gone = tracks.seen_s[old] < np.minimum(tracks.born_s[new] + _LONGEST_HANDOVER_S, now_s - _SHORTEST_ABSENCE_S)
    overlap_px = np.maximum(tracks.size[old], tracks.size[new]) / 2
    coincide = (np.abs(as_pairs(tracks.centre[new] - tracks.centre[old])) < overlap_px).all(axis=1)
    older = tracks.reported_for_s[old] > tracks.reported_for_s[new]
    # While its template holds an object, only its like takes over, or after a while something that it is a part of.
    outgrown = (new_side > side) & (now_s - tracks.detected_s[old] > _LONGEST_GAP_S)
    held = (tracks.seen_s[old] == now_s) & (np.abs(np.log(side / new_side)) > _MISFIT) & ~outgrown
    allowed = (gone | coincide) & older & ~held & (costs < _SUCCESSION_GATE)
    return _best_first(new[allowed], old[allowed], costs[allowed])


def pairs_within(points: np.ndarray, others: np.ndarray, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Indices of the pairs that are nearer, across and down, than the first one's reach."""
    order = others.real.argsort()
    first, last = others.real[order].searchsorted([points.real - reach, points.real + reach])
    counts = last - first
    rows = np.arange(len(points)).repeat(counts)
    columns = order[np.arange(len(rows)) + (last - counts.cumsum()).repeat(counts)]
    near = np.abs(points.imag[rows] - others.imag[columns]) < reach[rows]
    return rows[near], columns[near]


def _best_first(rows: np.ndarray, columns: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Greedy matching lets a sure pair stand, whatever the clutter around it."""
    alone = (np.bincount(rows)[rows] == 1) & (np.bincount(columns)[columns] == 1)
    order = np.flatnonzero(~alone)[np.argsort(costs[~alone], kind="stable")]
    pairs: dict[int, int] = {}
    taken = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    contested = np.array([list(pairs), list(pairs.values())], int)
    return np.concatenate([rows[alone], contested[0]]), np.concatenate([columns[alone], contested[1]])
