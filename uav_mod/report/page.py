"""report.html."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from uav_mod.report.recorder import Review
from uav_mod.report.smoothing import simplified
from uav_mod.report.tables import Row
from uav_mod.report.templates import as_base64, render
from uav_mod.report.tracks import Track

MAX_PAGE_BYTES = 28_000_000
FULLY_PICTURED_TRACKS = 100
MAX_TRACK_POINTS = 24
MAX_FLIGHT_POINTS = 2000
UNIX_TIME_S = 1e9
"""A larger stamp is a date."""
_SCRIPTS = (
    "format.js",
    "store.js",
    "canvas.js",
    "timeline.js",
    "plan.js",
    "cards.js",
    "filters.js",
    "details.js",
    "main.js",
)


def as_page(review: Review, rows: list[Row], downloads: Sequence[str]) -> bytes:
    log = review.log
    in_metres = any(track.motion_m for track in review.tracks) or (
        not review.tracks and bool(np.isfinite(log.positions_m).any())
    )
    tracks = [_entry(review, track, row, in_metres) for track, row in zip(review.tracks, rows, strict=True)]
    data = {
        "timed": review.timed,
        "metres": in_metres,
        "dated": log.stamps_s[0] > UNIX_TIME_S,
        "firstStamp": log.stamps_s[0],
        "duration": log.duration_s,
        "frames": [log.numbers[0], log.numbers[-1]],
        "size": log.size,
        "blind": log.blind,
        "flight": _plan_points(log.positions_m if in_metres else log.sketch[0].conj(), MAX_FLIGHT_POINTS),
        "tracks": tracks,
    }
    pictures, without_pictures = _choose_pictures(review, tracks, MAX_PAGE_BYTES - len(json.dumps(data)))
    return render(
        "report.html",
        ("base.css", "report.css"),
        _SCRIPTS,
        review=review,
        in_metres=in_metres,
        without_metres=sum(track.motion_m is None for track in review.tracks) if in_metres else 0,
        without_pictures=without_pictures,
        downloads=downloads,
        data=data,
        pictures=map(as_base64, pictures),
    )


def _entry(review: Review, track: Track, row: Row, in_metres: bool) -> dict[str, Any]:
    shot, strip = review.shot(track), review.strip(track)
    path = track.motion_px.points.conj()  # The plan's y points up.
    if in_metres:
        path = track.motion_m.points if track.motion_m else path[:0]
    return {name: value for name, value in row.items() if value is not None} | {
        "span": _rounded([review.log.times_s[track.first], review.log.times_s[track.last] + review.log.period_s], 3),
        "path": _plan_points(path, MAX_TRACK_POINTS),
        "shotFrame": shot.frame_number,
        "inCrop": _rounded(shot.in_crop, 3),
        "inFrame": _rounded(shot.in_frame, 4),
        "inPanels": _rounded(strip.centres, 2),
        "stripSeconds": round(strip.duration_s, 1),
    }


def _choose_pictures(review: Review, entries: list[dict[str, Any]], room_bytes: int) -> tuple[list[bytes], int]:
    """Gives each entry the indices of those of its pictures that fit. Also returns how many entries lack any."""
    wishes = []
    for rank, (track, entry) in enumerate(zip(review.tracks, entries, strict=True)):
        shot = review.shot(track)
        jpegs = {"crop": shot.crop, "strip": review.strip(track).jpeg, "overview": shot.overview}
        for need, (name, jpeg) in enumerate(jpegs.items()):
            wishes.append((0 if rank < FULLY_PICTURED_TRACKS else need, entry, name, jpeg))
    indices: dict[bytes, int] = {}
    lacking = set()
    for _, entry, name, jpeg in sorted(wishes, key=lambda wish: wish[0]):
        if jpeg not in indices:
            room_bytes -= len(jpeg) * 4 // 3 + 24
            if room_bytes < 0:
                lacking.add(entry["id"])
                continue
            indices[jpeg] = len(indices)
        entry[name] = indices[jpeg]
    return list(indices), len(lacking)


def _plan_points(points: np.ndarray, count: int) -> list[list[float]]:
    kept = simplified(points[np.isfinite(points)], count)
    return _rounded(np.column_stack([kept.real, kept.imag]), 1)


def _rounded(values: Any, digits: int) -> list[Any]:
    return np.round(np.asarray(values, float), digits).tolist()
