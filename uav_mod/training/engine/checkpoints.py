"""A run's whole state as one safetensors file, which is replaced atomically."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from uav_mod.errors import TrainingError
from uav_mod.weights.atomic import write_atomically

VERSION = "1"


@dataclass(frozen=True)
class Checkpoint:
    tensors: dict[str, dict[str, Tensor]]
    """Named groups of named tensors."""
    facts: dict[str, Any]
    """Anything that JSON can hold."""


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    flat = {
        f"{group}/{name}": tensor.detach().cpu().contiguous().clone()
        for group, tensors in checkpoint.tensors.items()
        for name, tensor in tensors.items()
    }
    metadata = {"checkpoint_version": VERSION, "facts": json.dumps(checkpoint.facts)}
    write_atomically(path, safetensors.torch.save(flat, metadata))


def load_checkpoint(path: Path) -> Checkpoint:
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            flat = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118 (not a dict)
    except (safetensors.SafetensorError, OSError) as error:
        raise TrainingError(f"{path} is not a readable checkpoint ({error}); remove it to start again") from error
    if (version := metadata.get("checkpoint_version")) != VERSION:
        raise TrainingError(f"{path} has checkpoint version {version}, but this program reads version {VERSION}")
    return Checkpoint(_grouped(flat), json.loads(metadata["facts"]))


def _grouped(flat: dict[str, Tensor]) -> dict[str, dict[str, Tensor]]:
    groups: dict[str, dict[str, Tensor]] = {}
    for key, tensor in flat.items():
        group, name = key.split("/", 1)
        groups.setdefault(group, {})[name] = tensor
    return groups
