"""What happens on a GPU. The detector and the builder are doubles here; the real ones have tests of their own."""

import re
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

from uav_mod.config import Settings
from uav_mod.errors import BackendError, FrameError, WeightsError
from uav_mod.results import Result, Status
from uav_mod.ros import supervisor as module
from uav_mod.ros.health import Health
from uav_mod.ros.settings import NodeSettings
from uav_mod.runtime.checks import Problem

ACCURATE = Settings.from_preset("accurate", min_score=0.7)


class Rig:
    def __init__(self):
        self.ready, self.builds, self.detectors = set(), [], weakref.WeakSet()
        self.load_error = self.frame_error = None
        self.refusals, self.broken, self.gpus = [], {}, 1
        self.health = Health(lambda *_: None)

    def start(self, settings=ACCURATE, **node):
        self.supervisor = module.Supervisor(settings, NodeSettings(**node), self.health, start_build=self.start_build)

    def start_build(self, settings, size):
        build = SimpleNamespace(
            size=size, progress="scout: 40%", finished=False, failure="", crashed=False, stopped=False
        )
        build.stop = lambda: setattr(build, "stopped", True)
        self.builds.append(build)
        return build

    def engines_for(self, settings, size):
        if settings.flow == "raft" and not self.broken:
            return SimpleNamespace(
                settled=lambda: size in self.ready, refusals=lambda: self.refusals, blame=self.refusals.append
            )

    def answer(self, size=(64, 48)):
        """Which flow answered a frame, and with which track id."""
        return self.supervisor.process(np.zeros(size[::-1], np.uint8), 0.0, None, None, ACCURATE).objects

    def problems(self):
        self.supervisor.report()
        return "; ".join(problem.message for problem in self.health.problems())


@pytest.fixture
def rig(monkeypatch):
    rig = Rig()

    class Detector:
        def __init__(self, settings, first_track_id):
            self.settings, self.next_track_id = settings, first_track_id
            self.description = "torch" if settings.backend == "torch" else settings.flow
            if rig.load_error and self.settings.flow == "raft":
                raise rig.load_error
            rig.detectors.add(self)

        def process(self, frame, stamp, **_):
            assert self.settings.min_score == 0.7
            if rig.frame_error and self.settings.flow == "raft":
                raise rig.frame_error
            self.next_track_id += 1
            return Result(stamp, Status.OK, frame, (self.description, self.next_track_id - 1))

    monkeypatch.setattr(module, "Detector", Detector)
    monkeypatch.setattr(module, "engines_for", rig.engines_for)
    monkeypatch.setattr(module.backends.gpu, "gpu_count", lambda: rig.gpus)
    monkeypatch.setattr(module.backends.checks, "problem_with", rig.broken.get)
    return rig


def test_fast_runs_with_a_warning_until_the_engines_are_built(rig):
    rig.start()
    assert [rig.answer(), rig.answer()] == [("dis", 1), ("dis", 2)]
    assert "while the TensorRT engines are built" in rig.problems()
    assert rig.supervisor.report() == {"backend": "dis", "engine_build": "scout: 40%"}
    (build,) = rig.builds
    build.finished = True
    rig.ready.add(build.size)
    assert rig.answer() == ("raft", 3)
    assert rig.supervisor.report() == {"backend": "raft", "engine_build": "none"}


def test_only_a_size_without_engines_starts_a_build(rig):
    rig.ready.add((64, 48))
    rig.start()
    assert [rig.answer(), rig.answer((96, 48)), rig.answer()] == [("raft", 1), ("dis", 2), ("raft", 3)]
    assert [(build.size, build.stopped) for build in rig.builds] == [((96, 48), True)]


@pytest.mark.parametrize(("failure", "crashed"), [("", False), ("no memory", False), ("no memory", True)])
def test_a_failed_build_is_an_error_and_torch_carries_on(rig, failure, crashed):
    rig.start()
    rig.answer()
    vars(rig.builds[0]).update(finished=True, failure=failure, crashed=crashed)
    assert [rig.answer(), rig.answer()] == [("torch", 2), ("torch", 3)]
    assert re.match("running in torch instead, because the engines could not be built: .* memory", rig.problems())
    assert rig.refusals == [failure] * crashed


@pytest.mark.parametrize(("backend", "runs"), [("auto", "raft"), ("tensorrt", "dis")])
def test_a_refused_engine_is_named_and_keeps_the_gpu_unless_tensorrt_was_asked_for(rig, backend, runs):
    rig.ready.add((64, 48))
    rig.refusals.append("the engine for scout is refused")
    rig.start(ACCURATE.changed(backend=backend))
    assert (rig.answer(), rig.builds) == ((runs, 1), [])
    assert "the engine for scout is refused" in rig.problems()


@pytest.mark.parametrize(("part", "settings"), [("tensorrt", ACCURATE), ("torchvision", Settings(min_score=0.7))])
def test_a_broken_part_of_the_gpu_s_stack_is_named_with_its_fix(rig, part, settings):
    rig.broken[part] = Problem("it fails", "mend it")
    rig.start(settings)
    rig.answer()
    assert rig.problems() == "the GPU is not used in full: it fails; fix: mend it"


def test_a_broken_stack_does_not_end_the_node_but_asking_for_an_absent_gpu_does(rig):
    rig.load_error = BackendError("TensorRT fails")
    rig.start(ACCURATE.changed(backend="tensorrt"), preset="accurate")
    assert rig.answer() == ("dis", 1)
    assert "running fast on the CPU instead, because TensorRT fails" in rig.problems()
    rig.gpus = 0
    with pytest.raises(BackendError):
        rig.start(ACCURATE.changed(backend="tensorrt"))


def test_a_bag_is_never_answered_by_the_stand_in(rig):
    rig.start(every_frame=True)
    assert (rig.answer(), rig.builds) == (("raft", 1), [])


def test_only_a_preset_that_the_node_chose_may_fail_to_load(rig):
    rig.load_error = WeightsError("RAFT's weights cannot be downloaded")
    with pytest.raises(WeightsError):
        rig.start(preset="accurate")
    with pytest.raises(WeightsError):
        rig.start(ACCURATE.changed(backend="tensorrt"))
    rig.start()
    assert rig.answer() == ("dis", 1)
    assert "cannot be downloaded" in rig.problems()


@pytest.mark.parametrize(("error", "then"), [(BackendError("CUDA error"), "dis"), (FrameError("too small"), "raft")])
def test_a_gpu_that_keeps_failing_is_left_for_the_cpu_but_bad_frames_do_not_count(rig, error, then):
    rig.ready.add((64, 48))
    rig.start()
    rig.frame_error = error
    for _ in range(2 * module.MAX_FAULTS_IN_A_ROW):  # In TensorRT, then in torch.
        with pytest.raises(type(error)):
            rig.answer()
    rig.frame_error = None
    assert rig.answer() == (then, 1)
    assert ("CUDA error" in rig.problems()) == (then == "dis")


def test_closing_lets_go_of_the_detector_and_stops_the_build(rig):
    rig.start()
    rig.answer()
    assert len(rig.detectors) == 1
    assert rig.supervisor.close() == 2
    assert (len(rig.detectors), rig.builds[0].stopped) == (0, True)
