"""One step of the paper's training (its algorithm A1)."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from uav_mod.networks.unet import STEPS
from uav_mod.paper import local_losses, losses
from uav_mod.paper.augmentation import mirrored, with_global_motion
from uav_mod.paper.flow_windows import FlowWindows
from uav_mod.paper.network import PaperNetwork
from uav_mod.paper.settings import PaperSettings
from uav_mod.training.data.footage import split_by_sequence
from uav_mod.training.task import Outcome


class PaperTask:
    """`sequences` are files of the flow cache."""

    def __init__(self, sequences: Sequence[Sequence[Path]], settings: PaperSettings, seed: int) -> None:
        self._settings = settings
        parts = split_by_sequence(sequences, window=STEPS)
        self._training, self._validation = (FlowWindows(part, settings.crop_px) for part in parts)
        torch.manual_seed(seed)
        self.network = PaperNetwork(**settings.network_arguments)

    def batch(self, rng: np.random.Generator, validation: bool) -> dict[str, Tensor]:
        windows = (self._validation if validation else self._training).draw(rng, self._settings.batch_size)
        cells = [self.network.to_cells(flows[None])[0] for flows in windows]
        pairs = [(flows, flows) if validation else self._augmented(flows, rng) for flows in cells]
        return {
            name: torch.stack(part) for name, part in zip(("flows", "inputs"), zip(*pairs, strict=True), strict=True)
        }

    def loss(self, network: nn.Module, batch: dict[str, Tensor]) -> Outcome:
        flows, settings = batch["flows"], self._settings
        layers = cast(PaperNetwork, network).cell_logits(batch["inputs"]).float().softmax(2)
        with torch.autocast(flows.device.type, enabled=False):
            terms = self._terms(batch, layers)
        weights = (1.0, settings.spatial_weight, settings.temporal_weight, settings.sparsity_weight)
        total = torch.stack([weight * term for weight, term in zip(weights, terms.values(), strict=True)]).sum()
        speed = (flows[:, 0] - flows[:, 0].mean((2, 3), keepdim=True)).abs().sum(1)
        return Outcome(total, terms, layers[:, 0, self._foreground_layer(layers)], speed)

    def put_foreground_first(self) -> None:
        """For the trained network, on the CPU."""
        rng = np.random.default_rng(0)
        with torch.no_grad():
            logits = [self.network.cell_logits(self.batch(rng, True)["inputs"]) for _ in range(9)]
        votes = [self._foreground_layer(each.softmax(2)) for each in logits]
        if np.mean(votes) > 0.5:
            self.network.swap_layers()

    def _foreground_layer(self, layers: Tensor) -> int:
        """Only the sparsity loss tells the two layers apart. Without it, the foreground is the smaller."""
        return 0 if self._settings.sparsity_weight else int((layers[:, :, 0] > 0.5).float().mean() > 0.5)

    def _augmented(self, flows: Tensor, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """The flows of a mirrored video, and the same with a motion that no frame had."""
        flows = mirrored(flows, left_right=rng.random() < 0.5, up_down=rng.random() < 0.5)
        return flows, with_global_motion(flows, rng, self._settings.global_motion_px)

    def _terms(self, batch: dict[str, Tensor], layers: Tensor) -> dict[str, Tensor]:
        """Those of equation 2, in its order."""
        settings = self._settings
        if settings.patch_px:
            flows, patch_cells = batch["flows"], settings.patch_px // settings.cell_px
            reconstruction = local_losses.reconstruction_loss(flows, layers, patch_cells=patch_cells)
            temporal = local_losses.temporal_loss(flows, layers, cell_px=settings.cell_px)
        else:
            flows = batch["inputs"]
            modelled = losses.layer_flows(flows, layers, iterations=settings.fit_iterations, stride=settings.fit_stride)
            reconstruction, temporal = losses.reconstruction_loss(flows, layers, modelled), losses.temporal_loss(layers)
        return {
            "reconstruction": reconstruction,
            "spatial": losses.spatial_loss(layers),
            "temporal": temporal,
            "sparsity": losses.sparsity_loss(layers),
        }
