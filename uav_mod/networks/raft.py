"""RAFT (Teed and Deng) for inference, on torchvision's layers and weights.

The flow is torchvision's. The work is arranged so that nothing is done twice: a picture's features and context serve
all its flows, the context's share of each gate is worked out before the iterations, and only the last is upsampled.
Correlations, coordinates and the sum of the updates stay in float32 whatever the convolutions' precision.
"""

import copy
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.optical_flow import RAFT

from uav_mod.networks.raft_sizes import BLOCK_CELLS as BLOCK
from uav_mod.networks.raft_sizes import WINDOW_CELLS as WINDOW
from uav_mod.networks.shapes import RAFT_MIN_SIDE_PX
from uav_mod.networks.shapes import RAFT_STRIDE_PX as STRIDE_PX

_CHANNEL_BLOCK = 16
"""Convolutions are quickest, on CPUs and GPUs, on multiples of this many channels."""


def _convolution(like: nn.Conv2d, weight: Tensor, bias: Tensor | None = None) -> nn.Conv2d:
    convolution = copy.deepcopy(like)
    convolution.out_channels, convolution.in_channels = weight.shape[:2]
    convolution.weight = nn.Parameter(weight.detach().clone())
    convolution.bias = None if bias is None else nn.Parameter(bias.detach().clone())
    return convolution


def _repeated(x: Tensor, times: int) -> Tensor:
    return x if times == 1 else torch.cat([x] * times)


class SplitGru(nn.Module):
    """torchvision's ConvGRU, with the context's share apart and the update and reset gates as one convolution."""

    def __init__(self, gru: nn.Module, *, motion_channels: int, padding_channels: int) -> None:
        super().__init__()
        update, reset, candidate = gru.children()
        assert isinstance(update, nn.Conv2d)
        self.size = update.out_channels
        weight = torch.cat([update.weight, reset.weight, candidate.weight])  # type: ignore[list-item]
        bias = torch.cat([update.bias, reset.bias, candidate.bias])  # type: ignore[list-item]
        hidden, context, motion = weight.tensor_split([self.size, update.in_channels - motion_channels], 1)
        changing = functional.pad(torch.cat([hidden, motion], 1), (0, 0, 0, 0, 0, padding_channels))
        parts = slice(0, 2 * self.size), slice(2 * self.size, None)
        self.gates, self.candidate = (_convolution(update, changing[part]) for part in parts)
        self.from_context = nn.ModuleList(_convolution(update, context[part], bias[part]) for part in parts)

    def context_shares(self, context: Tensor, times: int) -> list[Tensor]:
        return [_repeated(convolution(context), times) for convolution in self.from_context]

    def forward(self, hidden: Tensor, motion: Tensor, shares: list[Tensor]) -> Tensor:
        update, reset = (self.gates(torch.cat([hidden, motion], 1)) + shares[0]).sigmoid().split(self.size, 1)
        candidate = (self.candidate(torch.cat([reset * hidden, motion], 1)) + shares[1]).tanh()
        return hidden + update * (candidate - hidden)


class Correlation(nn.Module):
    """For tiles: the pyramid of all-pairs correlations, and the look-up in it."""

    def __init__(self, *, levels: int, radius: int) -> None:
        super().__init__()
        self.levels, self.side = levels, 2 * radius + 1
        self.channels = levels * self.side**2
        self.steps: Tensor
        self.register_buffer("steps", torch.arange(-radius, radius + 1.0), persistent=False)

    def pyramid(self, newer: Tensor, older: Tensor, scale: float = 1.0) -> Any:
        """Float32 features (B, C, h, w) -> for each level, (B * h * w, h', w')."""
        rows = _cells(newer) * scale  # In the other order, TensorRT fails to build the graph.
        return [(rows @ level.flatten(2)).reshape(-1, level.shape[2], level.shape[3]) for level in self._pooled(older)]

    def forward(self, volumes: Any, points: Tensor) -> Tensor:
        """Points (B, 2, h, w) -> the correlations around them, (B, levels * (2 * radius + 1)^2, h, w)."""
        x, y = points[:, 0].reshape(-1, 1), points[:, 1].reshape(-1, 1)
        found = [self._multiplied(volume, x * 0.5**level, y * 0.5**level) for level, volume in enumerate(volumes)]
        return self._as_map(torch.cat(found, 1), points)

    def _as_map(self, found: Tensor, points: Tensor) -> Tensor:
        return found.reshape(-1, points.shape[2], points.shape[3], self.channels).permute(0, 3, 1, 2)

    def _pooled(self, features: Tensor) -> list[Tensor]:
        """Pooling the features gives the same as pooling the volume, which is far larger."""
        levels = [features]
        while len(levels) < self.levels:
            levels.append(functional.avg_pool2d(levels[-1], 2))
        return levels

    def _multiplied(self, volume: Tensor, x: Tensor, y: Tensor) -> Tensor:
        """Bilinear sampling by weights for every row and column: quicker than grid_sample where there are few."""
        across, down = (
            (1.0 - (centre - (_counted(volume, axis) - self.steps[:, None]).reshape(1, -1)).abs())
            .relu()
            .reshape(-1, self.side, volume.shape[axis])
            for centre, axis in ((x, 2), (y, 1))
        )
        return across @ (down @ volume).transpose(1, 2)


