"""The settings of the paper's recipe."""

from dataclasses import dataclass, fields
from typing import Any

from uav_mod.config import check_fields, check_names, setting
from uav_mod.errors import SettingsError

# One step at the paper's size takes a CPU many seconds and gigabytes. These are the bundled network's sizes.
CPU_SIZES: dict[str, Any] = {
    "fine_width": 8,
    "middle_width": 16,
    "coarse_width": 16,
    "crop_px": 192,
    "batch_size": 1,
    "fit_stride": 4,
    "learning_rate": 2e-3,
}


@dataclass(frozen=True, kw_only=True)
class PaperSettings:
    """The defaults are the paper's, or its baseline's where it is silent."""

    spatial_weight: float = setting(0.05, "Alpha in equation 2.", limits=(0.0, 1000.0))
    temporal_weight: float = setting(1.0, "Beta in equation 2.", limits=(0.0, 1000.0))
    sparsity_weight: float = setting(0.05, "Chi in equation 2.", limits=(0.0, 1000.0))
    aspp: bool = setting(True, "The 2.5D ASPP at the bottleneck.")
    fine_width: int = setting(32, "Channels of the U-Net's first level.", limits=(2, 512))
    middle_width: int = setting(64, "Channels of its second level.", limits=(2, 512))
    coarse_width: int = setting(128, "Channels of its third level.", limits=(2, 512))
    learning_rate: float = setting(1e-4, "Adam's learning rate.", limits=(1e-12, 1.0))
    batch_size: int = setting(2, "Windows of three flows in a step, for each process.", limits=(1, 1024))
    work_pixels: int = setting(960 * 540, "Larger frames are shrunk to this.", limits=(128 * 128, 1920 * 1080))
    crop_px: int = setting(0, "Train on random squares of this side; 0 takes whole frames.", limits=(0, 4096))
    global_motion_px: float = setting(12.0, "The largest random motion added to the flow.", limits=(0.0, 1000.0))
    fit_iterations: int = setting(20, "L-BFGS iterations of the motion models' fit.", limits=(1, 1000))
    fit_stride: int = setting(1, "The fit uses one row and column in so many.", limits=(1, 16))
    raft_weights: str = setting("", "A RAFT weights file; empty downloads torchvision's once.")
    raft_model: str = setting("small", "Which of torchvision's RAFT models.", choices=("small", "large"))
    raft_iterations: int = setting(12, "RAFT's refinement steps.", limits=(1, 32))
    topic: str = setting("", "The camera's topic in bags that have several.")
    max_frames: int = setting(0, "Use only so many frames of each input; 0 takes all.", limits=(0, 10**9))
    flow_cache: str = setting("", "Where flows are kept; empty is training/flows in the output folder.")
    validate_every: int = setting(100, "Steps between validations.", limits=(1, 10**9))
    validation_batches: int = setting(16, "Batches in one validation.", limits=(1, 10**6))
    cpu_bfloat16: bool = setting(False, "Mixed precision on the CPU too. Faster only with AMX or AVX-512 BF16.")

    def __post_init__(self) -> None:
        check_fields(self)
        if self.crop_px % 4 or 0 < self.crop_px < 32:
            raise SettingsError(f"crop_px must be 0, or a multiple of 4 from 32 up, not {self.crop_px}")

    @classmethod
    def for_device(cls, device_type: str, **changes: Any) -> "PaperSettings":
        check_names(changes, [entry.name for entry in fields(cls)])
        return cls(**(CPU_SIZES if device_type == "cpu" else {}) | changes)

    @property
    def network_arguments(self) -> dict[str, Any]:
        widths = [self.fine_width, self.middle_width, self.coarse_width]
        return {"widths": widths, "aspp_rates": [2, 4, 8] if self.aspp else []}
