"""A real Ray cluster, on loopback."""

import importlib.util
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from uav_mod import __version__
from uav_mod.batch.cluster import _run_task
from uav_mod.batch.flights import Flight
from uav_mod.cli.main import main

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="Ray is not installed")

LOOPBACK_ONLY = Path(__file__).parents[2] / "tools/loopback_only"
OPTIONS = ["--report", "--preset", "fast"]


def test_a_node_that_dies_changes_no_result(videos, tmp_path):
    (tmp_path / "copy").mkdir()
    twins = [videos[0], shutil.copy(videos[0], tmp_path / "copy")]
    script = [LOOPBACK_ONLY, sys.executable, Path(__file__).with_name("two_nodes.py")]
    run = subprocess.run([*script, tmp_path / "ray", *twins, *OPTIONS], capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr
    assert "lost its worker, and starts again" in run.stderr
    assert main(["detect", videos[0], "--out", tmp_path / "plain", *OPTIONS]) == 0
    plain = {file.name: file.read_bytes() for file in (tmp_path / "plain").glob("[!.]*")}
    results = [{file.name: file.read_bytes() for file in folder.glob("[!.]*")} for folder in tmp_path.glob("ray/*/")]
    assert [each for each in results if each] == [plain, plain]


def test_an_address_with_no_cluster_is_refused_at_once(videos, tmp_path, capsys):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert main(["detect", videos[1], "--out", tmp_path, "--ray", f"127.0.0.1:{closed.getsockname()[1]}"]) == 1
    assert "cannot reach a Ray cluster" in capsys.readouterr().err


def test_a_machine_that_lacks_the_storage_or_the_version_writes_nothing(tmp_path):
    flight = Flight(tmp_path / "a.mp4", tmp_path / "out/a", False)
    assert "does not share" in _run_task(None, flight, tmp_path / "out/probe", tmp_path, __version__, False).error
    assert "has uav-mod" in _run_task(None, flight, tmp_path, tmp_path, "0.0.0", False).error
