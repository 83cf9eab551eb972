"""index.html: one row for each flight of a batch."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from uav_mod.batch.ledger import Entry
from uav_mod.io.result_folder import OBJECTS
from uav_mod.report.files import CSV, GEOJSON, KML, PAGE
from uav_mod.report.recorder import Review
from uav_mod.report.templates import as_base64, render

SHOWN_TRACKS = 4


def overview(review: Review) -> dict[str, Any]:
    """What a flight's row shows of its report."""
    return {
        "tracks": len(review.tracks),
        "frames": len(review.log.numbers),
        "duration_s": review.log.duration_s if review.timed else None,
        "blind_share": review.log.blind_share,
        "best": [(track.ids[0], as_base64(review.shot(track).crop)) for track in review.tracks[:SHOWN_TRACKS]],
    }


def as_index_page(folder: Path, entries: dict[str, Entry]) -> bytes:
    flights = [
        {
            "name": name,
            "input": entry.input,
            "outcome": entry.outcome,
            "link": quote(os.fsencode(name)),
            "has_page": (folder / name / PAGE).is_file(),
            "files": [file for file in (CSV, GEOJSON, KML, OBJECTS) if (folder / name / file).is_file()],
        }
        for name, entry in sorted(entries.items())
    ]
    outcomes = [entry.outcome for entry in entries.values() if entry.outcome]
    return render(
        "index.html",
        ("base.css", "index.css"),
        title=folder.resolve().name,
        flights=flights,
        failed=sum(bool(outcome.error) for outcome in outcomes),
        overviews=[outcome.overview for outcome in outcomes if outcome.overview],
    )
