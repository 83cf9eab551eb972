"""The settings of our own recipes."""

from dataclasses import dataclass

from uav_mod.config import check_fields, setting


@dataclass(frozen=True, kw_only=True)
class _SharedSettings:
    textures: str = setting("", "A folder of photographs for the simulator; empty makes textures up.")
    raft_weights: str = setting("", "A RAFT weights file; empty downloads torchvision's once.")
    cpu_bfloat16: bool = setting(False, "Mixed precision on the CPU too. Faster only with AMX or AVX-512 BF16.")

    def __post_init__(self) -> None:
        check_fields(self)


@dataclass(frozen=True, kw_only=True)
class AdaptSettings(_SharedSettings):
    weights: str = setting("", "The weights folder to start from; empty takes the bundled one.")
    from_scratch: bool = setting(False, "Learn from the footage alone: no earlier weights and nothing simulated.")
    presets: str = setting(
        "auto",
        "Whose segmenter to train; auto is both on a GPU, else fast.",
        choices=("auto", "fast", "accurate", "both"),
    )
    topic: str = setting("", "The camera's topic in bags that have several.")
    windows: int = setting(300, "Most windows of four frames taken from each input.", limits=(2, 10**6))
    pasted_movers: int = setting(
        6, "Movers pasted into each window: simulated, or from scratch its own scraps.", limits=(0, 100)
    )
    rehearsed_scenes: int = setting(300, "Simulated scenes that keep old skills fresh.", limits=(0, 10**5))
    rehearsed_looks: str = setting("all", "The looks of those scenes.", choices=("all", "day"))
    ignore_mask: str = setting("", "An image that is white where nothing is to be learnt, such as on a propeller.")
    labels: str = setting(
        "", "Labels of the last input, as `eval` takes them. They score the result, and teach nothing."
    )


@dataclass(frozen=True, kw_only=True)
class BundledSettings(_SharedSettings):
    looks: str = setting("all", "The simulator's looks to train on.", choices=("all", "day"))
    size: float = setting(1.0, "Multiplies the scenes and the steps of every stage.", limits=(1e-4, 1000.0))
