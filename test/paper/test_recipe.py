from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from torchvision.models.optical_flow import raft_small

from uav_mod import Camera, Detector, Pose
from uav_mod.errors import SettingsError, TrainingError
from uav_mod.io.flight_bag import write_flight_bag
from uav_mod.io.video_writer import VideoWriter
from uav_mod.paper.recipe import train_paper
from uav_mod.results import Status
from uav_mod.training.data.footage import spaced_frames
from uav_mod.weights.folder import WeightsFolder


@pytest.fixture(scope="module")
def frames():
    ground = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (128, 160), np.uint8), None, 1.0)
    return [np.ascontiguousarray(ground[:, shift : shift + 128]) for shift in range(8)]


@pytest.fixture(scope="module")
def run(tmp_path_factory, frames):
    """Trains on a video, a bag and a folder of 16-bit images. This RAFT is untrained: the plumbing is under test."""
    folder = tmp_path_factory.mktemp("paper")
    torch.manual_seed(0)
    torch.save(raft_small().state_dict(), folder / "raft.pth")
    (folder / "images").mkdir()
    with VideoWriter(folder / "flight.mp4", 30.0) as video:
        for number in range(4):
            video.write(cv2.cvtColor(frames[number], cv2.COLOR_GRAY2BGR))
            cv2.imwrite(str(folder / "images" / f"{number}.png"), frames[4 + number].astype(np.uint16) + 7000)
    pose, camera = Pose([0, 0, 50], [1, 0, 0, 0]), Camera(128, 128, np.array([[99.0, 0, 64], [0, 99, 64], [0, 0, 1]]))
    recorded = (SimpleNamespace(image=frames[number], stamp_s=number / 30, pose=pose) for number in range(2, 6))
    write_flight_bag(folder / "bag", recorded, camera)
    settings = {"raft_weights": folder / "raft.pth", "raft_iterations": 1, "crop_px": 32, "validation_batches": 1}
    settings["frame_gap_s"] = 1 / 30
    inputs = [folder / "flight.mp4", folder / "bag", folder / "images"]
    train_paper(inputs, folder / "out", steps=2, **settings)
    return inputs, folder / "out", settings


def test_the_result_is_a_complete_weights_folder(run):
    trained, bundled = WeightsFolder(run[1]), WeightsFolder()
    assert trained.entries().keys() == bundled.entries().keys()
    assert trained.onnx("scout") == bundled.onnx("scout")
    assert trained.entry("paper").provenance["steps"] == 2
    assert trained.entry("paper").provenance["footage"].startswith("9 flows")


def test_the_detector_runs_it(run, frames, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    detector = Detector(
        "paper", weights=run[1], raft_weights=run[2]["raft_weights"], raft_iterations=1, backend="torch", threads=1
    )
    results = [detector.process(frame, number / 30) for number, frame in enumerate(frames[:4])]
    assert [result.status for result in results[2:]] == [Status.WARMING_UP, Status.OK]


def test_the_literal_recipe_keeps_the_identity_of_its_first_checkpoints(run, tmp_path):
    inputs, _, settings = run
    train_paper(inputs[:2], tmp_path, steps=1, literal=True, **settings | {"frame_gap_s": 0.0})
    entry = WeightsFolder(tmp_path).entry("paper")
    assert (entry.arguments["cell_px"], entry.arguments["instance_norm"], entry.extras["flow_gap_s"]) == (1, True, 0)
    assert not {"literal", "frame_gap_s", "patch_px", "cell_px", "instance_norm"} & entry.provenance.keys()
    assert (entry.provenance["temporal_weight"], entry.provenance["work_pixels"]) == (1, 960 * 540)


def test_frames_are_taken_a_gap_apart_and_afresh_after_a_jump_back():
    frames = [SimpleNamespace(stamp_s=number / 30) for number in [*range(100, 108), *range(5)]]
    assert [round(30 * frame.stamp_s) for frame in spaced_frames(frames, 0.1)] == [100, 103, 106, 0, 3]


def test_other_footage_does_not_resume_the_run(run):
    inputs, out, settings = run
    with pytest.raises(TrainingError, match="holds a run whose footage is"):
        train_paper(inputs[::-1], out, steps=2, **settings)


@pytest.mark.parametrize(
    ("changes", "words"),
    [({"crop": 64}, "did you mean 'crop_px'"), ({"crop_px": 50}, "of 16"), ({"steps": 0}, "steps")],
)
def test_a_bad_setting_is_refused_before_any_work(tmp_path, changes, words):
    with pytest.raises(SettingsError, match=words):
        train_paper([tmp_path], tmp_path / "out", **changes)
    assert not (tmp_path / "out").exists()
