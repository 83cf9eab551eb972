"""A network in torch, on the CPU or a GPU."""

import numpy as np
import torch
from torch import Tensor, nn

from uav_mod.networks.export import frozen


class TorchEngine:
    """With `reduced`, convolutions run in that type."""

    def __init__(self, network: nn.Module, device: str | torch.device, reduced: torch.dtype | None = None) -> None:
        self._device, self._reduced = torch.device(device), reduced
        self._network = frozen(network).to(self._device)
        for weight in self._network.parameters():
            if weight.ndim == 4:
                weight.data = weight.data.contiguous(memory_format=torch.channels_last)

    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        outputs = self.run(**{name: torch.tensor(x, device=self._device) for name, x in inputs.items()})
        return [output.cpu().numpy() for output in outputs]

    def run(self, **inputs: Tensor) -> list[Tensor]:
        # A CUDA graph must not capture autocast's cached copies of the weights, which are freed on leaving it.
        autocast = torch.autocast(self._device.type, self._reduced, self._reduced is not None, cache_enabled=False)
        with torch.no_grad(), autocast:
            outputs = self._network(**inputs)
        return [output.float().contiguous() for output in (outputs if isinstance(outputs, tuple) else [outputs])]
