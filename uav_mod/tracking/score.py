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
VERSION_1_NAME = "track_score_version_1"
"""In the bundled folder: the same training, run on the networks that came in format version 1."""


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
        """A folder that has none gets the bundled score that was fitted to its kind of networks."""
        folder, name = WeightsFolder(weights), NAME
        if NAME not in (entries := folder.entries()):
            has_old_scout = "scout" in entries and not entries["scout"].instances
            folder, name = WeightsFolder(), VERSION_1_NAME if has_old_scout else NAME
        if folder.entry(name).arguments.get("cues") != list(CUES):
            raise WeightsError(f"{name} in {folder.path} was trained on other cues than this version measures")
        return cls(**safetensors.numpy.load(folder.safetensors(name)))

    def save(self, weights: str | Path, provenance: Any, name: str = NAME) -> None:
        tensors = {key: np.ascontiguousarray(tensor, np.float32) for key, tensor in asdict(self).items()}
        entry = NetworkEntry(type(self).__name__, {"cues": list(CUES)}, provenance=provenance)
        WeightsFolder(weights).write(name, entry, safetensors=safetensors.numpy.save(tensors))
