"""Broken libraries, as stubs that real processes import."""

import os
import subprocess
import sys

import onnx
import pytest

from uav_mod.runtime import checks, probes

ABORT = "import os; os.abort()"
NO_CUDSS = "raise ImportError('libcudss.so.0: cannot open shared object file')"
NO_NMS = "raise RuntimeError('operator torchvision::nms does not exist')"
WITH_A_GPU = "from uav_mod.runtime import gpu; gpu.gpu_count = lambda: 1\n"
DETECT = """
import numpy, uav_mod
from uav_mod.runtime.backends import default_preset
detector = uav_mod.Detector(default_preset(), precision="fp32")
detector.process(numpy.zeros((120, 160), numpy.uint8), 0.0)
print(detector.description)
"""


@pytest.fixture
def stubs(tmp_path, monkeypatch):
    """Each counts its imports in a file."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), *sys.path]))

    def add(library, code):
        count = tmp_path / f"{library}.count"
        count.write_text("")
        (tmp_path / f"{library}.py").write_text(f"with open({str(count)!r}, 'a') as file: file.write('+')\n{code}")
        return lambda: len(count.read_text())

    return add


def run(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


def test_where_onnx_runtime_aborts_openvino_runs_and_it_is_tried_again_only_once_it_has_changed(stubs):
    imports = stubs("onnxruntime", ABORT)
    for _ in range(2):
        assert run(DETECT).stdout.startswith("openvino on the CPU")
    assert imports() == 1
    imports = stubs("onnxruntime", ABORT + "  # A new release.")
    assert "ONNX Runtime fails: it ends the process (Aborted)" in run(DETECT).stdout
    assert imports() == 1


@pytest.mark.parametrize(("code", "words"), [(NO_CUDSS, "libcudss0-cuda-12"), (ABORT, "Aborted")])
def test_a_torch_that_does_not_import_ends_neither_a_detector_nor_doctor(stubs, code, words):
    imports = stubs("torch", code)
    ended = run(WITH_A_GPU + DETECT)
    assert ended.stdout.startswith("onnxruntime on the CPU") and words in ended.stderr and "fix: " in ended.stderr
    printed = run(WITH_A_GPU + "from uav_mod.cli.main import main; main(['doctor'])").stdout
    assert words in printed.partition("PROBLEM torch on the GPU")[2] and "ok      weights" in printed
    assert imports() == 2


def test_a_mismatched_torchvision_is_found_by_importing_it(stubs):
    stubs("torchvision", NO_NMS)
    printed = run("import uav_mod; uav_mod.Detector('accurate')").stderr
    assert "nms does not exist; fix: install the one that is built for this torch" in printed


def test_the_gpu_path_never_imports_onnx_runtime(stubs):
    imports = stubs("onnxruntime", ABORT)
    modules = "uav_mod.cli.doctor, uav_mod.runtime.engine_store, uav_mod.runtime.device_runtime"
    program = f"""
import {modules}
from uav_mod.runtime import half, probes, static_graph
half.to_mixed_fp16(static_graph.with_static_shapes(probes.MODEL.read_bytes(), {{"x": (1, 1, 8, 8)}}))
"""
    assert (run(program).returncode, imports()) == (0, 0)


def test_a_lack_of_memory_is_not_held_against_a_library(stubs):
    imports = stubs("openvino", "raise MemoryError")
    for _ in range(2):
        assert "MemoryError" in run("from uav_mod.runtime import checks; print(checks.problem_with('openvino'))").stdout
    assert imports() == 2


def test_an_old_onnx_runtime_that_survives_offline_cores_is_still_not_used(monkeypatch, tmp_path):
    (tmp_path / "offline").write_text("4-7\n")
    monkeypatch.setattr(probes, "OFFLINE_CORES", tmp_path / "offline")
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    monkeypatch.setattr("onnxruntime.__version__", "1.18.0")
    with pytest.raises(checks.BackendError, match="cores offline"):
        probes.onnxruntime()
    (tmp_path / "offline").write_text("\n")
    probes.onnxruntime()


def test_the_probe_s_model_is_this_one():
    source = """
        <ir_version: 8, opset_import: ["": 17]>
        probe (float[1, 1, 8, 8] x) => (float[1, 1, 6, 6] y) <float[1, 1, 3, 3] w = {1, 1, 1, 1, 1, 1, 1, 1, 1}> {
            y = Conv(x, w)
        }"""
    assert onnx.load(probes.MODEL) == onnx.parser.parse_model(source)
