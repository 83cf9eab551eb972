"""Chooses the weights that a run hands back, and notices when it collapses."""

import logging
import math
from dataclasses import dataclass, field

from torch import Tensor, nn

LOG = logging.getLogger(__name__)

# One small vehicle covers 1/2000 of a frame, so only a fiftieth of that counts as empty.
EMPTY_COVERAGE = 1e-5
FULL_COVERAGE = 0.9


def fault_of(loss: float, coverage: float) -> str:
    """What is wrong with weights that validate like this; empty if nothing. `coverage` is the foreground's share."""
    if not math.isfinite(loss):
        return "a loss that is not finite"
    if coverage < EMPTY_COVERAGE:
        return "empty masks"
    return "full masks" if coverage > FULL_COVERAGE else ""


@dataclass
class BestCheckpoint:
    keep: str
    step: int | None = None
    """When the kept weights were taken; None while there have been no good ones."""
    loss: float = math.inf
    fault: str = ""
    """Of the latest validation."""
    weights: dict[str, Tensor] = field(default_factory=dict)

    def update(self, network: nn.Module, step: int, loss: float, coverage: float) -> None:
        self.fault = fault_of(loss, coverage)
        if not self.fault and (self.keep == "last" or loss < self.loss):
            self.step, self.loss = step, loss
            self.weights = {name: value.detach().cpu().clone() for name, value in network.state_dict().items()}

    @property
    def collapsed(self) -> bool:
        """A new network starts with empty masks. That is no collapse until it has had good ones."""
        return bool(self.fault) and self.step is not None

    def warn(self, step: int) -> None:
        if self.collapsed:
            LOG.warning(
                "Training has collapsed to %s at step %d; keeping the weights of step %d.", self.fault, step, self.step
            )
        elif self.fault:
            LOG.warning("Training still gives %s at step %d, and never had good weights to keep.", self.fault, step)