class _BlockPyramid(NamedTuple):
    volumes: list[Tensor]
    """For each level, (B * blocks * cells of a block, window height, window width)."""
    corners: list[Tensor]
    """For each level, (blocks, 1, 2): x and y of each window's first cell."""
    by_block: Tensor
    by_row: Tensor
    """Indices that put the frame's cells in the order of the blocks, and back."""


class LocalCorrelation(Correlation):
    """For whole frames. Departs from RAFT, whose all-pairs volume grows with the square of the frame's area.

    Each block of cells is correlated with one window of the older frame at each level. The look-up is RAFT's for flows
    of up to 128 px along each axis. Beyond that the finest level reads zero, and each coarser one reaches twice as far.
    """

    def pyramid(self, newer: Tensor, older: Tensor, scale: float = 1.0) -> _BlockPyramid:
        rows, columns = _counted(newer, 2), _counted(newer, 3)
        tops, lefts, inside = rows[::BLOCK], columns[::BLOCK], torch.arange(float(BLOCK), device=newer.device)
        # Blocks that overhang the frame repeat its last row or column.
        by_block = _cell_numbers(
            torch.minimum(tops[:, None] + inside, rows[-1:]),
            torch.minimum(lefts[:, None] + inside, columns[-1:]),
            newer.shape[3],
        )
        block = (rows / BLOCK).floor()[:, None] * lefts.shape[0] + (columns / BLOCK).floor()
        place = _within_block(rows)[:, None] * BLOCK + _within_block(columns)
        blocks, volumes, corners = _gathered(newer, by_block) * scale, [], []
        for level, features in enumerate(self._pooled(older)):
            down, across = _windows(tops, _counted(features, 2), level), _windows(lefts, _counted(features, 3), level)
            windows = _gathered(features, _cell_numbers(down, across, features.shape[3]))
            volumes.append((blocks @ windows.transpose(2, 3)).reshape(-1, down.shape[1], across.shape[1]))
            corners.append(torch.stack(torch.meshgrid(across[:, 0], down[:, 0], indexing="xy"), 2).reshape(-1, 1, 2))
        return _BlockPyramid(volumes, corners, by_block, (block * BLOCK**2 + place).long().flatten())

    def forward(self, volumes: _BlockPyramid, points: Tensor) -> Tensor:
        blocks = _gathered(points, volumes.by_block)
        found = [
            self._sampled(volume, *(blocks * 0.5**level - corner).reshape(-1, 2).split(1, 1))
            for level, (volume, corner) in enumerate(zip(volumes.volumes, volumes.corners, strict=True))
        ]
        by_block = torch.cat(found, 1).reshape(points.shape[0], -1, self.channels)
        return self._as_map(by_block.index_select(1, volumes.by_row), points)

    def _sampled(self, volume: Tensor, x: Tensor, y: Tensor) -> Tensor:
        x, y = (
            (2.0 * (centre + self.steps) + 1.0) / (_counted(volume, axis)[-1:] + 1.0) - 1.0
            for centre, axis in ((x, 2), (y, 1))
        )
        x, y = x[:, :, None].expand(-1, -1, self.side), y[:, None].expand(-1, self.side, -1)
        return functional.grid_sample(volume[:, None], torch.stack([x, y], 3), align_corners=False)[:, 0]


