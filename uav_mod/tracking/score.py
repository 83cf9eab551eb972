"""The track score: a small network from a track's cues to the log odds that it is a real mover."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from uav_mod.errors import WeightsError
from uav_mod.tracking.cues import CUES
from uav_mod.weights.folder import NetworkEntry, WeightsFolder

NAME = "track_score"


@dataclass(frozen=True, eq=False)
class TrackScore:
    """A linear term and one hidden layer of tanh units."""

    linear: np.ndarray
    bias: np.ndarray
    hidden: np.ndarray
    """(cues, units)."""
    hidden_bias: np.ndarray
    output: np.ndarray

    def __call__(self, cues: np.ndarray) -> np.ndarray:
        return (cues @ self.linear + np.tanh(cues @ self.hidden + self.hidden_bias) @ self.output + self.bias).astype(
            float
        )

    @classmethod
    def untrained(cls) -> "TrackScore":
        """The detector's recent logit, and nothing else."""
        linear = np.array([name == "logit_now" for name in CUES], float)
        return cls(linear, np.zeros(1), np.zeros((len(CUES), 0)), np.zeros(0), np.zeros(0))

    @classmethod
    def load(cls, weights: str | Path = "") -> "TrackScore":
        """A folder that has none, as those of format version 1, gets the bundled one."""
        folder = WeightsFolder(weights)
        if NAME not in folder.entries():
            folder = WeightsFolder()
        if folder.entry(NAME).arguments.get("cues") != list(CUES):
            raise WeightsError(f"{NAME} in {folder.path} was trained on other cues than this version measures")
        return cls(**safetensors.numpy.load(folder.safetensors(NAME)))

    def save(self, weights: str | Path, provenance: Any) -> None:
        tensors = {name: np.ascontiguousarray(tensor, np.float32) for name, tensor in asdict(self).items()}
        entry = NetworkEntry(type(self).__name__, {"cues": list(CUES)}, provenance=provenance)
        WeightsFolder(weights).write(NAME, entry, safetensors=safetensors.numpy.save(tensors))
