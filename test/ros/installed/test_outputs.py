import csv
import re
import signal
from pathlib import Path

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message
from rosbags.highlevel import AnyReader
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from uav_mod.msg import MovingObjectArray

from uav_mod.cli.main import main
from uav_mod.io.image_messages import decode_compressed, decode_image
from uav_mod.io.messages import OUTPUT_TYPES
from uav_mod.results import Status
from uav_mod.ros.message_types import message_class, rclpy_builder


def recorded(bag, name):
    """Read by ROS's own deserialiser, which shows that the bag's bytes are the node's types."""
    with AnyReader([bag]) as reader:
        wanted = [each for each in reader.connections if each.topic == f"/moving_object_detector/{name}"]
        kind = message_class(OUTPUT_TYPES[name])
        return [deserialize_message(bytes(data), kind) for _, _, data in reader.messages(wanted)]


def test_a_bag_through_the_node_gives_what_detect_gives(peer, flight, flight_bag, tmp_path):
    masks = peer.listen("mask")
    peer.start(every_frame=True, use_sim_time=True, preset="fast", remap={"image": "camera/image_raw"})
    assert main(["detect", str(flight_bag), "--out", str(tmp_path / "out"), "--preset", "fast"]) == 0
    topics = ("camera/image_raw", Image), ("camera/camera_info", CameraInfo), ("odometry", Odometry)
    peer.status(lambda status: status["state"] == "active")
    # As under load: the node finds the publishers only when frames are already waiting.
    peer.process.send_signal(signal.SIGSTOP)
    publishers = [peer.publisher(*topic) for topic in topics]
    for messages in zip(*flight, strict=True):
        for publisher, message in reversed(list(zip(publishers, messages, strict=True))):
            publisher.publish(message)
    peer.process.send_signal(signal.SIGCONT)
    peer.wait(lambda: len(peer.detections) == len(peer.objects) == len(masks) == len(flight[0]))

    (bag,) = (path.parent for path in (tmp_path / "out").glob("*/metadata.yaml"))
    assert peer.detections == recorded(bag, "detections")
    assert masks == recorded(bag, "mask")
    assert peer.objects == recorded(bag, "objects")
    with (tmp_path / "out" / "objects.csv").open() as file:
        ids = [row["id"] for row in csv.DictReader(file)]
    assert ids == [found.id for array in peer.detections for found in array.detections]
    assert len(ids) > 20
    assert peer.objects[-1].world_frame_id == "map"
    assert all(found.ground_valid for found in peer.objects[-1].objects)


def test_every_output_describes_its_frame(peer, flight):
    images = flight[0][:20]
    masks, pictures = peer.listen("mask"), peer.listen("debug_image", Image)
    jpegs = peer.listen("debug_image/compressed", CompressedImage)
    camera = peer.start().publisher()
    peer.status()
    for image in images:
        last = peer.ask(camera, image)
    outputs = peer.detections, masks, pictures, jpegs
    peer.wait(lambda: all(each and each[-1].header == last.header for each in outputs))

    assert peer.objects[0].status == MovingObjectArray.STATUS_WARMING_UP
    assert list(peer.detections[0].detections) == []
    assert (last.status, last.homography_valid, last.previous_stamp) == (0, True, images[-2].header.stamp)
    mask, detections = decode_image(masks[-1]), peer.detections[-1].detections
    assert (masks[-1].encoding, mask.shape, np.unique(mask).tolist()) == ("mono8", (360, 640), [0, 255])
    boxed = np.zeros_like(mask, bool)
    for found in detections:
        assert found.header == last.header
        centre, half_width, half_height = found.bbox.center.position, found.bbox.size_x / 2, found.bbox.size_y / 2
        rows = slice(round(centre.y - half_height), round(centre.y + half_height))
        boxed[rows, round(centre.x - half_width) : round(centre.x + half_width)] = True
    assert not mask[~boxed].any()
    drawn = decode_image(pictures[-1]).astype(int)
    assert np.abs(drawn - decode_image(images[-1]))[mask > 0].mean() > 10
    assert np.abs(drawn - decode_compressed(jpegs[-1])).mean() < 8


def test_1080p_masks_reach_a_best_effort_subscriber(peer):
    """With Fast DDS's own settings next to none would."""
    from rclpy.qos import qos_profile_sensor_data

    masks, builder = [], rclpy_builder()
    peer.node.create_subscription(Image, "moving_object_detector/mask", masks.append, qos_profile_sensor_data)
    camera = peer.start().publisher()
    peer.status()
    for number in range(1, 11):
        peer.ask(camera, builder.image(np.zeros((1080, 1920), np.uint8), builder.header(number * 10**8, "camera")))
        peer.wait(lambda: len(masks) >= number)  # noqa: B023
    assert (masks[-1].width, masks[-1].height) == (1920, 1080)


def test_the_queue_is_answered_before_sigusr1_ends_the_node(peer, flight):
    camera = peer.start(every_frame=True).publisher()
    peer.status()
    for image in flight[0]:
        camera.publish(image)
    peer.status(lambda status: status["frames_received"] == str(len(flight[0])))
    peer.process.send_signal(signal.SIGUSR1)
    peer.wait(lambda: peer.process.poll() == 0 and len(peer.detections) == len(flight[0]))
    assert [each.header for each in peer.detections] == [each.header for each in flight[0]]


@pytest.mark.parametrize("status", Status)
def test_the_status_values_are_the_message_s(status):
    assert getattr(MovingObjectArray, f"STATUS_{status.name}") == status


def test_the_manual_lists_the_node_s_topics(peer):
    section = (Path(__file__).parents[3] / "docs" / "ros.md").read_text().split("\n## Topics\n")[1].split("\n## ")[0]
    listed = {
        (direction, peer.node.resolve_topic_name(name.replace("~", "moving_object_detector")), kind)
        for direction, name, kind in re.findall(r"(?m)^\| (in|out) \| `(\S+)` \| `(\S+)`", section)
    }
    peer.start().status(lambda status: status["state"] == "active")
    peer.publisher("image")
    real = endpoints(peer)
    peer.node.destroy_publisher(next(each for each in peer.node.publishers if each.topic_name.endswith("/image")))
    peer.publisher("image/compressed", CompressedImage)
    assert listed == real | endpoints(peer)


def endpoints(peer):
    ask = {
        "in": peer.node.get_subscriber_names_and_types_by_node,
        "out": peer.node.get_publisher_names_and_types_by_node,
    }
    peer.status()
    return {
        (direction, name, kind.replace("/msg/", "/"))
        for direction, topics_of in ask.items()
        for name, (kind,) in topics_of("moving_object_detector", peer.namespace)
        if not kind.startswith(("rcl_interfaces", "lifecycle_msgs"))
    }
