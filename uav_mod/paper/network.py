"""The paper's segmentation network."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from uav_mod.networks.unet import STEPS, TimeConv, TimeInstanceNorm, UNet3d

LAYERS = 2
LOCAL_MEAN_CELLS = 33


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
    """H and W must be multiples of 4 * `cell_px`. The defaults are the paper's; empty `aspp_rates` omit the ASPP.

    flows: (B, 3, 2, H, W), the backward flows between four frames, newest first, in pixels.
    Returns logits, (B, 3, 2, H, W): for each flow, the foreground layer and then the background.
    """

    def __init__(
        self,
        *,
        widths: Sequence[int] = (32, 64, 128),
        aspp_rates: Sequence[int] = (2, 4, 8),
        cell_px: int = 1,
        instance_norm: bool = True,
    ) -> None:
        super().__init__()
        self.cell_px, self.instance_norm = cell_px, instance_norm
        self.unet = UNet3d(inputs=2, widths=widths, aspp_rates=aspp_rates, instance_norm=instance_norm)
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
        if self.cell_px == 1:
            return self.cell_logits(flows)
        logits = self.cell_logits(self.to_cells(flows)).flatten(1, 2)
        return _unfolded(functional.interpolate(logits, scale_factor=float(self.cell_px), mode="bilinear"))

    def to_cells(self, flows: Tensor) -> Tensor:
        """Not in the paper. RAFT works at an eighth of the frame's size, so its flow loses little by this."""
        return _unfolded(functional.avg_pool2d(flows.flatten(1, 2), self.cell_px))

    def cell_logits(self, cell_flows: Tensor) -> Tensor:
        folded = cell_flows.flatten(1, 2)
        # Not in the paper. InstanceNorm drops the mean anyway, but only after zero padding has made an edge of it.
        folded = folded - (folded.mean((2, 3), keepdim=True) if self.instance_norm else _local_mean(folded))
        if not torch.jit.is_tracing():
            folded = folded.contiguous(memory_format=torch.channels_last)
        return _unfolded(self.head(self.unet(folded))) + self.bias.view(LAYERS, 1, 1)

    def swap_layers(self) -> None:
        for parameter in (self.head.weight, self.bias):
            parameter.data = parameter.data.flip(0)


def _unfolded(folded: Tensor) -> Tensor:
    return torch.stack(folded.chunk(STEPS, 1), 1)


def _local_mean(x: Tensor) -> Tensor:
    for size in ((1, LOCAL_MEAN_CELLS), (LOCAL_MEAN_CELLS, 1)):
        x = functional.avg_pool2d(x, size, 1, (size[0] // 2, size[1] // 2), count_include_pad=False)
    return x
