"""The recipe of the bundled weights: simulated flights, with the simulator's own labels."""

import math
from dataclasses import dataclass
from pathlib import Path

from uav_mod.simulation.settings import LOOKS
from uav_mod.training.data.mining import mine_crops
from uav_mod.training.data.samples import Samples
from uav_mod.training.data.shards import Curriculum
from uav_mod.training.engine.workers import joined_workers
from uav_mod.training.recipes.settings import BundledSettings
from uav_mod.training.recipes.stage import Lesson, host_engine, tile_flow, tile_miner
from uav_mod.weights.complete import complete_weights


@dataclass(frozen=True, kw_only=True)
class Stage:
    network: str
    scenes: tuple[int, int, int]
    """Plain ones, hard cases and crowds."""
    steps: int
    learning_rate: float
    start: str = ""
    """The stage whose network this one goes on from."""
    scout: str = ""
    """The stage whose scout places the tiles."""
    tiles_per_scene: int = 0


STAGES = {
    "first_scout": Stage(network="scout", scenes=(800, 600, 200), steps=4_000, learning_rate=1e-2),
    "segmenter_dis": Stage(
        network="segmenter_dis",
        scenes=(2200, 1500, 600),
        steps=40_000,
        learning_rate=8e-3,
        scout="first_scout",
        tiles_per_scene=24,
    ),
    "scout": Stage(network="scout", scenes=(2200, 1500, 600), steps=30_000, learning_rate=8e-3, start="first_scout"),
    # RAFT's flow is dear, so its segmenter learns most of its trade on DIS's.
    "segmenter_raft": Stage(
        network="segmenter_raft",
        scenes=(450, 550, 200),
        steps=2_000,
        learning_rate=1e-3,
        start="segmenter_dis",
        scout="scout",
        tiles_per_scene=8,
    ),
}
SHIPPED = ("scout", "segmenter_dis", "segmenter_raft")


def train_bundled(out: Path, settings: BundledSettings, *, seed: int = 0) -> None:
    with joined_workers() as workers:
        for name in STAGES:
            run_stage(name, out / "training", settings, seed)
        if workers.leads:
            for name in SHIPPED:
                complete_weights(out, out / "training" / name)
            complete_weights(out)


def run_stage(name: str, folder: Path, settings: BundledSettings, seed: int) -> None:
    """Leaves a weights folder of the stage's name in `folder`. Independent stages may run at once."""
    stage, own_seed = STAGES[name], seed * 100 + list(STAGES).index(name)
    *counts, steps = (math.ceil(n * settings.size) for n in (*stage.scenes, stage.steps))
    miner = mine_crops
    if stage.scout:
        flow = tile_flow(stage.network, settings.raft_weights, bfloat16=settings.cpu_bfloat16)
        miner = tile_miner(host_engine(folder / stage.scout, "scout"), flow, stage.tiles_per_scene)  # type: ignore[assignment]
    looks = LOOKS if settings.looks == "all" else [settings.looks]
    held_out, *shards = Curriculum(folder, settings.textures).shards(
        f"{name}_{settings.looks}_{own_seed}", miner, counts=counts, seed=own_seed, looks=looks
    )
    lesson = Lesson(
        name=stage.network,
        start=(folder / stage.start, STAGES[stage.start].network) if stage.start else None,
        steps=steps,
        learning_rate=stage.learning_rate,
        seed=own_seed,
        cpu_bfloat16=settings.cpu_bfloat16,
    )
    provenance = {"recipe": "bundled", "stage": name, "looks": settings.looks, "size": settings.size}
    lesson.teach([(Samples(shards), 1.0)], Samples([held_out]), folder / name, provenance)
