"""Trains the `paper` network with no labels on simulated flights, and scores it on rendered clips.

    UAV_MOD_SHARED=DATA python benchmarks/paper_ablation.py --out DIR [--cpu-bfloat16] [--variants NAME ...]

DATA holds textures/, flow/raft_small.pth and clips/rendered_*. Flights, flows and runs stay in DIR, so the script
resumes where it stopped. DIR/default is the weights folder that the bundled `paper` network comes from.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from uav_mod.config import Settings
from uav_mod.evaluation.labels import open_labels
from uav_mod.evaluation.marks import Marks
from uav_mod.evaluation.scoring import Counts, Scorer
from uav_mod.io.sources import open_source
from uav_mod.networks.export import load_network
from uav_mod.paper.flow_cache import FlowCache, open_flow
from uav_mod.paper.footage_flows import raft_cache, working_images
from uav_mod.paper.recipe import train_paper
from uav_mod.paper.settings import PaperSettings
from uav_mod.runtime.torch_engine import TorchEngine
from uav_mod.simulation import Flight, FlightSettings
from uav_mod.weights.atomic import write_atomically

VARIANTS = {
    "default": {},
    "printed_losses": {"patch_px": 0, "temporal_weight": 1.0},
    "literal": {"literal": True},
    # The paper's Table 3.
    "baseline": {"sparsity_weight": 0.0, "spatial_weight": 0.0, "aspp": False},
    "sparsity": {"spatial_weight": 0.0, "aspp": False},
    "spatial": {"aspp": False},
}
WINDOW_FRAMES = 4
FPS = 10
"""Every variant gets flows of 0.1 s, the literal one too."""
CLIP_FRAMES_PER_FLOW = 3
SCORED_FRAMES = (45, 60)


def flight_settings(seed: int, textures: Path) -> FlightSettings:
    """A small cut-out of a flight like the paper's: from high up, with cars of about 20 x 40 pixels."""
    rng = np.random.default_rng(seed)
    low = seed % 4 == 3  # Over roofs, for their parallax.
    return FlightSettings.demo(
        seed=seed,
        scene="roofs" if low else "simple",
        width=448,
        height=320,
        fps=FPS,
        seconds=WINDOW_FRAMES / FPS,
        manoeuvre="forward" if low else str(rng.choice(["forward", "forward", "hover", "yaw", "follow"])),
        altitude_m=rng.uniform(35, 90) if low else rng.uniform(80, 400),
        pitch_deg=rng.uniform(30, 90),
        pixels_per_metre=rng.uniform(6, 14),
        movers=int(rng.integers(1, 3 if low else 7)),
        textures=str(textures),
    )


def render_flight(settings: FlightSettings, folder: Path) -> Path:
    """Only the pictures are kept: training sees no label."""
    if not (folder / f"{WINDOW_FRAMES}.png").exists():
        write_atomically(folder / "seqinfo.ini", f"[Sequence]\nframeRate={FPS}\n".encode())
        for number, frame in enumerate(Flight(settings), 1):
            write_atomically(folder / f"{number}.png", cv2.imencode(".png", frame.image)[1].tobytes())
    return folder


def scored_windows(clips: list[Path], cache: FlowCache) -> Iterator[tuple[np.ndarray, Marks]]:
    """The network's input for each scored frame, and that frame's labels."""
    for clip in clips:
        labels = open_labels(clip)
        for number in SCORED_FRAMES:
            with open_source(clip / "video.mp4") as source:
                frames = islice(source, number - 1 - 3 * CLIP_FRAMES_PER_FLOW, number, CLIP_FRAMES_PER_FLOW)
                (files,) = cache.fill(working_images(frames, 1920 * 1080))
            yield np.stack([open_flow(file) for file in files[::-1]]).astype(np.float32)[None], labels.read(number)


def score(network: TorchEngine, flows: np.ndarray, truth: Marks) -> Counts:
    """As the paper does: argmax, and each connected region is an object. Only specks are dropped."""
    foreground, background = network(flows=flows)[0][0, 0]
    mask = cv2.resize(foreground - background, truth.mask.shape[::-1], interpolation=cv2.INTER_LINEAR) > 0
    _, regions, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    kept = statistics[:, cv2.CC_STAT_AREA] >= Settings.min_area_px
    return Scorer().add(truth, Marks.from_mask(mask & kept[regions]))


def print_table(out: Path, clips: list[Path], cache: FlowCache, names: list[str]) -> None:
    print("| Variant | JI | Precision | Recall | F1 | False per frame | Movers |")
    for name in names:
        network = TorchEngine(load_network(out / name, "paper"), "cpu", None)
        total = sum((score(network, flows, truth) for flows, truth in scored_windows(clips, cache)), Counts())
        figures = " | ".join(f"{figure:.3f}" for figure in (total.ji, total.precision, total.recall, total.f1))
        print(f"| {name} | {figures} | {total.false_per_frame:.1f} | {total.movers} |", flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--flights", type=int, default=120)
    parser.add_argument("--steps", type=int, default=1200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=["default", "printed_losses"])
    parser.add_argument("--cpu-bfloat16", action="store_true", help="Quicker only with AMX or AVX-512 BF16.")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    if not (shared := os.environ.get("UAV_MOD_SHARED")):
        print("skipped: UAV_MOD_SHARED does not name the folder of textures, RAFT weights and clips", file=sys.stderr)
        return
    data, out = Path(shared), arguments.out
    settings = {"validation_batches": 8, "raft_weights": data / "flow" / "raft_small.pth", "flow_cache": out / "flows"}
    settings["cpu_bfloat16"] = arguments.cpu_bfloat16
    seeds = range(arguments.flights)
    flights = [render_flight(flight_settings(seed, data / "textures"), out / "flights" / str(seed)) for seed in seeds]
    for name in arguments.variants:
        train_paper(flights, out / name, steps=arguments.steps, seed=arguments.seed, **settings | VARIANTS[name])
    cache = raft_cache(out / "flows", PaperSettings(**settings), "cpu")
    print_table(out, sorted(data.glob("clips/rendered_*")), cache, arguments.variants)


if __name__ == "__main__":
    main()
