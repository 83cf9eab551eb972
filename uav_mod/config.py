"""The detector's settings. The node's parameters and the command line's options are made from this one table."""

import difflib
import math
import numbers
import os
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from typing import Any

from uav_mod.errors import SettingsError

MAX_FRAME_SIDE_PX = 8192
MIN_FRAME_SIDE_PX = 32

PRESETS: dict[str, dict[str, Any]] = {
    "fast": {},
    "accurate": {"flow": "raft", "full_size": True, "tile_budget": 16},
    "paper": {"flow": "raft", "whole_frame": True, "work_pixels": 3840 * 2160, "raft_iterations": 12},
}


def setting(
    default: Any,
    description: str,
    *,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
    live: bool = False,
) -> Any:
    """A dataclass field that `check_fields` validates. A `live` one may change between two frames."""
    metadata = {"description": description, "limits": limits, "choices": choices, "live": live}
    return field(default=default, metadata=metadata)


def check_fields(settings: Any) -> None:
    """Checks each `setting` of a frozen dataclass, and stores it as its declared type."""
    accepted: dict[type, Any] = {bool: bool, int: numbers.Integral, float: numbers.Real, str: (str, os.PathLike)}
    for entry in fields(settings):
        kind: Any = type(entry.default)
        value = getattr(settings, entry.name)
        if entry.default == "auto" and entry.metadata["limits"] and value != "auto":  # A number, or that word.
            kind = float
            with suppress(ValueError):
                value = float(value) if isinstance(value, str) else value
        if not isinstance(value, accepted[kind]) or (isinstance(value, bool) and kind is not bool):
            raise SettingsError(f"{entry.name} must be of type {kind.__name__}, not {value!r}")
        low, high = entry.metadata["limits"] or (-math.inf, math.inf)
        if kind in (int, float) and not low <= value <= high:
            raise SettingsError(f"{entry.name} must be from {low:g} to {high:g}, not {value!r}")
        if (choices := entry.metadata["choices"]) and value not in choices:
            raise SettingsError(f"{entry.name} must be one of {', '.join(choices)}, not {value!r}")
        object.__setattr__(settings, entry.name, kind(value))


def check_names(names: Any, known: list[str]) -> None:
    """Refuses a misspelt setting, and suggests the nearest real one."""
    for name in names:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, n=1)
            raise SettingsError(f"unknown setting {name!r}" + (f"; did you mean {nearest[0]!r}?" if nearest else ""))


@dataclass(frozen=True)
class Settings:
    """The defaults are the `fast` preset."""

    backend: str = setting(
        "auto", "What runs the networks.", choices=("auto", "onnxruntime", "openvino", "tensorrt", "torch")
    )
    precision: str = setting(
        "auto",
        "Precision of the convolutions: auto is fp16 on a GPU, bf16 on a CPU that has it, else fp32.",
        choices=("auto", "fp32", "fp16", "bf16"),
    )
    threads: int = setting(0, "CPU threads; 0 takes one per core, up to 4.", limits=(0, 256))
    weights: str = setting("", "A weights folder; empty takes the bundled one.")
    flow: str = setting("dis", "The optical flow method.", choices=("dis", "raft"))
    raft_weights: str = setting("", "A RAFT weights file; empty downloads torchvision's once.")
    raft_model: str = setting("small", "Which of torchvision's RAFT models.", choices=("small", "large"))
    raft_iterations: int = setting(4, "RAFT's refinement steps.", limits=(1, 32))
    whole_frame: bool = setting(False, "The paper's way: no alignment or scout, and one tile that is the whole frame.")
    work_pixels: int = setting(
        640 * 360,
        "Larger frames are shrunk to this many pixels for camera motion and the whole view.",
        limits=(128 * 128, 3840 * 2160),
    )
    full_size: bool = setting(False, "Search every frame whole at its own size, not a strip at a time at half of it.")
    frame_gap_s: float = setting(0.1, "Time between the four frames that are compared.", limits=(0.01, 1.0))
    tile_budget: int = setting(12, "Most tiles examined in one frame.", limits=(1, 128))
    min_score: float = setting(0.5, "Objects that score less are not reported.", limits=(0.0, 1.0), live=True)
    min_area_px: int = setting(12, "Smaller objects are not reported.", limits=(1, 10_000_000), live=True)
    max_unseen_s: float = setting(5.0, "How long a hidden object keeps its id.", limits=(0.0, 60.0), live=True)
    max_stopped_s: float = setting(
        180.0, "How long an object that has stopped in view keeps its id.", limits=(0.0, 600.0), live=True
    )
    ignore_mask: str = setting("", "An image that is white where nothing is to be detected, such as on a propeller.")
    ground_height_m: float | str = setting(
        "auto",
        "Height of the ground in the world frame of the poses. auto measures it from the picture's flow.",
        limits=(-10_000.0, 10_000.0),
        live=True,
    )
    check_poses: bool = setting(
        True, "Check the poses against the picture's flow, and withhold metres where they disagree.", live=True
    )

    def __post_init__(self) -> None:
        check_fields(self)
        if self.whole_frame and self.flow != "raft":
            raise SettingsError(f"whole_frame needs flow 'raft', not {self.flow!r}")

    @classmethod
    def from_preset(cls, preset: str, **changes: Any) -> "Settings":
        if preset not in PRESETS:
            raise SettingsError(f"preset must be one of {', '.join(PRESETS)}, not {preset!r}")
        return cls(**PRESETS[preset]).changed(**changes)

    def changed(self, **changes: Any) -> "Settings":
        check_names(changes, [entry.name for entry in fields(self)])
        return replace(self, **changes)

    @property
    def thread_count(self) -> int:
        return self.threads or min(4, os.cpu_count() or 1)
