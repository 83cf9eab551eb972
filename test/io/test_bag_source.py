import shutil
import sqlite3
import struct
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from rosbags import rosbag1, rosbag2
from rosbags.convert import convert
from rosbags.typesys import Stores, get_typestore

from uav_mod import Camera, Pose
from uav_mod.errors import InputError
from uav_mod.ground.settings import PoseSettings
from uav_mod.io.bag_writer import BagWriter
from uav_mod.io.flight_bag import START_NS, camera_info, odometry, write_flight_bag
from uav_mod.io.frames import CutShortError, Span
from uav_mod.io.side_topics import SideTopics
from uav_mod.io.sources import open_source
from uav_mod.io.telemetry import ATTITUDE, RANGE

COUNT = 30
MS = 10**6
CAMERA = Camera(320, 240, np.array([[300.0, 0, 160], [0, 300, 120], [0, 0, 1]]), np.array([-0.1, 0, 0, 0, 0]))
DOWN, LEVEL = np.array([1.0, 0, 0, 0]), np.array([0.0, 0, 0, 1])
STORAGES = {
    "mcap": ("bag", "mcap", None),
    "mcap, zstd": ("bag", "mcap", "zstd"),
    "sqlite3": ("bag", "sqlite3", None),
    "ros1": ("flight.bag", None, None),
    "ros1, lz4": ("flight.bag", None, "lz4"),
}


def image(index):
    return np.random.default_rng(index).integers(0, 255, (240, 320), np.uint8)


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """One flight in each kind of storage."""
    flight = tmp_path_factory.mktemp("recordings") / "flight"
    frames = (SimpleNamespace(image=image(i), stamp_s=i / 10, pose=Pose([i, 0, 50], DOWN)) for i in range(COUNT))
    write_flight_bag(flight, frames, CAMERA)
    paths = {}
    for kind, (name, storage, compression) in STORAGES.items():
        paths[kind] = tmp_path_factory.mktemp("storage") / name
        convert([flight], paths[kind], storage, 8, compression, "storage", None, None, [], [], [], [])
    return paths


def copy_of(path, folder):
    folder.mkdir(exist_ok=True)
    return (shutil.copytree if path.is_dir() else shutil.copy)(path, folder / path.name)


def storage_file(path):
    return next(file for file in path.iterdir() if file.suffix != ".yaml") if path.is_dir() else path


def assert_start_of_flight(frames):
    for index, frame in enumerate(frames):
        assert frame.number == index + 1 and frame.origin.stamp_ns == START_NS + index * 100 * MS
        assert frame.stamp_s == pytest.approx(1000 + index / 10)
        assert np.array_equal(frame.image, image(index))
        assert np.array_equal(frame.camera.distortion, CAMERA.distortion)
        assert frame.pose.position_m == pytest.approx([index, 0, 50], abs=1e-6)


@pytest.mark.parametrize("kind", STORAGES)
def test_every_storage_gives_frames_with_calibration_and_pose(recordings, tmp_path, read_until_error, kind):
    path = copy_of(recordings[kind], tmp_path / "vol #2 à 100%")
    for given in {recordings[kind], path, storage_file(path)}:
        frames, error = read_until_error(open_source(given))
        assert (len(frames), error) == (COUNT, None)
        assert_start_of_flight(frames)


@pytest.mark.parametrize("with_metadata", [False, True])
@pytest.mark.parametrize("kind", STORAGES)
def test_a_cut_bag_gives_what_it_still_holds(recordings, tmp_path, read_until_error, kind, with_metadata):
    path = copy_of(recordings[kind], tmp_path)
    file = storage_file(path)
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * 0.7)])
    if path.is_dir() and not with_metadata:
        (path / "metadata.yaml").unlink()
    frames, error = read_until_error(open_source(path))
    assert isinstance(error, CutShortError) and str(path) in str(error)
    assert (10 if STORAGES[kind][2] else 19) <= len(frames) < COUNT  # A compressed chunk is lost whole.
    assert_start_of_flight(frames)


