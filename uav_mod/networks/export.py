"""Saves torch networks to a weights folder, with their ONNX export, and loads them again."""

import copy
import importlib
import io
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from uav_mod.errors import WeightsError
from uav_mod.networks.shapes import Shapes, input_type, paper_shapes, scout_shapes, segmenter_shapes
from uav_mod.weights.folder import NetworkEntry, WeightsFolder

# Opset 20 renames GridSample's modes, and TensorRT then silently samples the nearest pixel.
OPSET = 17


_MODULES = {
    "Scout": "uav_mod.networks.scout",
    "TileSegmenter": "uav_mod.networks.segmenter",
    "PaperNetwork": "uav_mod.paper.network",
}


def save_network(folder: str | Path, name: str, module: nn.Module, arguments: Mapping[str, Any], **extras: Any) -> None:
    """`arguments` are the constructor's. The extra named `provenance` may be any JSON. `module` is left as it is."""
    kind, provenance = type(module).__name__, extras.pop("provenance", None)
    state = {key: value.detach().cpu().contiguous() for key, value in module.state_dict().items()}
    entry = NetworkEntry(kind, dict(arguments), extras, provenance)
    shapes = {
        "Scout": scout_shapes((96, 64), 2, instances=entry.instances),
        "TileSegmenter": segmenter_shapes(48, 2, instances=entry.instances),
        "PaperNetwork": paper_shapes((48, 32), 2),
    }[kind]
    onnx = to_onnx(module, shapes, outputs=["logits", "objects"] if kind == "Scout" and entry.instances else ["logits"])
    WeightsFolder(folder).write(name, entry, onnx=onnx, safetensors=safetensors.torch.save(state))


def load_network(folder: str | Path, name: str) -> nn.Module:
    """The network in evaluation mode, on the CPU. An empty `folder` is the bundled one."""
    weights = WeightsFolder(folder)
    entry = weights.entry(name)
    if entry.kind not in _MODULES:
        raise WeightsError(f"{name} in {weights.path} is of kind {entry.kind!r}, not one of {', '.join(_MODULES)}")
    network_class = getattr(importlib.import_module(_MODULES[entry.kind]), entry.kind)
    try:
        network = network_class(**entry.arguments)
        network.load_state_dict(safetensors.torch.load(weights.safetensors(name)))
    except (TypeError, RuntimeError, safetensors.SafetensorError) as error:
        raise WeightsError(f"cannot load {name} from {weights.path}: {' '.join(str(error).split())[:200]}") from error
    return network.eval()


def frozen(module: nn.Module) -> nn.Module:
    """A copy for inference on the CPU, in which each `folded()` has been worked out once."""
    module = copy.deepcopy(module).to("cpu", torch.float32).eval().requires_grad_(False)
    for part in module.modules():
        if hasattr(part, "folded"):
            _freeze_fold(part)
        # Only persistent buffers become the graph's initialisers, as TensorRT wants a convolution's weights.
        for name, buffer in list(part.named_buffers(recurse=False)):
            part.register_buffer(name, buffer)
    return module


def _freeze_fold(part: Any) -> None:
    weight, *rest = part.folded()
    # As a parameter, the weight can take in the batch norm that follows it.
    part.folded_weight = nn.Parameter(weight.clone(), requires_grad=False)
    part.folded = lambda: (part.folded_weight, *rest)


def to_onnx(module: nn.Module, input_shapes: Shapes, *, outputs: list[str]) -> bytes:
    """Batch, height and width stay free."""
    inputs = {name: torch.from_numpy(np.zeros(shape, input_type(name))) for name, shape in input_shapes.items()}
    file = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        # The tracing exporter writes opset 17 itself; the newer one starts at 18 and converts where it can.
        torch.onnx.export(
            frozen(module),
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: _free_axes(name, value) for name, value in inputs.items()},
            opset_version=OPSET,
            dynamo=False,
        )
    return file.getvalue()


def _free_axes(name: str, value: Tensor) -> dict[int, str]:
    sides = {value.ndim - 2: f"{name}_height", value.ndim - 1: f"{name}_width"} if value.ndim >= 4 else {}
    return {0: "batch", **sides}