def _within_block(cells: Tensor) -> Tensor:
    return cells - (cells / BLOCK).floor() * BLOCK


def _windows(block_starts: Tensor, cells: Tensor, level: int) -> Tensor:
    """Along one axis, (blocks, window): the cells of a level that surround each block, kept inside the frame."""
    window = cells[:WINDOW]
    starts = ((block_starts + BLOCK / 2) * 0.5**level - WINDOW / 2).floor().relu()
    return torch.minimum(starts, cells[-1:] - window[-1:])[:, None] + window


def _cell_numbers(rows: Tensor, columns: Tensor, width: int) -> Tensor:
    """Rows (m, a) and columns (n, b) -> (m * n, a * b): the cells of every rectangle that they span."""
    numbers = rows.long()[:, None, :, None] * width + columns.long()[None, :, None, :]
    return numbers.reshape(-1, rows.shape[1] * columns.shape[1])


def _cells(features: Tensor) -> Tensor:
    return features.flatten(2).transpose(1, 2)


def _gathered(features: Tensor, numbers: Tensor) -> Tensor:
    """(B, C, h, w) and cell numbers (m, n) -> (B, m, n, C)."""
    chosen = _cells(features).contiguous().index_select(1, numbers.flatten())
    return chosen.reshape(features.shape[0], numbers.shape[0], numbers.shape[1], features.shape[1])


def _counted(like: Tensor, axis: int) -> Tensor:
    """0, 1, 2... along an axis, made on the device so that a CUDA graph can hold it."""
    return torch.arange(like.shape[axis], device=like.device).float()


