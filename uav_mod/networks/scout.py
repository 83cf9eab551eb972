"""The cheap dense network that finds what moves, and tells one object from the next."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from uav_mod.networks.features import (
    CHANGE_FEATURES,
    MOTION_FEATURES,
    ChangeFeatures,
    exposure_matched,
    motion_features,
)
from uav_mod.networks.unet import doubled, plane_block

_DIFFERENCE_GAIN = 6.0
"""Differences are small, so they start with more weight than the picture."""
_PRIOR_LOGIT = -4.0
_OBJECT_PRIORS = (_PRIOR_LOGIT, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0)


class DifferenceStem(nn.Module):
    """A convolution of the newest frame and of its differences from the others, as one convolution of the frames."""

    def __init__(self, frames: int, outputs: int, *, size: int, stride: int) -> None:
        super().__init__()
        self.weight = nn.Conv2d(frames, outputs, size).weight
        self.stride, self.padding = stride, (size - stride) // 2

    def folded(self) -> tuple[Tensor, int]:
        differences = _DIFFERENCE_GAIN * self.weight[:, 1:]
        return torch.cat([self.weight[:, :1] - differences.sum(1, keepdim=True), differences], 1), 1

    def forward(self, frames: Tensor) -> Tensor:
        if not torch.is_autocast_enabled(frames.device.type):
            return functional.conv2d(frames, self.folded()[0], None, self.stride, self.padding)
        # Subtract first, or bfloat16 would round the differences away.
        apart = torch.cat([frames[:, :1], _DIFFERENCE_GAIN * (frames[:, 1:] - frames[:, :1])], 1)
        return functional.conv2d(apart, self.weight, None, self.stride, self.padding)


class Scout(nn.Module):
    """H and W must be multiples of 16.

    frames: (B, 4, H, W) grey levels, newest first, aligned to the newest; the third is also aligned by `flow`.
    flow: (B, 2, H/4, W/4); geometry: (B, 4, H/4, W/4); both in pixels of `frames` per frame gap.
    colour: (B, 3, H/2, W/2), the newest frame in BGR.
    Returns the logits of what moves, (B, 1, H/2, W/2), and `objects`, (B, 7, H/4, W/4), as detection/instances.py reads
    them. Without `instances` it is narrower, takes no colour and returns only the logits.
    """

    def __init__(self, *, width: int = 16, instances: bool = True) -> None:
        super().__init__()
        at_2, at_4, at_8, at_16 = (width * times for times in ((1, 2, 3, 4) if instances else (1, 1, 2, 2)))
        self.stem = nn.Sequential(DifferenceStem(4, at_2, size=4, stride=2), nn.BatchNorm2d(at_2), nn.ReLU())
        self.to_4 = plane_block(at_2, at_4, stride=2)
        self.motion = plane_block(MOTION_FEATURES, at_2, size=1)
        self.to_8 = nn.Sequential(plane_block(at_4 + at_2, at_8, size=2, stride=2), plane_block(at_8, at_8))
        self.to_16 = nn.Sequential(plane_block(at_8, at_16, stride=2), plane_block(at_16, at_16))
        self.context = nn.ModuleList(plane_block(at_16, at_16, dilation=rate) for rate in (2, 4))
        self.up_16 = nn.Identity() if at_16 == at_8 else plane_block(at_16, at_8, size=1)
        self.up_8 = nn.Sequential(plane_block(at_8, at_8), plane_block(at_8, at_4, size=1))
        self.up_4 = plane_block(at_4, at_4)
        self.head = nn.Conv2d(at_4, 4, 1)
        nn.init.constant_(self.head.bias, _PRIOR_LOGIT)  # type: ignore[arg-type]
        self.instances = instances
        if instances:
            self.changes = ChangeFeatures()
            self.cues = plane_block(CHANGE_FEATURES, at_4, size=4, stride=2)
            self.objects = nn.Conv2d(at_4, len(_OBJECT_PRIORS), 1)
            self.objects.bias = nn.Parameter(torch.tensor(_OBJECT_PRIORS))

    def forward(
        self, frames: Tensor, flow: Tensor, geometry: Tensor, colour: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        frames = exposure_matched(frames)
        if self.training:
            # A crop is matched to its own brightness, but in a whole frame it may lie in deep shade or in glare.
            frames = frames * (0.4 * torch.randn_like(frames[:, :1, :1, :1]) - 0.1).exp()
        at_4 = self.to_4(self.stem(frames))
        if self.instances and colour is not None:
            at_4 = at_4 + self.cues(self.changes(frames, colour))
        at_8 = self.to_8(torch.cat([at_4, self.motion(motion_features(flow, flow, geometry))], 1))
        at_16 = self.to_16(at_8)
        for block in self.context:
            at_16 = at_16 + block(at_16)
        at_8 = self.up_8(at_8 + doubled(self.up_16(at_16)))
        features = self.up_4(at_4 + doubled(at_8))
        logits = functional.pixel_shuffle(self.head(features), 2)
        return (logits, self.objects(features)) if self.instances else (logits,)
