import sys
import time

import pytest

from uav_mod.config import Settings
from uav_mod.ros.engine_build import EngineBuild
from uav_mod.runtime.backends import default_preset

ACCURATE = Settings.from_preset("accurate")


def wait(condition):
    deadline_s = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


def build_with(body):
    program = (
        "import sys, time; from uav_mod.ros import engine_build\n"
        "class Engines:\n"
        "  def __init__(self, settings, size): self.settings, self.size = settings, size\n"
        f"  def build(self, progress, retry): {body}\n"
        "engine_build.Engines = Engines; sys.exit(engine_build.main())"
    )
    return EngineBuild(ACCURATE, (640, 360), [sys.executable, "-c", program])


def test_the_builder_gets_the_settings_and_its_progress_comes_back():
    build = build_with("progress(f'{self.settings.flow} {self.size}'); print('chatter')")
    wait(lambda: build.finished)
    assert (build.progress, build.failure) == ("raft (640, 360)", "")


def test_a_build_that_is_killed_says_so():
    build = build_with("progress('under way'); time.sleep(1000)")
    wait(lambda: build.progress == "under way")
    build.stop()
    wait(lambda: build.finished)
    assert "signal 9" in build.failure and build.crashed


@pytest.mark.skipif(default_preset() != "fast", reason="there is a GPU, so the build would be a real one")
def test_the_real_builder_names_what_it_lacks():
    build = EngineBuild(ACCURATE, (640, 360))
    wait(lambda: build.finished)
    assert build.failure.startswith("backend tensorrt cannot run")