def test_a_ros1_recorder_that_was_killed(recordings, tmp_path, read_until_error):
    with rosbag1.Reader(recordings["ros1"]) as reader:
        writer = rosbag1.Writer(tmp_path / "flight.bag.active")
        writer.open()
        made = {
            c.id: writer.add_connection(c.topic, c.msgtype, msgdef=c.msgdef.data, md5sum=c.digest)
            for c in reader.connections
        }
        for connection, time_ns, data in reader.messages():
            writer.write(made[connection.id], time_ns, data)
        writer.bio.close()
    frames, error = read_until_error(open_source(writer.path))
    assert isinstance(error, CutShortError) and len(frames) > 20
    assert_start_of_flight(frames)


def test_messages_still_in_the_write_ahead_log_are_read(recordings, tmp_path, read_until_error):
    path = copy_of(recordings["sqlite3"], tmp_path / "recording")
    (path / "metadata.yaml").unlink()
    with closing(sqlite3.connect(storage_file(path), isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages SELECT id + 1000, topic_id, timestamp, data FROM messages WHERE id <= 3")
        after_power_loss = copy_of(path, tmp_path)
    frames, error = read_until_error(open_source(after_power_loss / "bag.db3"))
    assert isinstance(error, CutShortError) and len(frames) == COUNT + 1


@pytest.mark.parametrize("name", ["a.bag", "a.mcap", "a.db3"])
@pytest.mark.parametrize("content", [b"", b"words" * 100])
def test_what_is_not_a_bag_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name} cannot be read as a bag"):
        open_source(tmp_path / name)


class Recorder(BagWriter):
    def image(self, topic, stamp_ms, recorded_ms=None, **changes):
        message = self.builder.image(image(0), self.builder.header(stamp_ms * MS, "camera"))
        self.write(topic, (recorded_ms or stamp_ms) * MS, replace(message, **changes))

    def calibration(self, topic, focal_px, **changes):
        camera = replace(CAMERA, matrix=np.array([focal_px, 0, 160, 0, focal_px, 120, 0, 0, 1]))
        self.write(topic, 1, replace(camera_info(self, self.builder.header(1, "camera"), camera), **changes))

    def odometry(self, topic, stamp_ms, x_m, late_ms=0):
        message = odometry(self, self.builder.header(stamp_ms * MS, "map"), Pose([x_m, 0, 50], LEVEL), "base_link")
        self.write(topic, (stamp_ms + late_ms) * MS, message)


@pytest.fixture
def recorder(tmp_path):
    return Recorder(tmp_path / "bag", compressed=False)


def test_several_cameras_are_listed_and_each_gets_its_own_calibration(recorder, tmp_path):
    with recorder:
        recorder.calibration("/left/camera_info", 111)
        recorder.image("/left/image_raw", 1000)
        recorder.image("/right/image_raw", 1000)
    with pytest.raises(InputError, match=r"--topic.*/left/image_raw.*/right/image_raw"):
        open_source(tmp_path / "bag")
    with pytest.raises(InputError, match=r"/middle.*/left/image_raw"):
        open_source(tmp_path / "bag", "/middle")
    (left,), (right,) = (
        open_source(tmp_path / "bag", "left/image_raw"),
        open_source(tmp_path / "bag", "/right/image_raw"),
    )
    assert left.camera.matrix[0, 0] == 111 and right.camera is None


def test_a_rectified_topic_takes_the_projection_matrix_and_no_distortion(recorder, tmp_path):
    with recorder:
        recorder.calibration("/camera_info", 111, p=np.array([99.0, 0, 160, 0, 0, 99, 120, 0, 0, 0, 1, 0]))
        recorder.image("/image_rect_color", 1000)
    (frame,) = open_source(tmp_path / "bag")
    assert frame.camera.matrix[0, 0] == 99 and not frame.camera.distortion.any()


def test_a_calibration_that_does_not_fit_costs_no_frame(recorder, tmp_path):
    with recorder:
        recorder.calibration("/camera_info", 111, width=999)
        recorder.image("/image", 1000)
    (frame,) = open_source(tmp_path / "bag")
    assert frame.camera is None and "999x240" in frame.camera_problem


def test_zero_stamps_take_the_bag_time_and_bad_frames_are_dropped(recorder, tmp_path, caplog):
    with recorder:
        recorder.image("/image", 0, 5000)
        recorder.image("/image", 0, 5100, encoding="h265")
        recorder.image("/image", 0, 5200, height=999)
        recorder.image("/image", 700, 5300)
    assert [(frame.number, frame.stamp_s) for frame in open_source(tmp_path / "bag")] == [(1, 5.0), (4, 0.7)]
    assert "h265" in caplog.text and "short buffer" in caplog.text


def test_a_frame_waits_for_late_odometry_and_gets_none_when_that_stops(recorder, tmp_path):
    with recorder:
        for index in range(3):
            recorder.odometry("/odom", 1000 + 200 * index, x_m=4 * index**2, late_ms=300)
        for index in range(COUNT):
            recorder.image("/image", 1100 + 200 * index)
    frames = list(open_source(tmp_path / "bag", pose_settings=PoseSettings(mount_pitch_deg=90)))
    assert [frame.pose.position_m[0] for frame in frames[:2]] == pytest.approx([2, 10])
    assert len(frames) == COUNT and all(frame.pose is None for frame in frames[3:])
    assert "no odometry near" in frames[3].pose_problem


def test_two_odometries_need_a_choice(recorder, tmp_path, caplog):
    with recorder:
        recorder.odometry("/gps", 1000, 1)
        recorder.odometry("/vio", 1000, 2)
        recorder.image("/image", 1000)
    settings = PoseSettings(mount_pitch_deg=90)
    (unsure,) = open_source(tmp_path / "bag", pose_settings=settings)
    (chosen,) = open_source(tmp_path / "bag", pose_settings=settings, side_topics=SideTopics(odometry_topic="/vio"))
    assert unsure.pose is None and "--odometry-topic" in caplog.text and chosen.pose.position_m[0] == 2


@pytest.mark.parametrize("distribution", [Stores.ROS2_HUMBLE, Stores.ROS2_JAZZY])
def test_gimbal_and_rangefinder(recorder, tmp_path, distribution):
    store, header = get_typestore(distribution), recorder.builder.header(1000 * MS, "map")
    fields = {"radiation_type": 1, "field_of_view": 0.1, "min_range": 0.1, "max_range": 99.0, "range": 42.0}
    reading = store.types[RANGE](header, **fields, **({"variance": 0.0} if distribution is Stores.ROS2_JAZZY else {}))
    with recorder:
        pitched_down = recorder.make("geometry_msgs/msg/Quaternion", x=0.0, y=0.5**0.5, z=0.0, w=0.5**0.5)
        recorder.write("/gimbal_attitude", 1, recorder.make(ATTITUDE, header=header, quaternion=pitched_down))
        recorder.odometry("/odom", 1000, 0)
        recorder.image("/image", 1000, 1001)
    with rosbag2.Writer(tmp_path / "range", version=8, storage_plugin=rosbag2.StoragePlugin.MCAP) as writer:
        with rosbag2.Reader(tmp_path / "bag") as reader:
            for old, time_ns, data in reader.messages():
                writer.write(writer.add_connection(old.topic, old.msgtype, typestore=store), time_ns, data)
        writer.write(
            writer.add_connection("/rangefinder", RANGE, typestore=store), 1, store.serialize_cdr(reading, RANGE)
        )
    (frame,) = open_source(tmp_path / "range")
    assert frame.pose.ground_height_m == pytest.approx(8)
    assert frame.pose.world_from_camera[:, 2] == pytest.approx([0, 0, -1])


@pytest.mark.parametrize(("name", "suffix"), [("ros1_raw.bag", ""), ("ros1_compressed.bag", "/compressed")])
def test_bags_made_by_others(shared, name, suffix):
    for camera in ("camera/frontleft", "camera/hand_color", "camera/hand_mono"):
        (frame,) = open_source(shared / "bags" / name, f"/spot/{camera}/image{suffix}")
        assert frame.image.ndim == (3 if "color" in camera else 2) and frame.image.std() > 5
    assert len(list(open_source(shared / "bags/ros2_tiny_images"))) == 3


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("mode", [None, "file", "message"])
def test_a_closed_bag_needs_no_metadata_and_its_file_can_be_named(recordings, tmp_path, storage, mode):
    path = tmp_path / "bag"
    convert([recordings["mcap"]], path, storage, 8, mode and "zstd", mode or "file", None, None, [], [], [], [])
    assert len(list(open_source(path))) == COUNT
    (path / "metadata.yaml").unlink()
    for given in (path, storage_file(path)):
        frames = list(open_source(given))
        assert len(frames) == COUNT
        assert_start_of_flight(frames)


def test_an_mcap_needs_no_message_index(recordings, tmp_path):
    with rosbag2.Reader(storage_file(recordings["mcap"])) as reader:
        chunks, summary_start = list(reader.storage.chunks), reader.storage.data_end
    data = storage_file(recordings["mcap"]).read_bytes()
    summary = data[summary_start:]
    for chunk in chunks:
        place = struct.pack("<QQQQ", *chunk[:4])
        start = summary.index(place) - 9
        end = start + 9 + int.from_bytes(summary[start + 1 : start + 9], "little")
        body = place + struct.pack("<IQIQQ", 0, 0, 0, chunk.compressed_size, chunk.uncompressed_size)
        summary = summary[:start] + struct.pack("<BQ", 8, len(body)) + body + summary[end:]
    (tmp_path / "flight.mcap").write_bytes(data[:summary_start] + summary)
    assert len(list(open_source(tmp_path / "flight.mcap"))) == COUNT


def test_a_missing_part_of_a_bag_is_named(recordings, tmp_path, read_until_error):
    path = copy_of(recordings["mcap"], tmp_path)
    metadata = yaml.safe_load((path / "metadata.yaml").read_text())
    metadata["rosbag2_bagfile_information"]["relative_file_paths"].append("bag_1.mcap")
    (path / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    frames, error = read_until_error(open_source(path))
    assert len(frames) == COUNT and "bag_1.mcap is missing" in str(error)


@pytest.mark.parametrize("kind", STORAGES)
def test_a_span_has_the_numbers_and_poses_of_a_whole_run(recordings, kind):
    frames = list(open_source(recordings[kind], span=Span(2.5, 2.8)))
    assert [frame.number for frame in frames] == [26, 27, 28]
    assert [frame.pose.position_m[0] for frame in frames] == pytest.approx([25, 26, 27])
    assert np.array_equal(frames[0].image, image(25)) and frames[0].camera


STAMP_FAULTS = {
    "frozen": lambda ms: (7, 0),
    "frozen part way": lambda ms: divmod(min(ms, 5500) * MS, 10**9),
    "whole seconds": lambda ms: (ms // 1000, 0),
    "microseconds as nanoseconds": lambda ms: (ms // 1000, ms % 1000 * 1000),
    "milliseconds as seconds": lambda ms: (ms, 0),
    "too many nanoseconds": lambda ms: (1, 10**9 + ms),
}


@pytest.mark.parametrize("fault", STAMP_FAULTS)
def test_faulty_stamps_give_way_to_the_times_of_recording(recorder, tmp_path, caplog, fault):
    with recorder:
        for index, ms in enumerate(range(5000, 7000, 50)):
            message = recorder.builder.image(image(index), recorder.builder.header(0, "camera"))
            message.header.stamp.sec, message.header.stamp.nanosec = STAMP_FAULTS[fault](ms)
            recorder.write("/image", ms * MS, message)
    assert [frame.stamp_s for frame in open_source(tmp_path / "bag")] == pytest.approx(np.arange(5, 7, 0.05), abs=1e-3)
    assert caplog.text.count("the times of recording are used") == 1


def test_a_bag_with_no_running_clock_is_untimed_until_a_rate_is_given(recorder, tmp_path):
    with recorder:
        for _ in range(5):
            recorder.image("/image", 1000)
    assert not open_source(tmp_path / "bag").timed
    assert [frame.stamp_s for frame in open_source(tmp_path / "bag", fps=2)] == [1, 1.5, 2, 2.5, 3]
