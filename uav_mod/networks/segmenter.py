"""The network that outlines one moving object in a tile."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from uav_mod.networks.features import MOTION_FEATURES, chroma, exposure_matched, motion_features, squashed
from uav_mod.networks.unet import STEPS, TimeConv, UNet3d


class TileSegmenter(nn.Module):
    """S must be a multiple of 8.

    tiles: (N, 4, S, S) grey levels, newest first, aligned to the newest.
    flows: (N, 3, 2, S/2, S/2) from the newest tile to each earlier one, in pixels of `tiles`.
    geometry: (N, 4) at the tile's centre, as in `motion_features`, in pixels of `tiles` per frame gap.
    colour: (N, 3, S/2, S/2), the newest tile in BGR; prompt: (N, 1, S/2, S/2), a Gaussian on the object asked about.
    Returns that object's logits, (N, 1, S, S). Without `instances` it takes neither, and outlines all that moves.
    """

    per_gap: Tensor

    def __init__(self, *, width: int = 16, instances: bool = True) -> None:
        super().__init__()
        self.picture = nn.Conv2d(4, STEPS * width, 4, stride=2, padding=1, bias=False)
        self.motion = TimeConv(MOTION_FEATURES, width, size=1)
        self.cues = nn.Conv2d(3, STEPS * width, 3, padding=1, bias=False) if instances else None
        self.norm = nn.BatchNorm2d(STEPS * width)
        self.unet = UNet3d(inputs=width, widths=(width, width, 2 * width), aspp_rates=(1, 2), newest_only=True)
        self.head = nn.Conv2d(width, 4, 1)
        self.register_buffer("per_gap", 1.0 / torch.arange(1.0, STEPS + 1).view(1, STEPS, 1, 1, 1), persistent=False)

    def forward(
        self, tiles: Tensor, flows: Tensor, geometry: Tensor, colour: Tensor | None = None, prompt: Tensor | None = None
    ) -> tuple[Tensor]:
        x = self.picture(self._picture_features(tiles)) + self.motion(self._motion_features(flows, geometry))
        if self.cues is not None and colour is not None and prompt is not None:
            x = x + self.cues(torch.cat([chroma(colour), prompt], 1))
        return (functional.pixel_shuffle(self.head(self.unet(functional.relu(self.norm(x)))), 2),)

    def _picture_features(self, tiles: Tensor) -> Tensor:
        tiles = exposure_matched(tiles)
        newest = tiles[:, :1] - tiles[:, :1].mean((2, 3), keepdim=True)
        contrast = newest.abs().mean((2, 3), keepdim=True) + 0.02
        return squashed(torch.cat([newest * 0.3, tiles[:, 1:] - tiles[:, :1]], 1) / contrast)

    def _motion_features(self, flows: Tensor, geometry: Tensor) -> Tensor:
        side = flows.shape[-1]
        flows = (flows * self.per_gap).reshape(-1, 2, side, side)
        geometry = torch.cat([geometry] * STEPS, 1).reshape(-1, 4, 1, 1)
        features = motion_features(flows, flows - flows.mean((2, 3), keepdim=True), geometry)
        return features.reshape(-1, STEPS * MOTION_FEATURES, side, side)
