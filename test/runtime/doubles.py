"""Stand-ins for CUDA and TensorRT that compute on the CPU, under the rules that the real ones impose."""

import contextlib
import ctypes
import enum
import importlib.machinery
import json
import sys
import types
import uuid
from unittest import mock

import numpy as np
import onnx
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from uav_mod.errors import BackendError
from uav_mod.runtime import checks, engine_store, gpu, isolated
from uav_mod.runtime.cache import Notes
from uav_mod.runtime.device import CudaDevice
from uav_mod.runtime.half import imitating_fp16
from uav_mod.runtime.needs import one_line
from uav_mod.runtime.onnx_engine import OnnxEngine

NEEDS_THE_HOST = ("_local_scalar_dense", "lift_fresh", "nonzero", "masked_select", "equal")


class Machine:
    """What a test may set or read."""

    def __init__(self):
        self.gpu_name, self.fault, self.refuses_plans = "Test GPU", None, False
        self.builds, self.timings_given, self.replays = [], [], 0
        self.streams, self.capture, self.old_driver, self.calls_aside = [], None, False, []


machine = Machine()


class Graph(TorchDispatchMode):
    """Like a CUDA graph, it repeats the recorded kernels on the recorded tensors, and none of the Python."""

    def __init__(self):
        super().__init__()
        self.kernels, self.made = [], []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        assert operator.overloadpacket.__name__ not in NEEDS_THE_HOST, f"{operator} cannot be captured"
        result = operator(*args, **(kwargs or {}))
        given = {x.untyped_storage().data_ptr() for x in tree_leaves((args, kwargs)) if torch.is_tensor(x)}
        fresh = [torch.is_tensor(x) and x.untyped_storage().data_ptr() not in given for x in tree_leaves(result)]

        def kernel():
            again = operator(*args, **(kwargs or {}))
            for old, new, is_fresh in zip(tree_leaves(result), tree_leaves(again), fresh, strict=True):
                if is_fresh:
                    old.copy_(new)

        self.kernels.append(kernel)
        self.made += [x for x, is_fresh in zip(tree_leaves(result), fresh, strict=True) if is_fresh]
        return result

    def replay(self):
        assert machine.streams, "a replay goes to the current stream"
        machine.replays += 1
        for kernel in self.kernels:
            kernel()


@contextlib.contextmanager
def capture(graph, stream, capture_error_mode):
    assert stream is machine.streams[-1] and capture_error_mode == "thread_local"
    machine.capture = graph
    try:
        with graph:
            yield
    finally:
        machine.capture = None
    for tensor in graph.made:
        tensor.zero_()  # A capture computes nothing.


@contextlib.contextmanager
def on_stream(stream):
    machine.streams.append(stream)
    try:
        yield
    finally:
        machine.streams.pop()


class Stream:
    def __init__(self, device):
        self.cuda_stream = id(self)

    def synchronize(self):
        assert machine.capture is None


BuilderFlag = enum.IntEnum("BuilderFlag", ["TF32"])
DataType = enum.Enum("DataType", {"FLOAT": np.float32, "UINT8": np.uint8})
NetworkDefinitionCreationFlag = enum.IntEnum("NetworkDefinitionCreationFlag", ["STRONGLY_TYPED"])


class Logger:
    WARNING = 2

    def __init__(self, min_severity):
        pass


class IProgressMonitor:
    pass


class ITimingCache:
    def __init__(self, content):
        self._content = content

    def serialize(self):
        return memoryview(self._content + b"+")


class IBuilderConfig:
    __slots__ = ("_tf32", "max_aux_streams", "progress_monitor")

    def clear_flag(self, flag):
        self._tf32 = flag != BuilderFlag.TF32

    def create_timing_cache(self, serialized_timing_cache):
        return ITimingCache(serialized_timing_cache)

    def set_timing_cache(self, cache, ignore_mismatch):
        machine.timings_given.append(cache._content)
        return not cache._content.strip(b"+")


class OnnxParser:
    def __init__(self, network, logger):
        self._network = network

    def parse(self, model):
        self._network.model = model
        return all(
            size.dim_value for x in onnx.load_from_string(model).graph.input for size in x.type.tensor_type.shape.dim
        )

    def get_error(self, index):
        return "a shape is not static"


def start_tensorrt():
    if machine.old_driver:
        raise TypeError("pybind11::init(): factory function returned nullptr")


def is_probe(model):
    return onnx.load_from_string(model).graph.name == "probe"


class Builder:
    def __init__(self, logger):
        start_tensorrt()

    def create_network(self, flags=0):
        assert flags == 1 << NetworkDefinitionCreationFlag.STRONGLY_TYPED
        return types.SimpleNamespace()

    def create_builder_config(self):
        return IBuilderConfig()

    def build_serialized_network(self, network, config):
        assert not config._tf32 and config.max_aux_streams == 0
        config.progress_monitor.phase_start("Timing kernels", None, 1)
        going_on = config.progress_monitor.step_complete("Timing kernels", 0)
        config.progress_monitor.phase_finish("Timing kernels")
        if not going_on:
            return None
        if not is_probe(network.model):
            machine.builds.append(network.model)
        return memoryview(json.dumps([len(network.model), machine.gpu_name]).encode() + b"\n" + network.model)


