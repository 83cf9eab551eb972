"""The real detector, from files to files."""

import csv
import shutil
import signal
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from uav_mod import Detector
from uav_mod.cli.main import main
from uav_mod.ground.calibration_file import write_camera
from uav_mod.io.flight_bag import START_NS, write_flight_bag
from uav_mod.io.poses_file import write_poses
from uav_mod.io.sources import open_source
from uav_mod.io.video_writer import VideoWriter
from uav_mod.simulation import Flight, FlightSettings

FPS, COUNT = 10, 15


@pytest.fixture(scope="module")
def flight():
    rendered = Flight(FlightSettings.demo(fps=FPS, seconds=COUNT / FPS))
    return list(rendered), rendered.camera


@pytest.fixture(scope="module")
def inputs(flight, tmp_path_factory):
    (frames, camera), folder = flight, tmp_path_factory.mktemp("inputs") / "vol d'été"
    (folder / "images").mkdir(parents=True)
    with VideoWriter(folder / "video.mp4", FPS, crf=12) as video:
        for number, frame in enumerate(frames, 1):
            video.write(frame.image)
            cv2.imencode(".bmp", frame.image)[1].tofile(folder / f"images/{number}.bmp")
    write_flight_bag(folder / "bag", frames, camera)
    write_camera(folder / "camera.yaml", camera)
    write_poses(folder / "poses.csv", ((frame.stamp_s, frame.pose) for frame in frames))
    return folder


@pytest.fixture(scope="module")
def expected(flight):
    (frames, camera), detector = flight, Detector("fast")
    results = [detector.process(frame.image, frame.stamp_s, camera=camera, pose=frame.pose) for frame in frames]
    assert sum(found.ground is not None for result in results for found in result.objects) >= 5
    return results


def words(source, out, *options):
    return ["detect", str(source), "--out", str(out), "--preset", "fast", *map(str, options)]


def detect(source, out, *options):
    return main(words(source, out, *options))


