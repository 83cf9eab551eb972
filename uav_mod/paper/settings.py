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
    "crop_px": 256,
    "batch_size": 4,
    "fit_stride": 4,
    "learning_rate": 2e-3,
}
CPU_SIZES_LITERAL = CPU_SIZES | {"crop_px": 192, "batch_size": 1}
LITERAL: dict[str, Any] = {
    "frame_gap_s": 0.0,
    "patch_px": 0,
    "cell_px": 1,
    "instance_norm": True,
    "optimiser": "adam",
    "temporal_weight": 1.0,
    "work_pixels": 960 * 540,
}
"""The paper's values, where the defaults depart from them."""


@dataclass(frozen=True, kw_only=True)
class PaperSettings:
    """But for those in `LITERAL`, the defaults are the paper's, or its baseline's where it is silent."""

    literal: bool = setting(False, "The paper to the letter: its values replace the defaults that depart from it.")
    frame_gap_s: float = setting(0.1, "Time that each flow spans; 0 takes consecutive frames.", limits=(0.0, 1.0))
    patch_px: int = setting(
        160,
        "Side of the patches that get their own motion models; 0 takes equations 3 and 5 as printed.",
        limits=(0, 4096),
    )
    cell_px: int = setting(4, "The network works on cells of this side: 1, 2 or 4.", limits=(1, 4))
    instance_norm: bool = setting(False, "InstanceNorm, in place of BatchNorm and of subtracting the local mean flow.")
    optimiser: str = setting("muon", "Muon's rate falls along a cosine; Adam's is constant.", choices=("adam", "muon"))
    spatial_weight: float = setting(0.05, "Alpha in equation 2.", limits=(0.0, 1000.0))
    temporal_weight: float = setting(0.015, "Beta in equation 2.", limits=(0.0, 1000.0))
    sparsity_weight: float = setting(0.05, "Chi in equation 2.", limits=(0.0, 1000.0))
    aspp: bool = setting(True, "The 2.5D ASPP at the bottleneck.")
    fine_width: int = setting(32, "Channels of the U-Net's first level.", limits=(2, 512))
    middle_width: int = setting(64, "Channels of its second level.", limits=(2, 512))
    coarse_width: int = setting(128, "Channels of its third level.", limits=(2, 512))
    learning_rate: float = setting(1e-4, "The peak learning rate.", limits=(1e-12, 1.0))
    batch_size: int = setting(2, "Windows of three flows in a step, for each process.", limits=(1, 1024))
    work_pixels: int = setting(1920 * 1080, "Larger frames are shrunk to this.", limits=(128 * 128, 1920 * 1080))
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
        if self.cell_px == 3:
            raise SettingsError("cell_px must be 1, 2 or 4, not 3")
        for name in ("crop_px", "patch_px"):
            if (side := getattr(self, name)) % (4 * self.cell_px) or 0 < side < 32:
                raise SettingsError(f"{name} must be 0, or a multiple of {4 * self.cell_px} from 32 up, not {side}")

    @classmethod
    def for_device(cls, device_type: str, **changes: Any) -> "PaperSettings":
        check_names(changes, [entry.name for entry in fields(cls)])
        defaults, sizes = (LITERAL, CPU_SIZES_LITERAL) if changes.get("literal") else ({}, CPU_SIZES)
        return cls(**defaults | (sizes if device_type == "cpu" else {}) | changes)

    @property
    def network_arguments(self) -> dict[str, Any]:
        widths = [self.fine_width, self.middle_width, self.coarse_width]
        rates = [2, 4, 8] if self.aspp else []
        return {"widths": widths, "aspp_rates": rates, "cell_px": self.cell_px, "instance_norm": self.instance_norm}
