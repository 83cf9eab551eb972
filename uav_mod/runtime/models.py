"""The networks that some settings call for, as ONNX or as torch modules. Torch is imported only if it must be."""

import logging
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uav_mod.config import Settings
from uav_mod.errors import WeightsError
from uav_mod.networks.shapes import (
    RAFT_MIN_SIDE_PX,
    Shapes,
    paper_shapes,
    raft_pair_shapes,
    raft_tiles_shapes,
    scout_runs,
    scout_shapes,
    segmenter_shapes,
    tiles_per_run,
    work_size,
)
from uav_mod.runtime.cache import cached, code_fingerprint, fingerprint, read_cached
from uav_mod.runtime.needs import require
from uav_mod.types import Size
from uav_mod.weights.folder import WeightsFolder

if TYPE_CHECKING:
    from torch import nn

RAFT_NAMES = ("raft_tiles", "raft_pair")
ANY_WORK_SIZE = (RAFT_MIN_SIDE_PX, RAFT_MIN_SIDE_PX)

log = logging.getLogger(__name__)


class Models:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.weights = settings, WeightsFolder(settings.weights)
        self.segmenter = "paper" if settings.whole_frame else f"segmenter_{settings.flow}"
        self._extras = self.weights.entry(self.segmenter).extras

    @property
    def names(self) -> tuple[str, ...]:
        if self.settings.whole_frame:
            return "raft_pair", "paper"
        return ("scout", "raft_tiles", self.segmenter) if self.settings.flow == "raft" else ("scout", self.segmenter)

    @property
    def tile_px(self) -> int:
        if not isinstance(side := self._extras.get("tile_px"), int) or side % 8 or not 16 <= side <= 256:
            raise WeightsError(f"tile_px in {self.weights.path} must be a multiple of 8 from 16 to 256, not {side!r}")
        return side

    def runs(self, frame_size: Size) -> list[tuple[str, Shapes]]:
        """Each network with each set of shapes that it runs on, for frames of this size."""
        size, batch = work_size(frame_size, self.settings.work_pixels), tiles_per_run(self.settings)
        runs = [(name, self.shapes(name, size, batch)) for name in self.names if name != "scout"]
        if "scout" in self.names:
            views = scout_runs(frame_size, self.settings, instances=self.weights.entry("scout").instances)
            return [("scout", shapes) for shapes in views] + runs
        return runs

    def shapes(self, name: str, size: Size = ANY_WORK_SIZE, tiles: int = 2) -> Shapes:
        if dense := {"raft_pair": raft_pair_shapes, "paper": paper_shapes}.get(name):
            return dense(size)
        if name == "raft_tiles":
            return raft_tiles_shapes(self.tile_px, tiles)
        instances = self.weights.entry(name).instances
        if name == "scout":
            return scout_shapes(size, instances=instances)
        return segmenter_shapes(self.tile_px, tiles, instances=instances)

    def has_onnx(self, name: str) -> bool:
        """Whether `onnx(name)` needs no download, export or torch."""
        return name not in RAFT_NAMES or read_cached(self._export_name(name)) is not None

    def onnx(self, name: str) -> bytes:
        if name not in RAFT_NAMES:
            return self.weights.onnx(name)
        return cached(self._export_name(name), lambda: self._export_raft(name))

    def module(self, name: str) -> "nn.Module":
        if name not in RAFT_NAMES:
            from uav_mod.networks.export import load_network

            return load_network(self.weights.path, name)
        require("RAFT", "torch", "torchvision")
        from uav_mod.networks.raft import PairRaft, TileRaft
        from uav_mod.networks.raft_weights import load_raft

        raft = load_raft(self.settings.raft_model, self.settings.raft_weights)
        return (TileRaft if name == "raft_tiles" else PairRaft)(raft, **self._raft_arguments(name))

    def _export_raft(self, name: str) -> bytes:
        require("RAFT's first use", "torch", "torchvision", "onnx")
        from uav_mod.networks.export import to_onnx

        module = self.module(name)
        log.info("exporting %s, once", name)
        return to_onnx(module, self.shapes(name), outputs=["flows"])

    def _export_name(self, name: str) -> str:
        code = code_fingerprint("networks/raft.py", "networks/export.py")
        return f"{name}-{fingerprint(self._raft_fingerprint, self._raft_arguments(name), code)}.export"

    def _raft_arguments(self, name: str) -> dict[str, Any]:
        arguments = {"iterations": self.settings.raft_iterations}
        if name == "raft_tiles":
            arguments |= {"tile_px": self.tile_px, "magnified_px": self._extras.get("magnified_px", RAFT_MIN_SIDE_PX)}
        return arguments

    @cached_property
    def _raft_fingerprint(self) -> str:
        file = self.settings.raft_weights
        try:
            weights = Path(file).expanduser().read_bytes() if file else "torchvision"
        except OSError as error:
            raise WeightsError(f"cannot read the RAFT weights {file}: {error.strerror}") from error
        return fingerprint(weights, self.settings.raft_model)
