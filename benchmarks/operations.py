"""Counts the operations and memory of each network for 1080p frames, from the graphs that TensorRT is given.

python benchmarks/operations.py [RAFT_WEIGHTS]
"""

import math
import sys

import onnx

from uav_mod.config import Settings
from uav_mod.runtime.half import to_mixed_fp16
from uav_mod.runtime.models import Models
from uav_mod.runtime.static_graph import with_static_shapes


def tensors(graph):
    """The shape and the bytes of each tensor."""
    described = {x.name: (list(x.dims), x.data_type) for x in graph.initializer}
    for x in (*graph.input, *graph.value_info, *graph.output):
        described[x.name] = [size.dim_value for size in x.type.tensor_type.shape.dim], x.type.tensor_type.elem_type
    return {
        name: (shape, math.prod(shape) * onnx.helper.tensor_dtype_to_np_dtype(kind).itemsize)
        for name, (shape, kind) in described.items()
    }


def multiply_adds(node, sizes):
    if node.op_type not in ("Conv", "MatMul"):
        return 0
    per_output = sizes[node.input[1]][0][1:] if node.op_type == "Conv" else sizes[node.input[0]][0][-1:]
    return math.prod(sizes[node.output[0]][0]) * math.prod(per_output)


def peak_bytes(graph, sizes):
    """With nothing fused or viewed in place, and each tensor freed after its last use."""
    last_use = {name: index for index, node in enumerate(graph.node) for name in node.input}
    alive, peak = {x.name for x in graph.input}, 0
    for index, node in enumerate(graph.node):
        alive |= set(node.output)
        peak = max(peak, sum(sizes[name][1] for name in alive))
        alive = {name for name in alive if last_use.get(name, math.inf) > index}
    return peak


def main():
    print("| Preset | Network | Input | G multiply-adds | Weights, MB | Activations, MB |\n|---|---|---|---|---|---|")
    for preset in ("fast", "accurate", "paper"):
        models = Models(Settings.from_preset(preset, raft_weights="".join(sys.argv[1:2])))
        for name, shapes in models.runs((1920, 1080)):
            model = onnx.load_from_string(to_mixed_fp16(with_static_shapes(models.onnx(name), shapes)))
            graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
            sizes, shape = tensors(graph), "x".join(map(str, next(iter(shapes.values()))))
            work, weights = (
                sum(multiply_adds(node, sizes) for node in graph.node),
                sum(sizes[x.name][1] for x in graph.initializer),
            )
            figures = f"{work / 1e9:.2f} | {weights / 1e6:.1f} | {peak_bytes(graph, sizes) / 1e6:.0f}"
            print(f"| `{preset}` | {name} | {shape} | {figures} |")


if __name__ == "__main__":
    main()
