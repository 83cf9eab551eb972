import json

import pytest

from uav_mod.cli.main import main

from ..runtime.fixtures import machine, no_gpu, own_cache, small_words  # noqa: F401

pytestmark = pytest.mark.usefixtures("no_gpu")


@pytest.fixture(autouse=True)
def no_ros(monkeypatch):
    for name in ("ROS_DISTRO", "AMENT_PREFIX_PATH"):
        monkeypatch.delenv(name, raising=False)


def test_the_bundled_weights_pass_the_self_test_which_saves_its_figures(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert main(["doctor", "--self-test", "--size", "640x360", "--backend", "openvino", "--threads", "1"]) == 0
    assert "ok      self-test: F1" in capsys.readouterr().out
    (report,) = tmp_path.glob("uav-mod-self-test-*.json")
    (figures,) = (entry["figures"] for entry in json.loads(report.read_text()) if entry["subject"] == "self-test")
    assert figures["reference"] == "onnxruntime" and 0 < max(figures["differences"]) < 0.1
    assert figures["ms"]["total"]["p50"] > 0
    assert main(["doctor", "--report", str(report)]) == 1
    assert "exists already" in capsys.readouterr().err


def test_it_tries_every_back_end_and_fails_a_wrong_engine_and_untrained_weights(machine, capsys, tmp_path):  # noqa: F811
    machine.fault = "shifted"
    words = ["--preset", "fast", "--size", "256x144", "--report", str(tmp_path / "report.json"), *small_words()]
    assert main(["doctor", "--self-test", *words]) == 1
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("PROBLEM self-test")]
    assert "tensorrt fails: the engine for scout is refused" in lines[0]
    for line, backend in zip(lines[1:], ("torch on Test GPU", "onnxruntime", "openvino"), strict=True):
        assert backend in line and "F1 must reach" in line


def test_it_finds_an_old_driver_by_running_tensorrt_and_sees_it_mended(machine, capsys):  # noqa: F811
    for machine.old_driver in (True, False):
        main(["doctor", *small_words()])
        printed = capsys.readouterr().out
        assert ("PROBLEM TensorRT: it fails: version 10.3.0 does not start" in printed) == machine.old_driver
        assert ("back end: torch on the GPU" in printed) == machine.old_driver


@pytest.mark.parametrize(
    ("words", "subject"),
    [
        (["--backend", "tensorrt"], "back end"),
        (["--weights", "absent"], "weights"),
        (["--preset", "accurate", "--raft-weights", "absent.pth"], "RAFT"),
    ],
)
def test_a_problem_comes_with_its_fix(capsys, words, subject):
    assert main(["doctor", *small_words(), *words]) == 1
    problem, fix = capsys.readouterr().out.partition("PROBLEM ")[2].splitlines()[:2]
    assert problem.startswith(subject) and fix.strip().startswith("fix: ")
