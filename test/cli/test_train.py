import numpy as np
import pytest

from uav_mod import Detector
from uav_mod.cli.main import main
from uav_mod.io.video_writer import VideoWriter
from uav_mod.weights.folder import WeightsFolder


@pytest.fixture(scope="module")
def footage(traffic, tmp_path_factory):
    path = tmp_path_factory.mktemp("footage") / "flight.mp4"
    with VideoWriter(path, 30) as video:
        for frame in traffic:
            video.write(frame.image)
    return path


def last_result(frames, **settings):
    detector = Detector(**settings)
    return [detector.process(frame.image, frame.stamp_s) for frame in frames][-1]


def test_adapting_changes_the_weights_and_keeps_their_skill(footage, traffic, tmp_path):
    words = ["train", footage, "--out", tmp_path, "--steps", "4", "--rehearsed-scenes", "3", "--presets", "fast"]
    assert main(words) == 0
    adapted, bundled = WeightsFolder(tmp_path), WeightsFolder()
    assert set(adapted.entries()) == set(bundled.entries())
    assert {name for name in bundled.entries() if adapted.onnx(name) != bundled.onnx(name)} == {
        "scout",
        "segmenter_dis",
    }
    mask, before = last_result(traffic, weights=tmp_path).mask > 0, last_result(traffic).mask > 0
    assert np.sum(mask & before) > 0.7 * np.sum(mask | before) > 0
    first = adapted.safetensors("scout")
    assert main(words) == 0 and adapted.safetensors("scout") == first


def test_training_from_scratch_gives_weights_that_run(footage, traffic, tmp_path):
    assert main(["train", footage, "--out", tmp_path, "--steps", "2", "--from-scratch", "--presets", "fast"]) == 0
    assert WeightsFolder(tmp_path).entry("scout").provenance["steps"] == 2
    assert last_result(traffic[:8], weights=tmp_path).mask.shape == (360, 640)


def test_the_bundled_recipe_makes_every_tiled_network(tmp_path):
    import torchvision
    from safetensors.torch import save_file

    state = torchvision.models.optical_flow.raft_small().state_dict()
    save_file({name: value.clone() for name, value in state.items()}, tmp_path / "raft.safetensors")
    words = ["--recipe", "bundled", "--size", "0.0002", "--raft-weights", tmp_path / "raft.safetensors"]
    assert main(["train", "--out", tmp_path / "weights", *words]) == 0
    made = WeightsFolder(tmp_path / "weights")
    for name in ("scout", "segmenter_dis", "segmenter_raft"):
        assert (made.entry(name).provenance["recipe"], made.entry(name).provenance["size"]) == ("bundled", 0.0002)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing.mp4"], "missing.mp4"),
        ([], "no footage"),
        (["--recipe", "paper", "--from-scratch"], "--from-scratch is no setting of the paper recipe"),
        (["--recipe", "bundled", "--steps", "5"], "--size"),
        (["a.mp4", "--steps", "0"], "--steps"),
    ],
)
def test_a_mistake_is_named(tmp_path, capsys, words, cause):
    assert main(["train", *words, "--out", tmp_path]) == 1
    assert cause in capsys.readouterr().err
