"""`ImageOps` on a device. A frame is uploaded once. Only DIS asks the host, so a CUDA graph holds the rest."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from uav_mod.imageops.dis import DisTileFlow
from uav_mod.imageops.interface import PYRAMID_LEVELS, SHADOW_LIFT
from uav_mod.runtime.device import Device, Step
from uav_mod.types import Clip, Size


class TorchOps:
    """A pyramid is one tensor, with its levels end to end."""

    def __init__(self, device: Device, frame_size: Size, work_size: Size) -> None:
        self._device, self._work_size, self._dis = device, work_size, DisTileFlow()
        widths, heights = np.column_stack([np.array(frame_size)[:, None] >> np.arange(PYRAMID_LEVELS), work_size])
        ends = np.cumsum(widths * heights)
        with device.active():
            place = device.torch_device
            self._layout = torch.tensor(np.column_stack([ends - widths * heights, widths, heights]), device=place)
            self._tones = torch.tensor(SHADOW_LIFT, device=place)
            self._latest = torch.zeros(int(ends[-1]), dtype=torch.uint8, device=place)
            self._selected = self._latest.repeat(4, 1)
            self._colour = torch.zeros((1, 3, *frame_size[::-1]), device=place)
            self._fields = torch.zeros((1, 6, work_size[1] // 4, work_size[0] // 4), device=place)
        self._store: dict[int, Step] = {}
        """For grey and for colour frames."""

    def store(self, image: np.ndarray) -> tuple[np.ndarray, Tensor]:
        if image.ndim not in self._store:
            self._store[image.ndim] = Step(
                self._device, self._build_pyramid, {"image": np.zeros(image.shape, np.uint8)}
            )
        (work,) = self._store[image.ndim](image=image)
        with self._device.active():
            # Torch's allocator hands back the block of a frame that has left the window.
            return work, self._latest.clone()

    def select(self, clip: Clip) -> None:
        fields = torch.from_numpy(np.dstack([clip.flow, clip.geometry]))
        with self._device.active():
            torch.stack([frame.pyramid for frame in clip.frames], out=self._selected)
            self._fields.copy_(fields.permute(2, 0, 1))

    def crop(self, levels: Tensor, level_from_crop: Tensor, size: Size) -> Tensor:
        pyramids = self._selected
        offset, width, height = self._layout[levels][:, :, None, None, None].unbind(1)
        offset = offset + torch.arange(4, device=pyramids.device).view(4, 1, 1) * pyramids.shape[1]
        x, y = _mapped(level_from_crop.float(), size)
        (left, right, across), (top, bottom, down) = _neighbours(x, width), _neighbours(y, height)

        def row(number: Tensor) -> Tensor:
            start = offset + number * width
            return torch.lerp(pyramids.take(start + left).float(), pyramids.take(start + right).float(), across)

        crops = torch.lerp(row(top), row(bottom), down)
        return _grey_levels(torch.lerp(crops[:, :1], crops, _cover(x, y, width, height)))

    def crop_colour(self, frame_from_crop: Tensor, size: Size) -> Tensor:
        return _grey_levels(_crops_of_one(self._colour, frame_from_crop, size))

    def crop_fields(self, field_from_crop: Tensor, size: Size) -> Tensor:
        return _crops_of_one(self._fields, field_from_crop, size)

    def follow_flow(self, crops: Tensor, flow: Tensor) -> Tensor:
        height, width = crops.shape[2:]
        flow_x, flow_y = functional.interpolate(2 * flow, (height, width), mode="bilinear").unbind(1)
        columns, rows = _pixel_grid((width, height), crops.device)
        followed = _grey_levels(_sampled(crops[:, 2:3], flow_x + columns, flow_y + rows))
        return torch.cat([crops[:, :2], followed, crops[:, 3:]], 1)

    def dis_flows(self, tiles: Tensor) -> Tensor:
        return torch.from_numpy(self._dis(tiles.cpu().numpy())).to(tiles.device)

    def _build_pyramid(self, image: Tensor) -> list[Tensor]:
        self._colour.copy_(image.permute(2, 0, 1) if image.ndim == 3 else image)
        blue, green, red = self._colour[0]
        grey = 0.114 * blue + 0.587 * green + 0.299 * red + 0.5
        levels = [self._tones[grey.int()].float()[None, None]]
        while len(levels) < PYRAMID_LEVELS:
            levels.append((functional.avg_pool2d(levels[-1], 2) + 0.5).floor())
        large_enough = [level for level in levels if level.shape[3] > 0.966 * self._work_size[0]] or levels[:1]
        work = _grey_levels(functional.interpolate(large_enough[-1], self._work_size[::-1], mode="bilinear")[0, 0])
        torch.cat([level.byte().flatten() for level in (*levels, work)], out=self._latest)
        return [work]


def _pixel_grid(size: Size, device: torch.device) -> tuple[Tensor, Tensor]:
    return torch.arange(size[0], device=device).float(), torch.arange(size[1], device=device).float()[:, None]


def _mapped(homographies: Tensor, size: Size) -> tuple[Tensor, ...]:
    """(..., 3, 3) -> x and y, each (..., height, width). A matrix product might run in TF32, which has ten bits."""
    columns, rows = _pixel_grid(size, homographies.device)
    per_x, per_y, constant = homographies[..., None, None].unbind(-3)
    points = torch.addcmul(per_y * rows + constant, per_x, columns)
    # A NaN would become an index outside the buffer, which ends the CUDA context.
    return (points[..., :2, :, :] / points[..., 2:, :, :]).nan_to_num(-1.0, -1.0, -1.0).unbind(-3)


def _cover(x: Tensor, y: Tensor, width: Tensor, height: Tensor) -> Tensor:
    """1 inside the picture, fading to 0 over the pixel beyond its edge."""
    return torch.minimum(x + 1, width - x).clamp(0, 1) * torch.minimum(y + 1, height - y).clamp(0, 1)


def _neighbours(position: Tensor, size: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The pixels on either side, and the second one's weight. The border repeats."""
    position = torch.minimum(position.clamp(min=0), size - 1)
    before = position.long()
    return before, torch.minimum(before + 1, size - 1), position - before


def _sampled(pictures: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """(N, C, H, W) at points (N, h, w)."""
    height, width = pictures.shape[2:]
    grid = torch.stack([x * (2 / (width - 1)), y * (2 / (height - 1))], 3) - 1
    return functional.grid_sample(pictures.float(), grid, padding_mode="border", align_corners=True)


def _crops_of_one(picture: Tensor, picture_from_crop: Tensor, size: Size) -> Tensor:
    """(1, C, H, W) -> (N, C, h, w). The crops are sampled as one tall picture."""
    x, y = (each.reshape(1, -1, size[0]) for each in _mapped(picture_from_crop.float(), size))
    return _sampled(picture, x, y)[0].unflatten(1, (-1, size[1])).transpose(0, 1)


def _grey_levels(values: Tensor) -> Tensor:
    return (values + 0.5).byte()
