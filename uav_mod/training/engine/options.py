"""How the training loop optimises."""

import math
from dataclasses import dataclass

from uav_mod.config import check_fields, setting


@dataclass(frozen=True, kw_only=True)
class LoopOptions:
    """The defaults are the paper's: Adam at a constant 1e-4, and the best weights by validation loss."""

    steps: int = setting(1000, "Optimiser steps.", limits=(1, 10**9))
    seed: int = setting(0, "Seeds every batch.", limits=(0, 2**63 - 1))
    optimiser: str = setting("adam", "Muon applies to kernels, and Adam to the rest.", choices=("adam", "muon"))
    learning_rate: float = setting(1e-4, "The peak learning rate.", limits=(1e-12, 10.0))
    weight_decay: float = setting(0.0, "AdamW's decay of kernels; with 0 it is plain Adam.", limits=(0.0, 1.0))
    schedule: str = setting("constant", "The learning rate after warm-up.", choices=("constant", "cosine"))
    warmup_steps: int = setting(0, "Steps over which the learning rate rises from zero.", limits=(0, 10**9))
    max_gradient_norm: float = setting(math.inf, "Longer gradients are clipped.", limits=(1e-12, math.inf))
    keep: str = setting("best", "The weights with the best validation loss, or the last.", choices=("best", "last"))
    validate_every: int = setting(100, "Steps between validations.", limits=(1, 10**9))
    validation_batches: int = setting(8, "Batches in one validation; the same ones each time.", limits=(1, 10**6))
    checkpoint_every_s: float = setting(60.0, "Longest time between checkpoints.", limits=(0.0, math.inf))
    cpu_bfloat16: bool = setting(False, "Mixed precision on the CPU too. Faster only with AMX or AVX-512 BF16.")

    def __post_init__(self) -> None:
        check_fields(self)

    def learning_rate_at(self, step: int) -> float:
        """For the step that follows `step` finished ones."""
        if step < self.warmup_steps:
            return self.learning_rate * (step + 1) / self.warmup_steps
        if self.schedule == "constant":
            return self.learning_rate
        progress = (step - self.warmup_steps) / (self.steps - self.warmup_steps)
        return self.learning_rate * (1.0 + math.cos(math.pi * progress)) / 2.0
