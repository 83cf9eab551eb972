"""One network's turn in a recipe: how it is fitted and saved."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from uav_mod.networks.export import load_network, save_network
from uav_mod.networks.scout import Scout
from uav_mod.networks.segmenter import TileSegmenter
from uav_mod.training.data.samples import Samples
from uav_mod.training.engine.workers import joined_workers
from uav_mod.training.loop import fit
from uav_mod.training.recipes.forgetting import mixed, share_to_keep
from uav_mod.training.recipes.mask_task import MaskTask
from uav_mod.weights.folder import WeightsFolder

TILE_PX = 48
_WIDTH = 16
_CROPS_PER_BATCH, _TILES_PER_BATCH = 16, 24
_POSITIVE_WEIGHT = 1.2
"""Of the movers' pixels in the loss."""
_OLD_BATCHES = 32


def _task(network: nn.Module, training: Sequence[tuple[Samples, float]], validation: Samples) -> MaskTask:
    batch_size = _CROPS_PER_BATCH if isinstance(network, Scout) else _TILES_PER_BATCH
    return MaskTask(
        network,
        training=[(samples, round(share * batch_size)) for samples, share in training],
        validation=[(validation, batch_size)],
        positive_weight=_POSITIVE_WEIGHT,
    )


@dataclass(frozen=True, kw_only=True)
class Stage:
    name: str
    start: tuple[Path, str] | None
    """A weights folder and its entry to go on from; None starts from scratch."""
    provenance: dict[str, Any]
    tile_px: int = TILE_PX
    steps: int
    learning_rate: float
    seed: int
    cpu_bfloat16: bool
    start_share: float = 0.0
    """How much of the starting weights is mixed back in, where there are no `old_skills` to say."""
    old_skills: Samples | None = None
    """Held-out samples of what the starting weights know, with exact labels. They say how much is being forgotten."""

    def train(self, training: Sequence[tuple[Samples, float]], validation: Samples, out: Path) -> None:
        """Each source of `training` fills its share of a batch."""
        network, arguments = self._network()
        with joined_workers() as workers:
            task, run_dir = _task(network, training, validation), out / "training" / self.name
            fit(task, run_dir, steps=self.steps, seed=self.seed, identity=self.provenance, **self._options())
            if workers.leads:
                network = self._with_start(network)
                extras = {} if isinstance(network, Scout) else {"tile_px": self.tile_px}
                provenance = self.provenance | {"steps": self.steps, "seed": self.seed}
                save_network(out, self.name, network, arguments, provenance=provenance, **extras)
            workers.wait()

    def _with_start(self, network: nn.Module) -> nn.Module:
        if not (self.old_skills or self.start_share):
            return network
        start, share = self._network()[0], self.start_share
        if self.old_skills:
            share = share_to_keep(start, network, _task(network, [], self.old_skills), min(_OLD_BATCHES, self.steps))
        return mixed(start, network, share)

    def _network(self) -> tuple[nn.Module, dict[str, Any]]:
        if self.start:
            folder, name = self.start
            return load_network(folder, name), WeightsFolder(folder).entry(name).arguments
        torch.manual_seed(self.seed)
        kind = Scout if self.name == "scout" else TileSegmenter
        return kind(width=_WIDTH), {"width": _WIDTH}

    def _options(self) -> dict[str, Any]:
        return {
            "optimiser": "muon",
            "learning_rate": self.learning_rate,
            "weight_decay": 0.03,
            "schedule": "cosine",
            "warmup_steps": min(30, self.steps - 1),
            "max_gradient_norm": 5.0,
            "keep": "last",
            "validate_every": 1000,
            "validation_batches": min(16, self.steps),
            "cpu_bfloat16": self.cpu_bfloat16,
        }
