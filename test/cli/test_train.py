import json
import shutil

import cv2
import numpy as np
import pytest

from uav_mod import Detector
from uav_mod.cli.main import main
from uav_mod.io.output_folder import OutputFolder
from uav_mod.io.sources import open_source
from uav_mod.simulation import Flight, FlightSettings
from uav_mod.simulation.clip_folder import write_clip
from uav_mod.training.data.scenes import IGNORED
from uav_mod.training.engine.checkpoints import load_checkpoint
from uav_mod.weights.folder import WeightsFolder

from ..runtime.fixtures import shared_file

QUICK = ["--rehearsed-scenes", "1", "--presets", "fast", "--windows", "8"]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    flight = Flight(FlightSettings.demo(seed=3, seconds=2.0, fps=10.0, width=384, height=224, pixels_per_metre=6.0))
    write_clip(flight, flight, folder := tmp_path_factory.mktemp("footage") / "clip")
    return folder


@pytest.fixture(scope="module")
def footage(clip):
    return clip / "video.mp4"


def last_result(frames, **settings):
    detector = Detector(**settings)
    return [detector.process(frame.image, frame.stamp_s) for frame in frames][-1]


def changed_networks(folder):
    ours, bundled = WeightsFolder(folder), WeightsFolder()
    assert set(ours.entries()) == set(bundled.entries())
    return {name for name in bundled.entries() if ours.safetensors(name) != bundled.safetensors(name)}


def test_adapting_reports_before_and_after_and_a_short_run_can_be_extended(clip, footage, tmp_path, capsys):
    words = ["train", footage, "--out", tmp_path, *QUICK, "--labels", clip]
    assert main([*words, "--steps", "1"]) == main([*words, "--steps", "2"]) == 0
    assert "F1, by labels" in capsys.readouterr().out
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["after"]["labels"]["hits"] > 0.7 * report["before"]["labels"]["hits"] > 0
    assert report["before"]["hindsight"]["hits"] > 0
    assert cv2.imread(str(tmp_path / "changes.jpg")).shape[1] == 2 * 960
    trained = tmp_path if report["kept"] == "after" else tmp_path / "training" / "rejected"
    assert changed_networks(trained) == {"scout", "segmenter_dis"}
    assert WeightsFolder(trained).entry("scout").provenance["steps"] == 2
    assert main([*words, "--steps", "2", "--windows", "9"]) == 1
    assert "holds a run whose footage_and_settings" in capsys.readouterr().err


def test_worse_weights_give_way_to_the_starting_ones(footage, tmp_path, capsys, monkeypatch):
    def blind(task, *_, **__):
        for parameter in task.network.parameters():
            parameter.data.fill_(-1)

    monkeypatch.setattr("uav_mod.training.recipes.stage.fit", blind)
    assert main(["train", footage, "--out", tmp_path, *QUICK, "--rehearsed-scenes", "0"]) == 0
    assert "the starting weights are kept" in capsys.readouterr().out
    assert changed_networks(tmp_path) == set()
    assert changed_networks(tmp_path / "training" / "rejected") == {"scout", "segmenter_dis"}


def test_training_from_scratch_on_16_bit_images_gives_weights_that_run(footage, traffic, tmp_path, tmp_path_factory):
    images, mask = tmp_path_factory.mktemp("images"), tmp_path_factory.mktemp("mask") / "propeller.png"
    with open_source(footage) as source:
        for frame in source:
            cv2.imwrite(str(images / f"{frame.number}.png"), frame.image[..., 1].astype(np.uint16) + 7000)
    (images / "seqinfo.ini").write_text("[Sequence]\nframeRate=10\n")
    cv2.imwrite(str(mask), np.uint8([[255, 0, 0, 0]]))
    words = ["--out", tmp_path, "--steps", "1", "--from-scratch", "--ignore-mask", mask, *QUICK]
    assert main(["train", images, *words]) == 0
    (labels,) = tmp_path.glob("training/shards_*/labels/*.npz")
    assert np.all(np.load(labels)["ids"][..., :96] == IGNORED)
    assert WeightsFolder(tmp_path).entry("scout").provenance["steps"] == 1
    assert changed_networks(tmp_path) == {"scout", "segmenter_dis", "track_score"}
    assert last_result(traffic[:8], weights=tmp_path).mask.shape == (360, 640)


@pytest.mark.parametrize("name", ["scout.onnx", "report.json", "settings.json"])
def test_a_file_that_no_run_wrote_is_never_replaced(footage, tmp_path, capsys, name):
    (tmp_path / "training").mkdir()
    (tmp_path / name).write_text("mine")
    assert main(["train", footage, "--out", tmp_path]) == 1
    assert f"{name} is in the way" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == "mine"


def test_two_runs_never_share_a_folder(footage, tmp_path, capsys):
    with OutputFolder(tmp_path, "train", []):
        assert main(["train", footage, "--out", tmp_path]) == 1
    assert "another run is writing" in capsys.readouterr().err


def test_labels_that_miss_the_held_out_frames_are_refused_before_training(footage, tmp_path, capsys):
    (tmp_path / "gt.txt").write_text("2,1,10,10,20,20,1,1,1\n")
    assert main(["train", footage, "--out", tmp_path / "out", "--labels", tmp_path / "gt.txt"]) == 1
    assert "labels none of the held-out frames" in capsys.readouterr().err
    assert not (tmp_path / "out" / "training" / "scout").exists()


def test_a_run_of_the_first_release_goes_on(footage, tmp_path, monkeypatch):
    shutil.copytree(shared_file("released/812c4ce/weights/settings.json").parent, out := tmp_path / "out")
    # Its footage is gone, and this stands in.
    monkeypatch.setattr("uav_mod.training.recipes.adapt._digest", lambda *_: "6d09d2d22e62")
    assert main(["train", footage, "--out", out, "--steps", "41", *QUICK]) == 0
    for name in ("scout", "segmenter_dis"):
        assert load_checkpoint(out / "training" / name / "checkpoint.safetensors").facts["step"] == 41


def test_the_bundled_recipe_makes_every_tiled_network(tmp_path, monkeypatch):
    import torchvision
    from safetensors.torch import save_file

    state = torchvision.models.optical_flow.raft_small().state_dict()
    save_file({name: value.clone() for name, value in state.items()}, tmp_path / "raft.safetensors")
    short = FlightSettings.demo(seconds=0.6, fps=10.0, width=256, height=144)
    monkeypatch.setattr("uav_mod.training.recipes.track_score.plan_flight", lambda *_: short)
    words = ["--recipe", "bundled", "--size", "0.0002", "--raft-weights", tmp_path / "raft.safetensors"]
    assert main(["train", "--out", tmp_path / "weights", *words]) == 0
    made = WeightsFolder(tmp_path / "weights")
    for name in ("scout", "segmenter_dis", "segmenter_raft"):
        assert (made.entry(name).provenance["recipe"], made.entry(name).provenance["size"]) == ("bundled", 0.0002)
    assert made.entry("track_score").provenance["flights"] == 1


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