class Runtime:
    def __init__(self, logger):
        start_tensorrt()

    def deserialize_cuda_engine(self, serialized_engine):
        header, _, model = serialized_engine.partition(b"\n")
        assert json.loads(header) == [len(model), machine.gpu_name], "the real one may abort the process"
        if machine.refuses_plans:
            machine.refuses_plans = False
            return None
        return ICudaEngine(model)


class ICudaEngine:
    def __init__(self, model):
        graph = onnx.load_from_string(model).graph
        self._engine, self._outputs = OnnxEngine(imitating_fp16(model), 1), [x.name for x in graph.output]
        self._is_probe = is_probe(model)
        kinds = {x.name: x.type.tensor_type for x in graph.input}
        self._blank = {
            name: np.zeros(
                [size.dim_value for size in kind.shape.dim], onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
            )
            for name, kind in kinds.items()
        }
        # The outputs come first and backwards, to catch code that relies on the order.
        outputs = list(zip(self._outputs, self._engine(**self._blank), strict=True))
        self._blank = dict(reversed(outputs)) | self._blank

    @property
    def num_io_tensors(self):
        return len(self._blank)

    def get_tensor_name(self, index):
        return list(self._blank)[index]

    def get_tensor_dtype(self, name):
        return DataType(self._blank[name].dtype.type)

    def get_tensor_shape(self, name):
        return list(self._blank[name].shape)

    def create_execution_context(self):
        return IExecutionContext(self)


class IExecutionContext:
    def __init__(self, engine):
        self._engine, self._arrays, self._has_run = engine, {}, False

    def set_tensor_address(self, name, memory):
        blank = self._engine._blank[name]
        raw = (ctypes.c_char * blank.nbytes).from_address(memory)
        self._arrays[name] = np.frombuffer(raw, blank.dtype).reshape(blank.shape)
        return True

    def execute_async_v3(self, stream_handle):
        assert stream_handle == machine.streams[-1].cuda_stream
        if machine.capture:
            assert self._has_run, "an engine must run once before it is captured"
            if machine.fault != "not captured" or self._engine._is_probe:
                machine.capture.kernels.append(self._run)
        else:
            self._run()
        return True

    def _run(self):
        self._has_run, outputs = True, self._engine._outputs
        results = self._engine._engine(**{name: x for name, x in self._arrays.items() if name not in outputs})
        for name, values in zip(outputs, results, strict=True):
            self._arrays[name][...] = values
        if not self._engine._is_probe:
            last = self._arrays[outputs[-1]]
            faulty = {
                "shifted": np.roll(last, 1, -1),
                "nan": last * np.nan,
                "blind": last.clip(max=np.percentile(last, 99)),
            }
            last[...] = faulty.get(machine.fault, last)


def call_here(function, *arguments, timeout_s=None):
    """Another process would not have these stand-ins."""
    machine.calls_aside.append(function.__name__)
    try:
        return function(*arguments)
    except Exception as error:
        raise BackendError(one_line(error)) from error


TENSORRT_CLASSES = (Builder, IBuilderConfig, OnnxParser, Runtime, ICudaEngine, IExecutionContext, ITimingCache)
TENSORRT_ENUMS = (BuilderFlag, DataType, NetworkDefinitionCreationFlag)


def install(monkeypatch):
    """Makes this process look as if it had a GPU and TensorRT 10.3."""
    machine.__init__()
    tensorrt = types.ModuleType("tensorrt")
    tensorrt.__spec__, tensorrt.__version__ = importlib.machinery.ModuleSpec("tensorrt", None), "10.3.0"
    vars(tensorrt).update({x.__name__: x for x in (*TENSORRT_CLASSES, *TENSORRT_ENUMS, Logger, IProgressMonitor)})
    monkeypatch.setitem(sys.modules, "tensorrt", tensorrt)
    monkeypatch.setattr(gpu, "gpu_count", lambda: 1)
    monkeypatch.setattr(isolated, "call", call_here)
    # What is learnt about the stand-ins is for this test alone.
    monkeypatch.setattr(checks, "_verdicts", Notes(f"verdict-{uuid.uuid4()}"))
    monkeypatch.setattr(engine_store, "_refusals", Notes(f"refused-{uuid.uuid4()}"))
    monkeypatch.setattr(CudaDevice, "torch_device", torch.device("cpu"))
    monkeypatch.setattr(CudaDevice, "pins_memory", False)
    for name, stand_in in {
        "is_available": lambda: True,
        "get_device_name": lambda device: machine.gpu_name,
        "get_device_capability": lambda device: (8, 7),
        "get_device_properties": lambda device: types.SimpleNamespace(is_integrated=False),
        "mem_get_info": lambda device: (4_000_000_000, 8_000_000_000),
        "Stream": Stream,
        "stream": on_stream,
        "CUDAGraph": Graph,
        "graph": capture,
    }.items():
        # The spec holds each call to torch's real signature.
        monkeypatch.setattr(torch.cuda, name, mock.create_autospec(getattr(torch.cuda, name), side_effect=stand_in))
    return machine
