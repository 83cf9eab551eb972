"""Where each labelled target ranks in its flight's report, against the number of things that move in the flight.

    python benchmarks/report_ranking.py CLIPS OUT [options of detect]

It runs `uav-mod detect --report` on the clips of kind `flight`, unless OUT has their results already. A target's track
is the one with the most boxes on it. The exit code is 1 if one ranks below the clip's `movers`.
"""

import csv
import sys
from collections import Counter
from pathlib import Path

from uav_mod.cli.main import main as uav_mod
from uav_mod.evaluation.kinds import describe
from uav_mod.evaluation.marks import Marks
from uav_mod.evaluation.matching import match_boxes
from uav_mod.evaluation.mot import read_mot


def hits_by_rank(clip: Path, results: Path, rows: list[dict[str, str]]) -> Counter[int]:
    ranks = {int(each): int(row["rank"]) for row in rows for each in row["ids"].split()}
    detections, hits = read_mot(results / "detections.txt"), Counter[int]()
    for frame, truth in read_mot(clip / "gt.txt").items():
        found = detections.get(frame, Marks())
        hits.update({ranks[each] for each in found.ids[match_boxes(truth, found).loosely_found].tolist()})
    return hits


def main(clips: Path, out: Path, options: list[str]) -> int:
    flights = [clip for clip in sorted(clips.iterdir()) if describe(clip).kind == "flight"]
    flights = [clip for clip in flights if read_mot(clip / "gt.txt")]
    if uav_mod(["detect", *(str(clip / "video.mp4") for clip in flights), "--out", str(out), "--report", *options]):
        return 1
    print(
        "| Clip | Movers | Ids | Tracks | The target's rank | Share of its boxes in that track |\n" + "|---" * 6 + "|"
    )
    missed = False
    for clip in flights:
        rows = list(csv.DictReader((out / clip.name / "tracks.csv").read_text().splitlines()))
        hits, movers = hits_by_rank(clip, out / clip.name, rows), describe(clip).movers
        (rank, count), *_ = hits.most_common(1) or [(0, 0)]
        ids = sum(len(row["ids"].split()) for row in rows)
        print(f"| {clip.name} | {movers} | {ids} | {len(rows)} | {rank or '-'} | {count / (hits.total() or 1):.2f} |")
        missed |= not 1 <= rank <= (movers or 0)
    return int(missed)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
