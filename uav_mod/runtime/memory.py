"""Refuses a whole-frame RAFT that would not fit."""

from uav_mod.errors import SettingsError
from uav_mod.networks.shapes import RAFT_STRIDE_PX, padded_side

_PYRAMID_LEVELS = 4
_CORRELATION_SHARE = 0.7
"""Of the free memory. The features and the U-Net need the rest."""


def correlation_bytes(width: int, height: int) -> int:
    """The size of the float32 pyramid that pairs each cell of one frame with each cell of the other."""
    columns, rows = padded_side(width) // RAFT_STRIDE_PX, padded_side(height) // RAFT_STRIDE_PX
    return 4 * columns * rows * sum((columns >> level) * (rows >> level) for level in range(_PYRAMID_LEVELS))


def check_correlation_fits(work_size: tuple[int, int], free_bytes: int) -> None:
    if (needed := correlation_bytes(*work_size)) > _CORRELATION_SHARE * free_bytes:
        fitting_pixels = work_size[0] * work_size[1] * (_CORRELATION_SHARE * free_bytes / needed) ** 0.5
        raise SettingsError(
            f"at {work_size[0]}x{work_size[1]} RAFT's correlation volume needs {needed / 1e9:.1f} GB, which is too "
            f"much of the {free_bytes / 1e9:.1f} GB free; set work_pixels to {0.9 * fitting_pixels:.0f} or less"
        )
