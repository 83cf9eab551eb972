"""The recipe of the bundled weights: simulated flights, with the simulator's own labels."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from uav_mod.config import Settings
from uav_mod.simulation.settings import LOOKS
from uav_mod.training.data.long_flights import FLIGHTS, plan_flight, rendered_flight
from uav_mod.training.data.samples import Samples
from uav_mod.training.data.shards import Miner, simulated_shards
from uav_mod.training.engine.processes import Map, process_map
from uav_mod.training.engine.workers import joined_workers
from uav_mod.training.recipes.miners import CropMiner, TileMiner
from uav_mod.training.recipes.settings import BundledSettings
from uav_mod.training.recipes.stage import SMALLEST_BATCH, TILE_PX, WIDTH, Stage
from uav_mod.training.recipes.track_score import train_track_score
from uav_mod.weights.complete import complete_weights
from uav_mod.weights.names import LARGE_SCOUT


@dataclass(frozen=True, kw_only=True)
class Plan:
    scenes: int
    steps: int
    batch_size: int
    learning_rate: float = 1e-2
    width: int = WIDTH
    tile_px: int = TILE_PX


_DRAFT = "draft"
"""A first scout. The real one goes on from it, and is shown its mistakes."""
PLANS = {
    _DRAFT: Plan(scenes=800, steps=2_500, batch_size=64),
    "scout": Plan(scenes=8000, steps=30_000, batch_size=128),
    LARGE_SCOUT: Plan(scenes=8000, steps=24_000, batch_size=96, learning_rate=8e-3, width=32),
    "segmenter_dis": Plan(scenes=8000, steps=24_000, batch_size=256, learning_rate=8e-3),
    "segmenter_raft": Plan(scenes=6000, steps=16_000, batch_size=128, learning_rate=6e-3, width=40, tile_px=64),
}
_TILES_PER_SCENE = 16
_SCORE_FLIGHTS = 2 * FLIGHTS


def train_bundled(out: Path, settings: BundledSettings, *, seed: int = 0) -> None:
    """The pool makes the next network's samples while one trains."""
    with joined_workers() as workers, process_map() as mapped:
        recipe = Recipe(out, settings, seed, mapped)
        crops = recipe.train_scout()
        tiles = {name: recipe.tiles(name) for name in ("segmenter_dis", "segmenter_raft")}
        numbers = range(math.ceil(_SCORE_FLIGHTS * settings.size) * workers.leads)
        planned = [plan_flight(number, seed, settings.textures) for number in numbers]
        flights = mapped(rendered_flight, planned, [out / "training" / "flights"] * len(planned))
        recipe.train(LARGE_SCOUT, crops)
        for name, shards in tiles.items():
            recipe.train(name, shards)
        if workers.leads:
            rendered = list(flights)
            for preset in ("fast", "accurate"):
                detecting = Settings.from_preset(preset, weights=out, raft_weights=settings.raft_weights, threads=1)
                train_track_score(detecting, rendered, seed=seed, mapped=mapped)
            complete_weights(out)


@dataclass(frozen=True)
class Recipe:
    """Each `train` adds one network to the weights folder `out`."""

    out: Path
    settings: BundledSettings
    seed: int
    mapped: Map = map

    def train_scout(self) -> list[Path]:
        """Returns its shards."""
        draft = self.out / "training" / _DRAFT
        self._stage(_DRAFT, "scout", None).train(*_samples(self._shards(_DRAFT, CropMiner())), draft)
        shards = list(self._shards("scout", CropMiner(draft)))
        self.train("scout", shards, start=draft)
        return shards

    def tiles(self, name: str) -> Iterator[Path]:
        """A segmenter's shards, once there is a scout."""
        miner = TileMiner(
            segmenter=name,
            scout=self.out,
            tile_px=PLANS[name].tile_px,
            per_scene=_TILES_PER_SCENE,
            raft_weights=self.settings.raft_weights,
            cpu_bfloat16=self.settings.cpu_bfloat16,
        )
        return self._shards(name, miner)

    def train(self, name: str, shards: Iterable[Path], start: Path | None = None) -> None:
        self._stage(name, name, start).train(*_samples(shards), self.out)

    def _scaled(self, count: int) -> int:
        return math.ceil(count * self.settings.size)

    def _seed(self, plan: str) -> int:
        return self.seed * 100 + list(PLANS).index(plan)

    def _shards(self, plan: str, miner: Miner) -> Iterator[Path]:
        settings, scenes = self.settings, self._scaled(PLANS[plan].scenes)
        return simulated_shards(
            self.out / "training",
            f"{plan}_{settings.looks}_{self._seed(plan)}_{scenes}",
            miner,
            scenes=scenes,
            seed=self._seed(plan),
            looks=LOOKS if settings.looks == "all" else [settings.looks],
            textures=settings.textures,
            mapped=self.mapped,
        )

    def _stage(self, plan_name: str, network: str, start: Path | None) -> Stage:
        plan, settings = PLANS[plan_name], self.settings
        return Stage(
            name=network,
            start=start,
            width=plan.width,
            tile_px=plan.tile_px,
            steps=self._scaled(plan.steps),
            batch_size=min(max(self._scaled(plan.batch_size), SMALLEST_BATCH), plan.batch_size),
            learning_rate=plan.learning_rate,
            seed=self._seed(plan_name),
            # The wide networks would fill the bundled folder, and run only where RAFT has needed torch too.
            compact=plan.width > WIDTH,
            cpu_bfloat16=settings.cpu_bfloat16,
            provenance={
                "recipe": "bundled",
                "looks": settings.looks,
                "size": settings.size,
                "scenes": self._scaled(plan.scenes),
            },
        )


def _samples(shards: Iterable[Path]) -> tuple[list[tuple[Samples, float]], Samples]:
    """For training and for validation."""
    first, *others = shards
    return [(Samples(others or [first]), 1.0)], Samples([first])
