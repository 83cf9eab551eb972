"""What training without labels achieves.

    UAV_MOD_SHARED=DATA python benchmarks/own_footage.py {real,adapt,scratch} --out DIR [--cpu-bfloat16]

real:    weights before and after adapting to one real flight, on another real flight.
adapt:   weights that have seen only daylight, before and after adapting to simulated night and thermal flights, and
         beside them weights that had labels for those looks.
scratch: weights taught from scratch, on simulated flights in the place of a user's footage.

DATA holds textures/ and clips/. Each step stays in DIR, so the script resumes. No weights made here are to be shipped.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from uav_mod import Detector
from uav_mod.evaluation.flights import score_frames
from uav_mod.evaluation.labels import open_labels
from uav_mod.evaluation.marks import Marks
from uav_mod.evaluation.scoring import Counts, Scorer
from uav_mod.io.sources import open_source
from uav_mod.simulation import Flight, FlightSettings
from uav_mod.simulation.clip_folder import write_clip
from uav_mod.simulation.rng import Rng
from uav_mod.training.recipes.adapt import train_adapted
from uav_mod.training.recipes.bundled import PLANS, train_plan
from uav_mod.training.recipes.settings import AdaptSettings, BundledSettings
from uav_mod.weights.complete import complete_weights

WARM_UP_FRAMES = 10
UNSEEN_LOOKS = ("night", "thermal")
LABELLED_SIZE = 0.04


def patrol(seed: int, look: str, data: Path, seconds: float) -> Flight:
    """Traffic in a town, from a drone's usual heights."""
    rng = Rng(seed, 3)
    settings = FlightSettings.demo(
        seed=seed,
        look=look,
        width=768,
        height=432,
        fps=10.0,
        seconds=seconds,
        manoeuvre=rng.pick(("forward", "forward", "hover", "orbit", "yaw")),
        altitude_m=rng.log_uniform(35, 200),
        pitch_deg=rng.uniform(35, 90),
        pixels_per_metre=rng.uniform(5, 11),
        movers=8,
        lens="any",
        textures=str(data / "textures"),
    )
    return Flight(settings)


def videos(flights: Iterable[Flight], folder: Path) -> list[Path]:
    """Training is given only these files, and no label."""
    paths = []
    for flight in flights:
        if not (clip := folder / f"{flight.look}_{flight.settings.seed}").exists():
            write_clip(flight, flight, clip)
        paths.append(clip / "video.mp4")
    return paths


def on_clip(detector: Detector, clip: Path) -> tuple[Counts, int]:
    """The counts, and how many ids were given."""
    labels, scorer, ids = open_labels(clip), Scorer(), set()
    detector.reset()
    with open_source(clip / "video.mp4") as source:
        for frame in source:
            result = detector.process(frame.image, frame.stamp_s)
            ids |= {each.track_id for each in result.objects}
            if frame.number > WARM_UP_FRAMES:
                scorer.add(labels.read(frame.number), Marks.from_result(result))
    return scorer.counts, len(ids)


def on_rendered_clips(detector: Detector, data: Path) -> Counts:
    return sum((on_clip(detector, clip)[0] for clip in sorted(data.glob("clips/rendered_*"))), Counts())


def timed_training(inputs: list[Path], out: Path, settings: AdaptSettings, steps: int) -> Path:
    """Returns the new weights, even if the run has preferred the starting ones."""
    started_s = time.process_time()
    comparison = train_adapted(inputs, out, settings, steps=steps)
    print(comparison.table(), f"training took {(time.process_time() - started_s) / 60:.1f} minutes of CPU", sep="\n")
    return out / "training" / "rejected" if comparison.is_worse else out


def real(out: Path, data: Path, steps: int, settings: AdaptSettings) -> None:
    adapted = timed_training([data / "clips" / "flight_garden" / "video.mp4"], out / "real", settings, steps)
    clip = data / "clips" / "flight_three_walkers"
    movers = json.loads((clip / "clip.json").read_text())["movers"]
    for weights in (settings.weights, adapted):
        detector = Detector(weights=weights)
        counts, ids = on_clip(detector, clip)
        errors = f"{counts.movers - counts.hits} misses of {counts.movers}, {max(0, ids - movers)} extra ids"
        print(f"{weights or 'bundled'}: {errors}, rendered F1 {on_rendered_clips(detector, data).f1:.3f}", flush=True)


def labelled_weights(out: Path, data: Path, looks: str, bfloat16: bool) -> Path:
    settings = BundledSettings(textures=str(data / "textures"), looks=looks, size=LABELLED_SIZE, cpu_bfloat16=bfloat16)
    for name, plan in PLANS.items():
        if plan.network != "segmenter_raft":
            train_plan(name, out / looks, settings, seed=0)
    complete_weights(out / looks)
    return out / looks


def adapt(out: Path, data: Path, steps: int, settings: AdaptSettings) -> None:
    start, ceiling = (labelled_weights(out, data, looks, settings.cpu_bfloat16) for looks in ("day", "all"))
    inputs = videos((patrol(seed, UNSEEN_LOOKS[seed % 2], data, 3.0) for seed in range(1000, 1030)), out / "flights")
    adapted = timed_training(inputs, out / "adapted", replace(settings, weights=start, rehearsed_looks="day"), steps)
    flights = {look: [list(patrol(seed, look, data, 2.0)) for seed in range(2000, 2012)] for look in UNSEEN_LOOKS}
    for weights in (start, adapted, ceiling):
        detector = Detector(weights=weights)
        counts = {look: sum((score_frames(detector, f) for f in each), Counts()) for look, each in flights.items()}
        counts |= {"both": sum(counts.values(), Counts()), "rendered clips": on_rendered_clips(detector, data)}
        print(f"{weights.name:9} F1:", ", ".join(f"{name} {each.f1:.3f}" for name, each in counts.items()))


def scratch(out: Path, data: Path, steps: int, settings: AdaptSettings) -> None:
    inputs = videos((patrol(seed, "day", data, 2.0) for seed in range(3000, 3080)), out / "flights")
    weights = timed_training(inputs, out / "scratch", replace(settings, from_scratch=True), steps)
    n = on_rendered_clips(Detector(weights=weights), data)
    print(f"JI {n.ji:.3f}, precision {n.precision:.3f}, recall {n.recall:.3f}, F1 {n.f1:.3f}")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (real, adapt, scratch)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--weights", default="", help="What `real` starts from.")
    parser.add_argument("--cpu-bfloat16", action="store_true", help="Quicker only with AMX or AVX-512 BF16.")
    args = parser.parse_args()
    if "UAV_MOD_SHARED" not in os.environ:
        print("skipped: UAV_MOD_SHARED does not name the folder of textures and clips", file=sys.stderr)
    else:
        given = AdaptSettings(weights=args.weights, presets="fast", cpu_bfloat16=args.cpu_bfloat16)
        studies[args.study](args.out, Path(os.environ["UAV_MOD_SHARED"]), args.steps, given)
