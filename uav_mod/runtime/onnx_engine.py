"""ONNX Runtime on the CPU."""

import os

import numpy as np

# Its recent builds make a device id and report to Microsoft, unless this is set before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class OnnxEngine:
    def __init__(self, model: bytes, threads: int, *, large: bool = False) -> None:
        import onnxruntime  # Only now: on an Orin with cores offline, the import aborts.

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Threads that spin after a run would take the cores from OpenCV's.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # A memory pattern is one more block beside the first run's, which nearly doubles a large network's peak.
        options.enable_mem_pattern = not large
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self.input_names = [each.name for each in self._session.get_inputs()]

    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, inputs)
