"""An ONNX graph for one set of input shapes."""

import onnx
from onnxscript import optimizer

from uav_mod.networks.shapes import Shapes

_LARGEST_FOLD = 1 << 24
"""In elements. RAFT's grids of coordinates are constants, and larger than the optimiser folds unasked."""


def with_static_shapes(model_bytes: bytes, shapes: Shapes) -> bytes:
    """All arithmetic on shapes is worked out here, which leaves less for versions of TensorRT to differ on."""
    model = onnx.load_from_string(model_bytes)
    for entry in model.graph.input:
        for dimension, size in zip(entry.type.tensor_type.shape.dim, shapes[entry.name], strict=True):
            dimension.dim_value = size
    folded = optimizer.optimize(model, input_size_limit=_LARGEST_FOLD, output_size_limit=_LARGEST_FOLD)
    return folded.SerializeToString()
