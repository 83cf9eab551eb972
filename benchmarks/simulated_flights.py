"""The detector on simulated flights that no training has seen.

    python benchmarks/simulated_flights.py {tracks,scores,delay,empty} [--textures DIR] [--preset P ...]

tracks: IDF1 against F1 over 30 s flights with stops, occlusions, crossings and walkers.
scores: extra ids, and how many of the objects at each score are real, over two flights of every scene.
delay:  the time from a mover's start or entry to its first detection.
empty:  false alarms with a wide-angle lens and a vibrating rolling shutter, and with burnt-in text.
"""

import argparse
import math
from collections.abc import Iterable
from functools import partial
from itertools import pairwise

import numpy as np

from uav_mod import Detector, Result
from uav_mod.cli.options import add_detector_options, make_detector
from uav_mod.evaluation.flights import WARM_UP_S, score_frames
from uav_mod.evaluation.scoring import Counts
from uav_mod.evaluation.track_audit import TrackAudit
from uav_mod.simulation import Flight, FlightSettings, SimulatedFrame
from uav_mod.simulation.settings import SCENES

ABSENCE_S = 1.0
"""A mover that is hidden or too faint for less has not entered anew."""
PEOPLE = {"altitude_m": 30.0, "pitch_deg": 45.0, "pixels_per_metre": 16.0, "mover_kinds": "walkers"}


def pooled(detector: Detector, flights: Iterable[FlightSettings]) -> Counts:
    total = Counts()
    for settings in flights:
        counts = score_frames(detector, Flight(settings))
        print(f"  seed {settings.seed}: F1 {counts.f1:.3f}, IDF1 {counts.idf1:.3f}, {counts.false_per_frame:.2f} false")
        total += counts
    return total


def tracks(detector: Detector, textures: str) -> None:
    long = partial(FlightSettings.demo, seconds=30.0, fps=15.0, stopping_share=0.4, movers=4, textures=textures)
    flights = [
        long(seed=1, manoeuvre="hover"),
        long(seed=2, mover_kinds="any"),
        long(seed=3, manoeuvre="orbit", **PEOPLE),
    ]
    counts = pooled(detector, flights)
    print(f"F1 {counts.f1:.3f}, IDF1 {counts.idf1:.3f}: {counts.idf1 / counts.f1:.2f} of F1")


def scores(detector: Detector, textures: str) -> None:
    audits, seconds = [], 6.0
    for seed, scene in enumerate(2 * SCENES, start=300):
        settings = FlightSettings(seed, 768, 432, fps=10.0, seconds=seconds, scene=scene, textures=textures)
        audits.append(audit := TrackAudit())
        counts = score_frames(detector, Flight(settings), audit)
        print(f"  {scene}: F1 {counts.f1:.3f}, IDF1 {counts.idf1:.3f}, {audit.extra_ids} extra ids")
    print(f"{sum(audit.extra_ids for audit in audits) / (len(audits) * seconds / 60):.1f} extra ids per minute")
    given, real = np.concatenate([a.scores for a in audits]), np.concatenate([a.real for a in audits])
    for low, high in pairwise((0.5, 0.65, 0.75, 0.85, 0.95, 1.0)):
        if (chosen := (given > low) & (given <= high)).any():
            print(f"scores of {low} to {high}: {real[chosen].mean():.2f} of {chosen.sum()} objects are real")


def delays_s(detector: Detector, flight: Flight, longest_px: float) -> list[float]:
    """From when each mover enters or starts. One that is then plain for a second and not found counts as infinite."""
    plain_since: dict[int, float] = {}
    plain_until: dict[int, float] = {}
    delays = []

    def watch(frame: SimulatedFrame, result: Result) -> None:
        now_s = frame.stamp_s
        for mover in (mover for mover in frame.objects if mover.plain):
            if now_s - plain_until.get(mover.id, -math.inf) > ABSENCE_S:
                plain_since[mover.id] = now_s
            plain_until[mover.id], since_s = now_s, plain_since.get(mover.id, 0.0)
            found = np.count_nonzero(result.mask[frame.ids == mover.id]) > 0.3 * mover.area_px
            if since_s > WARM_UP_S and (found or now_s > since_s + 1):
                del plain_since[mover.id]
                if max(mover.box.width, mover.box.height) < longest_px:
                    delays.append(now_s - since_s if found else math.inf)

    score_frames(detector, flight, watch)
    return delays


def delay(detector: Detector, textures: str) -> None:
    flight = partial(FlightSettings.demo, seconds=6.0, stopping_share=0.6, textures=textures)
    # Straight down, or small ones would be found long before they have grown large enough to count.
    small = {"width": 1920, "height": 1080, "movers": 200, "pixels_per_metre": 2.3, "pitch_deg": 90.0}
    kinds = {"any size": (math.inf, {"movers": 10}), "under 12 px": (12, small)}
    for name, (longest_px, changes) in kinds.items():
        delays: list[float] = []
        for seed in range(100, 200):
            delays += delays_s(detector, Flight(flight(seed=seed, **changes)), longest_px)
            if len(delays) >= 50:
                break
        print(f"{name}: median {np.median(delays):.2f} s; {np.isinf(delays).sum()} of {len(delays)} missed")


def empty(detector: Detector, textures: str) -> None:
    for name, changes in (("wide lens", {"lens": "wide"}), ("burnt-in text", {"overlay": True})):
        flights = (FlightSettings(seed=n, movers=0, fps=15.0, textures=textures, **changes) for n in range(200, 210))
        print(f"{name}: {pooled(detector, flights).false_per_frame:.2f} false alarms per frame")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (tracks, scores, delay, empty)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--textures", default="")
    add_detector_options(parser)
    args = parser.parse_args()
    studies[args.study](make_detector(args), args.textures)