def table(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def assert_rows_match(out, expected, start_s=0):
    objects = [(number, result, found) for number, result in enumerate(expected, 1) for found in result.objects]
    mot_rows = np.loadtxt(out / "detections.txt", delimiter=",")
    for (number, result, found), row, mot in zip(objects, table(out / "objects.csv"), mot_rows, strict=True):
        assert ",".join(row) == "frame,stamp,id,left,top,width,height,score,vx_px,vy_px,x,y,vx,vy"
        ground = [*found.ground.position_m[:2], *found.ground.velocity_mps[:2]]
        wanted = [number, start_s + result.stamp, found.track_id, *found.box, found.score, *found.velocity, *ground]
        assert list(map(float, row.values())) == pytest.approx(wanted, abs=0.02)
        box_from_one = np.add(found.box, [1, 1, 0, 0])
        assert mot == pytest.approx([number, found.track_id, *box_from_one, found.score, -1, -1, -1], abs=0.02)


def test_a_folder_with_poses_gives_what_the_detector_gives(inputs, expected, tmp_path):
    geometry = ["--poses", inputs / "poses.csv", "--camera", inputs / "camera.yaml"]
    assert detect(inputs / "images", tmp_path, "--masks", "--fps", FPS, *geometry) == 0
    assert_rows_match(tmp_path, expected)
    for number, result in enumerate(expected, 1):
        assert np.array_equal(cv2.imread(str(tmp_path / f"masks/{number:06d}.png"), 0), result.mask)


def test_a_bag_gives_the_same_and_a_bag_that_describes_itself(inputs, expected, tmp_path):
    assert detect(inputs / "bag", tmp_path) == 0
    assert_rows_match(tmp_path, expected, START_NS / 1e9)
    messages = {}
    with AnyReader([tmp_path / "result_bag/result_bag.mcap"]) as reader:
        for connection, _, data in reader.messages():
            messages.setdefault(connection.topic, []).append(reader.deserialize(data, connection.msgtype))
    outputs = [messages.pop(f"/moving_object_detector/{name}") for name in ("detections", "mask", "objects")]
    for result, detections, mask, objects in zip(expected, *outputs, strict=True):
        stamp = detections.header.stamp
        assert stamp.sec * 10**9 + stamp.nanosec == START_NS + round(result.stamp * 1e9)
        assert [detection.id for detection in detections.detections] == [str(o.track_id) for o in result.objects]
        assert np.array_equal(mask.data, result.mask.ravel())
        assert (objects.header.frame_id, objects.world_frame_id) == ("camera_optical_frame", "map")


def test_a_video_is_annotated_and_that_changes_no_detection(inputs, tmp_path):
    assert detect(inputs / "video.mp4", tmp_path / "plain") == detect(inputs / "video.mp4", tmp_path, "--video") == 0
    assert sorted(file.name for file in (tmp_path / "plain").glob("[!.]*")) == ["detections.txt", "objects.csv"]
    rows = table(tmp_path / "objects.csv")
    assert rows == table(tmp_path / "plain/objects.csv") and list(rows[0])[-1] == "vy_px"
    drawn, original = list(open_source(tmp_path / "annotated.mp4")), list(open_source(inputs / "video.mp4"))
    index, left, top = (round(float(rows[-1][name])) for name in ("frame", "left", "top"))
    change = cv2.absdiff(drawn[index - 1].image, original[index - 1].image)
    assert len(drawn) == COUNT and change[max(0, top - 3) : top + 3, left : left + 4].max() > 10 * change.mean()


def test_earlier_results_stay_unless_asked_and_then_none_of_them_stays(inputs, tmp_path, capsys):
    assert detect(inputs / "bag", tmp_path, "--masks") == 0
    (tmp_path / "notes.txt").write_text("mine")
    before = (tmp_path / "objects.csv").read_text()
    assert detect(inputs / "video.mp4", tmp_path) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert detect(inputs / "video.mp4", tmp_path, "--overwrite", "--weights", tmp_path / "gone") == 1
    assert detect(tmp_path / "masks", tmp_path, "--overwrite") == 1
    assert "would replace the input" in capsys.readouterr().err
    assert (tmp_path / "objects.csv").read_text() == before and len(list((tmp_path / "masks").iterdir())) == COUNT
    assert detect(inputs / "video.mp4", tmp_path, "--overwrite") == 0
    assert sorted(file.name for file in tmp_path.glob("[!.]*")) == ["detections.txt", "notes.txt", "objects.csv"]


def test_a_users_own_masks_are_never_touched(inputs, tmp_path, capsys):
    (tmp_path / "masks").mkdir()
    (tmp_path / "masks/000001.png").write_text("a label")
    runs = [
        detect(inputs / "video.mp4", tmp_path, "--end", 0.2, *more)
        for more in ([], ["--overwrite"], ["--overwrite", "--masks"])
    ]
    assert runs == [0, 0, 1] and "000001.png is in the way" in capsys.readouterr().err
    assert (tmp_path / "masks/000001.png").read_text() == "a label"


def test_with_no_stated_time_there_are_boxes_but_no_speeds(inputs, tmp_path, caplog):
    assert detect(inputs / "images", tmp_path) == 0
    rows = table(tmp_path / "objects.csv")
    assert rows and {row["stamp"] + row["vx_px"] + row["vy_px"] for row in rows} == {""} and "--fps" in caplog.text


def test_a_span_keeps_the_inputs_numbers(inputs, tmp_path):
    assert detect(inputs / "video.mp4", tmp_path, "--masks", "--start", "0:00.5", "--end", 0.8) == 0
    assert [int(file.stem) for file in sorted((tmp_path / "masks").iterdir())] == [6, 7, 8]


def test_a_frozen_picture_is_in_the_summary(inputs, tmp_path, caplog):
    for number in range(1, 13):
        (tmp_path / f"{number}.bmp").symlink_to(inputs / f"images/{min(number, 5)}.bmp")
    assert detect(tmp_path, tmp_path / "out", "--fps", FPS) == 0
    assert "frozen in 5 frames" in caplog.text


def test_a_cut_bag_keeps_its_results_says_so_and_fails(inputs, tmp_path, capsys):
    cut = tmp_path / "cut.mcap"
    cut.write_bytes((data := (inputs / "bag/bag.mcap").read_bytes())[: len(data) * 9 // 10])
    assert detect(cut, tmp_path / "out", "--video") == 1
    assert "cut.mcap is cut short" in capsys.readouterr().err
    assert table(tmp_path / "out/objects.csv")[-1]["frame"] == "13"
    assert len(list(open_source(tmp_path / "out/annotated.mp4"))) == 13
    assert len(list(open_source(tmp_path / "out/result_bag"))) == 13


def test_bad_frames_and_a_change_of_size_do_not_stop_it(inputs, tmp_path, caplog):
    images = shutil.copytree(inputs / "images", tmp_path / "images")
    (images / "3.bmp").write_bytes(b"BM")
    cv2.imwrite(str(images / "4.bmp"), np.zeros((2, 2), np.uint8))
    cv2.imwrite(str(images / "15.bmp"), cv2.imread(str(images / "15.bmp"))[:301, :201])
    assert detect(images, tmp_path / "out", "--masks", "--video", "--fps", FPS) == 0
    assert [int(file.stem) for file in sorted((tmp_path / "out/masks").iterdir())] == [1, 2, *range(5, COUNT + 1)]
    assert "2 frames were dropped" in caplog.text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--poses", "poses.csv"], "--camera"),
        (["--camera", "gone.yaml"], "gone.yaml"),
        (["--settings", "gone.yaml"], "gone.yaml"),
        (["--topic", "/image"], "not a bag"),
        (["--fps", "0"], "--fps"),
        (["--start", "1:00"], "between --start and --end"),
        (["--start", "2", "--end", "1"], "--end must be after"),
        (["--raft-iterations", "3"], "no effect"),
    ],
)
def test_bad_options_write_nothing(inputs, tmp_path, capsys, monkeypatch, options, cause):
    monkeypatch.chdir(inputs)
    assert detect("video.mp4", tmp_path / "out", *options) == 1
    assert cause in capsys.readouterr().err.splitlines()[-1] and not (tmp_path / "out").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_files_that_end_at_the_same_frame(inputs, tmp_path, stop):
    for number in range(5000):
        (tmp_path / f"{number}.bmp").symlink_to(inputs / f"images/{number % COUNT + 1}.bmp")
    out = tmp_path / "out"
    command = [sys.executable, "-m", "uav_mod.cli", *words(tmp_path, out, "--masks", "--video", "--fps", FPS)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (out / "masks/000014.png").exists():
            time.sleep(0.02)
        process.send_signal(stop)
        assert process.communicate()[1].endswith("interrupted\n") and process.returncode == 130
    done = len(list((out / "masks").iterdir()))
    assert 14 <= done == len(list(open_source(out / "annotated.mp4"))) < 5000
    assert 0 < int(table(out / "objects.csv")[-1]["frame"]) <= done


def test_fast_loads_neither_torch_nor_ros(inputs, tmp_path):
    code = (
        "import sys; from uav_mod.cli.main import main; main(); sys.exit(bool({'torch', 'rclpy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code, *words(inputs / "bag", tmp_path)]).returncode == 0
    assert table(tmp_path / "objects.csv")


@pytest.mark.parametrize("name", ["video.mp4", "images", "bag"])
def test_colour_reaches_the_detector(inputs, flight, tmp_path, monkeypatch, name):
    given, process = [], Detector.process

    def watched(detector, image, *args, **kwargs):
        given.append(image)
        return process(detector, image, *args, **kwargs)

    monkeypatch.setattr(Detector, "process", watched)
    assert detect(inputs / name, tmp_path / "out", "--fps", FPS, "--end", 0.05) == 0
    original = flight[0][0].image
    assert given[0].shape == original.shape
    given_tint, true_tint = (image[..., 2].astype(int) - image[..., 0] for image in (given[0], original))
    assert np.corrcoef(given_tint.ravel(), true_tint.ravel())[0, 1] > 0.9
