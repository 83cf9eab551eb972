"""An ONNX graph for one set of input shapes."""

import tempfile
from pathlib import Path

import onnx
import onnxruntime

from uav_mod.networks.shapes import Shapes


def with_static_shapes(model_bytes: bytes, shapes: Shapes) -> bytes:
    """All arithmetic on shapes is worked out here, which leaves less for versions of TensorRT to differ on."""
    model = onnx.load_from_string(model_bytes)
    for entry in model.graph.input:
        for dimension, size in zip(entry.type.tensor_type.shape.dim, shapes[entry.name], strict=True):
            dimension.dim_value = size
    folded = _constants_folded(model.SerializeToString())
    # ONNX Runtime lists its own operator sets, though the basic level uses none of them.
    del folded.opset_import[:]
    folded.opset_import.extend(model.opset_import)
    return folded.SerializeToString()


def _constants_folded(model: bytes) -> onnx.ModelProto:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.intra_op_num_threads = 1
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder) / "folded.onnx")
        onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        return onnx.load(options.optimized_model_filepath)
