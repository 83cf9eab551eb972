import sys

import pytest

from uav_mod.errors import BackendError
from uav_mod.runtime import cache, engine_store, tensorrt_builder
from uav_mod.runtime.device import CudaDevice
from uav_mod.runtime.engine_store import EngineStore
from uav_mod.runtime.models import Models
from uav_mod.runtime.prebuild import Engines

from .fixtures import FRAME_SIZE, small_settings

SHAPES = Models(small_settings()).shapes("scout", (64, 64))


def store(precision="fp16", **changes):
    return EngineStore(sys.modules["tensorrt"], CudaDevice(), Models(small_settings(**changes)), precision)


def test_an_engine_is_built_once(machine):
    store().load("scout", SHAPES)
    store().load("scout", SHAPES)
    assert len(machine.builds) == 1


def test_the_key_holds_model_shape_precision_gpu_and_version(machine, monkeypatch):
    wider = Models(small_settings()).shapes("scout", (96, 64))
    names = [store().file_name("scout", SHAPES), store().file_name("scout", wider)]
    names.append(store("fp32").file_name("scout", SHAPES))
    tiles = Models(small_settings()).shapes("segmenter_raft")
    names += [store().file_name(name, tiles).partition("-")[2] for name in ("segmenter_dis", "segmenter_raft")]
    machine.gpu_name = "Another GPU"
    names.append(store().file_name("scout", SHAPES))
    monkeypatch.setattr(sys.modules["tensorrt"], "__version__", "11.4.0")
    names.append(store().file_name("scout", SHAPES))
    assert len(set(names)) == len(names)


def test_new_code_rebuilds_an_engine_only_if_it_makes_another_graph(machine, monkeypatch):
    store().load("scout", SHAPES)
    monkeypatch.setattr(engine_store, "code_fingerprint", lambda *_: "edited")
    store().load("scout", SHAPES)
    assert len(machine.builds) == 1
    monkeypatch.setattr(engine_store, "code_fingerprint", lambda *_: "edited again")
    monkeypatch.setattr(engine_store, "to_mixed_fp16", lambda graph: graph)
    store().load("scout", SHAPES)
    assert len(machine.builds) == 2


@pytest.mark.parametrize("damage", [lambda data: data[:-999], lambda data: b"", lambda data: b"?" + data[1:]])
def test_a_damaged_engine_is_rebuilt_and_never_reaches_tensorrt(machine, own_cache, damage):
    store().load("scout", SHAPES)
    (path,) = own_cache.glob("*.engine")
    path.write_bytes(damage(path.read_bytes()))
    assert not store().has("scout", SHAPES)
    store().load("scout", SHAPES)
    assert store().has("scout", SHAPES)


def test_an_engine_that_tensorrt_turns_down_is_rebuilt_with_the_kept_timings(machine):
    store().load("scout", SHAPES)
    machine.refuses_plans = True
    store().load("scout", SHAPES)
    assert machine.timings_given == [b"", b"+"]


def test_timings_that_tensorrt_turns_down_are_dropped(machine, own_cache):
    store().load("scout", SHAPES)
    cache.write_cached(next(own_cache.glob("*.timings")).name, b"from another driver")
    store("fp32").load("scout", SHAPES)
    assert machine.timings_given[1:] == [b"from another driver", b""]


@pytest.mark.parametrize("fault", ["shifted", "nan", "not captured", "blind"])
def test_an_engine_that_differs_is_refused_and_built_again_only_on_request(machine, own_cache, fault):
    machine.fault = fault
    for _ in range(2):
        with pytest.raises(BackendError, match="the engine for scout is refused: it differs"):
            store().load("scout", SHAPES)
    assert len(machine.builds) == 1 and not list(own_cache.glob("*.engine"))
    machine.fault = None
    store().load("scout", SHAPES, retry=True)
    assert store().has("scout", SHAPES) and not store().refusal("scout", SHAPES)


def test_a_build_reports_progress_and_can_be_interrupted(machine, monkeypatch):
    def progress(line):
        if "Timing kernels, 1 of 1" in line:
            raise KeyboardInterrupt

    monkeypatch.setattr(tensorrt_builder, "_REPORT_EVERY_S", 0)
    with pytest.raises(KeyboardInterrupt):
        store().load("scout", SHAPES, progress)
    assert not machine.builds


def test_a_cache_that_cannot_be_written_fails_only_the_build_command(machine, monkeypatch, tmp_path, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    store().load("scout", SHAPES)
    assert "cannot keep" in caplog.text
    with pytest.raises(BackendError, match="cannot be kept"):
        Engines(small_settings("fast"), FRAME_SIZE).build(print, retry=False)
