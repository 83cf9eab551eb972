"""`tools/install` under a Jetson's conditions, rebuilt on any Linux. It needs PyPI: run `make test-jetson`.

The machine has Ubuntu's old pip, setuptools, NumPy and SciPy, and packages with NVIDIA's version strings. Those are
empty, and the torch fails to import as one does that lacks a library.
"""

import csv
import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from uav_mod.io.video_writer import VideoWriter

PYTHON = os.environ.get("UAV_MOD_JETSON_PYTHON")
pytestmark = pytest.mark.skipif(not PYTHON, reason="installs from PyPI: run make test-jetson")

ROOT = Path(__file__).parents[2]
NVIDIA = {"torch": "2.5.0a0+872d972e41.nv24.08", "torchvision": "0.20.0a0+afc54f7", "tensorrt": "10.3.0"}
NO_CUDSS = "libcudss.so.0: cannot open shared object file"


class Jetson:
    """A user's site packages stand for the system's: `--system-site-packages` sees both."""

    def __init__(self, home):
        self.home, self.venv = home, home / ".venvs" / "uav_mod"
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "AMENT", "ROS"))
        }
        self.variables = inherited | {"PYTHONUSERBASE": str(home / "system"), "XDG_CACHE_HOME": str(home / "cache")}
        self.variables |= {"PIP_COMPILE": "false"}
        self.site = Path(self.run(PYTHON, "-c", "import site; print(site.getusersitepackages())").strip())
        self.run(PYTHON, "-m", "venv", "--system-site-packages", self.venv)
        self.run("python", "-m", "pip", "install", "--target", self.site, "-r", ROOT / "tools/requirements/jetson.txt")
        self.run("python", "-m", "pip", "uninstall", "--yes", "setuptools", "pip")  # So that the old ones show.
        for name, version in NVIDIA.items():
            self.add_package(name, version)
        (self.site / "torch/__init__.py").write_text(f"raise ImportError({NO_CUDSS!r})")

    def add_package(self, name, version):
        for folder in (name, f"{name}-{version}.dist-info"):
            (self.site / folder).mkdir()
        (self.site / name / "__init__.py").write_text(f"__version__ = {version!r}")
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        (self.site / f"{name}-{version}.dist-info/METADATA").write_text(metadata)

    def run(self, program, *words, cwd=None, **variables):
        program = self.venv / "bin" / program if program in ("python", "uav-mod") else program
        ended = subprocess.run(
            [program, *words], env=self.variables | variables, cwd=cwd or self.home, capture_output=True, text=True
        )
        assert ended.returncode == 0, ended.stdout + ended.stderr
        return ended.stdout


@pytest.fixture(scope="module")
def jetson(tmp_path_factory):
    jetson = Jetson(tmp_path_factory.mktemp("jetson"))
    yield jetson
    shutil.rmtree(jetson.home)


@pytest.fixture(scope="module")
def printed(jetson):
    pins = dict.fromkeys(("PIP_CONSTRAINT", "PIP_BUILD_CONSTRAINT"), (ROOT / "tools/pins/jetson.txt").as_uri())
    return jetson.run(PYTHON, ROOT / "tools/install", "--venv", jetson.venv, "--no-desktop-gpu", **pins)


@pytest.fixture(scope="module")
def video(jetson, traffic):
    with VideoWriter(jetson.home / "flight.mp4") as writer:
        for frame in traffic:
            writer.write(frame.image, frame.stamp_s)
    return jetson.home / "flight.mp4"


@pytest.fixture(scope="module")
def no_onnxruntime(jetson):
    """As on an Orin with cores offline."""
    (jetson.home / "stubs").mkdir()
    (jetson.home / "stubs" / "onnxruntime.py").write_text("import os; os.abort()")
    return {"PYTHONPATH": str(jetson.home / "stubs")}


def detections(jetson, video, folder, *words, **variables):
    jetson.run("uav-mod", "detect", video, "--out", folder, *words, **variables)
    with (folder / "objects.csv").open() as file:
        return len(list(csv.DictReader(file)))


def test_the_old_setuptools_packs_the_weights_and_accepts_nvidia_s_torch(jetson, tmp_path):
    shutil.copytree(ROOT / "uav_mod", tmp_path / "uav_mod", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.py", "package.xml"):
        shutil.copy(ROOT / name, tmp_path)
    files = {str(path.relative_to(tmp_path)) for path in (tmp_path / "uav_mod").rglob("*") if path.is_file()}
    jetson.run("python", "setup.py", "bdist_wheel", cwd=tmp_path)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert files - set(wheel.namelist()) == set()
    needs = (tmp_path / "uav_mod.egg-info/requires.txt").read_text().split()
    of_nvidia = {line for line in needs if line.startswith(tuple(NVIDIA))}
    assert len(of_nvidia) == len(NVIDIA)
    jetson.run("python", "-m", "pip", "install", "--no-index", *of_nvidia)


def test_installing_keeps_the_machine_s_own_libraries_and_ends_with_doctor(jetson, printed):
    for name in ("numpy", "scipy", *NVIDIA):
        origin = jetson.run("python", "-c", f"import importlib.util; print(importlib.util.find_spec({name!r}).origin)")
        assert origin.startswith(str(jetson.site))
    _, doctor = printed.split("In each new shell")
    assert f"torch {NVIDIA['torch']}" in doctor


def test_it_detects_and_does_the_same_where_onnx_runtime_aborts(jetson, printed, video, no_onnxruntime, tmp_path):
    found = detections(jetson, video, tmp_path / "usual", "--backend=onnxruntime")
    assert found > 20
    assert detections(jetson, video, tmp_path / "orin", "--video", **no_onnxruntime) == pytest.approx(found, rel=0.2)


def test_the_graphs_for_tensorrt_are_made_without_onnx_runtime(jetson, printed, no_onnxruntime, tmp_path):
    jetson.run("uav-mod", "export", "--preset", "fast", "--out", tmp_path / "graphs", **no_onnxruntime)
    assert list((tmp_path / "graphs").glob("*.fp16.onnx"))
