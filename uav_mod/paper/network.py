"""The paper's segmentation network."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from uav_mod.networks.unet import STEPS, TimeConv, TimeInstanceNorm, UNet3d

LAYERS = 2


class RowInstanceNorm(TimeInstanceNorm):
    """The same values, worked out along whole rows of a channels-last tensor, which trains faster on few channels."""

    def forward(self, x: Tensor) -> Tensor:
        if torch.jit.is_tracing():
            return super().forward(x)
        batch, channels, height, width = x.shape

        def mean(rows: Tensor) -> Tensor:
            columns = (rows.sum(1) / height).view(batch, width * STEPS, -1)
            return columns.float().mean(1, keepdim=True).repeat(1, 1, width * STEPS)

        rows = x.permute(0, 2, 3, 1).reshape(batch, height, -1)
        centred = rows + (-mean(rows)).to(x.dtype)
        normalised = centred * (mean(centred**2) + 1e-5).rsqrt().to(x.dtype)
        return normalised.view(batch, height, width, channels).permute(0, 3, 1, 2)


class PaperNetwork(nn.Module):
    """H and W must be multiples of 4. An empty `aspp_rates` leaves the ASPP out.

    flows: (B, 3, 2, H, W), the backward flows of consecutive pairs of frames, newest first, in pixels.
    Returns logits, (B, 3, 2, H, W): for each flow, the foreground layer and then the background.
    """

    def __init__(self, *, widths: Sequence[int] = (32, 64, 128), aspp_rates: Sequence[int] = (2, 4, 8)) -> None:
        super().__init__()
        self.unet = UNet3d(inputs=2, widths=widths, aspp_rates=aspp_rates, instance_norm=True)
        for name, part in list(self.unet.named_modules()):
            if isinstance(part, TimeInstanceNorm):
                self.unet.set_submodule(name, RowInstanceNorm())
        self.head = TimeConv(widths[0], LAYERS, depth=1, size=1)
        self.bias = nn.Parameter(torch.zeros(LAYERS))
        self._initialise()

    @torch.no_grad()
    def _initialise(self) -> None:
        """The paper is silent. From torch's default, the quickest way down equation 5 is to ignore the input."""
        # The three steps start alike...
        for part in self.unet.modules():
            if isinstance(part, TimeConv) and part.weight.shape[2] == STEPS:
                part.weight[:, :, ::2] = 0.0
        # ...and the layers unlike, for equal layers get equal fits and no gradient from equation 3.
        self.head.weight[0], self.head.weight[1] = 4.0 / self.head.weight.shape[1], 0.0
        self.bias[0] = -4.0

    def forward(self, flows: Tensor) -> Tensor:
        folded = flows.flatten(1, 2)
        # Not in the paper. InstanceNorm drops the mean anyway, but only after zero padding has made an edge of it.
        folded = folded - folded.mean((2, 3), keepdim=True)
        if not torch.jit.is_tracing():
            folded = folded.contiguous(memory_format=torch.channels_last)
        logits = self.head(self.unet(folded))
        return torch.stack(logits.chunk(STEPS, 1), 1) + self.bias.view(LAYERS, 1, 1)

    def swap_layers(self) -> None:
        for parameter in (self.head.weight, self.bias):
            parameter.data = parameter.data.flip(0)
