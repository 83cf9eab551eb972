"""The recipe of the bundled weights: simulated flights, with the simulator's own labels."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from uav_mod.simulation.settings import LOOKS
from uav_mod.training.data.mining import mine_crops
from uav_mod.training.data.samples import Samples
from uav_mod.training.data.shards import Miner, simulated_shards
from uav_mod.training.engine.workers import joined_workers
from uav_mod.training.recipes.settings import BundledSettings
from uav_mod.training.recipes.stage import Stage, host_engine, tile_flow, tile_miner
from uav_mod.training.recipes.track_score import train_track_score
from uav_mod.weights.complete import complete_weights


@dataclass(frozen=True, kw_only=True)
class Plan:
    scenes: int
    steps: int
    learning_rate: float
    start: str = ""
    """The network that this one goes on from."""
    tiles_per_scene: int = 0


_DRAFT = Plan(scenes=600, steps=4_000, learning_rate=1e-2)
"""A first scout. The real one goes on from it, and is shown its mistakes."""
PLANS = {
    "scout": Plan(scenes=5000, steps=42_000, learning_rate=1e-2),
    "segmenter_dis": Plan(scenes=4000, steps=38_000, learning_rate=8e-3, tiles_per_scene=16),
    # RAFT's flow is dear, so its segmenter learns most of its trade on DIS's.
    "segmenter_raft": Plan(scenes=1100, steps=5_000, learning_rate=2e-3, start="segmenter_dis", tiles_per_scene=8),
}


def train_bundled(out: Path, settings: BundledSettings, *, seed: int = 0) -> None:
    with joined_workers() as workers:
        for name in PLANS:
            train_network(name, out, settings, seed)
        if workers.leads:
            train_track_score(
                out, out / "training" / "flights", textures=settings.textures, seed=seed, size=settings.size
            )
            complete_weights(out)


def train_network(name: str, out: Path, settings: BundledSettings, seed: int) -> None:
    """Adds one network to the weights folder `out`, which holds those before it."""
    plan, own_seed, data = PLANS[name], seed * 100 + list(PLANS).index(name), out / "training"
    if name == "scout":
        draft = data / "draft"
        _follow(_DRAFT, name, mine_crops, None, data, draft, settings, own_seed + len(PLANS))
        miner, start = partial(mine_crops, scout=host_engine(draft, name)), (draft, name)
        _follow(plan, name, miner, start, data, out, settings, own_seed)
    else:
        flow = tile_flow(name, settings.raft_weights, bfloat16=settings.cpu_bfloat16)
        tiles = tile_miner(host_engine(out, "scout"), flow, plan.tiles_per_scene)
        _follow(plan, name, tiles, (out, plan.start) if plan.start else None, data, out, settings, own_seed)


def _follow(
    plan: Plan,
    name: str,
    miner: Miner,
    start: tuple[Path, str] | None,
    data: Path,
    out: Path,
    settings: BundledSettings,
    seed: int,
) -> None:
    scenes, steps = (math.ceil(count * settings.size) for count in (plan.scenes, plan.steps))
    shards = simulated_shards(
        data,
        f"{name}_{settings.looks}_{seed}_{scenes}",
        miner,
        scenes=scenes,
        seed=seed,
        looks=LOOKS if settings.looks == "all" else [settings.looks],
        textures=settings.textures,
    )
    stage = Stage(
        name=name,
        start=start,
        steps=steps,
        learning_rate=plan.learning_rate,
        seed=seed,
        cpu_bfloat16=settings.cpu_bfloat16,
    )
    provenance = {"recipe": "bundled", "looks": settings.looks, "size": settings.size, "scenes": scenes}
    stage.train([(Samples(shards[1:] or shards), 1.0)], Samples(shards[:1]), out, provenance)
