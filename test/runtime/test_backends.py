import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch

from uav_mod import Detector, Status
from uav_mod.errors import BackendError, SettingsError
from uav_mod.runtime import checks
from uav_mod.runtime.backends import choose_backend, default_preset, open_runtime
from uav_mod.runtime.models import Models
from uav_mod.runtime.prebuild import Engines, engines_for
from uav_mod.runtime.samples import sample_inputs
from uav_mod.runtime.verification import relative_error

from .fixtures import (
    FRAME_SIZE,
    drifting_frames,
    run_stages,
    small_options,
    small_settings,
    untrained_folder,
)

# DIS magnifies a change of one grey level. Outputs that have nothing in common differ by more than 1.
TOLERANCES = {"accurate": 0.02, "fast": 0.2}
# OpenCV's resize rounds one pixel in eight the other way, which moves an untrained scout by 0.02.
SCOUT_TOLERANCE = 0.04


def assert_alike(stages, reference, seed, tolerance=0.02, **sizes):
    bounds = tolerance, max(tolerance, SCOUT_TOLERANCE), tolerance, tolerance
    outputs = run_stages(stages, seed, **sizes), run_stages(reference, seed, **sizes)
    for ours, theirs, bound in zip(*outputs, bounds, strict=True):
        assert relative_error(ours.astype(float), theirs) < bound


def on_onnxruntime(preset="accurate"):
    return open_runtime(small_settings(preset, backend="onnxruntime"))


def test_fast_imports_no_torch():
    script = "import sys, uav_mod; uav_mod.Detector(weights=sys.argv[1]); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, untrained_folder()], check=True)


def test_with_no_gpu_auto_says_why_and_tensorrt_refuses(no_gpu):
    assert default_preset() == "fast"
    description = open_runtime(small_settings(precision="fp32")).description
    assert description == "onnxruntime on the CPU, fp32 (no NVIDIA GPU was found)"
    assert engines_for(small_settings(), FRAME_SIZE) is None
    with pytest.raises(BackendError, match="tensorrt cannot run: no NVIDIA GPU"):
        open_runtime(small_settings(backend="tensorrt"))


def test_auto_takes_the_best_that_works(machine, monkeypatch):
    assert default_preset() == "accurate"
    assert open_runtime(small_settings()).description.startswith("tensorrt on Test GPU, fp16")
    assert not choose_backend(small_settings("fast")).backend.on_gpu
    monkeypatch.setattr(sys.modules["tensorrt"], "__version__", "8.6.1")
    checks.forget("tensorrt")
    description = open_runtime(small_settings()).description
    assert description.startswith("torch on Test GPU, fp16 (TensorRT fails: it must be 10.3 or later, not 8.6.1; fix: ")
    torch.cuda.is_available.side_effect = lambda: False
    checks.forget("cuda")
    assert "is built for no GPU" in open_runtime(small_settings()).description
    assert default_preset() == "fast"


def test_an_old_driver_leaves_torch_and_is_not_tried_again(machine):
    machine.old_driver = True
    for _ in range(2):
        description = open_runtime(small_settings()).description
        assert description.startswith("torch on Test GPU")
        assert "the driver is too old; fix: update the driver" in description
    assert machine.calls_aside.count("tensorrt") == 1


def test_a_back_end_that_has_broken_since_its_check_gives_way(machine):
    assert default_preset() == "accurate"
    choose_backend(small_settings())
    torch.cuda.Stream.side_effect = RuntimeError("CUDA error: unknown error")
    description = open_runtime(small_settings()).description
    assert " on the CPU, " in description and "CUDA error: unknown error" in description


@pytest.mark.parametrize(("has_bfloat16", "expected"), [(False, ("onnxruntime", "fp32")), (True, ("openvino", "bf16"))])
def test_a_cpu_with_bfloat16_gets_openvino(monkeypatch, has_bfloat16, expected):
    monkeypatch.setattr("uav_mod.runtime.backends._cpu_has_bfloat16", lambda: has_bfloat16)
    choice = choose_backend(small_settings("fast"))
    assert (choice.backend.name, choice.precision) == expected


def test_a_precision_that_a_back_end_lacks_is_refused():
    with pytest.raises(SettingsError, match="backend onnxruntime has no precision bf16"):
        open_runtime(small_settings(backend="onnxruntime", precision="bf16"))


def test_openvino_agrees_with_onnxruntime_at_every_batch_size():
    stages = open_runtime(small_settings(backend="openvino", precision="fp32"))
    for tiles in (1, 6):
        assert_alike(stages, on_onnxruntime(), seed=1, tolerance=1e-3, tiles=tiles)


