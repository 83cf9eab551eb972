"""What cuts each network's samples from scenes. Miners hold only names, so that they can be sent to other processes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import torch

from uav_mod.config import Settings
from uav_mod.imageops.dis import DisTileFlow, TileFlow
from uav_mod.runtime.host_runtime import in_batches
from uav_mod.runtime.onnx_engine import OnnxEngine
from uav_mod.runtime.torch_engine import TorchEngine
from uav_mod.simulation.rng import Rng
from uav_mod.training.data.mining import mine_crops, mine_tiles
from uav_mod.training.data.samples import Sample
from uav_mod.training.data.scenes import Scene
from uav_mod.weights.folder import WeightsFolder

_TILES_PER_SCENE = {"segmenter_dis": 16, "segmenter_raft": 8}
_RAFT_TILES_PER_RUN = {"cpu": 4, "cuda": 16}


@dataclass(frozen=True)
class CropMiner:
    scout: Path | None = None
    """The weights folder of a scout whose mistakes some crops are to lie on."""

    def __call__(self, scenes: Iterable[Scene], rng: Rng) -> Iterator[Sample]:
        return mine_crops(scenes, rng, scout=_scout(self.scout) if self.scout else None)


@dataclass(frozen=True, kw_only=True)
class TileMiner:
    segmenter: str
    scout: Path
    tile_px: int
    raft_weights: str
    cpu_bfloat16: bool

    def __call__(self, scenes: Iterable[Scene], rng: Rng) -> Iterator[Sample]:
        scout, per_scene = _scout(self.scout), _TILES_PER_SCENE[self.segmenter]
        return mine_tiles(scenes, rng, scout=scout, flow=self.flow(), tile_px=self.tile_px, per_scene=per_scene)

    def flow(self) -> TileFlow:
        if self.segmenter == "segmenter_dis":
            return DisTileFlow()
        return _raft_flow(self.raft_weights, self.tile_px, self.cpu_bfloat16)


def _scout(weights: Path) -> OnnxEngine:
    return OnnxEngine(WeightsFolder(weights).onnx("scout"), torch.get_num_threads())


@lru_cache(1)
def _raft_flow(weights: str, tile_px: int, cpu_bfloat16: bool) -> TileFlow:
    from uav_mod.networks.raft import TileRaft
    from uav_mod.networks.raft_weights import load_raft

    device = "cuda" if torch.cuda.is_available() else "cpu"
    reduced = torch.float16 if device == "cuda" else torch.bfloat16 if cpu_bfloat16 else None
    network = TileRaft(load_raft("small", weights), iterations=Settings.raft_iterations, tile_px=tile_px)
    engine = in_batches(TorchEngine(network, device, reduced), _RAFT_TILES_PER_RUN[device], fill=device == "cuda")
    return lambda tiles: engine(tiles=tiles)[0]