class CoarseRaft(nn.Module):
    """RAFT up to its flow at 1/8 resolution. With `tiles`, pictures are small and have one channel."""

    def __init__(self, raft: RAFT, *, iterations: int, tiles: bool) -> None:
        super().__init__()
        raft = copy.deepcopy(raft)
        self.iterations, self.features, self.context = iterations, raft.feature_encoder, raft.context_encoder
        for stem in (self.features.convnormrelu, self.context.convnormrelu) if tiles else ():
            stem[0] = _convolution(stem[0], stem[0].weight.sum(1, keepdim=True), stem[0].bias)
        correlation = Correlation if tiles else LocalCorrelation
        self.correlation = correlation(levels=raft.corr_block.num_levels, radius=raft.corr_block.radius)
        self.motion, self.flow_head = raft.update_block.motion_encoder, raft.update_block.flow_head
        self.padding_channels = -self.motion.out_channels % _CHANNEL_BLOCK
        self.grus = nn.ModuleList(
            SplitGru(gru, motion_channels=self.motion.out_channels, padding_channels=self.padding_channels)
            for gru in raft.update_block.recurrent_block.children()
        )
        self.hidden_channels, self.mask_predictor = raft.update_block.hidden_state_size, raft.mask_predictor

    def forward(self, newer: Tensor, older: Tensor, times: int) -> tuple[Tensor, Tensor]:
        """Pictures in -1..1, `times` batches of older ones end to end -> the flow and the hidden state."""
        newer_features = _repeated(self.features(newer), times)
        older_features = self.features(older)
        with torch.autocast(newer.device.type, enabled=False):
            scale = self.features.output_dim**-0.5
            volumes = self.correlation.pyramid(newer_features.float(), older_features.float(), scale)
        context = self.context(newer)
        hidden, context = context[:, : self.hidden_channels].tanh(), context[:, self.hidden_channels :].relu()
        shares = [gru.context_shares(context, times) for gru in self.grus]  # type: ignore[operator]
        return self._iterate(volumes, _repeated(hidden, times), shares)

    def _iterate(self, volumes: Any, hidden: Tensor, shares: list[list[Tensor]]) -> tuple[Tensor, Tensor]:
        origins = torch.stack(torch.meshgrid(_counted(hidden, 3), _counted(hidden, 2), indexing="xy"))
        flow = torch.zeros_like(hidden[:, :2], dtype=torch.float32)
        for _ in range(self.iterations):
            with torch.autocast(flow.device.type, enabled=False):
                around = self.correlation(volumes, origins + flow)
            motion = self._motion_features(flow, around)
            for gru, share in zip(self.grus, shares, strict=True):
                hidden = gru(hidden, motion, share)
            flow = flow + self.flow_head(hidden).float()
        return flow, hidden

    def _motion_features(self, flow: Tensor, correlations: Tensor) -> Tensor:
        layers = self.motion
        parts = [layers.convcorr2(layers.convcorr1(correlations)), layers.convflow2(layers.convflow1(flow))]
        features = layers.conv(torch.cat(parts, 1))
        # The weights of the padding are zero, so any values will do.
        return torch.cat([features, *[flow.to(features.dtype)] * (1 + self.padding_channels // 2)], 1)

    def upsampled(self, flow: Tensor, hidden: Tensor) -> Tensor:
        """At the pictures' resolution, in their pixels."""
        flow = flow * STRIDE_PX
        if self.mask_predictor is None:
            return functional.interpolate(flow, scale_factor=float(STRIDE_PX), mode="bilinear", align_corners=True)
        height, width = flow.shape[2:]
        shares = self.mask_predictor(hidden).float().reshape(-1, 1, 9, STRIDE_PX**2, height * width).softmax(2)
        padded = functional.pad(flow, (1, 1, 1, 1))
        around = torch.stack([padded[..., y : y + height, x : x + width] for y in range(3) for x in range(3)], 2)
        mixed = (shares * around.reshape(-1, 2, 9, 1, height * width)).sum(2)
        return functional.pixel_shuffle(mixed.reshape(-1, 2 * STRIDE_PX**2, height, width), STRIDE_PX)


def _centred(levels: Tensor) -> Tensor:
    return levels.float() * (2.0 / 255.0) - 1.0


class PairRaft(nn.Module):
    """H and W must be multiples of 8, and at least 128.

    newer, older: (B, 3, H, W) RGB, 0 to 255. Returns the flow from `newer` to `older`, (B, 2, H, W), in pixels.
    """

    def __init__(self, raft: RAFT, *, iterations: int) -> None:
        super().__init__()
        self.coarse = CoarseRaft(raft, iterations=iterations, tiles=False)

    def forward(self, newer: Tensor, older: Tensor) -> Tensor:
        return self.coarse.upsampled(*self.coarse(_centred(newer), _centred(older), 1))


class TileRaft(nn.Module):
    """RAFT on tiles magnified from `tile_px` to `magnified_px`, a multiple of 8 that is at least 64.

    tiles: (N, 4, S, S) grey levels, newest first.
    Returns the flows from the newest to each earlier one, (N, 3, 2, S/2, S/2), in pixels of `tiles`.
    """

    def __init__(self, raft: RAFT, *, iterations: int, tile_px: int, magnified_px: int = RAFT_MIN_SIDE_PX) -> None:
        super().__init__()
        self.coarse = CoarseRaft(raft, iterations=iterations, tiles=True)
        self.tile_px, self.magnified_px = tile_px, magnified_px
        # Bilinear upsampling and shrinking to S/2 are linear along each axis, so together they are one small matrix.
        convex = raft.mask_predictor is not None
        source = torch.eye(magnified_px if convex else magnified_px // STRIDE_PX)[None]
        source = functional.interpolate(source, magnified_px, mode="linear", align_corners=True)
        shrunk = source[0].repeat_interleave(tile_px // 2, 1).unflatten(1, (tile_px // 2, -1)).mean(2)
        self.resampling: Tensor
        self.register_buffer("resampling", shrunk, persistent=False)

    def forward(self, tiles: Tensor) -> Tensor:
        side = self.magnified_px
        pictures = functional.interpolate(_centred(tiles), (side, side), mode="bilinear", align_corners=False)
        flow, hidden = self.coarse(pictures[:, :1], torch.cat([pictures[:, step : step + 1] for step in (1, 2, 3)]), 3)
        flow = flow * STRIDE_PX if self.coarse.mask_predictor is None else self.coarse.upsampled(flow, hidden)
        with torch.autocast(tiles.device.type, enabled=False):
            flow = self.resampling.T @ (flow @ self.resampling) * (self.tile_px / side)
        return flow.reshape(3, -1, 2, self.tile_px // 2, self.tile_px // 2).transpose(0, 1)
