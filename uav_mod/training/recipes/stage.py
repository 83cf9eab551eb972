"""One network's turn in a recipe: where its samples come from, and how it is fitted and saved."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from uav_mod.config import Settings
from uav_mod.imageops.dis import DisTileFlow, TileFlow
from uav_mod.networks.export import load_network, save_network
from uav_mod.networks.scout import Scout
from uav_mod.networks.segmenter import TileSegmenter
from uav_mod.runtime.host_runtime import in_batches
from uav_mod.runtime.onnx_engine import OnnxEngine
from uav_mod.runtime.torch_engine import TorchEngine
from uav_mod.training.data.mining import mine_tiles
from uav_mod.training.data.samples import Samples
from uav_mod.training.data.shards import Miner
from uav_mod.training.engine.workers import joined_workers
from uav_mod.training.loop import fit
from uav_mod.training.recipes.mask_task import MaskTask
from uav_mod.weights.folder import WeightsFolder

TILE_PX = 48
WIDTH = 16
"""Of a network that starts from scratch."""


def tile_flow(name: str, raft_weights: str, *, bfloat16: bool) -> TileFlow:
    """The flow that the segmenter of this name works on."""
    if name == "segmenter_dis":
        return DisTileFlow()
    from uav_mod.networks.raft import TileRaft
    from uav_mod.networks.raft_weights import load_raft

    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = TileRaft(load_raft("small", raft_weights), iterations=Settings.raft_iterations, tile_px=TILE_PX)
    engine = in_batches(TorchEngine(network, device, torch.bfloat16 if bfloat16 else None), 4)
    return lambda tiles: engine(tiles=tiles)[0]


def tile_miner(scout: OnnxEngine, flow: TileFlow, per_scene: int) -> Miner:
    return partial(mine_tiles, scout=scout, flow=flow, tile_px=TILE_PX, per_scene=per_scene)


def host_engine(weights: Path | str, name: str) -> OnnxEngine:
    return OnnxEngine(WeightsFolder(weights).onnx(name), torch.get_num_threads())


def _mix_in(network: nn.Module, other: nn.Module, share: float) -> None:
    for ours, theirs in zip(network.state_dict().values(), other.state_dict().values(), strict=True):
        if ours.is_floating_point():
            ours.lerp_(theirs, share)


@dataclass(frozen=True, kw_only=True)
class Stage:
    name: str
    start: tuple[Path | str, str] | None
    """A weights folder and a network in it; None starts from scratch."""
    steps: int
    learning_rate: float
    seed: int
    cpu_bfloat16: bool
    positive_weight: float = 1.2
    """Of the movers' pixels in the loss."""
    kept_share: float = 0.0
    """Of the starting weights, mixed back in at the end so that less is forgotten."""

    @property
    def batch_size(self) -> int:
        return 16 if self.name == "scout" else 24

    def train(
        self, training: Sequence[tuple[Samples, float]], validation: Samples, out: Path, provenance: dict[str, Any]
    ) -> None:
        """Each source of `training` fills its share of a batch."""
        is_scout = self.name == "scout"
        network, arguments = self._network()
        task = MaskTask(
            network,
            training=[(samples, round(share * self.batch_size)) for samples, share in training],
            validation=[(validation, self.batch_size)],
            positive_weight=self.positive_weight,
        )
        with joined_workers() as workers:
            fit(
                task,
                out / "training" / self.name,
                steps=self.steps,
                seed=self.seed,
                identity=provenance,
                **self._options(),
            )
            if self.kept_share:
                _mix_in(network, self._network()[0], self.kept_share)
            if workers.leads:
                extras = {} if is_scout else {"tile_px": TILE_PX}
                provenance = provenance | {"steps": self.steps, "seed": self.seed}
                save_network(out, self.name, network, arguments, provenance=provenance, **extras)
            workers.wait()

    def _network(self) -> tuple[nn.Module, dict[str, Any]]:
        if self.start:
            return load_network(*self.start), WeightsFolder(self.start[0]).entry(self.start[1]).arguments
        torch.manual_seed(self.seed)
        kind = Scout if self.name == "scout" else TileSegmenter
        return kind(width=WIDTH), {"width": WIDTH}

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
