"""The recipe of the bundled weights: simulated flights, with the simulator's own labels."""

import math
from dataclasses import dataclass
from pathlib import Path

import torch

from uav_mod.simulation.settings import LOOKS
from uav_mod.training.data.shards import Miner, simulated_shards, with_first_held_out
from uav_mod.training.engine.processes import Map, process_map
from uav_mod.training.engine.workers import joined_workers
from uav_mod.training.recipes.miners import CropMiner, TileMiner
from uav_mod.training.recipes.settings import BundledSettings
from uav_mod.training.recipes.stage import TILE_PX, Stage
from uav_mod.training.recipes.track_score import train_track_score
from uav_mod.weights.complete import complete_weights


@dataclass(frozen=True)
class Plan:
    network: str
    scenes: range
    steps: int
    learning_rate: float
    start: str = ""
    """The plan that this one goes on from."""
    start_share: float = 0.0
    """Of that plan's weights in the result. The mean of two rounds does better on real video than either."""


_ROUNDS = range(5000), range(5000, 6800), range(6800, 8200), range(8200, 8900), range(8900, 10_400)
# Each round has fresh scenes, and the scout's own mistakes on them.
PLANS = {
    "scout_1": Plan("scout", _ROUNDS[0], steps=42_000, learning_rate=1e-2),
    "scout_2": Plan("scout", _ROUNDS[1], steps=14_000, learning_rate=3e-3, start="scout_1"),
    "scout_3": Plan("scout", _ROUNDS[2], steps=8_000, learning_rate=1.5e-3, start="scout_2"),
    "scout": Plan("scout", _ROUNDS[3], steps=5_000, learning_rate=1e-3, start="scout_3", start_share=0.5),
    "segmenter_1": Plan("segmenter_dis", _ROUNDS[0][:3500], steps=36_000, learning_rate=8e-3),
    "segmenter_2": Plan("segmenter_dis", _ROUNDS[1], steps=14_000, learning_rate=3e-3, start="segmenter_1"),
    "segmenter_3": Plan("segmenter_dis", _ROUNDS[2], steps=7_000, learning_rate=1.5e-3, start="segmenter_2"),
    "segmenter_dis": Plan(
        "segmenter_dis", _ROUNDS[3], steps=4_000, learning_rate=1e-3, start="segmenter_3", start_share=0.5
    ),
    # RAFT's flow is dear, so its segmenter learns most of its trade on DIS's.
    "segmenter_raft": Plan(
        "segmenter_raft", _ROUNDS[4], steps=5_000, learning_rate=1e-3, start="segmenter_dis", start_share=0.5
    ),
}


def train_bundled(out: Path, settings: BundledSettings, *, seed: int = 0) -> None:
    with joined_workers() as workers, process_map() as mapped:
        for name in PLANS:
            # Each process of the pool would load RAFT onto the GPU.
            alone = name == "segmenter_raft" and torch.cuda.is_available()
            train_plan(name, out, settings, seed, map if alone else mapped)
        if workers.leads:
            flights = out / "training" / "flights"
            train_track_score(out, flights, textures=settings.textures, seed=seed, size=settings.size, mapped=mapped)
            complete_weights(out)


def train_plan(name: str, out: Path, settings: BundledSettings, seed: int, mapped: Map = map) -> None:
    """`out` holds the results of the plans before it."""
    plan, own_seed = PLANS[name], seed * 100 + list(PLANS).index(name)
    first, count, steps = (math.ceil(n * settings.size) for n in (plan.scenes.start, len(plan.scenes), plan.steps))
    shards = simulated_shards(
        out / "training",
        f"{name}_{settings.looks}_{own_seed}_{count}",
        _miner(plan, out, settings),
        scenes=range(first, first + count),
        seed=own_seed,
        looks=LOOKS if settings.looks == "all" else [settings.looks],
        textures=settings.textures,
        mapped=mapped,
    )
    stage = Stage(
        name=plan.network,
        start=(_folder(plan.start, out), PLANS[plan.start].network) if plan.start else None,
        start_share=plan.start_share,
        steps=steps,
        learning_rate=plan.learning_rate,
        seed=own_seed,
        cpu_bfloat16=settings.cpu_bfloat16,
        provenance={"recipe": "bundled", "looks": settings.looks, "size": settings.size, "scenes": count},
    )
    training, validation = with_first_held_out(shards)
    stage.train([(training, 1.0)], validation, _folder(name, out))


def _folder(name: str, out: Path) -> Path:
    """Drafts stay out of the weights folder itself."""
    return out if name == PLANS[name].network else out / "training" / name


def _miner(plan: Plan, out: Path, settings: BundledSettings) -> Miner:
    if plan.network == "scout":
        return CropMiner(_folder(plan.start, out) if plan.start else None)
    return TileMiner(
        segmenter=plan.network,
        scout=out,
        tile_px=TILE_PX,
        raft_weights=settings.raft_weights,
        cpu_bfloat16=settings.cpu_bfloat16,
    )