def test_onnx_runtime_s_telemetry_makes_no_device_id(tmp_path):
    variables = {name: value for name, value in os.environ.items() if name not in ("ORT_DISABLE_TELEMETRY", "CI")}
    variables |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    script = "import uav_mod; uav_mod.Detector(backend='onnxruntime')"
    subprocess.run([sys.executable, "-c", script], env=variables, check=True)
    assert [path.name for path in tmp_path.iterdir()] == ["uav_mod"]


def test_openvino_s_telemetry_is_never_loaded():
    script = (
        "import sys, uav_mod; uav_mod.Detector(backend='openvino');"
        "print(*(name for name, module in sys.modules.items() if module and name.startswith('openvino')))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "openvino" in loaded
    assert [name for name in loaded if name.startswith("openvino_telemetry")] == []


@pytest.mark.parametrize("preset", ["fast", "accurate"])
def test_torch_on_the_cpu_agrees_with_onnxruntime(no_gpu, preset):
    stages = open_runtime(small_settings(preset, backend="torch"))
    assert stages.description.startswith("torch on the CPU")
    assert_alike(stages, on_onnxruntime(preset), seed=1, tolerance=TOLERANCES[preset])


@pytest.mark.parametrize(
    ("preset", "backend", "precision"),
    [("accurate", "tensorrt", "fp16"), ("accurate", "torch", "fp32"), ("fast", "tensorrt", "fp32")],
)
def test_replayed_graphs_follow_new_frames_sizes_and_threads(machine, preset, backend, precision):
    stages = open_runtime(small_settings(preset, backend=backend, precision=precision))
    check = partial(assert_alike, stages, on_onnxruntime(preset), tolerance=TOLERANCES[preset])
    check(seed=1)
    captures, replays = torch.cuda.graph.call_count, machine.replays
    with ThreadPoolExecutor(1) as pool:
        pool.submit(check, seed=2, tiles=1).result()
    assert torch.cuda.graph.call_count == captures
    assert machine.replays - replays == (6 if preset == "accurate" else 5)
    check(seed=3, size=(200, 170))


def test_a_detector_starts_from_built_engines_without_raft_or_the_builder(machine, monkeypatch):
    engines = Engines(small_settings(), FRAME_SIZE)
    assert not engines.settled()
    engines.build(print, retry=False)
    assert engines.settled() and not engines.refusals()
    assert not Engines(small_settings(), (640, 160)).settled()
    builds = len(machine.builds)
    monkeypatch.delattr("uav_mod.networks.raft_weights.load_raft")
    detector = Detector("accurate", **small_options())
    results = [detector.process(frame, step / 10) for step, frame in enumerate(drifting_frames(0, count=5))]
    assert results[-1].status == Status.OK
    assert len(machine.builds) == builds


@pytest.mark.parametrize("backend", ["tensorrt", "torch"])
def test_the_papers_stage_agrees_with_onnxruntime(machine, backend):
    stages = open_runtime(small_settings("paper", backend=backend, precision="fp32")), on_onnxruntime("paper")
    for name, shapes in stages[0].models.runs(FRAME_SIZE):
        ours, theirs = (each.batched(each.load(name), 1, record=False)(**sample_inputs(shapes))[0] for each in stages)
        np.testing.assert_allclose(ours, theirs, atol=5e-3)


def test_a_wrong_engine_gives_way_to_torch_only_under_auto(machine, caplog):
    machine.fault = "nan"
    with pytest.raises(BackendError, match="refused"):
        run_stages(open_runtime(small_settings(backend="tensorrt")), 0)
    assert_alike(open_runtime(small_settings(precision="fp32")), on_onnxruntime(), seed=1)
    assert "scout runs in torch instead of TensorRT" in caplog.text


def test_a_build_that_crashed_is_not_repeated_but_the_others_go_on(machine):
    engines = Engines(small_settings("fast"), FRAME_SIZE)

    def crash(_line):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        engines.build(crash, retry=False)
    engines.blame("signal 11")
    engines.build(print, retry=False)
    assert engines.settled() and len(machine.builds) == len(Models(small_settings("fast")).runs(FRAME_SIZE)) - 1
    assert ["signal 11" in refusal for refusal in engines.refusals()] == [True]


def test_no_engine_is_built_for_a_frame_size_that_will_not_fit(machine):
    with pytest.raises(SettingsError, match="set work_pixels to"):
        Engines(small_settings("paper", work_pixels=1920 * 1080), (1920, 1080)).build(print, retry=False)
    assert not machine.builds


@pytest.mark.parametrize(("backend", "part"), [("torch", "cuda"), ("tensorrt", "tensorrt")])
def test_a_real_gpu_agrees_with_the_cpu(backend, part):
    if problem := checks.problem_with(part, retry=True):
        pytest.skip(problem.cause)
    stages = open_runtime(small_settings(backend=backend))
    for seed in (1, 2):
        assert_alike(stages, on_onnxruntime(), seed)
