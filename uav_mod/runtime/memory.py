"""Refuses a frame size at which the `paper` preset would not fit in memory."""

from uav_mod.errors import SettingsError
from uav_mod.networks.raft_sizes import BLOCK_CELLS, WINDOW_CELLS
from uav_mod.networks.shapes import RAFT_STRIDE_PX, padded_side, work_size
from uav_mod.runtime.models import Models
from uav_mod.types import Size

_PYRAMID_LEVELS = 4
_RAFT_BYTES_PER_PX = {"small": 450, "large": 900}
"""Features, the windows gathered from them, and the update block."""
_OPENVINO_BYTES_PER_PX = 600
"""On top of what ONNX Runtime takes."""
_KEPT_BYTES_PER_PX = 200
"""The frames and flows of the last 0.3 s at 30 Hz, and the network's input and output."""
_UNET_BYTES_PER_CELL_CHANNEL = 220
"""For each cell of its input and each channel of its first level."""


def correlation_bytes(width: int, height: int) -> int:
    """The size of the float32 pyramid that pairs each block of one frame with a window of the other."""
    columns, rows = padded_side(width) // RAFT_STRIDE_PX, padded_side(height) // RAFT_STRIDE_PX
    in_blocks = (columns + -columns % BLOCK_CELLS) * (rows + -rows % BLOCK_CELLS)
    in_windows = sum(
        min(columns >> level, WINDOW_CELLS) * min(rows >> level, WINDOW_CELLS) for level in range(_PYRAMID_LEVELS)
    )
    return 4 * in_blocks * in_windows


def whole_frame_bytes(models: Models, size: Size) -> int:
    """At this working size. A back end keeps each network's memory between its runs, so the parts add up."""
    unet = models.weights.entry("paper").arguments
    unet_bytes_per_px = _UNET_BYTES_PER_CELL_CHANNEL * unet.get("widths", [32])[0] // unet.get("cell_px", 1) ** 2
    bytes_per_px = _RAFT_BYTES_PER_PX[models.settings.raft_model] + _KEPT_BYTES_PER_PX + unet_bytes_per_px
    if models.settings.backend == "openvino":
        bytes_per_px += _OPENVINO_BYTES_PER_PX
    return correlation_bytes(*size) + bytes_per_px * size[0] * size[1]


def check_whole_frame_fits(models: Models, frame_size: Size, free_bytes: int) -> None:
    width, height = size = work_size(frame_size, models.settings.work_pixels)
    if (needed := whole_frame_bytes(models, size)) > free_bytes:
        # Memory falls at least in proportion to the area. The tenth is for rounding to blocks.
        fitting_pixels = 0.9 * width * height * free_bytes / needed
        raise SettingsError(
            f"at {width}x{height} the paper's method needs about {needed / 1e9:.1f} GB, and {free_bytes / 1e9:.1f} GB "
            f"are free; set work_pixels to {fitting_pixels:.0f} or less"
        )
