"""The figures of one or more clips, as a table and as JSON."""

import json
import math
import statistics
from collections.abc import Sequence

from uav_mod.evaluation.clips import ClipScore
from uav_mod.evaluation.kinds import KINDS, OTHER_KIND
from uav_mod.evaluation.scoring import FIGURES, Counts

Rows = dict[str, dict[str, float]]

_COLUMNS = (*FIGURES, "one_id", "extra_ids_per_minute")
_HEADINGS = {
    "recall_loose": "loose",
    "false_per_frame": "false/frame",
    "boxes_per_frame": "boxes/frame",
    "extra_ids_per_minute": "extra_ids/min",
}


def summarise(scores: Sequence[ClipScore]) -> Rows:
    """A row for each clip and, if there are several, one for each kind. A figure that was not measured is left out."""
    rows = {score.name: _row(score.kind, score.counts) for score in scores}
    for kind in dict.fromkeys(score.kind for score in scores) if len(scores) > 1 else ():
        counts = [score.counts for score in scores if score.kind == kind]
        rows[f"ALL {kind}".strip()] = _total(kind, counts)
    return rows


def _row(kind: str, counts: Counts) -> dict[str, float]:
    figures = {name: getattr(counts, name) for name in KINDS.get(kind, OTHER_KIND).figures}
    return {"frames": counts.frames} | {name: value for name, value in figures.items() if not math.isnan(value)}


def _total(kind: str, counts: list[Counts]) -> dict[str, float]:
    total = _row(kind, sum(counts, Counts()))
    if KINDS.get(kind, OTHER_KIND).averaged:
        # A clip whose movers were all missed counts, so that reporting nothing cannot raise the mean precision.
        rows = [({"precision": 0.0} if each.movers else {}) | _row(kind, each) for each in counts]
        for name in total.keys() - {"frames", "extra_ids_per_minute"}:
            total[name] = statistics.fmean(row[name] for row in rows if name in row)
    return total


def as_json(rows: Rows) -> str:
    return json.dumps(rows, indent=1)


def as_table(rows: Rows) -> str:
    names = [name for name in _COLUMNS if any(name in row for row in rows.values())]
    lines = [["clip", "frames", *(_HEADINGS.get(name, name) for name in names)]]
    for clip, row in rows.items():
        lines.append([clip, str(row["frames"]), *(f"{row[name]:.3f}" if name in row else "-" for name in names)])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]) for first, *rest in lines)
