"""What training without labels achieves, with simulated flights in the place of a user's footage.

    UAV_MOD_SHARED=DATA python benchmarks/own_footage.py {adapt,scratch} --out DIR [--cpu-bfloat16]

adapt:   weights that have seen only daylight, before and after training on night and thermal flights.
scratch: the `accurate` pipeline, taught from scratch by the mended priors.

DATA holds textures/, flow/raft_small.pth and clips/rendered_*. Each step stays in DIR, so the script resumes.
"""

import argparse
import os
import sys
import time
from collections.abc import Iterable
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
from uav_mod.training.recipes.bundled import train_network
from uav_mod.training.recipes.settings import AdaptSettings, BundledSettings
from uav_mod.weights.complete import complete_weights

WARM_UP_FRAMES = 10
UNSEEN_LOOKS = ("night", "thermal")
DAY_ONLY_SIZE = 0.2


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


def on_rendered_clips(detector: Detector, data: Path) -> Counts:
    total = Counts()
    for clip in sorted(data.glob("clips/rendered_*")):
        labels, scorer = open_labels(clip), Scorer()
        detector.reset()
        with open_source(clip / "video.mp4") as source:
            for frame in source:
                result = detector.process(frame.image, frame.stamp_s)
                if frame.number > WARM_UP_FRAMES:
                    scorer.add(labels.read(frame.number), Marks.from_result(result))
        total += scorer.counts
    return total


def day_only_weights(out: Path, data: Path, bfloat16: bool) -> Path:
    settings = BundledSettings(textures=str(data / "textures"), looks="day", size=DAY_ONLY_SIZE, cpu_bfloat16=bfloat16)
    for name in ("scout", "segmenter_dis"):
        train_network(name, out / "day_only", settings, seed=0)
    complete_weights(out / "day_only")
    return out / "day_only"


def adapt(out: Path, data: Path, steps: int, bfloat16: bool) -> None:
    start = day_only_weights(out, data, bfloat16)
    inputs = videos((patrol(seed, UNSEEN_LOOKS[seed % 2], data, 3.0) for seed in range(1000, 1030)), out / "flights")
    settings = AdaptSettings(weights=str(start), rehearsed_looks="day", presets="fast", cpu_bfloat16=bfloat16)
    started_s = time.monotonic()
    train_adapted(inputs, out / "adapted", settings, steps=steps)
    print(f"adapting took {(time.monotonic() - started_s) / 60:.1f} minutes")
    flights = {look: [list(patrol(seed, look, data, 2.0)) for seed in range(2000, 2012)] for look in UNSEEN_LOOKS}
    for weights in (start, out / "adapted"):
        detector = Detector(weights=weights)
        counts = {look: sum((score_frames(detector, f) for f in each), Counts()) for look, each in flights.items()}
        counts |= {"both": sum(counts.values(), Counts()), "rendered clips": on_rendered_clips(detector, data)}
        print(f"{weights.name:9} F1:", ", ".join(f"{name} {each.f1:.3f}" for name, each in counts.items()))


def scratch(out: Path, data: Path, steps: int, bfloat16: bool) -> None:
    inputs = videos((patrol(seed, "day", data, 1.0) for seed in range(3000, 3100)), out / "flights")
    raft_weights = str(data / "flow" / "raft_small.pth")
    settings = AdaptSettings(from_scratch=True, presets="accurate", raft_weights=raft_weights, cpu_bfloat16=bfloat16)
    train_adapted(inputs, out / "scratch", settings, steps=steps)
    n = on_rendered_clips(Detector("accurate", weights=out / "scratch", raft_weights=raft_weights), data)
    print(f"JI {n.ji:.3f}, precision {n.precision:.3f}, recall {n.recall:.3f}, F1 {n.f1:.3f}")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (adapt, scratch)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--cpu-bfloat16", action="store_true", help="Quicker only with AMX or AVX-512 BF16.")
    args = parser.parse_args()
    if "UAV_MOD_SHARED" not in os.environ:
        print("skipped: UAV_MOD_SHARED does not name the folder of textures, RAFT weights and clips", file=sys.stderr)
    else:
        studies[args.study](args.out, Path(os.environ["UAV_MOD_SHARED"]), args.steps, args.cpu_bfloat16)
